"""However a table is saved, it reads the same; or the message names the line and the cause."""

import gzip
import lzma
import tarfile
import zipfile
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from data_helpers import findings, seen_by_model
from harness import probe, refusal, shared, tempr, unsanitized

RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "bytes in": RANDOM.lognormal(8, 2, 30).round(2),
        "température": RANDOM.normal(0, 10, 30).round(3),
        "count": RANDOM.integers(-5000, 9000, 30),
        "label": np.array(["attack", "bénin"])[np.arange(30) % 2],
    }
)
VALUES = FRAME.iloc[:, :3].to_numpy(np.float32)
PLAIN = FRAME.to_csv(index=False)
HEADER, BODY = PLAIN.split("\n", 1)
LINES = PLAIN.splitlines(keepends=True)


def saved(content, name="t.csv"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def written(form, **options):
    """The table with each number through `form`."""
    numbers = FRAME.iloc[:, :3].map(form)
    return numbers.assign(label=FRAME.label).to_csv(index=False, **options)


def roles(*arguments):
    columns = tempr("inspect", *arguments)["columns"]
    return {column["name"]: column.get("reason", column["role"]) for column in columns}


GERMAN = str.maketrans(",.", ".,")
SAME_TABLE = {
    "plain": PLAIN,
    "tabs": FRAME.to_csv(index=False, sep="\t"),
    "bars": FRAME.to_csv(index=False, sep="|"),
    "decimal commas": FRAME.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "sep line": "sep=;\r\n" + FRAME.to_csv(index=False, sep=";", lineterminator="\r\n"),
    "aligned": written(lambda v: f"{v:12}").replace(",", " ").replace("bytes in", '"bytes in"'),
    "padded": PLAIN.replace(",", " , "),
    "all quoted": FRAME.to_csv(index=False, quoting=1),
    "byte order mark": PLAIN.encode("utf-8-sig"),
    "utf-16": FRAME.to_csv(index=False, sep="\t").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + PLAIN).encode("utf-16-be"),
    "windows-1252": PLAIN.encode("cp1252"),
    "returns": PLAIN.replace("\n", "\r"),
    "no last line end": PLAIN.rstrip(),
    "blank lines": "\n" + PLAIN.replace("\n", "\n \n,,,\n"),
    "title": "Traffic, week 12\n\n" + PLAIN,
    "padded title": "Traffic,,,\nExported,2024,,\n" + PLAIN,
    "comments": "# made by hand\n" * 150 + PLAIN + "# the end\n",
    "numpy header": "# " + PLAIN,
    "units": f"{HEADER}\nB,°C,-,\n{BODY}",
    "grouped names": "Traffic,Sensors,Sensors,\n" + PLAIN,
    "repeated header": "".join([*LINES[:9], "\ufeff", LINES[0], *LINES[9:]]),
    "trailing separators": PLAIN.replace("\n", ",\n"),
    "trailing separators below the header": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "totals": PLAIN + "Total,12.5,99,\n",
    "letter case": "".join(LINES[:9]) + "".join(LINES[9:]).upper(),
    "thousands": written(lambda v: f"{v:,}"),
    "german thousands": written(lambda v: f"{v:,}".translate(GERMAN), sep=";"),
    "spaced thousands": written(lambda v: f"{v:,}".replace(",", "\u202f")),
    "minus signs": written(lambda v: str(v).replace("-", "\u2212")),
    "brackets": written(lambda v: f"({-v})" if v < 0 else f"+{v}"),
    "exponents": written(lambda v: f"{v:.12E}"),
    "gzip": gzip.compress(PLAIN.encode()),
    "xz": lzma.compress(PLAIN.encode("utf-16")),
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_ways_of_saving_one_table(form):
    result = tempr("inspect", saved(SAME_TABLE[form]))
    assert [column["name"] for column in result["columns"]] == list(FRAME)
    assert (result["classes"], result["class_samples"]) == (["attack", "bénin"], [15, 15])
    np.testing.assert_array_equal(seen_by_model((3,), "t.csv"), VALUES)


@pytest.mark.parametrize(
    ("form", "notice"),
    [
        ("title", 'line 1 ("Traffic, week 12") was taken as a title'),
        ("units", "line 2"),
        ("repeated header", "1 repeated header was passed over, on line 10"),
        ("totals", "row of totals was passed over, on line 32"),
        ("plain", "Column 'label' was taken as the label"),
    ],
)
def test_nothing_is_decided_in_silence(form, notice):
    assert notice in findings(tempr("inspect", saved(SAME_TABLE[form])))


@pytest.mark.parametrize(
    ("content", "rows", "names"),
    [
        (BODY, 30, ["1", "2", "3", "4"]),
        ("#N/A,1,a\n2,3,b\n4,5,a\n", 3, ["1", "2", "3"]),
        ("#f00,1,a\n#0f0,3,b\nred,5,a\n", 3, ["1", "2", "3"]),
        ("0,1,2\n.5,.1,1\n.7,.2,0\n", 2, ["0", "1", "2"]),
        ("400,410,class\n.5,.1,a\n.7,.2,b\n", 2, ["400", "410", "class"]),
        ("cap,odour\nx,p\nx,n\nb,p\n", 3, ["cap", "odour"]),
        ("x,p\nx,n\nb,p\n", 3, ["1", "2"]),
        ('"a","b"\n"r1" ,1,2\n"r2",3,4\n"r3",5,6\n', 3, ["1", "a", "b"]),
        ("v,v,v\n1,2,3\n", 1, ["v", "v.1", "v.2"]),
        ("7\n8\n", 2, ["1"]),
    ],
)
def test_whether_there_is_a_header(content, rows, names):
    result = tempr("inspect", saved(content))
    assert (result["samples"], [column["name"] for column in result["columns"]]) == (rows, names)


def with_line(number, text):
    return "".join([*LINES[: number - 1], text + "\n", *LINES[number:]])


@pytest.mark.parametrize(
    ("content", "cause", "remedy"),
    [
        (with_line(20, "1,2,attack"), "line 20: it has 3 cells, but the header has 4", None),
        (with_line(2, "1,2,3,4,attack"), "line 2: it has 5 cells", None),
        ("a,b,c,d,e,f\n" + BODY, "line 1 has 6 cells", ["--header", "no"]),
        (with_line(7, '1,2,3,"attack'), "line 7: a quote opens here", None),
        (with_line(7, '1,2,3,"a\n1,2,3,"b'), "line 7: a quote opens here", None),
        ("\n\n" + with_line(9, "1,2x,3,attack"), "line 11: '2x' is not a number", ["--drop", 2]),
        (written(lambda v: f"{v} kg"), "without a unit", ["--drop", "b*,t*,c*"]),
        ("a;b\n1,234;5\n2,500;6\n", "line 2: '1,234' could be", ["--decimal", "comma"]),
        ("0,1,2\n3,4,5\n6,7,8\n", "line 1 counts 0, 1, 2", ["--header", "no"]),
        ("1,x,3\n4,5,6\n7,8,9\n", "line 1 has numbers, but 'x'", ["--header", "yes"]),
        (
            "7,call,flag,kind\n" + "".join(f"{i % 7},a,b,c\n" for i in range(30)),
            "line 1 has words",
            ["--header", "yes"],
        ),
        (HEADER, "no rows", ["--header", "no"]),
        ("\n \n", "empty", None),
        (PLAIN.encode("utf-16")[:-1], "truncated", None),
        (gzip.compress(PLAIN.encode())[:-40], "truncated", None),
        (b"\xd0\xcf\x11\xe0" + bytes(99), "save the sheet as CSV", None),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_refusals_name_the_cause(content, cause, remedy):
    assert cause in refusal("inspect", saved(content))
    if remedy:
        assert tempr("inspect", "t.csv", *remedy)["samples"] > 0


def nearest_float32(text):
    """Exactly, since going through a double would round twice."""
    exact, guess = Fraction(Decimal(text)), np.float32(text)
    near = [guess, *(np.nextafter(guess, np.float32(way)) for way in (-np.inf, np.inf))]
    return min(near, key=lambda v: (abs(Fraction(float(v)) - exact), v.view(np.uint32) & 1))


def hard_numbers(random, count):
    """Any digits, and the midpoints of two floats with what lies just beside them."""
    for _ in range(count):
        low = np.float32(random.random() * 10.0 ** random.choice([-44, -38, -9, -4, 0, 3, 8, 37]))
        tie = (Decimal(float(low)) + Decimal(float(np.nextafter(low, np.float32(np.inf))))) / 2
        digits = "".join(map(str, random.integers(0, 10, random.integers(1, 24))))
        point = random.integers(len(digits) + 1)
        yield from (f"{tie:f}", f"-{tie:.{random.integers(8, 22)}e}", f"{tie:.19f}", f"{tie:.0f}")
        yield from (f"{digits[:point]}.{digits[point:]}", f"-{digits}", f"0.0000{digits}")
        yield f"{int(digits[:4])}E{random.integers(-50, 30)}"  # 0019E3 is hexadecimal


@pytest.mark.parametrize(("separator", "mark"), [(",", "."), (";", ",")])
def test_numbers_are_correctly_rounded(separator, mark):
    texts = np.array(list(hard_numbers(np.random.default_rng(ord(mark)), 1500))).reshape(-1, 12)
    saved("\n".join(separator.join(row).replace(".", mark) for row in texts))
    wanted = np.array([[nearest_float32(text) for text in row] for row in texts.tolist()])
    seen = seen_by_model((12,), "t.csv", "--keep", "*")
    # Models run with denormals flushed, and the compiler decides whether this one passes them on.
    flushed = (seen == 0) & (np.abs(wanted) < np.finfo(np.float32).tiny)
    np.testing.assert_array_equal(seen[~flushed], wanted[~flushed])


@pytest.mark.parametrize("seed", range(4))
def test_long_files_read_as_pandas_reads_them_at_any_thread_count(seed):
    random, rows = np.random.default_rng(seed), 30_000
    words = ["plain", "a, b; c", 'say "hi"', "two\nlines", '5"', "tab\there", '"', "end\r\n,"]
    frame = pd.DataFrame(random.lognormal(0, 4, (rows, 3)).round(3 + 4 * seed)).add_prefix("f")
    frame.insert(seed, "label", random.choice(words, rows))
    separator, ending = ",;\t,"[seed], ["\n", "\r\n"][seed % 2]
    text = frame.to_csv(index=False, sep=separator, lineterminator=ending, quoting=seed // 3)
    saved(text.encode("utf-16" if seed == 2 else "utf-8"))
    results = [tempr("inspect", "t.csv", "--threads", threads) for threads in (1, 5)]
    assert results[0] == results[1]
    counts = dict(zip(results[0]["classes"], results[0]["class_samples"], strict=True))
    assert counts == frame.label.value_counts().to_dict()
    wanted = frame.drop(columns="label").to_numpy(np.float32)
    np.testing.assert_array_equal(seen_by_model((3,), "t.csv"), wanted)
    if seed != 2:
        line = text.count("\n") + 1
        assert f"line {line}: it has 1 cell" in refusal("inspect", saved(text + "1.5" + ending))


def test_a_line_longer_than_the_window():
    values = np.random.default_rng(0).random((3, 40_000))
    np.savetxt("wide.csv", values, delimiter=",")
    np.testing.assert_array_equal(seen_by_model((40_000,), "wide.csv"), values.astype(np.float32))


def test_files_are_joined_by_name():
    Path("set").mkdir()
    FRAME[:10].to_csv("set/1.csv", index=False)
    others = FRAME[10:].iloc[:, ::-1].assign(extra=1.5).rename(columns={"bytes in": "Bytes_In"})
    others.to_csv("set/2.tsv", index=False, sep="\t")
    saved("About these files.", "set/README.txt")
    with zipfile.ZipFile("set.zip", "w") as zipped, tarfile.open("set.tar.gz", "w:gz") as tarred:
        tarred.add("set")
        for path in sorted(Path("set").iterdir()):
            zipped.write(path)
    for source in ["set"], ["set.zip"], ["set.tar.gz"], ["set/1.csv", "set/2.tsv"]:
        np.testing.assert_array_equal(seen_by_model((3,), *source), VALUES)
        assert roles(*source)["extra"] == "not in every file"
    named = tempr("inspect", "on=set/1.csv", "OFF=set/2.tsv", "off=set/1.csv")
    assert (named["classes"], named["class_samples"], named["shape"]) == (
        ["OFF", "on"],
        [30, 10],
        [3],
    )
    assert "is an input" in refusal("predict", "mirror.onnx", "set", "-o", "set/1.csv")
    np.save("x", VALUES)
    assert "cannot be joined" in refusal("inspect", "set", "x.npy")
    saved(PLAIN, "set/train.csv"), saved(PLAIN, "set/test.csv")
    assert "several splits" in refusal("inspect", "set")


def test_ids_addresses_and_times_are_left_out():
    random, count = np.random.default_rng(1), 40
    some = random.integers(2, 250, count)
    ids = {"Flow ID": some, "userId": some, "PHONEID": some, "n": np.arange(count) + 7}
    addresses = {"from": [f"10.0.0.{i % 3}" for i in some], "hw": "5c:cf:7f:05:f2:c6", "v6": "::1"}
    times = {"at": 1.7e12 + some * 1e6, "day": "31/12/2024", "time": np.arange(count) / 8}
    inputs = {"humid": some, "i_d": some / 3, "reaction time": some, "ip.len": some, "on": "yes"}
    others = {"note": [f"n{i}x" for i in range(count)], "void": None, "y": some % 2}
    pd.DataFrame(ids | addresses | times | inputs | others).to_csv("t.csv")
    wanted = {"1": "ids", "note": "ids or free text", "void": "empty", "y": "label"}
    for group, role in (ids, "ids"), (addresses, "addresses"), (times, "times"), (inputs, "input"):
        wanted |= dict.fromkeys(group, role)
    assert roles("t.csv") == wanted
    chosen = roles("t.csv", "--keep", "from,flow_id", "--drop", "*time", "--label", "none")
    assert chosen == wanted | {"from": "input", "Flow ID": "input", "y": "input"} | dict.fromkeys(
        ["time", "reaction time"], "--drop"
    )
    assert "no column 'nope'" in refusal("inspect", "t.csv", "--drop", "nope")


def test_duplicates_and_columns_that_give_the_label_away():
    random = np.random.default_rng(2)
    y = np.arange(600) // 200
    frame = pd.DataFrame({"noisy": y + random.normal(size=600), "level": y + random.random(600)})
    frame = frame.assign(
        family=np.array(list("pqr"))[y], same=1.5, coin=random.integers(2, size=600)
    )
    pd.concat([frame, frame[:25]]).assign(label=[*y, *y[:25]]).to_csv("t.csv", index=False)
    result = tempr("inspect", "t.csv")
    assert (result["duplicates"], result["giveaways"]) == (25, ["level", "family"])


@pytest.mark.parametrize("distinct", [1, 400_000, 600_000])
def test_duplicates_of_a_long_table_are_estimated(distinct):
    saved("".join(f"{min(i, distinct - 1)}.5\n" for i in range(600_000)))
    result = tempr("inspect", "t.csv")
    assert result["duplicates"] == pytest.approx(600_000 - distinct, abs=5000)


def test_rows_without_a_label_are_counted():
    result = tempr("inspect", saved(with_line(9, "1,2,3,") + "4,5,6,NaN\n7,8,9,atack\n"))
    assert (result["samples"], result["unlabelled"]) == (32, 2)
    assert "t.csv, line 9" in findings(result) and "'atack' labels only one row" in findings(result)
    assert len(seen_by_model((3,), "t.csv")) == 32


def test_a_foreign_model_takes_columns_by_position():
    seen_by_model((3,), saved(PLAIN))
    for content, cause in {
        with_line(5, "1,,3,attack"): "line 5: column 'température' is missing",
        "a,b,c\n1,2,x\n3,4,y\n5,6,x\n": "line 2: 'x', in column 'c', is not a number",
        "a,b\n1.5,2.5\n": "takes 3 values, but t.csv has 2 columns",
        "1.5,2.5,3.5,4.5\n": "--label or --drop",
    }.items():
        assert cause in refusal("predict", "mirror.onnx", saved(content))
    label_first = saved("0,1.5,2,3\n1,4.5,5,6\n1,7.5,8,9\n")
    np.testing.assert_array_equal(seen_by_model((3,), label_first)[:, 0], [1.5, 4.5, 7.5])


def test_a_limit_is_a_seeded_sample():
    rows = seen_by_model((3,), saved(PLAIN), "--limit", 9)
    tempr("predict", "mirror.onnx", "t.csv", "--limit", 9, "-o", "out.csv")
    chosen = pd.read_csv("out.csv").row
    assert len(chosen) == 9 and chosen.max() > 9
    np.testing.assert_array_equal(rows, VALUES[chosen])


def test_limits_refuse():
    assert "over the limit of 262144" in refusal("inspect", saved("1," * 300_000 + "1\n"))
    assert "longer than 16 MiB" in refusal("inspect", saved("a,b\n" + "1,2\n" * 9 + "x" * 2**24))
    member = tarfile.TarInfo("x.npy")
    member.size = 2**30
    assert "over 500 times its size" in refusal("inspect", saved(member.tobuf() + bytes(1024)))
    zeros = gzip.compress(b"\x93NUMPY") + gzip.compress(bytes(2**24)) * 1000
    assert "over 500 times its size" in refusal("inspect", saved(zeros))


def test_corrupt_tables_are_refused_or_read():
    for form in "all quoted", "german thousands", "utf-16", "padded title":
        probe("mutate-data", saved(SAME_TABLE[form]), "mutant", 400)


def read_exactly(file, **options):
    return pd.read_csv(file, float_precision="round_trip", **options)


@unsanitized
def test_nbaiot_matches_pandas():
    files = [shared(f"data/ids/nbaiot/{name}_traffic.csv.xz") for name in ("benign", "attack")]
    doubles = pd.concat(map(read_exactly, files))
    wanted, got = doubles.astype(np.float32), seen_by_model((115,), *files)
    # A few are doubles that lie halfway between two floats, where only their text can decide.
    differ = got != wanted.to_numpy()
    texts = map(repr, doubles.to_numpy()[differ].tolist())
    assert differ.sum() < 200 and got[differ].tolist() == list(map(nearest_float32, texts))
    result = tempr("inspect", f"benign={files[0]}", f"attack={files[1]}")
    assert result["class_samples"] == [32_491, 16_676]
    assert result["duplicates"] == wanted.duplicated().sum()


def test_nsl_kdd_matches_pandas():
    file = shared("data/ids/nsl-kdd/KDDTest+.txt.xz")
    wanted, result = read_exactly(file, header=None), tempr("inspect", file)
    counts = wanted[41].value_counts().sort_index()
    assert (result["classes"], result["class_samples"]) == (list(counts.index), list(counts))
    assert [column["words"] for column in result["columns"][1:4]] == list(
        wanted[[1, 2, 3]].nunique()
    )
    numbers = wanted.select_dtypes("number").astype(np.float32)
    np.testing.assert_array_equal(seen_by_model((39,), file, "--drop", "2,3,4,42"), numbers)


def test_ujiindoorloc_matches_pandas():
    file = shared("data/wifi/ujiindoorloc/validationData.csv.xz")
    np.testing.assert_array_equal(
        seen_by_model((529,), file), read_exactly(file).astype(np.float32)
    )
    assert tempr("inspect", file, "--label", "buildingid")["class_samples"] == [536, 307, 268]
    assert roles(file)["TIMESTAMP"] == "times"


def test_skab_matches_pandas():
    file = shared("data/sensors/skab/skab.tar.xz")
    with tarfile.open(file) as archive:
        tables = [read_exactly(archive.extractfile(m), sep=";") for m in archive if m.isfile()]
    wanted = pd.concat(tables).iloc[:, 1:9].astype(np.float32)
    np.testing.assert_array_equal(seen_by_model((8,), file), wanted)
    result = tempr("inspect", file)
    assert (result["unlabelled"], result["class_samples"]) == (9405, [24_334, 13_067])


def test_cleveland_matches_pandas():
    file = shared("data/sensors/heart-cleveland/processed.cleveland.data")
    wanted, result = read_exactly(file, header=None, na_values="?"), tempr("inspect", file)
    assert result["class_samples"] == [164, 55, 36, 35, 13]
    assert [column["missing"] for column in result["columns"]] == list(wanted.isna().sum())
    complete = wanted.iloc[:, :11].astype(np.float32)
    np.testing.assert_array_equal(seen_by_model((11,), file, "--drop", "12,13"), complete)


def test_whole_numbers_of_every_length():
    texts = ["7" * length for length in range(1, 39)]
    saved("\n".join(f"{text},1" for text in texts))
    seen = seen_by_model((2,), "t.csv", "--keep", "*")
    np.testing.assert_array_equal(seen[:, 0], [nearest_float32(text) for text in texts])
