"""The ways to train: each one's gradient against PyTorch, and what it does to a model."""

import numpy as np
import onnx
import pandas as pd
import pytest
import torch
from data_helpers import findings
from harness import predict_raw, probe, refusal, shared, stripes, tempr, unsanitized
from onnx import numpy_helper
from torch.nn import functional

EPS = 0.1


def parameters(path):
    arrays = [numpy_helper.to_array(t) for t in onnx.load(path).graph.initializer]
    return [torch.tensor(a, dtype=torch.float64, requires_grad=True) for a in arrays]


def step(outputs, *options):
    """One step of tempr's. Returns the network before it, and the gradient that it followed."""
    random = np.random.default_rng(0)
    x = random.uniform(size=(48, 10)).astype(np.float32)
    y = np.minimum(np.arange(48) % 6, outputs - 1)
    np.savez("data", x=x, y=y)
    probe("sgd", "dense(12) tanh", "data.npz", "start.onnx", 0)
    probe("learn", "start.onnx", "data.npz", "end.onnx", "threads=1", *options)
    start = parameters("start.onnx")
    followed = [(a - b).detach() / 0.1 for a, b in zip(start, parameters("end.onnx"), strict=True)]
    return start, followed, torch.tensor(x).double(), torch.tensor(y)


def network(p, x):
    return torch.tanh(x @ p[1] + p[0]) @ p[3] + p[2]


def row_weights(y):
    counts = torch.bincount(y).double()
    return (len(y) / len(counts) / counts)[y]


def assert_gradient(loss, start, followed):
    for wanted, got in zip(torch.autograd.grad(loss, start), followed, strict=True):
        np.testing.assert_allclose(got, wanted, atol=2e-5)


def test_class_weights_label_smoothing_and_micro_batches():
    p, followed, x, y = step(3, "label-smoothing=0.2", "micro-batches=5")
    losses = functional.cross_entropy(network(p, x), y, label_smoothing=0.2, reduction="none")
    assert_gradient((row_weights(y) * losses).mean(), p, followed)


def test_weight_elimination():
    options = "method=rednn", "strength=3", "weight-scale=0.2", "class-weights=none"
    p, followed, x, y = step(2, *options)
    squares = (torch.cat([p[1].flatten(), p[3].flatten()]) / 0.2) ** 2
    loss = functional.cross_entropy(network(p, x), y) + 3 * (squares / (1 + squares)).mean()
    assert_gradient(loss, p, followed)


@pytest.mark.parametrize("method", ["adversarial", "fast", "trades", "gradient"])
def test_robust_losses(method):
    p, followed, x, y = step(3, f"method={method}", f"eps={EPS}", "range=0,1")
    moved = torch.tensor(np.load("moved.npy")).double()
    assert (moved - x).abs().max() <= EPS + 1e-6
    x = torch.tensor(np.load("raw.npy")).double() if method == "gradient" else x
    clean, attacked = (
        functional.cross_entropy(network(p, v), y, reduction="none") for v in (x, moved)
    )
    reach = EPS / 4 if method == "gradient" else EPS
    assert 0.99 * reach < (moved - x).abs().max() <= reach + 1e-6
    assert moved.min() >= 0 and moved.max() <= 1
    logs = [functional.log_softmax(network(p, v), 1) for v in (moved, x)]
    divergence = functional.kl_div(*logs, log_target=True, reduction="none").sum(1)
    carried = network(p, x) + 4 * (network(p, moved) - network(p, x))
    losses = {
        "trades": clean + 6 * divergence,
        "gradient": functional.cross_entropy(carried, y, reduction="none"),
    }.get(method, attacked)
    assert (losses > clean).all()
    assert_gradient((row_weights(y) * losses).mean(), p, followed)


def brittle(count, seed):
    """One column is robust but errs; many faint ones are together exact, and easily overturned."""
    random = np.random.default_rng(seed)
    y = np.arange(count) % 2
    strong = np.where(random.random(count) < 0.9, y, 1 - y) * 0.8 + 0.1
    faint = 0.5 + 0.04 * (2 * y[:, None] - 1) + 0.04 * random.normal(size=(count, 30))
    return (255 * np.column_stack([strong, faint])).astype(np.uint8), y


def robust_accuracy(model, data, *options):
    audited = tempr("audit", model, data, "--checks", "evasion", *options, "-o", "audit")
    return audited["checks"]["evasion"]["robust_accuracy"]


BRITTLE = ["--arch", "dense(16) relu", "--test", "test.npz"]
BUDGET = ["--eps-raw", 25]


@pytest.fixture
def brittle_files():
    for name, count, seed in ("train", 1500, 0), ("test", 150, 1):
        np.savez(name, **dict(zip("xy", brittle(count, seed), strict=True)))


@pytest.mark.parametrize("method", ["standard", "adversarial", "fast", "trades", "gradient"])
def test_robust_methods_withstand_the_audit(brittle_files, method):
    options = [] if method == "standard" else BUDGET
    tempr("train", "train.npz", *BRITTLE, "--method", method, *options, "-o", "m.onnx")
    robust = robust_accuracy("m.onnx", "test.npz", *BUDGET)
    assert robust < 0.3 if method == "standard" else robust > 0.8


@pytest.mark.parametrize("weights", ["fp32", "int8"])
def test_harden(brittle_files, weights):
    tempr("train", "train.npz", *BRITTLE, "--weights", weights, "-o", "m.onnx")
    command = ["harden", "m.onnx", "train.npz", "--for", "evasion", *BUDGET, "--test", "test.npz"]
    result = tempr(*command, "--lr", 0.005, "--require", "evasion.against.low>0.3", "-o", "h.onnx")
    before, after = (result[when]["evasion"]["robust_accuracy"] for when in ("before", "after"))
    assert before == robust_accuracy("m.onnx", "test.npz", *BUDGET) < 0.3
    assert after == robust_accuracy("h.onnx", "test.npz", *BUDGET) > 0.75
    old, new = tempr("inspect", "m.onnx"), tempr("inspect", "h.onnx")
    assert all(old[key] == new[key] for key in ("input", "output", "weight_bytes", "arena_bytes"))


def test_training_respects_table_constraints():
    """Only a frozen column is both exact and safe, so a model that knows so leans on it."""
    x, y = brittle(1500, 0)
    table = pd.DataFrame({"loud": x[:, 0], "faint": x[:, 1:].mean(1), "label": y})
    table.to_csv("t.csv", index=False)
    options = ["--method", "adversarial", "--eps", 0.45, "--arch", "dense(16) relu"]
    options += ["--epochs", 12, "-o", "m.onnx"]
    assert tempr("train", "t.csv", *options)["test"]["accuracy"] < 0.95
    assert tempr("train", "t.csv", *options, "--freeze", "faint")["test"]["accuracy"] > 0.99
    assert (
        robust_accuracy("m.onnx", "t.csv", "--eps", 0.45, "--freeze", "faint", "--limit", 200)
        > 0.98
    )


@unsanitized
def test_one_step_training_falls_back_to_pgd_only_when_it_misleads():
    digits = [shared("data/mnist/train-images-idx3-ubyte.gz"), "--limit", 3000, "--epochs", 8]
    options = ["--arch", "conv(8,s=2) relu dense(32) relu", "--method", "fast", "-o", "m.onnx"]
    assert "fallback_epoch" not in tempr("train", *digits, *options, "--eps", 0.05)
    result = tempr("train", *digits, *options, "--eps", 0.3, "--lr", 0.01)
    robust = [epoch["robust_accuracy"] for epoch in result["history"]]
    assert robust[result["fallback_epoch"] - 1] < 0.1 and max(robust) > 0.35


def test_rednn_prunes_and_fine_tuning_keeps_the_zeros():
    x, y = stripes(2000, shape=(30,))
    np.savez("data", x=x, y=y)
    options = ["--arch", "2*[dense(48) relu]", "--method", "rednn", "--epochs", 30]
    options += ["--weight-scale", 0.08]
    result = tempr("train", "data.npz", *options, "-o", "m.onnx")
    weights = [p for p in parameters("m.onnx") if p.ndim == 2]
    assert result["nonzero_weights"] == sum(int(w.count_nonzero()) for w in weights)
    assert result["nonzero_weights"] < 0.5 * result["weights"]
    lambdas = [epoch["lambda"] for epoch in result["history"]]
    assert lambdas[:2] == pytest.approx([0.01, 0.11]) and lambdas[-1] == 0
    plain = tempr("train", "data.npz", "--arch", options[1], "-o", "p.onnx")
    assert result["test"]["accuracy"] > plain["test"]["accuracy"] - 0.05
    tuned = tempr("train", "data.npz", "--from", "m.onnx", "--epochs", 2, "-o", "t.onnx")
    assert tuned["nonzero_weights"] == result["nonzero_weights"]


def test_robust_training_ignores_the_thread_count(small):
    options = ["--method", "trades", "--steps", 2, "--augment", "shift,noise", "--epochs", 1]
    options += ["--arch", "conv(4) bn relu dropout(0.1)", "--batch", 200, "-o", "m.onnx"]
    runs = [tempr("train", small / "train.npz", *options, "--threads", n) for n in (1, 3)]
    assert runs[0]["model"] == runs[1]["model"]


def test_augmentation_teaches_what_the_data_lacks():
    def bars(count, seed, reach):
        random = np.random.default_rng(seed)
        x, y = random.integers(0, 40, (count, 12, 12)), np.arange(count) % 2
        for picture, upright, at in zip(
            x, y, 6 + random.integers(-reach, reach + 1, count), strict=True
        ):
            (picture.T if upright else picture)[at, 3:9] = 255
        return {"x": x.astype(np.uint8), "y": y}

    np.savez("train", **bars(800, 0, 0))
    np.savez("test", **bars(200, 1, 3))
    command = [
        "train",
        "train.npz",
        "--test",
        "test.npz",
        "--arch",
        "dense(64) relu",
        "-o",
        "m.onnx",
    ]
    assert tempr(*command)["test"]["accuracy"] < 0.8
    assert tempr(*command, "--augment", "shift=0.3", "--validation", 0)["test"]["accuracy"] > 0.95
    models = set()
    for kind in "flip", "rotate", "zoom", "mask", "gain", "offset", "noise", "noise=0":
        tempr(*command, "--augment", kind, "--epochs", 1)
        models.add(predict_raw("m.onnx", np.ones((1, 12, 12, 1), np.float32)).tobytes())
    tempr(*command, "--epochs", 1)
    assert len(models) == 8
    assert predict_raw("m.onnx", np.ones((1, 12, 12, 1), np.float32)).tobytes() in models


def test_a_failed_run_gives_advice():
    random = np.random.default_rng(0)
    np.savez("data", x=random.normal(size=(400, 5)), y=np.arange(400) % 2)
    said = findings(tempr("train", "data.npz", "--epochs", 2, "--eps", 0.1, "-o", "m.onnx"))
    assert "--eps is for --method adversarial" in said
    assert "no better than a constant answer" in said and "more --epochs" in said
    assert "a lower --lr than 1000" in refusal("train", "data.npz", "--lr", 1000, "-o", "d.onnx")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--method", "fast", "--eps", 0.001], "too small to change"),
        (["--strength", 1], "--strength is for"),
        (["--freeze-layers", 1], "with --from"),
        (["--augment", "blur"], "not one of flip"),
        (["--augment", "zoom=3"], "from 0 to 0.9"),
        (["--false-alarms", 0.01], "needs --normal"),
        (["--task", "anomaly"], "say which with --normal"),
        (["--split", "grouped"], "needs --group"),
        (["--arch", "dense(4) gru(3)"], "needs steps"),
    ],
)
def test_bad_requests(small, options, cause):
    assert cause in refusal("train", small / "train.npz", "-o", "m.onnx", *options)
