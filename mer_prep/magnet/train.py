"""Train MagNet from random weights on procedural scenes: `python -m mer_prep.magnet.train OUT.safetensors`."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor
from torch.nn.functional import l1_loss

from mer_cache._shared.devices import torch_device
from mer_prep.magnet.scenes import Painter, Scenes
from mer_prep.magnify.network import MagNet, Residual

RATE = 1e-3
SEPARATION = 0.1  # the weight of the terms that keep motion out of the texture, and light out of the shape
BATCHES_DRAWN = 12  # at a time


def train(steps: int, batch: int, size: int, seed: int, device: str) -> MagNet:
    torch.manual_seed(seed)
    model, gpu = _initial().to(device), device != "cpu"
    torch.backends.cudnn.benchmark = True
    optimizer = torch.optim.AdamW(model.parameters(), RATE, betas=(0.9, 0.99), weight_decay=0.01, fused=True)
    # The learning rate rises for the first 3% of the steps, and then falls to zero.
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda n: min(33 * (n + 1) / steps, 1 - n / steps))
    scaler, total = torch.GradScaler(enabled=gpu), torch.zeros((), device=device)
    for step, scenes in zip(range(1, steps + 1), _batches(batch, size, device), strict=False):
        with torch.autocast("cuda", torch.float16, enabled=gpu):
            loss = scene_loss(model, scenes)
        optimizer.zero_grad()
        scaler.scale(loss).backward()
        scaler.unscale_(optimizer)
        torch.nn.utils.clip_grad_norm_(model.parameters(), 0.3)
        scaler.step(optimizer)
        scaler.update()
        schedule.step()
        total += loss.detach()
        if step % (period := max(1, steps // 20)) == 0:
            print(f"step {step} of {steps}: loss {total.item() / period:.5f}", file=sys.stderr, flush=True)
            total.zero_()
    return model


def scene_loss(model: MagNet, scenes: Scenes) -> Tensor:
    textures, shapes = (part.chunk(4) for part in model.encoder(torch.cat(scenes[:4])))
    guess = model.decoder(textures[2], shapes[2] + scenes.factor * model.manipulator(shapes[0], shapes[2]))
    # Otherwise strong edges would decide everything, and the network would ignore the faint motion of skin.
    weight = ((scenes.magnified - scenes.relit).abs().mean((1, 2, 3), keepdim=True) + 0.005) ** -0.7
    error = (weight / weight.mean() * (guess - scenes.magnified).abs()).mean()
    mixing = l1_loss(textures[0], textures[1]) + l1_loss(textures[2], textures[3]) + l1_loss(shapes[1], shapes[2])
    return error + SEPARATION * mixing


def _initial() -> MagNet:
    """The network has no normalisation, so it starts with layers that keep their input's scale."""
    model = MagNet()
    for weight in model.parameters():
        torch.nn.init.kaiming_normal_(weight, nonlinearity="linear")
    for last in [m.cba_2 for m in model.modules() if isinstance(m, Residual)] + [model.manipulator.h_conv]:
        last.conv2d.weight.data *= 0.1
    return model


def _batches(batch: int, size: int, device: str) -> Iterator[Scenes]:
    painter = Painter(batch * BATCHES_DRAWN, size, device)
    while True:
        yield from map(Scenes, *(part.split(batch) for part in painter.draw()))


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m mer_prep.magnet.train", description=__doc__)
    parser.add_argument("out", type=Path, help="a new .safetensors file for the weights")
    parser.add_argument("--steps", type=int, default=16000, help="number of training steps")
    parser.add_argument("--batch", type=int, default=24, help="batch size")
    parser.add_argument("--size", type=int, default=112, help="side of a scene in pixels, a multiple of 4")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", default="auto")
    args = parser.parse_args(argv)
    if args.out.exists() or not args.out.parent.is_dir():
        parser.error(f"{args.out} must be a new file in a folder that exists")
    model = train(args.steps, args.batch, args.size, args.seed, torch_device(args.device))
    safetensors.torch.save_file(model.cpu().state_dict(), args.out)


if __name__ == "__main__":
    main()
