"""Train the model of action units on simulated flows: `python -m mer_prep.action_training.train HEAD.npz OUT.npz`."""

import argparse
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval

from mer_cache._shared.action_units import UNITS
from mer_prep.action_training.flows import Simulator
from mer_prep.face.actions.inputs import CHANNELS, SIZE, mirrored
from mer_prep.face.actions.network import STRIDES, Layers

WIDTHS, HIDDEN = (CHANNELS, 32, 48, 64, 64), 192
LEARNING_RATE, BATCH = 3e-3, 128
REPEATS, KEPT = 4, 400  # a step draws 1/REPEATS of a batch anew, and takes its batch from the last KEPT draws
# The cost of a missed unit, against 1 for a false one, so that F1 is best near a threshold of 0.5.
# Real faces show 6 and 9 more faintly than simulated ones do, and often raise their lids without a 5.
MISS = dict.fromkeys(UNITS, 2.5) | {5: 1.3, 6: 6.0, 9: 6.0}
IDLE = 3.0  # the cost of a false unit on a face that has none


def network() -> nn.Sequential:
    layers: list[nn.Module] = []
    for (before, after), stride in zip(pairwise(WIDTHS), STRIDES, strict=True):
        layers += [nn.Conv2d(before, after, 3, stride, 1, bias=False), nn.BatchNorm2d(after), nn.ReLU()]
    flat = WIDTHS[-1] * (SIZE // int(np.prod(STRIDES))) ** 2
    layers += [nn.Flatten(), nn.Dropout(0.15)]
    return nn.Sequential(*layers, nn.Linear(flat, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, len(UNITS)))


def train(simulator: Simulator, steps: int, seed: int) -> nn.Sequential:
    torch.manual_seed(seed)
    model = network().to(memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(model.parameters(), LEARNING_RATE, betas=(0.9, 0.99), weight_decay=0.05, fused=True)
    # The learning rate rises for the first 5% of the steps, and then falls to zero.
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda n: min(20 * (n + 1) / steps, 1 - n / steps))
    criterion, total = nn.BCEWithLogitsLoss(pos_weight=torch.tensor([*MISS.values()]), reduction="none"), 0.0
    examples: list[tuple[np.ndarray, np.ndarray]] = []
    for step in range(1, steps + 1):
        examples = examples[-KEPT * BATCH // REPEATS :] + [simulator.example() for _ in range(BATCH // REPEATS)]
        batch = [examples[index] for index in simulator.rng.integers(len(examples), size=BATCH)]
        shown, present = (np.stack(part) for part in zip(*batch, strict=True))
        shown[::2] = mirrored(shown[::2])
        with torch.autocast("cpu", torch.bfloat16):
            odds = model(torch.from_numpy(shown).permute(0, 3, 1, 2))
        true = torch.from_numpy(present)
        loss = (criterion(odds.float(), true) * torch.where(true.any(1, keepdim=True), 1, IDLE)).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        total += loss.item()
        if step % (period := max(1, steps // 10)) == 0:
            print(f"step {step} of {steps}: loss {total / period:.4f}", file=sys.stderr, flush=True)
            total = 0.0
    return model.eval()


def exported(model: nn.Sequential) -> Layers:
    """As `network.logits` takes it: channels last, and each normalisation folded into its convolution."""
    convolutions = [layer for layer in model if isinstance(layer, nn.Conv2d)]
    norms = [layer for layer in model if isinstance(layer, nn.BatchNorm2d)]
    fused = [fuse_conv_bn_eval(*pair) for pair in zip(convolutions, norms, strict=True)]
    hidden, last = (layer for layer in model if isinstance(layer, nn.Linear))
    weights = [layer.weight.permute(2, 3, 1, 0).flatten(0, 2) for layer in fused]
    weights += [hidden.weight.reshape(HIDDEN, WIDTHS[-1], -1).permute(2, 1, 0).flatten(0, 1), last.weight.T]
    biases = [layer.bias for layer in fused if layer.bias is not None] + [hidden.bias, last.bias]
    return {
        f"{kind}{index}": values.detach().half().contiguous().numpy()
        for kind, group in (("weight", weights), ("bias", biases))
        for index, values in enumerate(group)
    }


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m mer_prep.action_training.train", description=__doc__)
    parser.add_argument("head", type=Path, help="ICT-FaceKit's head, as docs/action-units.md describes")
    parser.add_argument("out", type=Path, help="the new .npz file to save the model to")
    parser.add_argument("--steps", type=int, default=3600)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args(argv)
    if args.out.exists() or not args.out.parent.is_dir() or args.out.suffix != ".npz":
        parser.error(f"{args.out} must be a new .npz file in a folder that exists")
    if not args.head.is_file():
        parser.error(f"there is no file {args.head}")
    model = train(Simulator(dict(np.load(args.head)), args.seed), args.steps, args.seed)
    np.savez(args.out, allow_pickle=False, **exported(model))


if __name__ == "__main__":
    main()
