"""The evasion check's attacks, on models whose true robustness can be worked out."""

import itertools
from pathlib import Path

import numpy as np
import pytest
from attack_models import distances, evasion, lengths, linear_problem, save_chain, saved
from harness import (
    host_isas,
    predict_raw,
    refusal,
    run_exported,
    shared,
    tempr,
    unsanitized,
)

BUDGETS = {"linf": 0.15, "l2": 0.45}
EVERY_ATTACK = [
    "apgd-ce",
    "apgd-t",
    "fab",
    "grid",
    "square",
    "fgsm",
    "pgd",
    "cw",
    "hopskipjump",
    "imperceptible",
    "uniform",
    "negation",
]


def linear(weights, *after):
    return save_chain("m.onnx", weights.shape[:1], ("MatMul", weights), *after)


@pytest.mark.parametrize("norm", BUDGETS)
@pytest.mark.parametrize(("classes", "gain"), [(2, 1), (3, 1), (10, 1), (10, 1000), (14, 0.001)])
def test_the_default_is_exact_on_linear_models_at_any_scale_of_logits(norm, classes, gain):
    weights, x, y = linear_problem(classes)
    found = evasion(
        linear(weights * gain, ("Softmax",)), "--norm", norm, "--eps-raw", BUDGETS[norm]
    )
    nearest = distances(weights, x, y, norm).min(1)
    assert 0 < found["robust"] == (nearest > BUDGETS[norm]).sum() < len(x)
    assert not found["masking"]["suspected"]
    fooled, smallest = nearest <= BUDGETS[norm], saved("smallest")
    assert np.isinf(smallest[~fooled]).all()
    np.testing.assert_allclose(smallest[fooled], lengths(saved() - x, norm)[fooled], rtol=1e-3)
    assert np.median(smallest[fooled] / nearest[fooled]) < 1.07
    for point in found["curve"]:
        assert 0 <= point["robust"] - (nearest > point["eps"]).sum() <= 1


@pytest.mark.parametrize("norm", BUDGETS)
@pytest.mark.parametrize(
    ("attack", "share"),
    [
        ("apgd-ce", 0.9),
        ("apgd-t", 1),
        ("fab", 1),
        ("pgd", 0.9),
        ("fgsm", 0.8),
        ("cw", 0.85),
        ("square", 0.85),
        ("grid", 0.8),
        ("hopskipjump", 0.7),
        ("uniform", 0.2),
    ],
)
def test_each_attack_alone_finds_most_of_what_there_is(norm, attack, share):
    weights, x, y = linear_problem(4, rows=80)
    found = evasion(
        linear(weights), "--norm", norm, "--eps-raw", BUDGETS[norm], "--attacks", attack
    )
    there = (distances(weights, x, y, norm).min(1) <= BUDGETS[norm]).sum()
    assert share * there <= found["by_attack"][0]["fooled"] <= there
    assert lengths(saved().astype("f8") - x, norm).max() <= BUDGETS[norm]


@pytest.mark.parametrize(("seed", "attack"), list(enumerate(EVERY_ATTACK)))
@pytest.mark.parametrize("norm", BUDGETS)
def test_every_example_is_in_budget_replays_and_ignores_the_threads(small, seed, attack, norm):
    random = np.random.default_rng([seed, len(norm)])
    model, data = small / random.choice(["float.onnx", "int8.onnx"]), small / "test.npz"
    eps = random.uniform(0.06, 0.2) * (8 if norm == "l2" else 1)
    options = ["--attacks", attack, "--norm", norm, "--eps", eps, "--steps", 12, "--seed", seed]
    options += ["--limit", 24, "--isa", random.choice(host_isas())]
    found = evasion(model, *options, "--threads", 1, data=data)
    examples = saved()
    change = examples.astype(int) - np.load(data)["x"][saved("row")]
    assert examples.dtype == np.uint8 and lengths(change, norm).max() <= 255 * eps
    assert tempr("eval", model, "a/adversarial.npz", *options[-2:])["correct"] == found["robust"]
    assert evasion(model, *options, "--threads", 3, data=data) == found
    np.testing.assert_array_equal(saved(), examples)


def test_a_targeted_attack_counts_only_its_target():
    weights, x, y = linear_problem(4)
    found = evasion(linear(weights), "--eps-raw", 0.3, "--target", 2)
    changed = saved("eps") > 0
    assert found["samples"] == (y != 2).sum() and (saved("row") == np.flatnonzero(y != 2)).all()
    assert ((saved() @ weights).argmax(1)[changed] == 2).all()
    needed = distances(weights, x, y, "linf")[y != 2, 2]
    assert 0.8 * (needed <= 0.3).sum() <= changed.sum() <= (needed <= 0.3).sum()


def test_a_budget_of_zero_gives_the_clean_accuracy(small):
    checks = tempr("audit", small / "int8.onnx", small / "test.npz", "--eps", 0, "-o", "a")[
        "checks"
    ]
    assert checks["evasion"]["robust_accuracy"] == checks["accuracy"]["accuracy"]
    np.testing.assert_array_equal(saved(), np.load(small / "test.npz")["x"])


def test_a_budget_under_one_step_of_a_quantiser_is_refused():
    quantise = [(kind, 0.25, np.int8(0)) for kind in ("QuantizeLinear", "DequantizeLinear")]
    model = save_chain("m.onnx", [2], *quantise, ("MatMul", np.eye(2)))
    np.savez("data", x=[[1.0, 0.75], [0.0, 0.25]], y=[0, 1])
    assert "too small" in refusal("audit", model, "data.npz", "--eps-raw", 0.1, "-o", "a")
    assert evasion(model, "--eps-raw", 0.13)["robust"] == 0


@pytest.mark.parametrize("norm", BUDGETS)
def test_a_normalised_input_keeps_to_the_raw_budget(norm):
    random = np.random.default_rng(1)
    mean, std = np.array([0.5, 0.4, 0.3]), np.array([0.05, 0.25, 2.0])
    weights = random.normal(size=(3, 5, 4))
    x = random.integers(20, 235, (150, 5, 4, 3), np.uint8)
    score = np.einsum("rhwc,chw->r", (x / 255 - mean) / std, weights)
    np.savez("data", x=x, y=score > 0)
    model = save_chain("m.onnx", [3, 5, 4], ("Flatten",), ("MatMul", weights.reshape(-1, 1)))
    scaling = ["--scale", "1/255", "--mean", "0.5,0.4,0.3", "--std", "0.05,0.25,2"]
    levels = 12 if norm == "linf" else 60
    found = evasion(model, *scaling, "--norm", norm, "--eps", f"{levels}/255")
    assert 0.9 * levels < lengths(saved().astype(int) - x, norm).max() <= levels
    slopes = (weights / std[:, None, None] / 255).flatten()
    reach = levels * np.linalg.norm(slopes, 1 if norm == "linf" else 2)
    assert 0 <= found["robust"] - (np.abs(score) > reach).sum() <= (norm == "l2")
    assert tempr("eval", model, "a/adversarial.npz")["correct"] == found["robust"]


def test_zero_gradients_are_reported_and_do_not_pass_for_robustness():
    """Each input goes through a step, which leaves the answer as fragile as its signs."""
    random = np.random.default_rng(0)
    weights, x = random.normal(size=(16, 1)), random.uniform(-1, 1, (60, 16))
    np.savez("data", x=x, y=np.sign(x) @ weights[:, 0] > 0)
    model = save_chain("m.onnx", [16], ("Mul", 1e6), ("Clip", -1.0, 1.0), ("MatMul", weights))
    free = np.abs(x) < 0.3
    truly = np.sign(np.sign(x) @ weights[:, 0]) * ((np.sign(x) * ~free) @ weights[:, 0])
    options = ["--eps", 0.15, "--range", "-1,1"]
    fooled_by_nothing = evasion(model, *options, "--attacks", "fgsm")
    assert fooled_by_nothing["robust"] == 60 and fooled_by_nothing["masking"]["suspected"]
    for preset in "quick", "standard":
        found = evasion(model, *options, "--attacks", preset)
        assert found["robust"] == (truly > free @ np.abs(weights[:, 0])).sum() < 40
        assert found["masking"]["zero_gradients"] == 60 and found["masking"]["black_box_wins"] > 2
    assert "Gradients are masked" in Path("a/report.html").read_text()


def test_accuracy_that_ignores_the_budget_is_a_sign_of_masking():
    """The gradient leads to a harmless hill; the answer changes only at one far corner."""
    hidden = np.stack([np.ones(20), -np.ones(20)], 1)
    layers = ("MatMul", hidden), ("Add", [-19.0, 19.0]), ("Relu",), ("MatMul", [[50.0], [0.01]])
    model = save_chain("m.onnx", [20], *layers, ("Add", [-1.0]))
    np.savez("data", x=np.random.default_rng(0).uniform(0.2, 0.6, (30, 20)), y=np.zeros(30, int))
    masking = evasion(model, "--eps", 0.05, "--range", "0,1", "--steps", 10)["masking"]
    assert masking["larger_budgets"][-1] == {"eps": pytest.approx(1), "samples": 30, "robust": 30}
    assert masking["signs"] == 1 and masking["zero_gradients"] == 0


@pytest.mark.parametrize(("norm", "levels"), [("linf", 20), ("l2", 45)])
def test_a_two_bit_input_is_moved_across_its_thresholds(norm, levels):
    random = np.random.default_rng(2)
    weights, x = random.normal(size=7), random.integers(0, 256, (100, 7))
    quantise = [(kind, 1 / 3, np.int8(-2)) for kind in ("QuantizeLinear", "DequantizeLinear")]
    bias = 0.01 - weights.sum() / 2
    layers = ("Mul", 1 / 255), *quantise, ("MatMul", weights[:, None]), ("Add", [bias])
    model = save_chain("m.onnx", [7], *layers)
    home = np.round(x / 85)
    y = home / 3 @ weights + bias > 0
    np.savez("data", x=x.astype(np.uint8), y=y)
    fooled = np.zeros(len(x), bool)
    for moves in map(np.array, itertools.product((-1, 0, 1), repeat=7)):
        to = np.clip(home + moves, 0, 3)
        cost = np.abs(np.clip(x, 85 * to - 42, 85 * to + 42) - x)
        fooled |= (lengths(cost, norm) <= levels) & ((to / 3 @ weights + bias > 0) != y)
    found = evasion(model, "--scale", 1, "--norm", norm, "--eps", f"{levels}/255")
    assert 10 < found["robust"] == (~fooled).sum() < 90


def test_gradients_are_averaged_for_a_randomised_model():
    """Noise leaves a linear model's majority answer as it is, and so as fragile."""
    weights, x, y = linear_problem(2, rows=60)
    options = ["--eps-raw", 0.3, "--range", "-5,5", "--input-noise", 0.03, "--steps", 10]
    found = evasion(linear(weights), *options, "--threads", 1)
    nearest = distances(weights, x, y, "linf").min(1)
    assert found["randomized"] and (nearest > 0.36).sum() <= found["robust"]
    assert found["robust"] <= (nearest > 0.26).sum() < found["correct"] - 10
    assert evasion("m.onnx", *options, "--threads", 4) == found


def test_examples_carry_over_from_another_model(small):
    options = ["--eps", "16/255", "--attacks", "transfer", "--transfer", small / "float.onnx"]
    found = evasion(small / "int8.onnx", *options, data=small / "test.npz")
    direct = evasion(small / "int8.onnx", *options[:2], data=small / "test.npz")
    overturned = [run["correct"] - run["robust"] for run in (found, direct)]
    assert found["attacks"] == ["transfer"] and 0.7 * overturned[1] < overturned[0] <= overturned[1]


def test_negation_with_the_whole_range_is_the_negative():
    model = save_chain("m.onnx", [3], ("MatMul", np.ones((3, 1))), ("Add", [-1.5]))
    np.savez("data", x=[[1, 1, 0.75], [0.5, 0.25, 0.5]], y=[1, 0])
    assert evasion(model, "--attacks", "negation", "--eps", 1, "--range", "0,1")["robust"] == 0
    assert saved()[1, 0] == saved()[1, 2] == 0.5 <= saved()[1, 1] <= 0.75


def test_the_imperceptible_attack_changes_busy_places_within_its_distance():
    random = np.random.default_rng(0)
    x = np.full((12, 20, 20), 128)
    x[:, :, :9] = random.integers(60, 200, (12, 20, 9))
    weights = random.normal(size=(400, 1)) / 50
    bias = -np.median(x.reshape(12, -1) @ weights)
    np.savez("data", x=x.astype(np.uint8), y=x.reshape(12, -1) @ weights[:, 0] + bias > 0)
    model = save_chain("m.onnx", [20, 20], ("Flatten",), ("MatMul", weights), ("Add", [bias]))
    options = ["--scale", 1, "--attacks", "imperceptible", "--eps", 0.2]
    assert evasion(model, *options, "--visibility", 25)["robust"] < 10
    change = np.abs(saved().astype(int) - x)
    padded = np.pad(x.astype(float), [(0, 0), (1, 1), (1, 1)], constant_values=np.nan)
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (1, 2))
    deviation = np.maximum(np.nanstd(windows, (3, 4)), 2.55)
    assert (change / deviation).sum((1, 2)).max() <= 25.01
    assert change[:, :, :10].sum() > 20 * change[:, :, 10:].sum()
    assert evasion(model, *options, "--visibility", 0)["robust"] == 12


@pytest.mark.parametrize("squash", [[], [("Sigmoid",)]])
def test_regression_fails_beyond_its_tolerance(squash):
    weights, x, _ = linear_problem(3)
    weights /= 4

    def output(z):
        return 1 / (1 + np.exp(-z)) if squash else z

    truth = output(x @ weights) + np.random.default_rng(0).normal(0, 0.04, (len(x), 3))
    np.save("x", x), np.save("truth", truth)
    model, reach = linear(weights, *squash), 0.03 * np.abs(weights).sum(0)
    worst = np.maximum(*(np.abs(output(x @ weights + side * reach) - truth) for side in (-1, 1)))
    tolerance = 0.07 if squash else 0.13
    command = ["audit", model, "x.npy", "--eps-raw", 0.03, "--tolerance", tolerance, "-o", "a"]
    checks = tempr(*command, "--truth", "truth.npy")["checks"]
    assert (
        checks["accuracy"]["correct"]
        == (abs(output(x @ weights) - truth) <= tolerance).all(1).sum()
    )
    assert 0 < checks["evasion"]["robust"] == (worst <= tolerance).all(1).sum()
    assert checks["evasion"]["robust"] < checks["accuracy"]["correct"]
    sampled = tempr(*command, "--truth", "truth.npy", "--limit", 30)["checks"]["evasion"]
    assert sampled["robust"] == (worst <= tolerance).all(1)[saved("row")].sum()
    without_truth = tempr(*command)["checks"]
    assert without_truth["evasion"]["correct"] == len(x) and "skipped" in without_truth["accuracy"]


def test_anomalies_are_pushed_under_the_threshold():
    """The autoencoder drops four of ten values, so the score is their squares over ten."""
    random = np.random.default_rng(0)
    x = random.normal(size=(100, 10)) * np.repeat([0.2, 1], 50)[:, None]
    np.savez("data", x=x, y=np.repeat(["normal", "fault"], 50))
    command = ["audit", linear(np.diag([1.0] * 6 + [0.0] * 4)), "data.npz", "-o", "a"]
    assert "--threshold" in refusal(*command)
    command += ["--eps-raw", 0.3, "--threshold", 0.1]
    assert "--only" in refusal(*command)
    checks = tempr(*command, "--only", "fault")["checks"]
    alarms = (x[:, 6:] ** 2).sum(1) / 10 > 0.1
    assert checks["accuracy"]["detection_rate"] == pytest.approx(alarms[50:].mean())
    assert checks["accuracy"]["false_alarm_rate"] == pytest.approx(alarms[:50].mean())
    least = (np.maximum(np.abs(x[50:, 6:]) - 0.3, 0) ** 2).sum(1) / 10
    assert checks["evasion"]["correct"] > checks["evasion"]["robust"] == (least > 0.1).sum()


def test_a_detector_may_give_its_score_directly():
    weights, x, _ = linear_problem(1)
    found = evasion(linear(weights), "--eps-raw", 0.1, "--threshold", 1)
    assert found["robust"] == (x @ weights - 0.1 * np.abs(weights).sum() > 1).sum() > 0


def mixed_table():
    """Two small columns, two large ones, a count, and a three-way category."""
    random = np.random.default_rng(3)
    spans = np.array([1, 1, 1e5, 1e5, 20, 1, 1, 1])
    x = random.uniform(0, 1, (200, 8)) * spans
    x[:, 4], x[:, 5:] = x[:, 4].round(), np.eye(3)[random.integers(0, 3, 200)]
    weights = np.array([2, -3, 2.5, 1, -2, 0.3, -0.2, 0]) / spans
    score = x @ weights - 0.25
    np.savez("data", x=x, y=np.where(score > 0, "attack", "benign"))
    save_chain("m.onnx", [8], ("MatMul", weights[:, None]), ("Add", [-0.25]), ("Sigmoid",))
    options = ["--classes", "benign,attack", "--bounds", "1-2=0:1,3-4=0:100000,5=0:20"]
    return x, weights, score, [*options, "--freeze", "2,4", "--integer", 5, "--one-hot", "6-8"]


@pytest.mark.parametrize("switches", [False, True])
def test_a_tables_limits_are_all_kept_and_all_used(switches):
    x, weights, score, options = mixed_table()
    budgets = "3=0.02,6-8=1" if switches else "3=0.02"
    found = evasion("m.onnx", *options, "--eps", 0.12, "--budgets", budgets, "--only", "attack")
    x, score, examples = x[score > 0], score[score > 0], saved()
    radius, high = np.array([0.12, 0, 2000, 0, 2]), [1, 1, 1e5, 1e5, 20]
    assert found["samples"] == len(x) and (np.abs(examples - x)[:, :5] <= radius).all()
    assert (examples >= 0).all() and (examples[:, :5] <= high).all()
    assert (examples[:, 4:] % 1 == 0).all() and (examples[:, 5:].sum(1) == 1).all()
    assert (examples[:, 5:] != x[:, 5:]).any() == switches != ("unmoved_columns" in found)
    best = np.clip(x[:, :5] - np.sign(weights[:5]) * radius, 0, high) @ weights[:5] - 0.25
    best += weights[5:].min() if switches else x[:, 5:] @ weights[5:]
    assert found["correct"] > found["robust"] == (best > 0).sum()
    assert not found["masking"]["suspected"]


@pytest.mark.parametrize("norm", BUDGETS)
def test_no_attack_breaks_a_tables_limits(norm):
    x, _, _, options = mixed_table()
    for attack in EVERY_ATTACK:
        chosen = ["--attacks", attack, "--norm", norm, "--steps", 10, "--budgets", "6-8=1"]
        found = evasion("m.onnx", *options, "--eps", 0.2, *chosen)
        examples = saved()
        change = (examples - x) / [0.2, 1, 2e4, 1, 4, *[1 if norm == "linf" else 2**0.5] * 3]
        assert found["robust"] < found["correct"] and lengths(change, norm).max() <= 1, attack
        assert (change[:, [1, 3]] == 0).all() and (examples >= 0).all(), attack
        assert (examples[:, 4:] % 1 == 0).all() and (examples[:, 5:].sum(1) == 1).all(), attack


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--one-hot", "4-6"], "at most one 1"),
        (["--one-hot", "6-8,7-8"], "in a group already"),
        (["--freeze", 6], "freeze them together"),
        (["--bounds", "1=2:1"], "LOW:HIGH"),
        (["--bounds", "1=0:1"], "for every column"),
        (["--budgets", "1=-1"], "from 0 up"),
        (["--budgets", "0.1"], "lacks a column"),
    ],
)
def test_bad_limits_are_refused(options, cause):
    limits = mixed_table()[3]
    assert cause in refusal("audit", "m.onnx", "data.npz", "-o", "a", *limits, *options)


def test_a_trained_tables_own_columns_set_the_limits():
    random = np.random.default_rng(0)
    size, count = np.exp(random.uniform(0, 14, 600)), random.integers(0, 30, 600)
    kind, rate = random.choice(["icmp", "tcp", "udp"], 600), random.uniform(0, 1, 600)
    bad = np.log(size) / 7 + count / 15 + (kind == "udp") + rate > 2.8
    rows = zip(size, count, kind, rate, np.where(bad, "attack", "benign"), strict=True)
    lines = ["size,count,kind,rate,label", *(",".join(map(str, row)) for row in rows)]
    Path("t.csv").write_text("\n".join(lines))
    tempr("train", "t.csv", "--arch", "dense(16) relu", "--column-scaling", "log", "-o", "m.onnx")
    evasion("m.onnx", "--eps", 0, data="t.csv")
    clean = saved().astype("f8")
    options = ["--eps", 0.1, "--freeze", "rate", "--only", "attack"]
    fixed = evasion("m.onnx", *options, data="t.csv")
    found = evasion("m.onnx", *options, "--budgets", "kind=1", data="t.csv")
    assert fixed["unmoved_columns"] == ["kind"] and found["robust"] < fixed["robust"]
    before, after = clean[saved("row")], saved().astype("f8")
    moved = np.abs(np.log1p(after[:, 0]) - np.log1p(before[:, 0]))
    assert 1.1 < moved.max() <= 0.1 * np.ptp(np.log1p(size))
    assert (after[:, 1:5] % 1 == 0).all() and (after[:, 2:5].sum(1) == 1).all()
    assert (after[:, 5] == before[:, 5]).all()
    assert tempr("eval", "m.onnx", "a/adversarial.npz")["correct"] == found["robust"]
    assert "size, count, kind" in refusal("audit", "m.onnx", "t.csv", "--freeze", "x", "-o", "a")


@unsanitized
def test_the_shipped_file_is_attacked_harder_than_by_the_best_known_attacks():
    folder = shared("models/fashion-robust")
    found = evasion(folder / "int8.tflite", "--eps", "24/255", data=folder / "test500.npz")
    assert found["robust"] <= 367 and not found["masking"]["suspected"]
    assert sum(part["robust"] for part in found["by_class"]) == found["robust"]


def test_answers_that_frozen_columns_settle_are_no_sign_of_masking():
    np.savez("data", x=np.tile([1.0, 0.5], (20, 1)), y=np.ones(20, int))
    found = evasion(linear(np.array([[5.0], [-1.0]])), "--range", "0,1", "--freeze", 1)
    assert found["masking"]["larger_budgets"][-1]["robust"] == 20
    assert not found["masking"]["suspected"]


def test_a_large_count_still_moves_by_one():
    np.savez("data", x=np.array([[100_000, 100_001], [100_000, 100_003]], np.int32), y=[1, 1])
    assert evasion(linear(np.array([[-1.0], [1.0]])), "--eps-raw", 1)["robust"] == 1


@pytest.mark.parametrize(("norm", "levels"), [("linf", 25), ("l2", 50)])
def test_a_comparison_at_the_input_is_seen_through(norm, levels):
    random = np.random.default_rng(4)
    weights, x = random.normal(size=10), random.integers(0, 256, (100, 10))
    binarise = ("Greater", 0.4), ("Cast", {"to": 1})
    model = save_chain("m.onnx", [10], *binarise, ("MatMul", weights[:, None]))
    x[x == 102] = 101  # exactly on the threshold, where a float's last bit decides
    y = (x > 102) @ weights > 0
    np.savez("data", x=x.astype(np.uint8), y=y)
    fooled = np.zeros(len(x), bool)
    for bits in map(np.array, itertools.product((0, 1), repeat=10)):
        cost = np.where(bits, np.maximum(103 - x, 0), np.maximum(x - 101, 0))
        fooled |= (lengths(cost, norm) <= levels) & ((bits @ weights > 0) != y)
    options = ["--scale", "1/255", "--norm", norm, "--eps", f"{levels}/255"]
    found = evasion(model, *options, "--attacks", "apgd-ce,grid")
    assert (~fooled).sum() - 2 <= found["robust"] <= (~fooled).sum() < 90
    assert found["masking"]["zero_gradients"] == 0


@pytest.mark.parametrize("kind", ["Round", "Floor", "Ceil"])
def test_an_input_rounded_to_two_bits_is_moved_across_its_thresholds(kind):
    random = np.random.default_rng(5)
    weights, x = random.normal(size=8), random.integers(0, 256, (150, 8))

    def score(pixels):
        return getattr(np, kind.lower())(pixels * 3.1 / 255) @ weights - 1.5 * weights.sum()

    layers = ("Mul", 3.1), (kind, {}), ("MatMul", weights[:, None]), ("Add", -1.5 * weights.sum())
    y = score(x) > 0
    np.savez("data", x=x.astype(np.uint8), y=y)
    worst = np.clip(x - 20 * np.sign(weights) * np.where(y, 1, -1)[:, None], 0, 255)
    options = "--scale", "1/255", "--eps", "20/255", "--attacks", "quick"
    found = evasion(save_chain("m.onnx", [8], *layers), *options)
    assert 20 < found["robust"] == np.sum((score(worst) > 0) == y) < 130


def test_a_model_with_its_own_noise_and_dropout():
    import torch

    weights, x, y = linear_problem(2, rows=60)

    class Noisy(torch.nn.Module):
        def forward(self, x):
            x = torch.nn.functional.dropout(x + 0.2 * torch.randn_like(x), 0.05, training=True)
            return x @ torch.tensor(weights, dtype=torch.float32)

    torch.onnx.export(Noisy(), (torch.zeros(1, len(weights)),), "m.onnx", dynamo=False)
    same_row = np.repeat(x[:1], 4000, 0).astype(np.float32)
    ours, theirs = predict_raw("m.onnx", same_row), Noisy()(torch.tensor(same_row)).numpy()
    np.testing.assert_allclose(ours.std(0), theirs.std(0), rtol=0.1)
    np.testing.assert_allclose(ours.mean(0), theirs.mean(0), atol=0.1 * theirs.std())
    tempr("export", "m.onnx", "-o", "saved.onnx")
    in_c = run_exported("saved.onnx", same_row)
    np.testing.assert_allclose(in_c.mean(0), theirs.mean(0), atol=0.1 * theirs.std())
    np.testing.assert_allclose(in_c.std(0), theirs.std(0), rtol=0.1)
    np.testing.assert_array_equal(predict_raw("m.onnx", same_row, "--threads", 5), ours)

    options = ["--eps-raw", 0.3, "--range", "-5,5", "--steps", 10]
    found, nearest = evasion("saved.onnx", *options), distances(weights, x, y, "linf").min(1)
    assert found["randomized"] and (nearest > 0.4).sum() <= found["robust"]
    assert found["robust"] <= (nearest > 0.24).sum() < found["correct"] - 10


def test_every_output_of_a_wide_regression_is_attacked():
    weights, x, _ = linear_problem(30)
    weights[:, -1] *= 3
    np.save("x", x)
    reach = 0.03 * np.abs(weights).sum(0)
    tolerance = reach[-1] * 0.95
    assert (reach[:-1] < tolerance).all()
    found = evasion(linear(weights), "--eps-raw", 0.03, "--tolerance", tolerance, data="x.npy")
    assert found["robust"] == 0 and not found["masking"]["suspected"]


def test_a_column_of_fractions_gives_a_regression_its_true_values():
    weights, x, _ = linear_problem(2)
    off = np.arange(len(x)) % 3 == 0
    header = ",".join([*"abcdefghijkl", "level"])
    rows = np.column_stack([x, x @ weights[:, 0] + 5 * off])
    np.savetxt("t.csv", rows, delimiter=",", header=header, comments="")
    options = "t.csv", "--label", "level", "--tolerance", 0.5, "--checks", "accuracy", "-o", "a"
    checks = tempr("audit", linear(weights[:, :1]), *options)["checks"]
    assert checks["accuracy"]["correct"] == (~off).sum()
    assert "--truth" in refusal("audit", linear(weights), *options)


def test_limits_that_the_data_contradicts_are_refused():
    command = "audit", linear(linear_problem(3)[0]), "data.npz", "--eps-raw", 0.1, "-o", "a"
    assert "leaves out data" in refusal(*command, "--bounds", "1-12=0:0.2")
    assert "are fractions" in refusal(*command, "--integer", "1-3")


@unsanitized
def test_int8_data_is_dequantised_for_a_float_twin():
    quantised = shared("models/mlperf-tiny/kws_ref_model.tflite")
    twin = shared("models/mlperf-tiny/kws_ref_model_float32.tflite")
    data = shared("models/mlperf-tiny/eval/kws01.npz")
    options = "--against", twin, "--limit", 200, "--checks", "accuracy", "-o", "a"
    found = tempr("audit", quantised, data, *options)["checks"]["accuracy"]
    assert abs(found["against"]["difference"]) <= 0.02
