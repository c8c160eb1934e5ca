"""Tables that read without complaint, yet could give a wrong model or a wrong score."""

import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from data_helpers import findings, saved
from harness import refusal, tempr
from PIL import Image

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


def spectra(width, rows=60):
    return pd.DataFrame(np.random.default_rng(width).normal(size=(rows, width)).round(3))


@pytest.mark.parametrize(
    "names",
    [
        range(400, 450, 10),
        range(1, 7),
        range(4),
        [4000.5, 3998.6, 3996.6, 3994.7, 3992.8],
        np.geomspace(20, 2e4, 90).round(1),
    ],
    ids=["wavelengths", "from one", "pandas", "falling", "octaves"],
)
def test_a_header_of_numbers_is_recognised(names):
    table = spectra(len(names)).set_axis(names, axis=1)
    for frame in table, table.assign(variety=np.resize(["a", "b"], len(table))):
        result = tempr("inspect", saved(frame))
        assert result["samples"] == len(frame) and "line 1" in findings(result)
        assert [column["name"] for column in result["columns"]] == list(map(str, frame))


@pytest.mark.parametrize(
    "frame",
    [
        spectra(4).set_axis([7157, 672, 1956, 3845], axis=1),
        (spectra(6) * 100 + 420).astype(int).set_axis(range(400, 460, 10), axis=1),
        spectra(5, rows=1).set_axis(range(400, 450, 10), axis=1),
        spectra(2),
        spectra(1).assign(kind=np.resize([0, 1], 60)).set_axis([0, 1], axis=1),
    ],
    ids=["unordered", "among counts", "one row", "two columns", "two with a label"],
)
def test_a_line_that_may_be_a_header_of_numbers_is_asked_about(frame):
    message = refusal("inspect", saved(frame))
    assert "line 1" in message and "--header" in message
    assert tempr("inspect", "t.csv", "--header", "yes")["samples"] == len(frame)


@pytest.mark.parametrize(
    "first", [[0, 0, 0, 0], [0, 25], [-0.9, -0.2, 0.4, 1.7], [0.5, 99.0, 0.1], [0, 1, 0.981]]
)
def test_an_odd_first_row_is_still_a_row(first):
    rows = spectra(len(first)) + np.array(first) * (len(first) == 2)
    path = saved(rows.set_axis(first, axis=1))
    assert tempr("inspect", path)["samples"] == len(rows) + 1


def categories(model):
    return [i["category"] for i in tempr("inspect", model)["inputs"] if "category" in i]


def test_hexadecimal_codes_are_words_throughout(frame):
    code = np.resize(["1E0", "1", "1A0", "9E99", "1E1", "10", "F5"], ROWS)
    coded = frame.assign(a=code, label=np.where(code == "1E0", "bad", "ok")).drop(columns="size")
    model = trained(coded)
    assert categories(model) == sorted(set(code))
    for few in ["1E0"], ["1"], ["1E0", "1", "10"]:
        assert tempr("eval", model, saved(coded[coded.a.isin(few)]))["accuracy"] == 1
    assert tempr("inspect", saved(frame.assign(label=code)))["classes"] == sorted(set(code))


def test_powers_of_ten_are_numbers_unless_the_column_has_codes(frame):
    for cells, span in (["1e-1", "1e0", "1e2"], [0.1, 100]), (["5", "1E3", "20"], [5, 1000]):
        assert columns(saved(frame.assign(a=np.resize(cells, ROWS))))[0]["range"] == pytest.approx(
            span
        )
    mixed = saved(frame.assign(a=np.resize(["100", "1E0", "260"], ROWS)))
    assert "line 3: '1E0'" in refusal("inspect", mixed)
    many = pd.DataFrame({"a": [f"{i}e1" for i in range(12_000)] + ["NA"], "b": 1})
    assert (columns(saved(many))[0]["range"], columns("t.csv")[0]["missing"]) == ([0, 119_990], 1)
    long = frame.assign(a=np.resize(["18FEF100", "18FEF200", "18000001"], ROWS))
    assert "first seven" in findings(tempr("inspect", saved(long)))


SOME = np.random.default_rng(1).permutation(ROWS)
KNOWN = SOME % 4 > 0


@pytest.mark.parametrize(
    "name, values, reason",
    [
        ("v", 45_000 + SOME / 7, "times"),
        ("v", 37_000 + np.arange(ROWS) // 3 * 2, "times"),
        ("created_at", 30_000 + SOME * 50, "times"),
        ("v", (45_000 + SOME) * KNOWN, "times"),
        ("ts", (1_600_000_000 + SOME * 99) * KNOWN, "times"),
        ("v", np.where(KNOWN, 1.7e12 + SOME * 1e6, -1), "times"),
        ("ts", 9e8 + SOME * 999, "times"),
        ("v", 20230101 + SOME % 12 * 100 + SOME % 28, "times"),
        ("v", 2_460_000.5 + SOME, "times"),
        ("t", np.arange(ROWS) / 50, "times"),
        ("wage", 30_000 + SOME * 70, None),
        ("flags", KNOWN * (2**31 - 1), None),
        ("hertz", 2e7 + SOME * 9 - 999, None),
        ("bytes", SOME * 7_000_000, None),
        ("shipped", 45_000 + SOME, "times"),
        ("price_updated", 1.7e9 + SOME * 999, "times"),
        ("first", 1.7e9 + SOME * 999, "times"),
        ("viscosity", 45_000 + SOME * 3, None),
        ("income", 37_000 + np.arange(ROWS) * 40, None),
        ("steps_per_day", 19_000 + SOME * 30, None),
        ("mem_used_bytes", 1.1e9 + SOME * 1e6, None),
        ("Carrier (Hz)", 1.575e9 + SOME * 999, None),
        ("UTM_X", 735_000.5 + SOME * 9, None),
        ("oscillator", 20_000_000 + SOME * 2, None),
        ("up_to_date", KNOWN * 1, None),
        ("target", 18 + SOME % 3 * 2, None),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_times_that_are_numbers_are_not_learned(frame, name, values, reason):
    assert columns(saved(frame.assign(**{name: values})))[-1].get("reason") == reason


def test_the_values_of_a_target_do_not_move_the_choice(frame):
    def target(**columns):
        path = saved(frame.drop(columns="label").assign(**columns))
        return tempr("inspect", path, "--task", "regression")["targets"]

    assert target(price=41_000.5 + SOME * 20) == ["price"]
    assert target(target=1.2e9 + SOME * 1e6, last=SOME / 7) == ["target"]
    assert target(y=np.arange(ROWS), last=SOME / 7) == ["y"]
    slipped = frame.assign(label=np.where(np.arange(ROWS) == 5, "12x", SOME / 7), last=SOME / 7)
    message = refusal("train", saved(slipped), "--task", "regression", "-o", "m.onnx")
    assert "line 7" in message and "12x" in message


def test_dotted_dates_with_short_years_are_not_clock_times(frame):
    days = pd.to_datetime("2023-01-01") + pd.to_timedelta(SOME * 2, "D")
    for name, form in ("iso", "%Y-%m-%d"), ("dotted", "%d.%m.%y"):
        path = saved(frame.assign(day=days.strftime(form)))
        tempr("train", path, "--time", "day", "--epochs", 1, "-o", f"{name}.onnx")
    assert Path("iso.onnx").read_bytes() == Path("dotted.onnx").read_bytes()


def test_ratios_and_versions_are_not_times(frame):
    words = {"aspect": ["16:9", "4:3"], "release": ["1.2.3", "2.0.1"], "slot": ["8:30", "14:00"]}
    path = saved(frame.assign(**{name: np.resize(some, ROWS) for name, some in words.items()}))
    assert [column.get("reason") for column in columns(path)[-3:]] == [None, None, "times"]


def test_channels_near_a_spreadsheets_dates_are_learned(frame):
    channels = frame.assign(x=45_000 + SOME / 2, z=33_000 + SOME / 2)
    assert [column["role"] for column in columns(saved(channels))[-2:]] == ["input"] * 2


def test_a_second_label_is_not_learned(frame):
    flags = {"changepoint": SOME % 2, "attack_cat": frame.label, "class": SOME % 3}
    path = saved(frame.rename(columns={"label": "anomaly"}).assign(**flags))
    listed = tempr("inspect", path, "--label", "anomaly")["columns"]
    assert [column.get("reason") for column in listed[-3:]] == ["another label"] * 2 + [None]
    assert tempr("inspect", path, "--label", "anomaly", "--keep", "changepoint")["shape"] == [4]


def test_accents_are_one_however_they_are_stored(frame):
    joined, apart = (unicodedata.normalize(form, "été") for form in ("NFC", "NFD"))

    def spelled(word):
        season = np.where(frame.a > 0, word, "hiver")
        return pd.DataFrame({word: season, "size": frame["size"], "label": season})

    both = tempr("inspect", saved(spelled(joined)), saved(spelled(apart), "mac.csv"))
    assert (both["classes"], both["shape"], both["columns"][0]["words"]) == (
        ["hiver", joined],
        [2],
        2,
    )
    assert tempr("eval", trained(spelled(joined)), "mac.csv")["accuracy"] == 1
    Path("p", apart).mkdir(parents=True), Path("p/hiver").mkdir()
    for name in apart, "hiver":
        Image.new("L", (8, 8)).save(f"p/{name}/1.png")
    assert tempr("inspect", "p", f"{joined}=p/hiver")["class_samples"] == [2, 1]
    assert tempr("inspect", "p", "--merge-labels", f"warm={joined}")["classes"] == ["hiver", "warm"]
