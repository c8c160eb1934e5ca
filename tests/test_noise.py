"""The noise check, and comparing two models."""

import io
import json
from pathlib import Path

import numpy as np
import pytest
from attack_models import distances, linear_problem, save_chain
from harness import refusal, tempr
from PIL import Image

IMAGE_KINDS = ["noise", "blur", "brightness", "contrast", "jpeg", "rotation", "shift", "zoom"]


def noise(model, data, *options):
    return tempr("audit", model, data, "--checks", "noise", "-o", "a", *options)["checks"]["noise"]


def accuracies(found, kind):
    return [level["accuracy"] for level in found["kinds"][kind]["severities"]]


def within(x, tolerance, *options):
    """An identity model under a tolerance shows whether any value moved further than that."""
    model = save_chain("same.onnx", x.shape[1:], ("Flatten",), ("Mul", 2.0), ("Mul", 0.5))
    np.save("x", x)
    return noise(model, "x.npy", "--scale", 1, "--tolerance", tolerance, *options)


def test_images_meet_eight_kinds_at_five_severities_at_any_thread_count(small):
    found = noise(small / "int8.onnx", small / "test.npz", "--threads", 1)
    assert list(found["kinds"]) == IMAGE_KINDS
    table = np.array([accuracies(found, kind) for kind in IMAGE_KINDS])
    assert table.shape == (8, 5) and found["mean_accuracy"] == pytest.approx(table.mean())
    assert table[:, 0].mean() > table[:, 4].mean() + 0.1
    assert noise(small / "int8.onnx", small / "test.npz", "--threads", 5) == found


def test_a_flat_picture_feels_only_noise_and_brightness():
    found = within(np.full((20, 12, 16, 3), 128, np.uint8), 30)
    assert accuracies(found, "brightness") == [1, 1, 0, 0, 0]
    assert accuracies(found, "noise")[0] == 1 and accuracies(found, "noise")[2] == 0
    for kind in "blur", "contrast", "jpeg", "rotation", "shift", "zoom":
        assert accuracies(found, kind) == [1] * 5


def test_a_ramp_shows_how_far_each_kind_moves_a_picture():
    ramp = np.tile(np.arange(32, dtype=np.uint8) * 4 + 60, (6, 32, 1))
    found = within(ramp, 12.5)
    assert accuracies(found, "shift") == [1, 1, 1, 0, 0]  # 4 grey levels a pixel
    assert accuracies(found, "contrast") == [1, 0, 0, 0, 0]  # the ends are 62 from the mean
    assert accuracies(found, "rotation") == [1, 1, 0, 0, 0]  # 62 sin(angle), and a little more
    assert accuracies(found, "zoom")[:2] == [1, 1] and accuracies(found, "zoom")[3:] == [0, 0]
    assert accuracies(within(ramp, 1.5), "blur") == [1, 1, 1, 0, 0]  # at the edges alone


def test_jpeg_trouble_is_what_an_encoder_does():
    x = np.random.default_rng(0).integers(90, 160, (30, 16, 16), np.uint8)
    errors = []
    for picture in x:
        Image.fromarray(picture).save(file := io.BytesIO(), "jpeg", quality=40)
        errors.append(np.abs(np.array(Image.open(file), int) - picture).max())
    tolerance = np.median(errors)
    expected = np.mean(np.array(errors) <= tolerance)
    assert accuracies(within(x, tolerance), "jpeg")[2] == pytest.approx(expected)


def test_signals_meet_noise_offset_and_gain_in_their_own_range():
    x = np.full((2000, 1), 40.0)
    found = within(x, 3, "--range", "0,100")
    assert list(found["kinds"]) == ["noise", "offset", "gain"]
    assert accuracies(found, "offset") == [1, 1, 1, 0, 0]
    assert accuracies(found, "gain") == [1, 1, 0, 0, 0]
    normal_shares = [1, 0.997, 0.866, 0.451, 0.236]
    np.testing.assert_allclose(accuracies(found, "noise"), normal_shares, atol=0.035)
    command = ["audit", "same.onnx", "x.npy", "--tolerance", 3, "-o", "a"]
    assert "--range" in tempr(*command)["checks"]["noise"]["skipped"]
    assert "not grey or colour" in refusal(*command, "--range", "0,100", "--noise-for", "images")


def test_two_models_are_compared_row_by_row():
    weights, x, y = linear_problem(3, rows=400)
    other = weights + np.random.default_rng(1).normal(0, 0.3, weights.shape).astype("f4")
    for name, values in ("first.onnx", weights), ("<b>.onnx", other):
        save_chain(name, [12], ("MatMul", values))
    command = ["audit", "first.onnx", "data.npz", "--eps-raw", 0.1, "--range", "-5,5", "-o", "a"]
    result = tempr(*command, "--against", "<b>.onnx", "--require", "accuracy.against.low>0")
    for check, budget in ("accuracy", 0), ("evasion", 0.1):
        ours, theirs = (distances(w, x, y, "linf").min(1) > budget for w in (weights, other))
        gap, paired = ours.astype(int) - theirs, result["checks"][check]["against"]
        assert paired["only_this"] == np.flatnonzero(gap > 0).tolist()
        assert paired["only_other"] == np.flatnonzero(gap < 0).tolist()
        assert paired["difference"] == pytest.approx(gap.mean())
        spread = 1.96 * gap.std() / len(gap) ** 0.5
        assert paired["high"] - paired["low"] == pytest.approx(2 * spread, rel=0.03)
    means = [side["checks"]["noise"]["mean_accuracy"] for side in (result, result["against"])]
    paired = result["checks"]["noise"]["against"]
    assert paired["difference"] == pytest.approx(means[0] - means[1]) and "gain" in paired
    page = Path("a/report.html").read_text()
    assert "Side by side" in page and "<b>.onnx" not in page

    second = json.loads(Path("a/against/report.json").read_text())["checks"]
    assert tempr(command[0], "<b>.onnx", *command[2:])["checks"] == second
    assert not Path("a/against").exists()


def test_a_model_does_not_differ_from_itself_in_another_layout():
    random = np.random.default_rng(0)
    weights, x = random.normal(size=(3, 8, 9, 2)), random.integers(0, 256, (60, 8, 9, 3), np.uint8)
    weights -= weights.mean((0, 1, 2))
    np.savez("data", x=x, y=np.einsum("rhwc,chwk->rk", x, weights).argmax(1))
    for name, w in ("first.onnx", weights), ("last.onnx", weights.transpose(1, 2, 0, 3)):
        save_chain(name, w.shape[:3], ("Flatten",), ("MatMul", w.reshape(-1, 2)))
    options = ["--against", "last.onnx", "--scale", "1/255", "--eps", "3/255", "-o", "a"]
    for check in tempr("audit", "first.onnx", "data.npz", *options)["checks"].values():
        assert check["against"]["low"] < check["against"]["difference"] == 0
