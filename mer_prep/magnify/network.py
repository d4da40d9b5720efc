"""MagNet's layers, named as in ZhengPeng7's PyTorch version so that its published weights load.

Images are N×3×H×W in -1..1, with sides that are multiples of 4.
"""

import torch
from torch import Tensor, nn


class Conv(nn.Module):
    def __init__(self, inputs: int, outputs: int, kernel: int = 3, stride: int = 1, relu: bool = True) -> None:
        super().__init__()
        self.conv2d = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False, padding_mode="reflect")
        self.relu = relu

    def forward(self, x: Tensor) -> Tensor:
        return self.conv2d(x).relu_() if self.relu else self.conv2d(x)


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.cba_1, self.cba_2 = Conv(width, width), Conv(width, width, relu=False)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.cba_2(self.cba_1(x))


def _residuals(width: int, count: int) -> nn.Sequential:
    return nn.Sequential(*(Residual(width) for _ in range(count)))


class Encoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.cba_1, self.cba_2, self.resblks = Conv(3, 16, 7), Conv(16, 32, stride=2), _residuals(32, 3)
        self.texture_cba, self.texture_resblks = Conv(32, 32, stride=2), _residuals(32, 2)
        self.motion_cba, self.motion_resblks = Conv(32, 32), _residuals(32, 2)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """The texture, at a quarter of the size, and the shape, whose pixel p is centred on the image's 2p."""
        stem = self.resblks(self.cba_2(self.cba_1(image)))
        return self.texture_resblks(self.texture_cba(stem)), self.motion_resblks(self.motion_cba(stem))


class Manipulator(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.g, self.h_conv, self.h_resblk = Conv(32, 32), Conv(32, 32, relu=False), Residual(32)

    def forward(self, before: Tensor, after: Tensor) -> Tensor:
        """The step that, added a times to `after`, gives a shape that has moved 1 + a times as far from `before`.

        The paper multiplies between g and h. With no biases, h passes a positive factor through, so all share one step.
        """
        return self.h_resblk(self.h_conv(self.g(after - before)))


class Decoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.resblks, self.cba_1, self.cba_2 = _residuals(64, 9), Conv(64, 32), Conv(32, 3, 7, relu=False)

    def forward(self, texture: Tensor, shape: Tensor) -> Tensor:
        joined = torch.cat([nn.functional.interpolate(texture, scale_factor=2), shape], dim=1)
        return self.cba_2(self.cba_1(nn.functional.interpolate(self.resblks(joined), scale_factor=2)))


class MagNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder, self.manipulator, self.decoder = Encoder(), Manipulator(), Decoder()
