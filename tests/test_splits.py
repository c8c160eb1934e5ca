"""Which rows are held out, and when training stops."""

import numpy as np
import pandas as pd
import pytest
from data_helpers import findings
from harness import refusal, tempr

QUICK = ["--arch", "dense(32) relu", "--epochs", 15, "-o", "m.onnx"]


def people():
    """Each person has their own look and an arbitrary class, so only a leak scores well."""
    random = np.random.default_rng(0)
    person = np.arange(1200) % 60
    table = pd.DataFrame(random.normal(size=(60, 20))[person] + 0.01 * random.random((1200, 20)))
    table.add_prefix("v").assign(wearer=person, label=person % 2).to_csv("t.csv", index=False)


def test_a_group_column_is_held_out_whole_in_every_fold():
    people()
    assert tempr("train", "t.csv", "--drop", "wearer", *QUICK)["test"]["accuracy"] > 0.95
    result = tempr("train", "t.csv", "--group", "wearer", "--folds", 3, *QUICK)
    folds = result["cross_validation"]
    assert result["split"] == "grouped" and folds["accuracy"]["mean"] < 0.7
    assert [fold["samples"] for fold in folds["folds"]] == [360] * 3
    assert "too few groups" in refusal(
        "train", "t.csv", "--group", "wearer", "--folds", 99, "--epochs", 1, "-o", "m.onnx"
    )


def test_folds_cover_the_training_rows_and_leave_the_model_alone(small):
    command = ["train", small / "train.npz", "--test", small / "test.npz", *QUICK]
    result = tempr(*command, "--folds", 7)
    assert result["model"] == tempr(*command)["model"]
    folds = result["cross_validation"]
    assert sorted({fold["samples"] for fold in folds["folds"]}) == [85, 86]
    assert sum(fold["samples"] for fold in folds["folds"]) == 600
    assert folds["accuracy"]["mean"] == pytest.approx(
        np.mean([f["accuracy"] for f in folds["folds"]])
    )


def drifting():
    """The rule turns over in the last tenth of the time."""
    x = np.random.default_rng(0).normal(size=1000)
    days = pd.date_range("2020-01-01", periods=1000).strftime("%d/%m/%Y")
    return pd.DataFrame({"when": days, "x": x, "label": (x > 0) ^ (np.arange(1000) >= 900)})


def test_the_latest_rows_are_held_out():
    drifting().to_csv("ordered.csv", index=False)
    drifting().sample(frac=1, random_state=0).to_csv("shuffled.csv", index=False)
    for arguments in (
        ["ordered.csv", "--split", "chronological"],
        ["shuffled.csv", "--time", "when"],
    ):
        result = tempr("train", *arguments, "--folds", 2, *QUICK)
        assert result["test"]["samples"] == 100 and result["test"]["accuracy"] < 0.05
        assert [fold["samples"] for fold in result["cross_validation"]["folds"]] == [300, 300]
        assert result["cross_validation"]["accuracy"]["mean"] > 0.9
    assert "would ignore --time" in refusal(
        "train", "ordered.csv", "--time", "when", "--split", "stratified", *QUICK
    )


def test_each_file_of_a_class_gives_its_own_latest_rows():
    for name, rows in drifting().groupby("label"):
        rows[["x"]].assign(other=1.5).to_csv(f"{name}.csv", index=False)
    test = tempr("train", "a=True.csv", "b=False.csv", "--split", "chronological", *QUICK)["test"]
    assert test["majority_baseline"] < 0.6 and test["accuracy"] < 0.2


def test_a_class_that_training_never_sees_is_named():
    table = drifting()
    table.assign(label=table.label.astype(str).where(table.index < 950, "new")).to_csv(
        "t.csv", index=False
    )
    assert "no training row of new" in findings(tempr("train", "t.csv", "--time", "when", *QUICK))


def test_each_class_gives_its_share():
    y = np.repeat([0, 1], [930, 70])
    np.savez("data", x=np.random.default_rng(0).normal(size=(1000, 3)), y=y)
    for seed in range(3):
        result = tempr("train", "data.npz", "--epochs", 1, "--seed", seed, "-o", "m.onnx")
        assert (result["test"]["samples"], result["test"]["majority_baseline"]) == (100, 0.93)
        assert (result["train_samples"], result["validation_samples"]) == (810, 90)


def test_early_stopping():
    people()
    options = ["--group", "wearer", "--epochs", 300, "--patience", 3, "--schedule", "constant"]
    result = tempr("train", "t.csv", *options, "-o", "m.onnx")
    assert result["epochs"] == len(result["history"]) < 20 and "stopped early" in findings(result)


def test_test_rows_that_training_has_too_are_counted(small):
    train, test = np.load(small / "train.npz"), np.load(small / "test.npz")
    np.savez("mixed", **{key: np.concatenate([train[key][:50], test[key]]) for key in "xy"})
    result = tempr("train", small / "train.npz", "--test", "mixed.npz", *QUICK)
    assert result["repeated_test_share"] == 0.25 and "25.0% of the test rows" in findings(result)
