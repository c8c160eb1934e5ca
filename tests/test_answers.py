"""What rows have besides their inputs: groups, times, merged labels and regression targets."""

import json
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest
from data_helpers import findings, saved
from harness import BUILD, refusal, tempr
from PIL import Image

ROWS = 120
QUICK = ["--arch", "dense(8) relu", "--epochs", 40, "--lr", 0.03]
REGRESSION = ["--task", "regression"]
NORMAL_OR_NOT = ["--merge-labels", "attack=!normal"]


def shown(*arguments):
    command = [BUILD / "tests" / "show_answers", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def answers(*arguments):
    done = shown(*arguments)
    assert done.returncode == 0, done.stderr
    return pd.DataFrame(json.loads(done.stdout))


def targets(*arguments):
    return pd.DataFrame(list(answers(*arguments).targets))


def fault(*arguments):
    done = shown(*arguments)
    assert done.returncode == 2, done.stdout[:200]
    return done.stderr


def uses(*arguments):
    return {c["name"]: c.get("reason", c["role"]) for c in tempr("inspect", *arguments)["columns"]}


@pytest.fixture
def frame():
    a, b, c = np.random.default_rng(0).normal(size=(3, ROWS)).round(3)
    kind = np.where(a > 0, "Normal", np.resize(["smurf", "neptune", "satan"], ROWS))
    return pd.DataFrame({"a": a, "b": b, "c": c, "label": kind})


@pytest.mark.parametrize(
    "ids",
    [
        [f"ward {i}" for i in range(7)],
        [str(4_000_000_000 + i) for i in range(7)],  # one value as float32
        ["1E0", "01E1", "10", "1", "A"],
        [f"p{i}" for i in range(10_500)],  # more words than a column keeps
    ],
    ids=["words", "long", "hexadecimal", "many"],
)
def test_a_column_of_any_kind_gives_groups(ids):
    who = np.resize(ids, max(ROWS, len(ids) + 50))
    path = saved(pd.DataFrame({"a": 0.5, "who": who, "label": np.resize(["x", "y"], len(who))}))
    assert list(answers(path, "--group", "who").group) == list(who)
    some = answers(path, "--group", 2, "--limit", 30)
    assert list(some.group) == list(who[some.row])
    assert uses(path, "--group", "who", "--keep", "who")["who"] == "--group"


def test_one_id_saved_by_different_programs_is_one_group(frame):
    path = saved(frame.assign(who=np.resize(["007", "7", "7.0", "Ann", "ANN"], ROWS)))
    assert set(answers(path, "--group", "who").group) == {"7", "Ann"}


def test_files_are_groups_unless_a_column_has_that_name(frame):
    paths = saved(frame[:50], "z.csv"), saved(frame[50:], "a.csv")
    assert list(answers(*paths, "--group", "file").group) == ["z.csv"] * 50 + ["a.csv"] * 70
    assert set(answers(saved(frame.assign(file="f")), "--group", "file").group) == {"f"}
    for name in "pq":
        np.savez(name, x=np.ones((2, 3)), y=[0, 1])
    assert list(answers("p.npz", "q.npz", "--group", "file").group) == ["p.npz"] * 2 + ["q.npz"] * 2
    assert "no table" in fault("p.npz", "--group", "who")
    assert "--time" in fault("p.npz", "--time", "when")


def test_rows_without_a_group_are_refused(frame):
    whole = saved(frame.assign(who="ann"), "whole.csv")
    assert "no column 'whom'" in fault(whole, "--group", "whom")
    assert "no column 'when'" in fault(whole, "--time", "when")
    assert "both name" in fault(whole, "--group", "who", "--label", "who")
    assert "lacks the column 'who'" in fault(whole, saved(frame), "--group", "who")
    assert "which t.csv lacks" in fault(saved(frame), whole, "--group", "who")
    gap = saved(frame.assign(who=["ann"] * 9 + [""] + ["bo"] * (ROWS - 10)))
    assert "line 11: column 'who' is empty" in fault(gap, "--group", "who")


SECONDS = 915_148_800 + np.random.default_rng(1).permutation(ROWS) * 999_983  # 1999 to 2002
MOMENTS = pd.Series(pd.to_datetime(SECONDS, unit="s"))


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d %H:%M:%S",
        "%Y-%m-%dT%H:%M:%S.000Z",
        "%Y/%m/%d %H:%M:%S UTC",
        "%Y%m%dT%H%M%S",
        "%d/%m/%Y %H:%M:%S",
        "%-m/%-d/%y %-I:%M:%S %p",
        "%d.%m.%y, %H:%M:%S",
        "%m-%d-%Y %H:%M:%S",
        "%d-%b-%Y %H:%M:%S",
        "%d/%b/%Y:%H:%M:%S +0000",
        "%B %-d, %Y %H:%M:%S",
        "%a, %d %b %Y %H:%M:%S GMT",
        "%a %b %e %H:%M:%S %Y",
    ],
)
def test_dates_become_seconds(frame, spelling):
    path = saved(frame.assign(seen=MOMENTS.dt.strftime(spelling)))
    assert list(answers(path, "--time", "seen").time) == list(SECONDS)
    assert uses(path)["seen"] == "times"


def test_zones_and_fractions_count(frame):
    exact = MOMENTS + pd.Timedelta(seconds=0.25)
    local = exact.dt.tz_localize("UTC").dt.tz_convert("+05:30").map(pd.Timestamp.isoformat)
    assert list(answers(saved(frame.assign(t=local)), "--time", "t").time) == list(SECONDS + 0.25)


@pytest.mark.parametrize("first, step", [(1.7e12, 1), (45_000, 2**-12), (0, 1)])
def test_times_that_are_numbers_keep_their_digits(frame, first, step):
    times = first + step * np.random.default_rng(2).permutation(ROWS)
    path = saved(frame.assign(t=times), sep=";", decimal=",")
    some = answers(path, "--time", "t", "--limit", 50)
    assert list(some.time) == list(times[some.row])
    assert uses(path, "--time", "t")["t"] == "--time"


@pytest.mark.parametrize(
    "times, cause",
    [
        (["01/03/2024", "02/03/2024", "03/03/2024"], None),
        (["09:00", "09:00", "17:30"], None),
        (["Jan 4 09:00:00", "Jan 31 08:00:00", "Feb 1 07:00:00"], None),
        (["2023-11", "2023-12", "2024-01"], None),
        (["2024-01-31", "02/13/2024", "03/01/2024"], None),
        (["01/03/2024", "02/01/2024", "03/03/2024"], "which part is the day"),
        (["13-01-24", "12-02-25", "14-02-25"], "which part is the day"),
        (["13/01/2024", "14/01/2024", "01/15/2024"], "line 4: '01/15/2024'"),
        (["2023-02-27", "2023-02-28", "2023-02-29"], "line 4: '2023-02-29'"),
        (["23:58", "23:59", "00:01"], "line 4: '00:01'"),
        (["2024-01-01", "45000", "45001"], "line 3: '45000'"),
        (["1", "", "3"], "line 3: ''"),
    ],
)
def test_an_order_in_time_is_certain_or_refused(frame, times, cause):
    path = saved(frame[:3].assign(t=times))
    if cause:
        assert cause in fault(path, "--time", "t")
    else:
        ranks = answers(path, "--time", "t").time.rank(method="dense")
        assert list(ranks) == list(pd.factorize(pd.Series(times))[0] + 1)


@pytest.mark.parametrize(
    "rules, classes",
    [
        (["attack=!NORMAL"], "Normal attack attack attack"),
        (["normal=normal", "attack=*"], "normal attack attack attack"),
        (["rest=*", "dos = smurf, neptune"], "rest dos dos rest"),
        (["dos=smurf", "DoS=neptune"], "Normal dos dos satan"),
        (["smurf=neptune", "rest=*"], "rest smurf smurf rest"),
        (["probe=satan", "dos=!normal"], "Normal dos dos probe"),
    ],
)
def test_labels_merge_in_tables_and_arrays(frame, rules, classes):
    merged = dict(zip(["Normal", "smurf", "neptune", "satan"], classes.split(), strict=True))
    options = [word for rule in rules for word in ("--merge-labels", rule)]
    np.savez("t", x=frame[["a"]], y=np.array(frame.label, str))
    for path in saved(frame), "t.npz":
        assert list(answers(path, *options).label) == list(frame.label.map(merged))


def test_folders_and_numbers_merge():
    for name in "cat", "dog", "oak":
        Path("p", name).mkdir(parents=True)
        Image.new("L", (8, 8)).save(f"p/{name}/1.png")
    assert tempr("inspect", "p", "--merge-labels", "pet=Cat,dog")["classes"] == ["oak", "pet"]
    np.savez("t", x=np.ones((12, 2)), y=range(12))
    merged = tempr("inspect", "t.npz", "--merge-labels", "10=!0,2")
    assert (merged["classes"], merged["class_samples"]) == (["0", "2", "10"], [1, 1, 10])


@pytest.mark.parametrize(
    "rules, cause",
    [
        (["attack=!nromal"], "names 'nromal'"),
        (["dos=smurf,back"], "names 'back'"),
        (["a=smurf", "b=smurf"], "in class 'a' already"),
        (["a=*", "b=!normal"], "takes the other labels already"),
        (["smurf,satan"], "a rule is"),
        (["dos="], "a label is missing"),
    ],
)
def test_a_faulty_rule_is_refused(frame, rules, cause):
    options = [word for rule in rules for word in ("--merge-labels", rule)]
    assert cause in refusal("train", saved(frame), *options, "-o", "m.onnx")


def test_a_model_merges_labels_that_training_never_had(frame):
    test = saved(frame.replace({"smurf": "mscan", "satan": "attack"}), "test.csv")
    trained = tempr("train", saved(frame), *NORMAL_OR_NOT, *QUICK, "--test", test, "-o", "m.onnx")
    scored = tempr("eval", "m.onnx", test)
    assert scored["correct"] == trained["test"]["correct"] > 0.9 * ROWS
    assert "Class 'attack' takes the labels attack, mscan, neptune" in findings(scored)
    positions = saved(frame.assign(label=(frame.a <= 0) * 1))
    assert tempr("eval", "m.onnx", positions)["correct"] == scored["correct"]
    audit = tempr("audit", "m.onnx", test, "--checks", "evasion", "--attacks", "fgsm", "-o", "a")
    assert (
        tempr("eval", "m.onnx", "a/adversarial.npz")["correct"]
        == audit["checks"]["evasion"]["robust"]
    )
    assert "'nromal', which no row" in findings(
        tempr("eval", "m.onnx", test, "--merge-labels", "attack=!nromal,normal")
    )


def test_columns_become_targets(frame):
    path, both = saved(frame), [*REGRESSION, "--label", "c,a"]
    pd.testing.assert_frame_equal(targets(path, *both), frame[["c", "a"]])
    rows = answers(path, *both, "--limit", 9).row
    np.testing.assert_allclose(
        targets(path, *both, "--limit", 9), frame[["c", "a"]].loc[rows], 1e-7
    )
    assert uses(path, *both) == {"a": "label", "b": "input", "c": "label", "label": "another label"}
    assert list(targets(path, *REGRESSION, "--drop", "label")) == ["c"]
    assert list(targets(saved(frame.rename(columns={"a": "target"})), *REGRESSION)) == ["target"]
    assert list(targets(f"2.5={saved(frame[['a']])}", *REGRESSION).y) == [2.5] * ROWS


@pytest.mark.parametrize("cell, cause", [("", "missing"), ("inf", "infinite"), ("n.d.", "'n.d.'")])
def test_a_target_must_be_a_number(frame, cell, cause):
    path = saved(frame.assign(b=frame.b.astype(str).where(frame.index != 5, cell)))
    message = fault(path, *REGRESSION, "--label", "a,b")
    assert f"line 7: the target in column 'b' is {cause}" in message


def test_amounts_are_no_classes(frame):
    assert "--task" in fault(saved(frame), "--task", "classes", "--label", "a,b")
    assert "--task regression" in fault(saved(frame), "--task", "classes", "--label", "a")
    assert "twice" in fault(saved(frame), *REGRESSION, "--label", "a,1")


@pytest.mark.parametrize(
    "y, options",
    [
        ([0.5, 1, 2], []),
        ([[1, 2], [3, 4], [5, 6]], []),
        ([7, -2, 7], REGRESSION),
        ([[0, 1, 0], [1, 0, 0], [0, 1, 0]], REGRESSION),
    ],
)
def test_an_array_gives_targets(y, options):
    np.savez("t", x=np.ones((3, 4)), y=y)
    np.save("x", np.ones((3, 4))), np.save("y", y)
    for sources in ["t.npz"], ["x.npy", "y.npy"]:
        np.testing.assert_array_equal(targets(*sources, *options), np.reshape(y, (3, -1)))


def test_targets_of_several_arrays_join():
    for name, y in ("whole", [1, 2]), ("half", [0.5, 3]), ("gap", [0.5, np.nan]):
        np.savez(name, x=np.ones((2, 4)), y=y)
    assert list(targets("whole.npz", "half.npz").y) == [1, 2, 0.5, 3]
    assert "row 1" in fault("gap.npz")
    assert "names no class" in fault("half.npz", "--task", "classes")


def as_regression(path, names):
    model = onnx.load(path)
    (notes,) = (entry for entry in model.metadata_props if '"classes"' in entry.value)
    notes.value = json.dumps(json.loads(notes.value) | {"task": "regression", "classes": names})
    onnx.save(model, path)
    return ["--model", path]


def test_a_regression_model_finds_its_targets(frame):
    tempr("train", saved(frame), *NORMAL_OR_NOT, "--drop", "b,c", "--epochs", 1, "-o", "m.onnx")
    model, wanted = as_regression("m.onnx", ["c", "b"]), frame[["c", "b"]]
    for options in [], ["--label", "b,c"]:
        pd.testing.assert_frame_equal(targets(saved(frame), *model, *options), wanted)
    renamed = saved(frame.rename(columns={"b": "true b"}))
    assert "lacks the column 'b'" in fault(renamed, *model)
    assert "gives 2 values" in fault(renamed, *model, "--label", "c")
    np.testing.assert_allclose(targets(renamed, *model, "--label", "c,true b"), wanted, 1e-7)


def test_an_anomaly_detector_needs_no_label(frame):
    anomaly = ["--task", "anomaly"]
    assert uses(saved(frame), *anomaly)["label"] == "label"
    path = saved(frame.rename(columns={"label": "kind"}))
    assert set(uses(path, *anomaly).values()) == {"input"}
    assert answers(path, *anomaly).label.isna().all()
    assert "'kind' is an input, but" in findings(tempr("inspect", path, *anomaly))
