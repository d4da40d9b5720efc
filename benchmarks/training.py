"""Time training on random inputs, with one thread: `python -m benchmarks.training`."""

import argparse
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from torch import Tensor, nn

from mer_cache import write_bundle
from mer_cache._shared.memory import keep_freed_memory
from mer_train.data.samples import Inputs, Samples
from mer_train.evaluation.tables import markdown_table
from mer_train.methods import base
from mer_train.methods.base import Run
from mer_train.methods.registry import resolve_settings

CLIPS, SUBJECTS = 442, 68  # MEGC2019's
# By network, a prepared input at its paper's size, and how many batches of it are timed.
INPUTS = {
    "ststnet": ((28, 28, 3), np.float32, 8),
    "rcn-a": ((60, 60, 3), np.float32, 8),
    "graph-tcn": ((28, 49), np.float32, 4),
    "supcon": ((224, 224, 3), np.uint8, 1),
    "strcn-a": ((30, 64, 48, 3), np.uint8, 1),
    "strcn-g": ((300, 245, 2), np.float16, 1),
    "stanet": ((19, 216, 216, 2), np.float16, 1),
}


def composite() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Images, labels and subjects."""
    random = np.random.default_rng(0)
    images = random.integers(0, 256, (CLIPS, 28, 28, 3), np.uint8)
    return images, random.integers(0, 3, CLIPS), np.arange(CLIPS) % SUBJECTS


class PlainSTSTNet(nn.Module):
    """As the paper draws it: three streams of standard layers."""

    def __init__(self) -> None:
        super().__init__()
        self.streams = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(3, filters, 3, padding=1),
                nn.ReLU(),
                nn.BatchNorm2d(filters),
                nn.MaxPool2d(3, padding=1),
                nn.Dropout(0.5),
            )
            for filters in (3, 5, 8)
        )
        self.head = nn.Sequential(nn.AvgPool2d(2), nn.Flatten(), nn.Linear(400, 3))

    def forward(self, images: Tensor) -> Tensor:
        return self.head(torch.cat([stream(images) for stream in self.streams], dim=1))


def plain_loop(epochs: int, device: str) -> None:
    """The baseline. Its data is on the device already, so it pays for no DataLoader."""
    settings = resolve_settings("ststnet", {})
    images, labels, subjects = (torch.from_numpy(array).to(device) for array in composite())
    images = (images.permute(0, 3, 1, 2) / 255).contiguous()
    for subject in range(SUBJECTS):
        inputs, targets = images[subjects != subject], labels[subjects != subject]
        network = PlainSTSTNet().to(device)
        optimizer = torch.optim.Adam(network.parameters(), settings["rate"])
        for _ in range(epochs):
            for batch in torch.randperm(len(targets), device=device).split(settings["batch"]):
                optimizer.zero_grad()
                nn.functional.cross_entropy(network(inputs[batch]), targets[batch]).backward()
                optimizer.step()
        with torch.no_grad():
            network.eval()(images[subjects == subject]).argmax(dim=1).cpu()


def seconds(code: str, device: str) -> float:
    """Of a new Python process, start-up included: its CPU time, or on a GPU its wall time."""

    def now() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) if device == "cpu" else time.perf_counter()

    start = now()
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)
    return now() - start


def loso_rows(epochs: int, device: str, folder: Path) -> list[list[str]]:
    images, labels, subjects = composite()
    clips = [{"dataset": "d", "subject": subjects[n], "clip": n, "label": labels[n]} for n in range(CLIPS)]
    bundle = write_bundle(folder / "bundle", clips, {"x": images})
    words = ["loso", str(bundle), "--method=ststnet", "--feature=x", f"--set=epochs={epochs}", f"--device={device}"]
    ours = seconds(f"from mer_train.cli import main; main({[*words, f'--out={folder}/out']!r})", device)
    plain = seconds(f"from benchmarks.training import plain_loop; plain_loop({epochs}, {device!r})", device)
    return [
        [f"STSTNet, {SUBJECTS} folds of {epochs} epochs", "CPU s" if device == "cpu" else "s"],
        ["a plain PyTorch loop", f"{plain:.1f}"],
        ["mer-train loso", f"{ours:.1f}"],
    ]


class Clock(list[float]):
    """Takes the place of a phase's losses, and notes when each epoch ends."""

    def __init__(self, device: str) -> None:
        self.now = time.process_time if device == "cpu" else time.perf_counter
        self.ends: list[float] = []

    def append(self, loss: float) -> None:
        super().append(loss)
        self.ends.append(self.now())


def epoch_row(method: str, device: str, folder: Path) -> list[str]:
    """The last of a few epochs, since the first sets things up."""
    shape, dtype, batches = INPUTS[method]
    given = {"epochs": 2 if device == "cpu" else 6} | (
        {"init": "random"} if "init" in resolve_settings(method, {}) else {}
    )
    settings, random = base.method_module(method).Settings(**given), np.random.default_rng(0)
    count = batches * settings.batch
    inputs = Inputs.write(folder / "inputs", ({"": random.uniform(0, 9, shape).astype(dtype)} for _ in range(count)))
    rising = np.broadcast_to(np.arange(64 * 48).reshape(64, 48), (count, 64, 48))
    samples = Samples(
        inputs, np.arange(count) % 2, np.arange(count), np.zeros((count, 12)), [{}] * count, {"difference": rising}
    )
    clock = Clock(device)
    base.fit(samples, Run(method, settings, 2, 0, device, losses={"training": clock, "contrastive": clock}))
    epoch = (clock.ends[-1] - clock.ends[-2]) * 250 / count
    return [method, "×".join(map(str, shape)), str(settings.batch), f"{epoch:.3g}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=20, help="of STSTNet, whose own default is 800; 0 skips it")
    parser.add_argument("--methods", nargs="*", choices=INPUTS, default=list(INPUTS))
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()
    keep_freed_memory()  # as the command does
    with TemporaryDirectory() as folder:
        if args.epochs:
            print(markdown_table(loso_rows(args.epochs, args.device, Path(folder))), flush=True)
        header = ["Method", "Input", "Batch", f"{'CPU s' if args.device == 'cpu' else 's'} an epoch of 250 samples"]
        print(markdown_table([header, *(epoch_row(method, args.device, Path(folder)) for method in args.methods)]))


if __name__ == "__main__":
    main()
