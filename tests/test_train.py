"""The train and compress commands."""

from pathlib import Path

import numpy as np
import pytest
from harness import (
    STORED,
    onnx_runtime_outputs,
    predict_raw,
    refusal,
    seeded_inputs,
    stripes,
    tempr,
)

ALL_LAYERS = """conv(8,k=3x2,d=2) bn relu6
    concat[maxpool(k=3,s=1,p=same) | dwconv(16) tanh | sigmoid]
    2*[add[conv(32,k=1,g=4) relu |]] mul[| gap dense(32) sigmoid] pad(1) avgpool(1)
    flatten dropout(0.1)"""


def test_training_learns_and_onnx_runtime_agrees(small):
    result = tempr("eval", small / "float.onnx", small / "test.npz")
    assert result["accuracy"] > 0.95 and result["classes"] == ["ant", "bee", "cat"]
    x = np.load(small / "test.npz")["x"][..., None].astype(np.float32)
    theirs = onnx_runtime_outputs(small / "float.onnx", x)
    np.testing.assert_allclose(predict_raw(small / "float.onnx", x), theirs, atol=1e-4)


def test_every_layer_trains_and_quantises(small):
    data, test = small / "train.npz", small / "test.npz"
    trained = tempr(
        "train", data, "--arch", ALL_LAYERS, "--epochs", 3, "--test", test, "-o", "m.onnx"
    )
    shrunk = tempr("compress", "m.onnx", data, "--test", test, "-o", "q.onnx")
    assert trained["test"]["accuracy"] == shrunk["before"]["accuracy"] > 0.9
    assert shrunk["agreement"] > 0.97
    assert shrunk["after"]["accuracy"] == tempr("eval", "q.onnx", test)["accuracy"]


@pytest.mark.parametrize("schedule", ["cosine", "step", "constant"])
def test_sgd(small, schedule):
    options = ["--optimizer", "sgd", "--schedule", schedule, "--epochs", 6, "--lr", 0.01]
    result = tempr("train", small / "train.npz", "--arch", "conv(4) bn", *options, "-o", "m.onnx")
    assert result["test"]["accuracy"] > 0.9


def test_the_seed_alone_decides_the_model(small):
    def digest(*options):
        common = ["--epochs", 1, "--batch", 100, "-o", "m.onnx"]
        return tempr("train", small / "train.npz", *common, *options)["model"]["sha256"]

    assert digest("--threads", 1) == digest("--threads", 2) == digest("--threads", 5)
    assert digest("--seed", 1) != digest()


def test_test_rows_do_not_shape_the_model(small):
    x, y = stripes(30, seed=5)
    np.savez("other", x=255 - x, y=y)
    train = ["train", small / "train.npz", "--epochs", 2, "-o", "m.onnx", "--test"]
    models = [tempr(*train, test)["model"] for test in (small / "test.npz", "other.npz")]
    assert models[0] == models[1]


@pytest.mark.parametrize("shape", [(30,), (20, 2), (2, 20), (3, 6, 7)])
def test_columns_of_any_size_survive_quantisation(shape):
    x, y = stripes(600, shape=shape)
    sizes = 10.0 ** (np.arange(min(shape)) % 7 - 3)
    x = np.moveaxis(
        np.moveaxis(x - 45.0 * 20, 1 + np.argmin(shape), -1) * sizes, -1, 1 + np.argmin(shape)
    )
    np.savez("data", x=x, y=y)
    tempr("train", "data.npz", "--arch", "dense(16) relu", "--epochs", 10, "-o", "m.onnx")
    result = tempr("compress", "m.onnx", "data.npz", "-o", "q.onnx")
    assert result["after"]["accuracy"] > 0.7 and result["agreement"] > 0.97
    audited = tempr("audit", "q.onnx", "data.npz", "--limit", 50, "-o", "a")["checks"]
    assert tempr("eval", "q.onnx", "a/adversarial.npz")["correct"] == audited["evasion"]["robust"]


def test_a_rare_large_value_does_not_spoil_quantisation():
    x, y = stripes(6000, shape=(30,))
    rare = np.zeros((6000, 40))
    rare[np.arange(40) * 100, np.arange(40)] = 1
    np.savez("data", x=np.hstack([x, rare]), y=y)
    tempr("train", "data.npz", "--arch", "dense(16) relu", "--epochs", 3, "-o", "m.onnx")
    assert tempr("compress", "m.onnx", "data.npz", "-o", "q.onnx")["agreement"] > 0.985


def test_several_test_files_are_all_scored_and_never_trained_on(small):
    x, y = stripes(30, seed=5)
    np.save("x", x)
    np.save("y", y)
    train = ["train", small / "train.npz", "--epochs", 1, "-o", "m.onnx"]
    assert tempr(*train, "--test", "x.npy", "--test", "y.npy")["test"]["samples"] == 30
    assert tempr(*train, *["--test", small / "test.npz"] * 2)["test"]["samples"] == 300
    assert "before each test file" in refusal(*train, "--test", "x.npy", "y.npy")


def test_a_column_that_float32_would_flatten_is_refused():
    seconds = np.arange(200.0)
    np.savez("data", x=np.stack([seconds, 1.8e9 + seconds, seconds * 0 + 0.1], 1), y=seconds > 99)
    assert "column 1 varies too little" in refusal("train", "data.npz", "-o", "m.onnx")


def test_groups_are_never_split():
    """Each group has its own look and an arbitrary class, so only a leak could score well."""
    random = np.random.default_rng(0)
    group = np.arange(2000) % 200
    np.savez("data", x=random.normal(size=(200, 40))[group], y=group % 2, group=group)
    result = tempr("train", "data.npz", "--epochs", 4, "-o", "m.onnx")
    assert result["history"][-1]["loss"] < 0.05
    assert result["test"]["samples"] == 200 and result["test"]["accuracy"] < 0.85


@pytest.mark.parametrize(
    ("name", "macs"),
    {"mlp": 0.064, "resnet8": 12.5, "dscnn": 2.66, "vww": 7.49, "fer": 7.04}.items(),
)
def test_presets_are_the_five_workloads(name, macs):
    for mode in "infer", "attack", "train":
        result = tempr("bench", "--arch", name, "--mode", mode, "--batch", 1, "--seconds", 0.001)
        assert result["macs"] / 1e6 == pytest.approx(macs, rel=0.003)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--arch", "resnet9"], "neither a preset"),
        (["--arch", "conv(8,q=2)"], "no argument 'q'"),
        (["--arch", "conv"], "positive whole number"),
        (["--arch", "add[conv(3) | conv(4)]"], "do not match"),
        (["--arch", "5*[maxpool]"], "does not fit"),
        (["--arch", "99999*[99999*[]]"], "too deeply"),
        (["--arch", "dropout(1)"], "below 1"),
        (["--arch", "mlp", "--optimizer", "sgd", "--lr", 1000], "diverged"),
        (["--classes", "ant,bee"], "label 'cat'"),
    ],
)
def test_bad_requests(small, options, cause):
    assert cause in refusal("train", small / "train.npz", "-o", "m.onnx", *options)
    assert not list(Path().iterdir())


@pytest.mark.parametrize("kind", ["float", "int8"])
def test_models_of_format_1_still_open_whole(kind):
    model = STORED / f"format1_{kind}.onnx"
    assert tempr("inspect", model)["classes"] == ["ant", "bee", "cat"]
    wanted = np.load(STORED / "format1_outputs.npz")[kind]
    np.testing.assert_allclose(predict_raw(model, seeded_inputs(model, 8)), wanted, atol=1e-4)
    x, y = stripes(90, seed=9)
    np.savez("raw", x=x, y=y)
    assert tempr("eval", model, "raw.npz")["accuracy"] > 0.9


def test_imported_models_saved_in_format_1_still_open_whole():
    for kind, wanted in np.load(STORED / "format1_imported_outputs.npz").items():
        model = STORED / f"format1_{kind}.onnx"
        got = predict_raw(model, seeded_inputs(model, 3))
        np.testing.assert_allclose(
            got, wanted, atol=1e-3 if kind == "hybrid" else 1e-5, err_msg=kind
        )
