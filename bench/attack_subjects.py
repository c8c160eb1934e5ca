"""The models on which the audit is compared with AutoAttack, and their data."""

import gzip
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import nn

FASHION = Path("/usr/share/datasets/fashion-mnist")
BATCH = 128


def read_idx(folder: Path, part: str) -> tuple[torch.Tensor, torch.Tensor]:
    """8-bit images as N x 1 x 28 x 28, and their labels."""

    def values(name: str, header: int) -> torch.Tensor:
        content = gzip.decompress((folder / f"{part}-{name}-ubyte.gz").read_bytes())
        return torch.tensor(np.frombuffer(content, np.uint8, offset=header))

    return values("images-idx3", 16).view(-1, 1, 28, 28), values("labels-idx1", 8).long()


def published(folder: Path) -> tuple[nn.Module, torch.Tensor, torch.Tensor]:
    """The adversarially trained Fashion-MNIST model, rebuilt from its ONNX file's weights."""
    model = nn.Sequential(
        *(nn.Conv2d(1, 16, 4, 2, 1), nn.ReLU(), nn.Conv2d(16, 32, 4, 2, 1), nn.ReLU()),
        *(nn.Flatten(), nn.Linear(1568, 100), nn.ReLU(), nn.Linear(100, 10)),
    )
    weights = onnx.load(folder / "float.onnx").graph.initializer
    model.load_state_dict({w.name: torch.tensor(numpy_helper.to_array(w)) for w in weights})
    data = np.load(folder / "test500.npz")
    return model, torch.tensor(data["x"]).view(-1, 1, 28, 28), torch.tensor(data["y"]).long()


def dense() -> nn.Module:
    return nn.Sequential(
        *(nn.Flatten(), nn.Linear(784, 128), nn.Tanh()),
        *(nn.Linear(128, 64), nn.ReLU(), nn.Linear(64, 10)),
    )


def pooled() -> nn.Module:
    return nn.Sequential(
        *(nn.Conv2d(1, 8, 5), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(8, 16, 5), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(256, 64), nn.ReLU(), nn.Linear(64, 10)),
    )


class Skip(nn.Sequential):
    def forward(self, input: torch.Tensor) -> torch.Tensor:
        for layer in self:
            input = torch.relu(input + layer(input))
        return input


def residual() -> nn.Module:
    return nn.Sequential(
        *(nn.Conv2d(1, 16, 4, 4), nn.BatchNorm2d(16), nn.ReLU()),
        Skip(nn.Conv2d(16, 16, 3, padding=1), nn.Conv2d(16, 16, 3, padding=1)),
        *(nn.Flatten(), nn.Linear(784, 10)),
    )


@dataclass(frozen=True)
class Subject:
    build: Callable[[], nn.Module]
    data: str
    training_steps: int  # of PGD on each batch; 0 is plain training
    levels: int  # the L-infinity budget, in grey levels
    length: float  # the L2 budget

    def folder(self, shared: Path) -> Path:
        return FASHION if self.data == "Fashion-MNIST" else shared / "data" / "mnist"

    def train(self, shared: Path) -> nn.Module:
        torch.manual_seed(0)
        images, labels = read_idx(self.folder(shared), "train")
        model, batches = self.build(), torch.split(torch.randperm(len(images)), BATCH) * 2
        optimizer = torch.optim.Adam(model.parameters(), 2e-3)
        for done, rows in enumerate(batches):
            radius = self.levels / 255 * min(1, 3 * done / len(batches))
            x = self.perturbed(model, images[rows] / 255, labels[rows], radius)
            optimizer.zero_grad()
            torch.autograd.backward(nn.functional.cross_entropy(model(x), labels[rows]))
            optimizer.step()
        return model

    def perturbed(
        self, model: nn.Module, x: torch.Tensor, y: torch.Tensor, radius: float
    ) -> torch.Tensor:
        least, most = (x - radius).clamp(0, 1), (x + radius).clamp(0, 1)
        point = least + torch.rand_like(x) * (most - least) if self.training_steps else x
        for _ in range(self.training_steps):
            loss = nn.functional.cross_entropy(model(point.requires_grad_()), y)
            step = 1.25 * radius / self.training_steps**0.5
            point = point.detach() + step * torch.autograd.grad(loss, point)[0].sign()
            point = point.clamp(least, most)
        return point


SUBJECTS = {
    "dense": Subject(dense, "MNIST", 0, 10, 0.75),
    "pooled": Subject(pooled, "MNIST", 3, 64, 2.0),
    "residual": Subject(residual, "Fashion-MNIST", 1, 20, 1.0),
}
