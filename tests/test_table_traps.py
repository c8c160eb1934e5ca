"""Tables that read without complaint, yet could give a wrong model or a wrong score."""

import numpy as np
import pandas as pd
import pytest
from data_helpers import findings, saved
from harness import refusal, tempr

ROWS = 300


@pytest.fixture
def frame():
    random = np.random.default_rng(0)
    a = random.normal(size=ROWS).round(3)
    size = random.integers(1000, 9000, ROWS)
    return pd.DataFrame({"a": a, "size": size, "label": np.where(a > 0, "ok", "bad")})


def columns(path):
    return tempr("inspect", path)["columns"]


def trained(frame):
    tempr("train", saved(frame, "train.csv"), "-o", "m.onnx")
    return "m.onnx"


def test_a_shuffled_index_or_count_is_not_learned(frame):
    shuffled = frame.assign(No=range(1, ROWS + 1)).sample(frac=1, random_state=0)
    assert columns(saved(shuffled))[-1]["reason"] == "ids"
    assert columns(saved(shuffled[:50], index=True))[0]["reason"] == "ids"


def test_a_score_after_a_guessed_label_is_not_learned(frame):
    scored = frame.assign(difficulty=np.arange(ROWS) * 7 % 22)
    assert columns(saved(scored, header=False))[-1]["reason"] == "a score after the label"


def test_a_coordinate_is_not_the_label(frame):
    points = pd.DataFrame({"x": frame["size"] % 7, "y": frame["size"] % 5, "move": frame.label})
    assert tempr("inspect", saved(points))["label"] == "move"


def test_measurements_mostly_under_a_limit_are_not_categories(frame):
    censored = frame.assign(a=frame.a.astype(str).where(frame.a > 0.7, "<LOD"))
    assert "<LOD" in refusal("train", saved(censored), "-o", "m.onnx")


def test_padded_hexadecimal_is_no_power_of_ten(frame):
    coded = frame.assign(a=np.resize(["01e0", "0001", "018f"], ROWS))
    assert "a=01e0" in str(tempr("inspect", trained(coded))).replace("', 'category': '", "=")


def test_a_row_of_only_separators_is_counted(frame):
    gap = frame.drop(index=4).reindex(range(ROWS))
    assert "1 empty row was passed over, on line 6" in findings(tempr("inspect", saved(gap)))


def test_grouped_thousands_are_not_taken_for_fractions(frame):
    grouped = frame.assign(size=frame["size"] / 1000)
    assert "--decimal" in refusal("eval", trained(frame), saved(grouped))


def test_numbers_in_another_order_than_the_classes_are_refused(frame):
    model, coded = trained(frame), saved(frame.assign(label=(frame.label == "bad") * 1))
    assert "--classes '1,0'" in refusal("eval", model, coded)
    assert tempr("eval", model, coded, "--classes", "1,0")["accuracy"] > 0.9


def test_true_and_false_are_the_classes_one_and_zero(frame):
    model = trained(frame.assign(label=(frame.a > 0) * 1))
    assert tempr("eval", model, saved(frame.assign(label=frame.a > 0)))["accuracy"] > 0.9
