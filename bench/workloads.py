"""The workloads as PyTorch modules. The first five are tempr's presets, layer for layer."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import nn


def conv(
    inputs: int,
    outputs: int,
    live_norm: bool,
    size: int | tuple[int, int] = 3,
    stride: int = 1,
    groups: int = 1,
    padding: int | tuple[int, int] | None = None,
) -> list[nn.Module]:
    """A convolution with batch norm after it, or with the norm folded into its bias."""
    if padding is None:
        padding = 0 if size == 1 else 1
    layer = nn.Conv2d(inputs, outputs, size, stride, padding, groups=groups, bias=not live_norm)
    return [layer, nn.BatchNorm2d(outputs)] if live_norm else [layer]


def separable(inputs: int, outputs: int, live_norm: bool, stride: int = 1) -> list[nn.Module]:
    return [
        *conv(inputs, inputs, live_norm, stride=stride, groups=inputs),
        nn.ReLU(inplace=True),
        *conv(inputs, outputs, live_norm, size=1),
        nn.ReLU(inplace=True),
    ]


def head(inputs: int, classes: int) -> list[nn.Module]:
    return [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(inputs, classes)]


def dropout(rate: float, live_norm: bool) -> list[nn.Module]:
    """Folding a network removes its dropout too."""
    return [nn.Dropout(rate)] if live_norm else []


class Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int, live_norm: bool) -> None:
        super().__init__()
        stride = outputs // inputs
        self.body = nn.Sequential(
            *conv(inputs, outputs, live_norm, stride=stride),
            nn.ReLU(inplace=True),
            *conv(outputs, outputs, live_norm),
        )
        self.shortcut = nn.Conv2d(inputs, outputs, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.relu_(self.body(x) + self.shortcut(x))


def mlp(_live_norm: bool) -> list[nn.Module]:
    layers: list[nn.Module] = []
    for inputs in (115, 128, 128, 128):
        layers += [nn.Linear(inputs, 128), nn.ReLU(inplace=True)]
    return [*layers, nn.Linear(128, 2)]


def resnet8(live_norm: bool) -> list[nn.Module]:
    blocks = [Residual(a, b, live_norm) for a, b in ((16, 16), (16, 32), (32, 64))]
    return [*conv(3, 16, live_norm), nn.ReLU(inplace=True), *blocks, *head(64, 10)]


def dscnn(live_norm: bool) -> list[nn.Module]:
    layers = [*conv(1, 64, live_norm, (10, 4), 2, padding=(5, 1)), nn.ReLU(inplace=True)]
    layers += dropout(0.2, live_norm)
    for _ in range(4):
        layers += separable(64, 64, live_norm)
    return [*layers, *dropout(0.4, live_norm), *head(64, 12)]


def vww(live_norm: bool) -> list[nn.Module]:
    layers = [*conv(3, 8, live_norm, stride=2), nn.ReLU(inplace=True)]
    blocks = [(16, 1), (32, 2), (32, 1), (64, 2), (64, 1), (128, 2)]
    blocks += [*[(128, 1)] * 5, (256, 2), (256, 1)]
    inputs = 8
    for outputs, stride in blocks:
        layers += separable(inputs, outputs, live_norm, stride)
        inputs = outputs
    return [*layers, *head(256, 2)]


def fer(live_norm: bool) -> list[nn.Module]:
    layers: list[nn.Module] = []
    for inputs, outputs in ((1, 16), (16, 32), (32, 64), (64, 64)):
        layers += [*conv(inputs, outputs, live_norm), nn.ReLU(inplace=True), nn.MaxPool2d(2)]
    return [*layers, nn.Flatten(), nn.Linear(576, 128), nn.ReLU(inplace=True), nn.Linear(128, 7)]


class LastStep(nn.Module):
    def __init__(self, layer: nn.RNNBase) -> None:
        super().__init__()
        self.layer = layer

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        sequence: torch.Tensor = self.layer(x)[0]
        return sequence[:, -1]


def lstm(_live_norm: bool) -> list[nn.Module]:
    return [LastStep(nn.LSTM(9, 64, batch_first=True)), nn.Linear(64, 6)]


def gru(_live_norm: bool) -> list[nn.Module]:
    return [LastStep(nn.GRU(10, 40, 2, batch_first=True)), nn.Linear(40, 12)]


@dataclass(frozen=True)
class Workload:
    layers: Callable[[bool], list[nn.Module]]
    sample: tuple[int, ...]
    classes: int
    attack_batches: tuple[int, int]

    def build(self, live_norm: bool) -> nn.Module:
        torch.manual_seed(0)
        model = nn.Sequential(*self.layers(live_norm))
        for layer in model.modules():
            # The default leaves a deep network with denormal gradients, which are slow.
            if isinstance(layer, nn.Conv2d | nn.Linear):
                nn.init.kaiming_uniform_(layer.weight, nonlinearity="relu")
        return model


PRESETS = {
    "mlp": Workload(mlp, (115,), 2, (1024, 4096)),
    "resnet8": Workload(resnet8, (3, 32, 32), 10, (32, 128)),
    "dscnn": Workload(dscnn, (1, 49, 10), 12, (32, 128)),
    "vww": Workload(vww, (3, 96, 96), 2, (32, 128)),
    "fer": Workload(fer, (1, 48, 48), 7, (32, 128)),
}
WORKLOADS = PRESETS | {
    "lstm": Workload(lstm, (128, 9), 6, (32, 128)),
    "gru": Workload(gru, (49, 10), 12, (128, 512)),
}
