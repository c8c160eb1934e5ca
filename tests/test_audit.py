"""The audit command: its attacks, files and exit status."""

import hashlib
import json
import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from harness import refusal, run, stripes, tempr
from onnx import TensorProto, helper, numpy_helper


def audit(small, *options, model="int8.onnx", status=0):
    return tempr("audit", small / model, small / "test.npz", "-o", "a", *options, status=status)


@pytest.mark.parametrize("model", ["float.onnx", "int8.onnx"])
@pytest.mark.parametrize("attacks", ["fgsm", "pgd", "standard"])
def test_examples_are_in_budget_and_replay(small, model, attacks):
    checks = audit(small, "--eps", "16/255", "--attacks", attacks, model=model)["checks"]
    clean, saved = np.load(small / "test.npz"), np.load("a/adversarial.npz")
    assert (saved["x"].dtype, saved["x"].shape) == (clean["x"].dtype, clean["x"].shape)
    change = np.abs(saved["x"].astype(int) - clean["x"]).max((1, 2))
    assert change.max() == 16 and (change <= np.round(saved["eps"] * 255)).all()
    answers = np.array(tempr("predict", small / model, "a/adversarial.npz")["predictions"])
    assert (answers != clean["y"])[change > 0].all()
    robust = checks["evasion"]["robust"]
    assert 0 < robust == checks["accuracy"]["correct"] - np.count_nonzero(change)
    assert tempr("eval", small / model, "a/adversarial.npz")["correct"] == robust
    curve = [point["robust"] for point in checks["evasion"]["curve"]]
    assert curve == sorted(curve, reverse=True) and curve[-1] == robust


@pytest.mark.parametrize("names", [["1", "2", "none"], ["007", "03", "1"], ["-1", "5", "0"]])
def test_examples_replay_whatever_the_classes_are_called(names):
    x, y = stripes(300)
    np.savez("data", x=x, y=np.array(names)[y])
    tempr("train", "data.npz", "--arch", "conv(4)", "--epochs", 5, "-o", "m.onnx")
    robust = tempr("audit", "m.onnx", "data.npz", "-o", "a")["checks"]["evasion"]["robust"]
    assert tempr("eval", "m.onnx", "a/adversarial.npz")["correct"] == robust > 150


def test_an_earlier_audits_examples_do_not_linger(small):
    audit(small, "--limit", 5)
    audit(small, "--checks", "accuracy")
    assert not Path("a/adversarial.npz").exists()


def save_linear(weights, squash):
    ports = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, size])]
        for name, size in zip("xy", weights.shape, strict=True)
    ]
    nodes = [helper.make_node("MatMul", ["x", "w"], ["z"]), helper.make_node(squash, ["z"], ["y"])]
    graph = helper.make_graph(nodes, "linear", *ports, [numpy_helper.from_array(weights, "w")])
    onnx.save(helper.make_model(graph), "linear.onnx")


@pytest.mark.parametrize(("outputs", "squash"), [(1, "Sigmoid"), (2, "Softmax")])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_the_attack_is_optimal_on_a_linear_model(outputs, squash, dtype):
    """The weights are so large that the probabilities saturate, and only the logits can guide."""
    random = np.random.default_rng(0)
    weights = random.normal(size=(20, outputs)).astype(np.float32) * 100
    direction = weights[:, -1] - weights[:, :-1].sum(1)
    x = random.normal(size=(300, 20)).astype(dtype)
    save_linear(weights, squash)
    np.savez("data", x=x, y=x @ direction > 0)
    result = tempr("audit", "linear.onnx", "data.npz", "--eps-raw", 0.1, "-o", "a")
    provable = np.abs(x @ direction) > 0.1 * np.abs(direction).sum()
    assert result["checks"]["evasion"]["robust"] == provable.sum()
    assert np.abs(np.load("a/adversarial.npz")["x"].astype("f8") - x).max() <= 0.1


def test_a_range_is_never_taken_from_the_rows():
    save_linear(np.eye(2, dtype=np.float32), "Softmax")
    np.savez("data", x=[[1.0, 0.9], [0.0, 1.0]], y=[0, 1])
    command = ["audit", "linear.onnx", "data.npz", "-o", "a"]
    assert "--range" in tempr(*command)["checks"]["evasion"]["skipped"]
    assert "--range" in refusal(*command, "--eps", 0.1)
    tempr(*command, "--require", "evasion.robust_accuracy>=0", status=1)
    assert tempr(*command, "--eps", 0.1, "--range", "0,1")["checks"]["evasion"]["robust"] == 1
    assert np.load("a/adversarial.npz")["x"].max() <= 1


def test_the_stated_command_repeats_the_run_at_any_thread_count(small):
    first = audit(
        small, "--limit", 70, "--seed", 3, "--eps", "20/255", "--require", "accuracy.samples>1"
    )
    examples = Path("a/adversarial.npz").read_bytes()
    for threads in 1, 5:
        assert (
            tempr(*shlex.split(first["repeat"])[1:], "--threads", threads)["checks"]
            == first["checks"]
        )
        assert Path("a/adversarial.npz").read_bytes() == examples


def test_requirements_set_the_exit_status(small):
    audit(small, "--require", "evasion.robust_accuracy >= 40%", "--require", "accuracy.correct>0")
    failed = audit(small, "--require", "evasion.robust_accuracy>1", status=1)
    assert failed["passed"] is False
    assert "is not met" in Path("a/report.html").read_text()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--require", "evasion.robust_acuracy>0"], "no field"),
        (["--require", "evasion.robust_accuracy"], "quote it"),
        (["--require", "evasion.robust>0", "--checks", "accuracy"], "no field"),
        (["--checks", "magic"], "accuracy, evasion"),
        (["--attacks", "magic"], "standard, quick, or one of"),
        (["--eps", "0.9/255"], "too small"),
        (["--eps", 8], "greatest value"),
        (["--eps", "4/255", "--checks", "accuracy"], "--eps is for the evasion check"),
        (["--only", "ant", "--checks", "noise"], "--only is for the evasion check"),
        (["--noise-for", "images", "--checks", "evasion"], "is for the noise check"),
        (["--integer", 1, "--checks", "accuracy"], "is for the evasion check"),
        (["--norm", "l2"], "a budget of its own"),
        (["--attacks", "transfer"], "needs --transfer"),
        (["--visibility", 9], "needs --attacks imperceptible"),
        (["--target", "dog"], "ant, bee, cat"),
        (["--target", "ant", "--only", "ant"], "no row"),
        (["--tolerance", 1, "--threshold", 1], "not both"),
        (["--truth", "y.npy"], "needs --tolerance"),
        (["--freeze", "1-100"], "that is not frozen"),
        (["--freeze", 101], "from 1 to 100"),
        (["--against", "missing.onnx"], "--against"),
        (["--require", "evasion.against.low>0"], "no field"),
        (["--range", "0,1"], "--range is 0 to 1"),
        (["--scale", "1/255"], "scales raw data itself"),
    ],
)
def test_bad_requests_write_nothing(small, options, cause):
    assert cause in refusal("audit", small / "int8.onnx", small / "test.npz", "-o", "a", *options)
    assert not Path("a").exists()


def test_the_report_is_whole_and_self_contained(small):
    audit(small, "--eps", "16/255")
    page, fields = Path("a/report.html").read_text(), json.loads(Path("a/report.json").read_text())
    digest = hashlib.sha256((small / "int8.onnx").read_bytes()).hexdigest()
    parts = [
        "The model is right",
        "Confusion matrix",
        "<svg",
        "data:image/png",
        digest,
        "tempr audit",
    ]
    places = [page.index(part) for part in parts]
    assert places == sorted(places) and fields["model"]["sha256"] == digest
    assert not re.search(r"https?:|<script|<link", page)


def test_names_stay_text_everywhere():
    names = np.array(["<script>alert(1)</script>", '=cmd|"x"*/ ??/\\', "\x1b[2J é"])
    x, y = stripes(90)
    np.savez("data", x=x, y=names[y])
    tempr("train", "data.npz", "--arch", "mlp", "--epochs", 5, "-o", "m.onnx")
    tempr("audit", "m.onnx", "data.npz", "--eps", 0.2, "-o", "a")
    assert "<script" not in Path("a/report.html").read_text()
    tempr("predict", "m.onnx", "data.npz", "-o", "out.csv")
    assert ',"\'=cmd|""x""' in Path("out.csv").read_text()
    assert "\x1b" not in run("eval", "m.onnx", "data.npz").stdout

    tempr("export", "m.onnx", "-o", "c", "--name", "odd")
    Path("main.c").write_text(
        '#include <stdio.h>\n#include "c/odd.h"\nconst char *names[] = ODD_CLASS_NAMES;\n'
        "int main(void) { for (int i = 0; i < 3; i++) puts(names[i]); }"
    )
    subprocess.run(["cc", "-std=c99", "-Wall", "-Werror", "main.c", "c/odd.c"], check=True)
    assert subprocess.check_output("./a.out").decode().split("\n")[:3] == sorted(names)
