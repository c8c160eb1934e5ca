"""A model that was trained on a table, through every command."""

import json
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest
from data_helpers import findings
from harness import (
    STORED,
    onnx_runtime_outputs,
    refusal,
    run_exported,
    shared,
    tempr,
    unsanitized,
)

QUICK = ["--arch", "dense(16) relu", "--epochs", 25]
ODD_WORD = 'ic"mp */ ??/'


def flows(count, seed):
    """The class needs a column that spans 17 decades, a category and a plain number."""
    random = np.random.default_rng(seed)
    decades, ttl = random.uniform(0, 17, count), random.integers(1, 100, count)
    protocol = random.choice(["tcp", "udp", ODD_WORD], count)
    bad = decades / 17 + ttl / 100 + (protocol == "udp") / 2 > 1.15
    return pd.DataFrame(
        {
            "id": np.arange(count),
            "jitter": 10**decades,
            "protocol": protocol,
            "ttl": ttl,
            "secure": random.random(count) < 0.5,
            "port": random.choice(["22", "80", "other", "other", "any"], count),
            "fixed": 3.5,
            "verdict": np.where(bad, "Attack", "benign"),
        }
    )


TRAIN, TEST = flows(1200, 0), flows(300, 1)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("flows")
    TRAIN.to_csv(folder / "train.csv", index=False)
    TEST.to_csv(folder / "test.csv", index=False)
    trained = tempr("train", folder / "train.csv", *QUICK, "-o", folder / "float.onnx")
    (folder / "train.json").write_text(json.dumps(trained))
    tempr("compress", folder / "float.onnx", folder / "train.csv", "-o", folder / "int8.onnx")
    return folder


def notes(model):
    return json.loads(onnx.load(model).metadata_props[0].value)


def raw_inputs(model, frame):
    """As the docs tell someone who runs the file elsewhere."""
    columns = [
        frame[i["column"]] == i["category"] if "category" in i else frame[i["column"]]
        for i in notes(model)["table"]["inputs"]
    ]
    return np.array(columns, np.float32).T.copy()


def outputs(model, frame, *options, **saving):
    frame.to_csv("rows.csv", index=False, **saving)
    tempr("predict", model, "rows.csv", "-o", "out.npy", *options)
    return np.load("out.npy")


def test_the_model_describes_its_inputs(models):
    trained = json.loads((models / "train.json").read_text())
    assert [
        (i["column"], i.get("category"), i["kind"], i["scaling"]) for i in trained["inputs"]
    ] == [
        ("jitter", None, "continuous", "log"),
        *[("protocol", word, "one-hot", "minmax") for word in (ODD_WORD, "tcp", "udp")],
        ("ttl", None, "integer", "zscore"),
        ("secure", None, "binary", "minmax"),
        *[("port", word, "one-hot", "minmax") for word in ("22", "80", "any", "other")],
        ("fixed", None, "continuous", "constant"),
    ]
    assert "Column 'verdict' was taken as the label" in findings(trained)
    assert "Left out as ids: column 'id'" in findings(trained)
    listed = tempr("inspect", models / "int8.onnx")["inputs"]
    assert [i | {"scaling": 0} for i in listed] == [i | {"scaling": 0} for i in trained["inputs"]]
    assert notes(models / "int8.onnx") == notes(models / "float.onnx")


@pytest.mark.parametrize("name", ["float.onnx", "int8.onnx"])
def test_it_learns_and_runs_on_raw_values_elsewhere(models, name):
    model, x = models / name, raw_inputs(models / name, TEST)
    assert tempr("eval", model, models / "test.csv")["accuracy"] > 0.94
    ours = outputs(model, TEST)
    port = tempr("inspect", model)["output"]
    step = port.get("scale", 0)
    in_c = run_exported(model, x).astype(np.float32)
    real = (in_c - port["zero_point"]) * step if step else in_c
    np.testing.assert_allclose(real, ours, atol=1e-4)
    onnx.checker.check_model(model, full_check=True)
    theirs = onnx_runtime_outputs(model, x).astype(np.float32)
    real = (theirs - port["zero_point"]) * step if step else theirs
    np.testing.assert_allclose(real, ours, atol=2 * step + 1e-4)


def test_the_header_names_each_input(models):
    tempr("export", models / "int8.onnx", "-o", "c")
    Path("list.c").write_text(
        '#include <stdio.h>\n#include "c/net.h"\n'
        "const char *names[] = NET_INPUT_NAMES; const float fills[] = NET_INPUT_FILLS;\n"
        "int main(void) { for (int i = 0; i < NET_INPUT_COUNT; i++)\n"
        '    printf("%s\\t%g\\n", names[i], fills[i]); }\n'
    )
    subprocess.run(["cc", "-std=c99", "-Wall", "-Werror", "list.c", "-o", "list"], check=True)
    lines = subprocess.check_output(["./list"], text=True).splitlines()
    assert (len(lines), lines[1], lines[-1]) == (11, f"protocol={ODD_WORD}\t0", "fixed\t3.5")


def test_columns_are_matched_by_name_or_else_by_position(models):
    model = models / "float.onnx"
    wanted = outputs(model, TEST)
    shouting = TEST.assign(protocol=TEST.protocol.str.upper(), secure=TEST.secure * 1)
    for frame in TEST.iloc[:, ::-1].assign(more="x"), shouting.rename(columns=str.title):
        np.testing.assert_array_equal(outputs(model, frame), wanted)
    for frame in TEST, TEST.iloc[:, :-1], TEST.iloc[:, 1:-1]:
        np.testing.assert_array_equal(outputs(model, frame, header=False), wanted)
    np.testing.assert_array_equal(outputs(model, TEST[:1], header=False), wanted[:1])
    numeric = TEST.port.str.isdigit()  # so this file's column is one of numbers
    np.testing.assert_array_equal(outputs(model, TEST[numeric]), wanted[numeric])
    np.testing.assert_array_equal(outputs(model, TEST.assign(fixed=1e9)), wanted)


def test_tables_that_do_not_fit(models):
    for frame, header, cause in [
        (TEST.drop(columns=["ttl", "port"]), True, "lacks the columns 'ttl', 'port'"),
        (TEST.assign(ttl="low"), True, "line 2: 'low', in column 'ttl', is not a number"),
        (TEST.iloc[:, 3:], False, "has 5 columns, but the model was trained on a table of 8"),
        (TEST.drop(columns="verdict"), True, "no labels"),
        (TEST.assign(verdict="scan"), True, "label 'scan'"),
    ]:
        frame.to_csv("t.csv", index=False, header=header)
        assert cause in refusal("eval", models / "float.onnx", "t.csv")
    assert "an input" in refusal(
        "eval", models / "float.onnx", models / "test.csv", "--drop", "ttl"
    )


def test_stand_ins_for_missing_infinite_and_unseen(models):
    model, rows = models / "float.onnx", TEST[:4]
    stored = notes(model)
    x = raw_inputs(model, rows.assign(protocol="gre"))
    x[:, 4] = [*[stored["table"]["inputs"][4]["fill"]] * 2, stored["high"][4], stored["low"][4]]
    odd = rows.assign(protocol="gre", ttl=["", "?", "Infinity", "-inf"])
    np.testing.assert_allclose(outputs(model, odd), onnx_runtime_outputs(model, x), atol=1e-4)
    said = findings(tempr("predict", model, "rows.csv"))
    assert all(part in said for part in ("2 cells are missing", "2 cells are infinite", "'gre'"))


def test_test_rows_have_no_say_in_the_model(models):
    TEST.assign(ttl=TEST.ttl + 500, protocol="gre", jitter=None).to_csv("far.csv", sep=";")
    for name, test in ("a.onnx", models / "test.csv"), ("b.onnx", "far.csv"):
        tempr("train", models / "train.csv", *QUICK, "--test", test, "-o", name)
    assert Path("a.onnx").read_bytes() == Path("b.onnx").read_bytes()


def test_held_out_rows_have_no_say_in_the_columns():
    frame = pd.DataFrame(np.eye(60)).add_prefix("f").assign(label=np.arange(60) % 2)
    frame.assign(word=[f"w{i}" for i in range(60)]).to_csv("t.csv", index=False)
    result = tempr("train", "t.csv", "--keep", "word", "--epochs", 1, "-o", "m.onnx")
    varying = [i["column"] for i in result["inputs"] if i["range"] == [0, 1]]
    assert varying.count("word") == result["train_samples"] == len(varying) / 2 < 60


@pytest.mark.parametrize("method", ["minmax", "zscore", "log"])
def test_one_scaling_for_all_columns(method):
    TRAIN[["jitter", "ttl"]].assign(label=TRAIN.jitter > 1e8).to_csv("t.csv", index=False)
    result = tempr("train", "t.csv", "--column-scaling", method, *QUICK, "-o", "m.onnx")
    assert [i["scaling"] for i in result["inputs"]] == [method] * 2
    assert (result["test"]["accuracy"] > 0.9) == (method == "log")
    shrunk = tempr("compress", "m.onnx", "t.csv", "-o", "q.onnx")
    assert shrunk["after"]["accuracy"] > shrunk["before"]["accuracy"] - 0.03
    assert shrunk["agreement"] > 0.9 or method != "log"  # the others guess, next to a tie


def test_one_file_for_each_class_and_no_header():
    for name, rows in TRAIN.drop(columns="id").groupby("verdict"):
        rows.drop(columns="verdict").to_csv(f"{name}.csv", index=False, header=False)
    sources = ["attack=Attack.csv", "benign=benign.csv"]
    models = []
    for threads in 1, 3:
        tempr("train", *sources, *QUICK, "--threads", threads, "-o", "m.onnx")
        models.append(Path("m.onnx").read_bytes())
    assert models[0] == models[1]
    TEST.drop(columns="id").to_csv("test.csv", index=False)
    result = tempr("eval", "m.onnx", "test.csv")
    assert result["accuracy"] > 0.94 and "matched by position" in findings(result)


def test_an_audit_replays(models):
    model = models / "int8.onnx"
    checks = tempr("audit", model, models / "test.csv", "--eps", 0.05, "-o", "a")["checks"]
    assert checks["evasion"]["robust"] < checks["accuracy"]["correct"]
    assert tempr("eval", model, "a/adversarial.npz")["correct"] == checks["evasion"]["robust"]


def test_a_stored_table_model_still_opens():
    stored = pd.read_csv(STORED / "format1_table.csv")
    got = outputs(STORED / "format1_table.onnx", stored)
    np.testing.assert_allclose(got, stored[["output_0", "output_1"]], atol=1e-4)


@unsanitized
def test_nbaiot_detects_as_float_and_as_int8():
    folder = shared("data/ids/nbaiot")
    sources = [f"{name}={folder}/{name}_traffic.csv.xz" for name in ("benign", "attack")]
    trained = tempr("train", *sources, "--epochs", 3, "-o", "m.onnx")
    assert trained["test"]["balanced_accuracy"] > 0.998
    assert tempr("compress", "m.onnx", *sources, "-o", "q.onnx")["agreement"] > 0.997
