"""The figures of eval, against scikit-learn."""

import numpy as np
import pytest
from attack_models import save_chain
from data_helpers import findings
from harness import refusal, tempr
from sklearn import metrics


def linear_model(path, weights, bias):
    save_chain(path, [len(weights)], ("Gemm", weights, bias))


def softmax(z, axis):
    return np.exp(z) / np.exp(z).sum(axis, keepdims=True)


def scored(count, classes, seed=0, gap=1.5, skew=2):
    """Logits that a pass-through model gives as they are, with many ties."""
    random = np.random.default_rng(seed)
    shares = skew ** np.arange(classes, dtype=float)
    y = random.choice(classes, count, p=shares / shares.sum())
    z = np.round(2 * (random.normal(size=(count, classes)) + gap * np.eye(classes)[y])) / 2
    linear_model("m.onnx", np.eye(classes), np.zeros(classes))
    np.savez("data", x=z.astype(np.float32), y=y)
    return z, y


def calibration_error(p, y):
    confidence, right = p.max(1), p.argmax(1) == y
    bins = np.minimum((confidence * 15).astype(int), 14)
    return np.abs(np.bincount(bins, right - confidence)).sum() / len(y)


@pytest.mark.parametrize("classes", [2, 4])
def test_figures_equal_scikit_learns(classes):
    z, y = scored(1500, classes)
    p, answers = softmax(z, 1), z.argmax(1)
    average = "binary" if classes == 2 else "macro"
    truths = (y == 1) if classes == 2 else np.eye(classes)[y]
    ranks = np.round(p[:, 1] if classes == 2 else p, 12)
    wanted = {
        "balanced_accuracy": metrics.balanced_accuracy_score(y, answers),
        "precision": metrics.precision_score(y, answers, average=average),
        "recall": metrics.recall_score(y, answers, average=average),
        "f1": metrics.f1_score(y, answers, average=average),
        "mcc": metrics.matthews_corrcoef(y, answers),
        "roc_auc": metrics.roc_auc_score(truths, ranks),
        "pr_auc": metrics.average_precision_score(truths, ranks),
        "log_loss": metrics.log_loss(y, p),
        "brier": metrics.brier_score_loss(y, p[:, 1] if classes == 2 else p),
        "calibration_error": calibration_error(p, y),
    }
    got = tempr("eval", "m.onnx", "data.npz")
    for name, value in wanted.items():
        assert got[name] == pytest.approx(value, abs=2e-5), name
        assert got[f"{name}_interval"][0] < value < got[f"{name}_interval"][1], name
    assert got["beats_constant"]


@pytest.mark.parametrize(("classes", "normal"), [(2, 0), (2, 1), (4, 2)])
def test_detection_at_a_false_alarm_rate(classes, normal):
    z, y = scored(3000, classes)
    got = tempr("eval", "m.onnx", "data.npz", "--normal", normal, "--false-alarms", 0.05)
    suspicion = np.round(1 - softmax(z, 1)[:, normal], 12)
    alarms, detected, _ = metrics.roc_curve(y != normal, suspicion, drop_intermediate=False)
    assert got["at_false_alarms"]["detection_rate"] == pytest.approx(detected[alarms <= 0.05].max())
    assert got["false_alarm_rate"] == pytest.approx(np.mean(z[y == normal].argmax(1) != normal))
    assert got["detection_rate"] == pytest.approx(np.mean(z[y != normal].argmax(1) != normal))


def test_intervals_cover_the_truth():
    names = [
        "balanced_accuracy",
        "precision",
        "recall",
        "f1",
        "mcc",
        "roc_auc",
        "pr_auc",
        "brier",
        "log_loss",
    ]
    scored(100_000, 2, seed=1000)
    truth = tempr("eval", "m.onnx", "data.npz")
    covered = dict.fromkeys(names, 0)
    for seed in range(50):
        scored(200, 2, seed)
        got = tempr("eval", "m.onnx", "data.npz")
        for name in names:
            low, high = got[f"{name}_interval"]
            covered[name] += low <= truth[name] <= high
            assert high - low < 0.3
    assert min(covered.values()) >= 43, covered


def test_a_perfect_score_on_few_rows_is_not_certain():
    scored(30, 2, gap=20)
    got = tempr("eval", "m.onnx", "data.npz")
    for name in "f1", "mcc", "roc_auc", "pr_auc", "balanced_accuracy":
        assert got[name] == pytest.approx(1) and got[f"{name}_interval"][0] < 0.98


def test_a_constant_or_random_answer_is_called_so():
    scored(2000, 2, gap=0, skew=12)
    guessing = tempr("eval", "m.onnx", "data.npz")
    linear_model("m.onnx", np.zeros((2, 2)), np.array([0, 1.0]))
    constant = tempr("eval", "m.onnx", "data.npz")
    assert constant["accuracy"] > 0.9 and constant["mcc"] == 0 and constant["roc_auc"] == 0.5
    assert 'constant answer: it says "1" for every row' in findings(constant)
    assert "no better than a constant answer" in findings(guessing)
    assert not constant["beats_constant"] and not guessing["beats_constant"]


def test_requirements_and_refusals():
    scored(500, 4)
    tempr("eval", "m.onnx", "data.npz", "--require", "mcc>0.99", status=1)
    assert "needs --normal" in refusal("eval", "m.onnx", "data.npz", "--false-alarms", 0.1)
    assert "not one of the classes" in refusal("eval", "m.onnx", "data.npz", "--normal", "x")


def test_regression_figures():
    random = np.random.default_rng(0)
    x = random.normal(size=(400, 2)).astype(np.float32)
    y = np.stack([x[:, 0] + 0.3 * random.normal(size=400), random.normal(size=400)], 1)
    linear_model("m.onnx", np.eye(2), np.zeros(2))
    np.savez("data", x=x, y=y)
    got = tempr("eval", "m.onnx", "data.npz", "--task", "regression")
    assert got["r2"] == pytest.approx(metrics.r2_score(y, x), abs=1e-5)
    assert got["mae"] == pytest.approx(metrics.mean_absolute_error(y, x), abs=1e-5)
    each = metrics.root_mean_squared_error(y, x, multioutput="raw_values")
    assert [output["rmse"] for output in got["outputs"]] == pytest.approx(each, abs=1e-5)
    assert 'For "y2" the model is no better' in findings(got) and '"y1"' not in findings(got)


def test_intervals_of_means_cover_it_with_two_rows_in_a_class():
    linear_model("m.onnx", np.eye(11, 10), np.zeros(10))
    random, y, covered = np.random.default_rng(0), np.arange(20) % 10, 0
    for _ in range(40):
        answers = np.where(random.random(20) < 0.7, y, (y + random.integers(1, 10, 20)) % 10)
        np.savez("data", x=np.eye(11, dtype=np.float32)[answers], y=y)
        low, high = tempr("eval", "m.onnx", "data.npz")["balanced_accuracy_interval"]
        covered += low <= 0.7 <= high
    assert covered >= 37


def test_outputs_that_are_not_numbers_are_named():
    save_chain(
        "m.onnx",
        [2],
        ("Gemm", np.ones((2, 2)), np.zeros(2)),
        ("Gemm", np.array([[1.0, 1], [-1, 1]]), np.zeros(2)),
    )
    np.savez("data", x=np.array([[0, 0], [3e38, 3e38], [0, 1]], np.float32), y=[0, 0, 1])
    for command in "eval", "predict":
        assert "on 1 of the rows, first on row 1" in findings(tempr(command, "m.onnx", "data.npz"))
