"""Outputs, gradients and optimiser steps against PyTorch, on networks that it exports."""

import numpy as np
import onnx
import pytest
import torch
from harness import host_isas, predict_raw, probe, run_exported, tempr
from onnx import numpy_helper
from torch import nn
from torch.nn import functional

CLASSES = 4


class Branches(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Conv2d(3, 16, 3, padding=1)
        self.body = nn.Conv2d(16, 16, 3, padding=1)
        self.gate = nn.Conv2d(16, 16, 1)
        self.out = nn.Linear(32 * 9 * 5, CLASSES)

    def forward(self, x):
        x = self.stem(x * 0.5 + 0.1).relu()
        y = self.body(x) + x
        y = y * self.gate(y.mean((2, 3), keepdim=True)).sigmoid()
        y = functional.pad(torch.cat([x, y.tanh()], 1), (1, 0, 0, 2))
        y = functional.max_pool2d(y, (1, 2)).transpose(2, 3)
        return self.out(y.flatten(1))


def chain(*layers):
    return lambda: nn.Sequential(*(layer() for layer in layers), nn.Flatten(), nn.LazyLinear(4))


NETWORKS = {
    "dense": (chain(lambda: nn.Linear(23, 70), nn.ReLU, lambda: nn.Linear(70, 9), nn.Tanh), (23,)),
    "rows": (chain(lambda: nn.Linear(6, 17), lambda: nn.Softmax(1), nn.Dropout), (5, 6)),
    "winograd": (
        chain(
            lambda: nn.Conv2d(16, 32, 3),
            nn.ReLU6,
            lambda: nn.Conv2d(32, 16, 3, padding=1),
            lambda: nn.MaxPool2d(2),
        ),
        (16, 13, 10),
    ),
    "windows": (
        chain(
            lambda: nn.Conv2d(2, 12, (4, 3), (2, 1), (1, 2)),
            lambda: nn.Conv2d(12, 18, 3, 2, 2, dilation=2, groups=3),
            nn.ReLU,
            lambda: nn.Conv2d(18, 18, 3, padding=1, groups=18),
            lambda: nn.AvgPool2d(3, 2, 1),
            lambda: nn.MaxPool2d(2, ceil_mode=True),
        ),
        (2, 19, 16),
    ),
    "signal": (
        chain(
            lambda: nn.Conv1d(3, 10, 5, 2, 2),
            nn.Sigmoid,
            lambda: nn.Conv1d(10, 20, 3, dilation=3, groups=10),
            lambda: nn.AvgPool1d(3, 2, 1, ceil_mode=True),
            lambda: nn.AvgPool1d(3, 1, 1, count_include_pad=False),
            lambda: nn.AdaptiveAvgPool1d(1),
        ),
        (3, 40),
    ),
    "branches": (Branches, (3, 7, 9)),
    "normalised": (
        chain(
            lambda: nn.BatchNorm2d(3),
            lambda: nn.Conv2d(3, 8, 3),
            nn.ReLU,
            lambda: nn.BatchNorm2d(8),
        ),
        (3, 6, 6),
    ),
}


def batch(shape, count):
    x, y = torch.randn(count, *shape), torch.arange(count) % CLASSES
    np.savez("data", x=x.numpy(), y=y.numpy())
    return x, y


def exported(name, count):
    torch.manual_seed(0)
    make, shape = NETWORKS[name]
    model = make()
    x, y = batch(shape, count)
    model(x)  # settles lazy shapes and moves the running statistics
    newer = name in ("branches", "winograd")  # both of PyTorch's exporters get a turn
    torch.onnx.export(model.eval(), (x[:1],), "model.onnx", dynamo=newer, external_data=False)
    return model, x, y


def assert_close(got, wanted, share):
    """Within `share` of the largest value: float32 sums in another order, and Winograd."""
    wanted = wanted.detach().numpy()
    np.testing.assert_allclose(got.reshape(wanted.shape), wanted, atol=share * abs(wanted).max())


def input_gradient(function, x, y):
    x = x.clone().requires_grad_()
    return torch.autograd.grad(functional.cross_entropy(function(x), y, reduction="sum"), x)[0]


@pytest.mark.parametrize("name", NETWORKS)
def test_outputs_and_input_gradients(name):
    model, x, y = exported(name, 9)
    for isa in host_isas():
        assert_close(predict_raw("model.onnx", x.numpy(), "--isa", isa), model(x), 2e-5)
        probe("gradient", "model.onnx", "data.npz", "gradient.npy", isa=isa)
        assert_close(np.load("gradient.npy"), input_gradient(model, x, y), 5e-5)
    assert_close(run_exported("model.onnx", x.numpy()), model(x), 2e-5)


@pytest.mark.parametrize("name", NETWORKS)
def test_quantised_forms_stay_close_and_export_exactly(name):
    model, x, y = exported(name, 64)
    tempr("compress", "model.onnx", "data.npz", "-o", "int8.onnx")
    tempr("predict", "int8.onnx", "data.npz", "-o", "out.npy")
    assert_close(np.load("out.npy"), model(x), 0.06)
    probe("gradient", "int8.onnx", "data.npz", "gradient.npy")
    ours, theirs = torch.tensor(np.load("gradient.npy")), input_gradient(model, x, y)
    assert functional.cosine_similarity(ours.flatten(), theirs.flatten(), 0) > 0.9
    port = tempr("inspect", "int8.onnx")["input"]
    raw = (x.numpy() * 20).astype(np.int8) if port["type"] == "int8" else x.numpy()
    np.testing.assert_array_equal(run_exported("int8.onnx", raw), predict_raw("int8.onnx", raw))


def optimizer_for(model, kind):
    """As probe.c sets it up: only weights decay."""
    groups = [
        {"params": [p for p in model.parameters() if p.ndim > 1], "weight_decay": 0.1},
        {"params": [p for p in model.parameters() if p.ndim == 1], "weight_decay": 0},
    ]
    if kind == "sgd":
        return torch.optim.SGD(groups, 0.01, momentum=0.9)
    return torch.optim.AdamW(groups, 0.01)


def take_step(model, optimizer, x, y):
    optimizer.zero_grad()
    functional.cross_entropy(model(x), y).backward()
    optimizer.step()


@pytest.mark.parametrize(
    ("name", "kind"),
    [(name, "sgd") for name in NETWORKS if name != "normalised"] + [("dense", "adamw")],
)
def test_training_steps(name, kind):
    """Compares what three steps change in the outputs, which needs every weight's gradient."""
    model, x, y = exported(name, 150)
    fresh = torch.randn_like(x[:8])
    before = model(fresh).detach()
    optimizer = optimizer_for(model, kind)
    for _ in range(3):
        take_step(model, optimizer, x, y)
    for isa in host_isas():
        probe(kind, "model.onnx", "data.npz", "trained.onnx", 3, isa=isa)
        change = predict_raw("trained.onnx", fresh.numpy()) - before.numpy()
        assert_close(change, model(fresh) - before, 1e-3)


def constants(path):
    return [torch.tensor(numpy_helper.to_array(t)) for t in onnx.load(path).graph.initializer]


def test_live_batch_norm():
    torch.manual_seed(0)
    x, y = batch((6, 6, 3), 16)
    layers = "conv(8) bn relu gap"
    probe("sgd", layers, "data.npz", "start.onnx", 0)
    probe("sgd", layers, "data.npz", "trained.onnx", 12)
    conv, norm, dense = nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.Linear(8, CLASSES)
    model = nn.Sequential(conv, norm, nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), dense)
    weights, conv.bias.data, dense.bias.data, dense_weights = constants("start.onnx")
    conv.weight.data, dense.weight.data = weights * (1 + norm.eps) ** 0.5, dense_weights.T
    optimizer = optimizer_for(model, "sgd")
    for step in range(1, 13):
        norm.momentum = max(0.1, 1 / step)
        take_step(model, optimizer, x.permute(0, 3, 1, 2), y)
    assert_close(predict_raw("trained.onnx", x.numpy()), model.eval()(x.permute(0, 3, 1, 2)), 1e-4)


def test_the_int8_gradient_is_straight_through_at_the_integer_activations():
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(20, 40), nn.ReLU(), nn.Linear(40, CLASSES))
    x, y = batch((20,), 50)
    torch.onnx.export(model, (x[:1],), "float.onnx", dynamo=False)
    np.save("narrow.npy", x.numpy() / 2)  # so that some activations saturate
    tempr("compress", "float.onnx", "narrow.npy", "-o", "int8.onnx")
    tempr("predict", "int8.onnx", "data.npz", "-o", "logits.npy")
    probe("gradient", "int8.onnx", "data.npz", "gradient.npy")

    graph = onnx.load("int8.onnx").graph
    values = dict(zip((t.name for t in graph.initializer), constants("int8.onnx"), strict=True))
    converts = [[values.get(i) for i in n.input] for n in graph.node if "Dequantize" in n.op_type]
    (_, scale, zero), bias1, weights1, (_, hidden_scale, _), _, weights2 = converts
    weights1, bias1, weights2 = (q * s for q, s, _ in (weights1, bias1, weights2))
    real = ((x / scale).round() + zero).clamp(-128, 127).sub(zero) * scale
    steps = (real @ weights1 + bias1) / hidden_scale
    passes = (steps.round() > 0) & (steps.round() < 255)
    slope = torch.tensor(np.load("logits.npy")).softmax(1) - functional.one_hot(y)
    wanted = (slope @ weights2.T * passes) @ weights1.T
    clear = ((steps - 0.5).abs().amin(1) > 0.02) & ((steps - 254.5).abs().amin(1) > 0.02)
    assert steps.max() > 255 and clear.sum() > 40
    assert_close(np.load("gradient.npy")[clear], wanted[clear], 1e-5)
