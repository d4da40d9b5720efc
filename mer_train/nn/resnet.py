"""ResNet-18 without its classifier, with ImageNet's weights or random ones."""

from safetensors.torch import load_file
from torch import nn
from torchvision.models import resnet18

from mer_cache._shared.weights import fetch, loading
from mer_train.methods.base import Run
from mer_train.nn.pretrained import resnet18_weights

WIDTH = 512


class Trunk(nn.Module):
    """`early` ends after the first stage, with 64 channels at a quarter of the size, and `late` has the rest."""

    def __init__(self, channels: int, initial: Run | None) -> None:
        """Without an `initial` run, the weights are random, because the caller will load trained weights."""
        super().__init__()
        net = resnet18()
        if initial and initial.settings.init == "imagenet":
            path = fetch(resnet18_weights(initial.weights))
            with loading(path, "ResNet-18"):
                net.load_state_dict(load_file(path))
        if channels != 3:
            grey = net.conv1.weight.detach().sum(dim=1, keepdim=True)
            net.conv1 = nn.Conv2d(channels, 64, 7, stride=2, padding=3, bias=False)
            if initial and initial.settings.init == "imagenet":
                # Opposite signs in half of the filters: equal weights would show the network only u + v.
                net.conv1.weight.data[:] = grey / channels
                net.conv1.weight.data[::2, 1::2] *= -1
        self.early = nn.Sequential(net.conv1, net.bn1, net.relu, net.maxpool, net.layer1)
        self.late = nn.Sequential(net.layer2, net.layer3, net.layer4)
