"""ResNet-18 without its classifier, with ImageNet's weights or random ones."""

import shutil
from contextlib import suppress
from functools import cache
from pathlib import Path

from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import nn
from torchvision.models import resnet18

from mer_cache.layout import sha256
from mer_train.errors import ExperimentError
from mer_train.methods import Run

WIDTH = 512
REPOSITORY, PUBLISHED = "timm/resnet18.a1_in1k", "model.safetensors"
FILE = "resnet18.a1_in1k.safetensors"
SHA256 = "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612"


class Trunk(nn.Module):
    """`early` ends after the first stage, with 64 channels at a quarter of the size, and `late` has the rest."""

    def __init__(self, channels: int, initial: Run | None) -> None:
        """With no run to start, the weights are random: they are about to be replaced."""
        super().__init__()
        net = resnet18()
        if initial and initial.settings["init"] == "imagenet":
            net.load_state_dict(load_file(imagenet_weights(initial.weights)))
        if channels != 3:
            grey = net.conv1.weight.detach().sum(dim=1, keepdim=True)
            net.conv1 = nn.Conv2d(channels, 64, 7, stride=2, padding=3, bias=False)
            if initial and initial.settings["init"] == "imagenet":
                # Opposite signs in half of the filters: equal weights would show the network only u + v.
                net.conv1.weight.data[:] = grey / channels
                net.conv1.weight.data[::2, 1::2] *= -1
        self.early = nn.Sequential(net.conv1, net.bn1, net.relu, net.maxpool, net.layer1)
        self.late = nn.Sequential(net.layer2, net.layer3, net.layer4)


@cache
def imagenet_weights(folder: Path | None) -> Path:
    """The file in `folder`, or else in the Hugging Face cache, after a download if it was not there."""
    path = folder / FILE if folder and (folder / FILE).is_file() else _download()
    if sha256(path) != SHA256:
        raise ExperimentError(f"{path} is not the published {REPOSITORY}: its SHA-256 is not {SHA256}. Replace it.")
    return path


def provide(folder: Path) -> None:
    """Leave the weights in `folder`, for machines that have no network."""
    if (found := imagenet_weights(folder)) != folder / FILE:
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(found, folder / f".{FILE}.partial").replace(folder / FILE)


def _download() -> Path:
    with suppress(OSError):
        return Path(hf_hub_download(REPOSITORY, PUBLISHED, local_files_only=True))
    try:
        return Path(hf_hub_download(REPOSITORY, PUBLISHED))
    except Exception as error:  # the client's errors, and those of the libraries below it, share no base
        raise ExperimentError(
            f"cannot download {PUBLISHED} of {REPOSITORY} from Hugging Face ({type(error).__name__}). Download it on "
            f"any machine and save it as {FILE} in the weights folder, or set init to random."
        ) from error
