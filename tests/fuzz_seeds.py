"""Writes the first inputs of a fuzz target: fuzz_seeds.py TARGET FOLDER."""

import contextlib
import gzip
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import numpy as np
from PIL import Image

STORED = Path(__file__).resolve().parent / "stored"
TEMPR = Path(sys.argv[2]).resolve().parents[1] / "tempr"
X = np.random.default_rng(0).integers(0, 256, (3, 5, 4, 3), np.uint8)
LABELS = [np.arange(3), np.array(["ant", "bee", "çat"]), np.eye(3, dtype=bool)]


def save_texts(name, texts):
    for i, text in enumerate(texts):
        Path(f"{name}{i}").write_bytes(text if isinstance(text, bytes) else text.encode())


def table():
    rows = "".join(f"{i},{i * 7 % 5}.25,{'tcp' if i % 3 else 'UDP'},{i % 2}\n" for i in range(12))
    plain = "id,size,kind,label\n" + rows
    odd = 'a,b,class\n"1,234.5",-inf,"x ""y""\nz"\n1e17,NaN,X\n(3),?,none\n5-,\u22122,none\n'
    save_texts(
        "table",
        [
            plain,
            rows,
            odd,
            f"{plain}\fKind,size,extra\nicmp,,1\n",
            f"{rows}\f{plain}",
            "\ufeffsep=;\r\n" + plain.replace(",", ";").replace(".", ",").replace("\n", "\r\n"),
            f"Title,,,\n\n# note\n{plain},,,\n{plain}Total,9,,\n",
            "# " + plain.replace(",", "  ").replace("\n", "\r"),
            "t\tip\ton\ty\n" + "2024-01-02 03:04\t10.0.0.1\tyes\ta\n12:00\t::1\tNo\tb\n" * 3,
            "t,c\n01/02/24 3:04:05.6 PM +01:00,1E0\n13/02/24,1A0\nMon Jan 4 17:28:04 2027,9\n",
            "400,410,420\n" + "".join(f"0.{i},-1.{i},{i % 2}\n" for i in range(12)),
            plain.encode("utf-16"),
            plain.replace("tcp", "café").encode("cp1252"),
        ],
    )


def npy():
    for i, dtype in enumerate(["u1", ">i2", "u4", "u8", "f2", "f4", ">f8", "S3", "U3", "?"]):
        np.save(f"array{i}", np.array(X, dtype, order="CF"[i % 2]))


def npz():
    for i, y in enumerate(LABELS):
        (np.savez_compressed if i == 1 else np.savez)(f"arrays{i}", x=X, y=y, group=y)
    np.savez("audit", x=X, y=LABELS[0], row=LABELS[0], eps=np.zeros(3), scaling=np.ones((3, 3)))
    with zipfile.ZipFile("tables.zip", "w") as archive:
        archive.writestr("a.csv", "a,label\n1.5,x\n")
        archive.writestr("b.tsv", "label\tb\ny\t2\n")


def idx():
    axes = np.array(X.shape, ">u4").tobytes()
    types = {8: "u1", 11: ">i2", 13: ">f4", 14: ">f8"}
    save_texts(
        "idx", [bytes([0, 0, c, 4]) + axes + X.astype(t).tobytes() for c, t in types.items()]
    )


def save_pictures(suffix, modes):
    for mode in modes:
        Image.fromarray(X[0]).convert(mode).save(f"{mode}.{suffix}")


def bmp():
    save_pictures("bmp", ["1", "L", "P", "RGB", "RGBA"])


def pictures():
    save_pictures("png", ["1", "LA", "P", "RGB"])
    save_pictures("jpg", ["L", "RGB"])


def data():
    for write in table, npy, npz, idx, bmp, pictures:
        write()
    Path("table.gz").write_bytes(gzip.compress(Path("table0").read_bytes()))
    Image.fromarray(X[1, :3]).save("small.png")
    with tarfile.open("mixed.tar", "w", format=tarfile.USTAR_FORMAT) as archive:
        for name in "a/RGB.bmp", "a/L.jpg", "b/small.png":
            archive.add(name[2:], name)


def copy_keras_exports(suffix):
    """Loops, variables and sparse weights, from what an earlier run of the tests left."""
    for model in (STORED.parents[1] / "build" / "keras").glob(f"*/*.{suffix}"):
        if model.stat().st_size < 32_000:
            shutil.copy(model, ".")


def tflite():
    from tflite_cases import FLOAT_CASES, INT8_CASES, build

    for int8, cases in (True, INT8_CASES), (False, FLOAT_CASES):
        for name in cases:
            Path(build(name, 0, int8)).rename(f"{name}_{int8}.tflite")
    copy_keras_exports("tflite")


def onnx(keeps_tflite=False):
    """The stored models, and every TFLite case as tempr writes it."""
    for model in STORED.glob("*.onnx"):
        shutil.copy(model, ".")
    copy_keras_exports("onnx")
    tflite()
    for model in Path().glob("*.tflite"):
        command = [TEMPR, "export", model, "-o", model.with_suffix(".onnx")]
        subprocess.run(command, check=False, capture_output=True)
        if not keeps_tflite:
            model.unlink()


def models():
    onnx(keeps_tflite=True)


def notation():
    branches = "conv(4,k=3x2,s=2,p=valid) bn relu 2*[add[dwconv(d=2) |] tanh] concat[gap | gmp]"
    save_texts("layers", ["resnet8", "maxpool(2) pad(1) dense(8) dropout(0.5)", branches])


def options():
    save_texts("value", ["8/255", "1e3", "a, b,c", "0.5,-1,2", "last", "accuracy>=40%"])


if __name__ == "__main__":
    Path(sys.argv[2]).mkdir(parents=True, exist_ok=True)
    with contextlib.chdir(sys.argv[2]):
        globals()[sys.argv[1]]()
