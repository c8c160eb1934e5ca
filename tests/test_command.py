"""Usage, refusals and exit status."""

import csv
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from harness import probe, refusal, run, stripes, tempr
from onnx import helper


@pytest.fixture
def foreign(small):
    """The float model, as if another tool had made it."""
    model = onnx.load(small / "float.onnx")
    model.ClearField("metadata_props")
    model.producer_name = "elsewhere"
    onnx.save(model, "foreign.onnx")
    return model


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "tempr audit"),
        (["frobnicate"], "no command"),
        (["eval", "m.onnx"], "too few"),
        (["train", "d.npz"], "-o is missing"),
        (["eval", "m.onnx", "d.npz", "--epochs", 3], "no option --epochs"),
        (["eval", "m.onnx", "d.npz", "--limit"], "needs a value"),
        (["eval", "m.onnx", "d.npz", "--limit", "ten"], "not a whole number"),
        (["eval", "m.onnx", "d.npz"], "m.onnx: No such file"),
        (["bench"], "either a MODEL"),
        (["bench", "--arch", "mlp", "--isa", "z80"], "this processor runs"),
    ],
)
def test_bad_usage(arguments, cause):
    assert cause in refusal(*arguments)


def test_help_lists_only_a_commands_own_options():
    text = run("audit", "--help").stdout
    assert "--eps E" in text and "--epochs" not in text


def test_every_truncation_of_a_model_is_refused(small):
    whole = (small / "int8.onnx").read_bytes()
    for length in [*range(2, len(whole), 97), len(whole) - 1]:
        Path("cut.onnx").write_bytes(whole[:length])
        assert "truncated" in refusal("inspect", "cut.onnx")
    Path("cut.tflite").write_bytes(b"\x1c\0\0\0TFL3\0\0")
    assert "truncated" in refusal("inspect", "cut.tflite")


@pytest.mark.parametrize("name", ["float.onnx", "int8.onnx"])
def test_corrupt_models_are_refused_or_run(small, name):
    probe("mutate-model", small / name, "mutant", 1500)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "empty"), (b"\x89HDF\r\n", "HDF5"), (b"PK\3\4", "zip"), (b"hello", "another format")],
)
def test_foreign_files(content, cause):
    Path("m.onnx").write_bytes(content)
    assert cause in refusal("inspect", "m.onnx")


def test_all_unsupported_operators_are_listed_at_once(foreign):
    for kind in "Sinh", "Cosh", "Sinh":
        output = foreign.graph.output[0]
        foreign.graph.node.append(helper.make_node(kind, [output.name], [output.name + kind]))
        output.name += kind
    onnx.save(foreign, "odd.onnx")
    assert "unsupported operators: Sinh, Cosh " in refusal("inspect", "odd.onnx")


def test_a_newer_format_is_refused(small):
    newer = (small / "int8.onnx").read_bytes().replace(b'"version":2', b'"version":9')
    Path("m.onnx").write_bytes(newer)
    assert "newer tempr" in refusal("inspect", "m.onnx")


def test_data_that_does_not_fit(small):
    x, y = stripes(30)
    cases = {
        "9x10, and the model takes 10x10x1": {"x": x[:, 1:] / 1, "y": y},
        "label 'dog'": {"x": x, "y": np.array(["ant", "bee", "dog"])[y]},
        "label 3": {"x": x, "y": y + 1},
        "no labels": {"x": x},
        "was made for 0 to 255": {"x": x.astype(np.uint16) * 257, "y": y},
        "units that the model was trained on": {"x": x / 255, "y": y},
    }
    for cause, arrays in cases.items():
        np.savez("data", **arrays)
        for model in "float.onnx", "int8.onnx":
            assert cause in refusal("eval", small / model, "data.npz")
    assert "--raw needs" in refusal("predict", small / "int8.onnx", "data.npz", "--raw")


def test_scores_are_those_of_the_predictions(small):
    x, y = stripes(150, seed=4)
    y[:40] = 0
    np.savez("data", x=x, y=y)
    result = tempr("eval", small / "int8.onnx", "data.npz")
    tempr("predict", small / "int8.onnx", "data.npz", "-o", "out.npy")
    tempr("predict", small / "int8.onnx", "data.npz", "-o", "out.csv")
    answers = np.load("out.npy").argmax(1)
    assert result["correct"] == (answers == y).sum()
    recalls = [(answers[y == c] == c).mean() for c in range(3)]
    assert result["balanced_accuracy"] == pytest.approx(np.mean(recalls))
    assert result["majority_baseline"] == pytest.approx((y == 0).mean())
    listed = [row["class"] for row in csv.DictReader(Path("out.csv").read_text().splitlines())]
    assert listed == [result["classes"][a] for a in answers]


def test_class_order_of_a_foreign_model(foreign):
    x, y = stripes(150, seed=2)
    np.savez("sorted", x=x, y=np.array(["a", "b", "c"])[y])
    np.savez("shuffled", x=x, y=np.array(["b", "c", "a"])[y])
    assert "sorted order" in run("eval", "foreign.onnx", "sorted.npz").stdout
    assert "--classes 'b,c,a'" in refusal("eval", "foreign.onnx", "shuffled.npz")
    assert tempr("eval", "foreign.onnx", "shuffled.npz", "--classes", "B,C,A")["accuracy"] > 0.95


def test_zero_padded_labels_are_numbers():
    x, y = stripes(90)
    np.savez("plain", x=x, y=y)
    np.savez("padded", x=x, y=[f"{label:05}" for label in y])
    for one, other in ("plain.npz", "padded.npz"), ("padded.npz", "plain.npz"):
        tempr("train", one, "--arch", "mlp", "--epochs", 3, "-o", "m.onnx")
        assert tempr("eval", "m.onnx", other)["correct"] == tempr("eval", "m.onnx", one)["correct"]


def test_inputs_are_never_overwritten(small):
    shutil.copy(small / "float.onnx", "m.onnx")
    np.save("x", stripes(3)[0])
    tempr("audit", "m.onnx", small / "test.npz", "--limit", 9, "-o", "a")
    assert "is an input" in refusal("compress", "m.onnx", "x.npy", "-o", "./m.onnx")
    assert "is an input" in refusal("predict", "m.onnx", "x.npy", "-o", "x.npy")
    assert "is an input" in refusal("audit", "m.onnx", "a/adversarial.npz", "-o", "a")
    assert "Not a directory" in refusal("train", small / "train.npz", "-o", "x.npy/m.onnx")
    assert "--name" in refusal("export", "m.onnx", "-o", "c", "--name", "../net")
