"""Regression, anomaly detection, thresholds, recurrent layers and number formats."""

from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest
from harness import STORED, onnx_runtime_outputs, predict_raw, refusal, tempr


def machines(count, seed):
    random = np.random.default_rng(seed)
    a, b, c = random.uniform(-1, 1, (3, count))
    power = 40_000 + 9_000 * a * b + 100 * random.normal(size=count)
    return pd.DataFrame({"a": a, "b": b, "c": c, "power": power, "wear": 0.002 * np.abs(c)})


@pytest.mark.parametrize("weights", ["fp32", "int8"])
def test_regression_with_outputs_of_different_sizes(weights):
    machines(2000, 0).to_csv("train.csv", index=False)
    test = machines(300, 1)
    test.iloc[:, ::-1].to_csv("test.csv", index=False)
    options = ["--task", "regression", "--label", "power,wear", "--weights", weights]
    options += ["--arch", "2*[dense(32) relu]", "--test", "test.csv"]
    trained = tempr("train", "train.csv", *options, "-o", "m.onnx")["test"]
    assert all(output["r2"] > 0.95 for output in trained["outputs"])
    assert tempr("eval", "m.onnx", "test.csv")["outputs"] == trained["outputs"]
    tempr("predict", "m.onnx", "test.csv", "-o", "p.csv")
    error = (pd.read_csv("p.csv").power - test.power).pow(2).mean() ** 0.5
    assert error == pytest.approx(trained["outputs"][0]["rmse"], rel=1e-3)
    checks = tempr("audit", "m.onnx", "test.csv", "--tolerance", 900, "--limit", 40, "-o", "a")
    assert checks["checks"]["accuracy"]["accuracy"] > 0.8


def test_fractional_labels_make_a_regression():
    table = machines(600, 0)
    np.savez("data", x=table[["a", "b", "c"]], y=table.power)
    table.drop(columns="wear").rename(columns={"power": "y"}).to_csv("data.csv", index=False)
    for data in "data.npz", "data.csv":
        result = tempr("train", data, "--epochs", 15, "-o", "m.onnx")
        assert result["task"] == "regression" and result["test"]["r2"] > 0.9
    assert (
        tempr("compress", "m.onnx", "data.csv", "--test", "data.csv", "-o", "q.onnx")["test"]["r2"]
        > 0.9
    )


def readings(count, seed, broken=False):
    """Twelve sensors that follow two causes. A broken one leaves the others, within its range."""
    random = np.random.default_rng(seed)
    mixing = np.random.default_rng(9).normal(size=(2, 12))
    x = random.normal(size=(count, 2)) @ mixing + 0.03 * random.normal(size=(count, 12))
    if broken:
        x[:, :3] = random.permutation(x[:, :3])
    return pd.DataFrame(x, columns=[f"s{i}" for i in range(12)])


@pytest.mark.parametrize("weights", ["fp32", "int8"])
def test_an_autoencoders_threshold_is_calibrated(weights):
    readings(6000, 0).to_csv("train.csv", index=False)
    readings(4000, 1).to_csv("good.csv", index=False)
    readings(400, 2, True).to_csv("bad.csv", index=False)
    options = ["--task", "anomaly", "--false-alarms", 0.05, "--weights", weights]
    trained = tempr("train", "train.csv", *options, "-o", "m.onnx")
    result = tempr("eval", "m.onnx", "normal=good.csv", "fault=bad.csv")
    assert 0.025 < result["false_alarm_rate"] < 0.075 and result["detection_rate"] > 0.9
    assert tempr("eval", "m.onnx", "good.csv")["alarm_rate"] == result["false_alarm_rate"]
    assert "--normal" in refusal("eval", "m.onnx", "a=good.csv", "b=bad.csv")
    x = pd.read_csv("bad.csv").to_numpy(np.float32)
    alarms = onnx_runtime_outputs("m.onnx", x) > trained["threshold"]["score"]
    assert alarms.mean() == pytest.approx(result["detection_rate"], abs=0.01)
    audited = tempr("audit", "m.onnx", "anomaly=bad.csv", "--limit", 30, "-o", "a")["checks"]
    assert audited["evasion"]["robust"] < audited["accuracy"]["correct"]
    assert tempr("eval", "m.onnx", "a/adversarial.npz")["correct"] == audited["evasion"]["robust"]


def test_a_detector_learns_nothing_from_anomalies():
    readings(1500, 0).assign(mode=1).to_csv("good.csv", index=False)
    models = []
    for faulty in readings(200, 2, True).assign(mode=1), readings(200, 3).assign(mode=2):
        faulty.to_csv("bad.csv", index=False)
        result = tempr(
            "train", "benign=good.csv", "fault=bad.csv", "--task", "anomaly", "-o", "m.onnx"
        )
        assert result["test"]["detection_rate"] > 0.8
        models.append(Path("m.onnx").read_bytes())
    assert models[0] == models[1]


def overlapping(count, seed, rare):
    random = np.random.default_rng(seed)
    y = random.random(count) < rare
    return {
        "x": random.normal(size=(count, 4)) + 0.8 * y[:, None],
        "y": np.where(y, "attack", "benign"),
    }


def test_skewed_classes_are_weighted():
    np.savez("train", **overlapping(6000, 0, 0.03))
    np.savez("test", **overlapping(4000, 1, 0.5))
    command = [
        "train",
        "train.npz",
        "--test",
        "test.npz",
        "--arch",
        "dense(8) relu",
        "-o",
        "m.onnx",
    ]
    assert tempr(*command)["test"]["recall"] > 0.65
    assert tempr(*command, "--class-weights", "none")["test"]["recall"] < 0.3


@pytest.mark.parametrize("weights", ["fp32", "int8"])
def test_a_classifiers_threshold_is_in_its_graph(weights):
    np.savez("train", **overlapping(12000, 0, 0.5))
    test = overlapping(8000, 1, 0.5)
    np.savez("test", **test)
    options = ["--false-alarms", 0.02, "--weights", weights, "--validation", 0.3, "--epochs", 3]
    result = tempr(
        "train",
        "train.npz",
        "--test",
        "test.npz",
        "--arch",
        "dense(8) relu",
        *options,
        "-o",
        "m.onnx",
    )
    threshold = result["threshold"]
    assert 0.015 < threshold["alarms"] / threshold["normal_rows"] <= 0.02
    assert 0.01 < result["test"]["false_alarm_rate"] < 0.03
    benign = test["x"][test["y"] == "benign"].astype(np.float32)
    theirs = np.mean(onnx_runtime_outputs("m.onnx", benign).argmax(1) == 0)
    assert theirs == pytest.approx(result["test"]["false_alarm_rate"], abs=0.002)


@pytest.mark.parametrize("arch", ["gru(16)", "lstm(8) lstm(16)", "conv(8) relu gru(12,o=all) gmp"])
def test_recurrent_layers_learn_the_order_of_events(arch):
    random = np.random.default_rng(0)
    x, times = 0.1 * random.normal(size=(1500, 20, 2)), random.integers(0, 20, (1500, 2))
    for sample, (first, second) in zip(x, times, strict=True):
        sample[first, 0] = sample[second, 1] = 1
    np.savez("data", x=x, y=times[:, 0] < times[:, 1])
    result = tempr(
        "train", "data.npz", "--arch", arch, "--lr", 0.01, "--epochs", 12, "-o", "m.onnx"
    )
    assert result["test"]["accuracy"] > 0.93
    few = x[:5].astype(np.float32)
    np.testing.assert_allclose(
        predict_raw("m.onnx", few), onnx_runtime_outputs("m.onnx", few), atol=1e-4
    )


def test_fp16_weights(small):
    command = ["train", small / "train.npz", "--arch", "conv(8) bn relu dense(32)", "--epochs", 4]
    whole = tempr(*command, "-o", "whole.onnx")
    half = tempr(*command, "--weights", "fp16", "-o", "half.onnx")
    assert Path("half.onnx").stat().st_size < 0.52 * Path("whole.onnx").stat().st_size
    assert half["test"]["accuracy"] == pytest.approx(whole["test"]["accuracy"], abs=0.02)
    onnx.checker.check_model("half.onnx", full_check=True)
    stored, exact = (
        max(map(onnx.numpy_helper.to_array, onnx.load(name).graph.initializer), key=np.size)
        for name in ("half.onnx", "whole.onnx")
    )
    np.testing.assert_array_equal(stored, exact.astype(np.float16), strict=True)
    x = np.load(small / "test.npz")["x"][:9, ..., None].astype(np.float32)
    np.testing.assert_allclose(
        predict_raw("half.onnx", x), onnx_runtime_outputs("half.onnx", x), atol=1e-4
    )


def test_models_of_format_2_still_open_whole():
    readings(200, 1).to_csv("good.csv", index=False)
    readings(200, 2, True).to_csv("bad.csv", index=False)
    detected = tempr("eval", STORED / "format2_anomaly.onnx", "idle=good.csv", "x=bad.csv")
    assert detected["normal"] == "running" and detected["balanced_accuracy"] > 0.9
    machines(200, 1).to_csv("test.csv", index=False)
    errors = tempr("eval", STORED / "format2_regression.onnx", "test.csv")
    assert [output["name"] for output in errors["outputs"]] == ["power", "wear"] and errors[
        "r2"
    ] > 0.9


def test_a_merge_may_name_a_label_that_only_the_test_rows_have():
    x = np.random.default_rng(0).normal(size=(200, 3))
    np.savez("train", x=x, y=["calm", "smurf"] * 100)
    np.savez("test", x=x + 1, y=["calm", "apache"] * 100)
    command = ["train", "train.npz", "--test", "test.npz", "--epochs", 1, "-o", "m.onnx"]
    assert "--merge-labels" in refusal(*command)
    assert tempr(*command, "--merge-labels", "dos=smurf,apache")["test"]["samples"] == 200
