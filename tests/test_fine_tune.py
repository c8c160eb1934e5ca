"""Training on from a model that exists: ours or a foreign one, in any number format."""

import numpy as np
import onnx
import pytest
from data_helpers import findings
from harness import STORED, predict_raw, refusal, seeded_inputs, stripes, tempr


def layers_of(path):
    arrays = map(onnx.numpy_helper.to_array, onnx.load(path).graph.initializer)
    return [array for array in arrays if array.ndim > 1]


@pytest.fixture
def turned():
    """The classes of the `small` models, with their names moved on by one."""
    x, y = stripes(900, seed=3)
    np.savez("turned", x=x, y=np.array(["bee", "cat", "ant"])[y])
    return "turned.npz"


@pytest.mark.parametrize("model", ["float.onnx", "int8.onnx"])
@pytest.mark.parametrize("frozen", [0, 1, -1])
def test_frozen_layers_keep_every_bit(small, turned, model, frozen):
    options = ["--from", small / model, "--freeze-layers", frozen, "--lr", 0.01, "--epochs", 8]
    result = tempr("train", turned, *options, "-o", "m.onnx")
    assert (
        result["test"]["accuracy"] > 0.9 and tempr("eval", small / model, turned)["accuracy"] < 0.1
    )
    same = [
        np.array_equal(*pair)
        for pair in zip(layers_of(small / model), layers_of("m.onnx"), strict=True)
    ]
    assert same == [frozen != 0, False]


@pytest.mark.parametrize("model", ["float.onnx", "int8.onnx"])
def test_a_new_head(small, model):
    x, y = stripes(900, seed=3)
    np.savez("two", x=x, y=np.where(y == 0, "first", "other"))
    np.savez("amounts", x=x, y=np.stack([1000.5 * y, y == 1], 1))
    options = ["--from", small / model, "--epochs", 6, "-o", "m.onnx"]
    assert "--new-head" in refusal("train", "two.npz", *options)
    assert tempr("train", "two.npz", *options, "--new-head")["test"]["accuracy"] > 0.9
    assert tempr("eval", "m.onnx", "two.npz")["classes"] == ["first", "other"]
    assert (
        tempr("train", "amounts.npz", *options, "--new-head", "--task", "regression")["test"]["r2"]
        > 0.6
    )


@pytest.mark.parametrize("kind", ["gru", "lstm", "hybrid", "unsigned", "stream", "select"])
def test_every_kind_of_import_trains_or_says_why_not(kind):
    model = STORED / f"format1_{kind}.onnx"
    x = seeded_inputs(model, 200)
    before = predict_raw(model, x).astype(float)
    np.savez("data", x=x, y=np.ones_like(before) * np.linspace(0.1, 0.3, len(x))[:, None])
    port = tempr("inspect", model)["input"]
    scaling = []
    if x.dtype == np.uint8:
        scaling = ["--scale", port["scale"], "--mean", port["scale"] * port["zero_point"]]
    command = [
        "train",
        "data.npz",
        "--from",
        model,
        "--task",
        "regression",
        *scaling,
        "-o",
        "m.onnx",
    ]
    if cause := {"stream": "non-streaming", "select": "no weights"}.get(kind):
        assert cause in refusal(*command)
        return
    history = tempr(*command, "--epochs", 5, "--lr", 0.01)["history"]
    assert history[-1]["validation_loss"] < history[0]["validation_loss"]
    tempr(*command, "--epochs", 1, "--lr", 1e-12)
    np.testing.assert_allclose(predict_raw("m.onnx", x), before, atol=1e-5)


def test_the_twin_computes_what_the_int8_model_does(small):
    data = small / "test.npz"
    options = ["--from", small / "int8.onnx", "--lr", 1e-12, "--epochs", 1, "--validation", 0]
    result = tempr("train", data, *options, "--test", data, "-o", "m.onnx")
    assert result["history"][0]["loss"] == pytest.approx(result["test"]["log_loss"], rel=0.05)
    assert result["model"]["sha256"] == tempr("inspect", small / "int8.onnx")["sha256"]


def test_quantisation_aware_training_recovers_what_rounding_loses():
    random = np.random.default_rng(0)
    x = random.normal(size=(6000, 6))
    y = np.sin(3 * x[:, 0]) + x[:, 1] * x[:, 2]
    np.savez("data", x=x, y=y)
    options = ["--arch", "2*[dense(24) relu]", "--weights", "int8", "--epochs", 20]
    result = tempr("train", "data.npz", *options, "-o", "m.onnx")
    assert result["int8"]["epochs"] == 4 and result["int8"]["best_epoch"] > 0
    assert all(layer.dtype == np.int8 for layer in layers_of("m.onnx")[:2])


def test_bad_requests(small):
    command = ["train", small / "train.npz", "--from", small / "int8.onnx"]
    assert "is an input" in refusal(*command, "-o", small / "int8.onnx")
    assert "stay so" in refusal(*command, "--weights", "fp16", "-o", "m.onnx")
    assert "has 2 layers" in refusal(*command, "--freeze-layers", 2, "-o", "m.onnx")
    assert "--arch is for a new" in refusal(*command, "--arch", "mlp", "-o", "m.onnx")
    harden = ["harden", small / "int8.onnx", small / "train.npz", "-o", "m.onnx"]
    assert "--for evasion" in refusal(*harden)
    assert "'x' is not" in refusal(*harden, "--for", "evasion", "--attacks", "x")


def test_what_a_model_was_set_for_survives():
    random = np.random.default_rng(0)
    y = np.arange(6000) % 2
    x = random.normal(size=(6000, 8)) + 0.5 * y[:, None]
    np.savez("data", x=x, y=np.where(y, "attack", "legit"))
    quick = ["--epochs", 2, "--validation", 0.3]
    options = ["--arch", "dense(16) relu", "--false-alarms", 0.02, "--weights", "fp16"]
    tempr("train", "data.npz", *options, *quick, "-o", "m.onnx")
    harden = ["harden", "m.onnx", "data.npz", "--for", "evasion", "--audit-limit", 5]
    for command in harden, ["train", "data.npz", "--from", "m.onnx"]:
        result = tempr(*command, *quick, "-o", "t.onnx")
        assert result["test"]["normal"] == "legit" and result["test"]["false_alarm_rate"] < 0.05
        assert "may have learned the rows" in findings(result)
        assert layers_of("t.onnx")[0].dtype == np.float16


def test_a_detector_is_not_tuned_on_anomalies():
    x = np.random.default_rng(0).normal(size=(300, 4))
    for name in "idle", "other", "attack":
        np.savez(name, x=x, y=[name] * 300)
    options = ["--task", "anomaly", "--epochs", 1, "-o"]
    tempr("train", "idle.npz", *options, "m.onnx")
    assert "--normal" in refusal("train", "other.npz", "--from", "m.onnx", *options, "t.onnx")
    assert "--normal" in refusal("train", "attack.npz", *options, "t.onnx")


@pytest.mark.parametrize("size", [1e-7, 1e7])
def test_targets_of_any_size(size):
    x = np.random.default_rng(0).normal(size=(1000, 3))
    np.savez("data", x=x, y=size * (3 + x.sum(1)))
    options = ["--task", "regression", "--arch", "dense(32) relu", "-o", "m.onnx"]
    for weights in "fp16", "int8":
        assert tempr("train", "data.npz", *options, "--weights", weights)["test"]["r2"] > 0.98
    tuned = tempr("train", "data.npz", "--from", "m.onnx", "--epochs", 3, "-o", "t.onnx")
    assert tuned["test"]["rmse"] < 1.2 * tuned["before"]["rmse"]
