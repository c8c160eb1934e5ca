"""However the same samples are saved, they load the same; or the message says why not."""

import gzip
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest
from data_helpers import seen_by_model
from harness import probe, refusal, stripes, tempr
from PIL import Image

X, Y = stripes(12, shape=(6, 7))
COLOUR = stripes(12, shape=(6, 7, 3))[0]
NAMES = np.array(["ant", "bee", "çat"])


def save_pictures(x, suffix, root="pictures", prepare=lambda picture: picture):
    for i, sample in enumerate(x):
        path = Path(root, NAMES[Y[i]], f"{i:02}.{suffix}")
        path.parent.mkdir(parents=True, exist_ok=True)
        prepare(Image.fromarray(sample)).save(path)
    return sorted(Path(root).glob("*/*"))


def save_idx(path, values):
    header = bytes([0, 0, 8, values.ndim]) + np.array(values.shape, ">u4").tobytes()
    with (gzip.open if path.endswith("gz") else open)(path, "wb") as out:
        out.write(header + values.astype(np.uint8).tobytes())


@pytest.mark.parametrize("dtype", ["u1", "<i2", ">u2", "i4", "u4", "i8", "u8", "f2", ">f4", "f8"])
@pytest.mark.parametrize("order", "CF")
def test_array_types_and_orders(dtype, order):
    np.save("x", np.array(X, dtype, order=order))
    np.testing.assert_array_equal(seen_by_model((6, 7), "x.npy"), X)


@pytest.mark.parametrize(
    "y", [Y, Y[:, None], Y.astype("f4"), np.eye(3)[Y], np.eye(3, dtype=bool)[Y], Y.astype("S1")]
)
def test_label_forms(y):
    np.savez_compressed("both", X=X, Y=y)
    np.save("x", X)
    np.save("y", y)
    for result in tempr("inspect", "both.npz"), tempr("inspect", "x.npy", "y.npy"):
        assert (result["samples"], result["shape"]) == (12, [6, 7])
        assert (result["classes"], result["class_samples"]) == (["0", "1", "2"], [4, 4, 4])


def test_numbers_sort_as_numbers_and_text_as_text():
    np.savez("numbers", x=X, y=np.array([10, -1, 2])[Y])
    np.savez("text", x=X, y=NAMES[::-1][Y])
    assert tempr("inspect", "numbers.npz")["classes"] == ["-1", "2", "10"]
    assert tempr("inspect", "text.npz")["classes"] == list(NAMES)


@pytest.mark.parametrize("suffix", ["", ".gz"])
def test_idx_finds_its_labels(suffix):
    images, labels = f"a-images-idx3-ubyte{suffix}", f"a-labels-idx1-ubyte{suffix}"
    save_idx(images, X)
    save_idx(labels, Y)
    assert tempr("inspect", images) == tempr("inspect", images, labels)
    assert tempr("inspect", images)["class_samples"] == [4, 4, 4]
    np.testing.assert_array_equal(seen_by_model((6, 7, 1), images), X[..., None])


@pytest.mark.parametrize(
    ("suffix", "mode"),
    [(s, m) for s in ("png", "BMP") for m in ("RGB", "RGBA", "P", "L", "1")]
    + [("jpg", "RGB"), ("JPEG", "L"), ("png", "LA")],
)
def test_pictures_decode_as_pillow_does(suffix, mode):
    files = save_pictures(COLOUR, suffix, prepare=lambda picture: picture.convert(mode))
    plain = "L" if mode in ("L", "LA", "1") else "RGB"
    wanted = np.array([Image.open(file).convert(plain) for file in files])
    np.testing.assert_array_equal(seen_by_model(wanted.shape[1:], "pictures"), wanted)


def test_sixteen_bit_pictures_keep_their_values():
    save_pictures(X.astype(np.uint16) * 250, "png")
    assert seen_by_model((6, 7), "pictures").max() == int(X.max()) * 250


def test_a_grey_picture_among_colour_ones_is_widened():
    files = save_pictures(COLOUR, "png")
    Image.open(files[0]).convert("L").save(files[0])
    wanted = np.array([Image.open(file).convert("RGB") for file in files])
    np.testing.assert_array_equal(seen_by_model((6, 7, 3), "pictures"), wanted)


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "bztar", "xztar"])
def test_archives_equal_their_folder(kind):
    save_pictures(COLOUR, "png", "set/test")
    for litter in ".DS_Store", "test/ant/._00.png", "__MACOSX/ant/00.png", "test/notes.txt":
        Path("set", litter).parent.mkdir(parents=True, exist_ok=True)
        Path("set", litter).write_text("litter")
    archive = shutil.make_archive("packed", kind, "set")
    assert tempr("inspect", archive) == tempr("inspect", "set") == tempr("inspect", "set/test/")
    assert tempr("inspect", archive)["classes"] == list(NAMES)


def test_channels_follow_from_the_shapes():
    np.save("last", COLOUR)
    np.save("first", COLOUR.transpose(0, 3, 1, 2))
    np.save("flat", COLOUR.transpose(0, 3, 1, 2).reshape(12, -1))
    np.testing.assert_array_equal(seen_by_model((3, 6, 7), "last.npy"), np.load("first.npy"))
    np.testing.assert_array_equal(seen_by_model((6, 7, 3), "first.npy"), COLOUR)
    assert "--channels" in refusal("predict", "mirror.onnx", "flat.npy")
    np.testing.assert_array_equal(seen_by_model((6, 7, 3), "flat.npy", "--channels=first"), COLOUR)


def test_scaling_follows_the_channel_axis():
    np.save("x", COLOUR)
    options = ["--scale", "1/2", "--mean", "-1,-2,-3", "--std", "1,2,4"]
    wanted = (COLOUR / 2 + [1, 2, 3]) / [1, 2, 4]
    np.testing.assert_allclose(seen_by_model((6, 7, 3), "x.npy", *options), wanted)
    first = seen_by_model((3, 6, 7), "x.npy", *options)
    np.testing.assert_allclose(first, wanted.transpose(0, 3, 1, 2))


def test_named_sources_and_a_seeded_limit():
    np.save("a", np.arange(100.0)[:, None])
    np.save("b", np.arange(100.0, 150)[:, None])
    assert tempr("inspect", "on=a.npy", "off=b.npy")["class_samples"] == [50, 100]
    rows = [seen_by_model((1,), "a.npy", "b.npy", "--limit", 30, "--seed", s) for s in (1, 1, 2)]
    assert len(set(rows[0].flat)) == 30 and rows[0].max() > 100
    assert (rows[0] == rows[1]).all() and (rows[0] != rows[2]).any()


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"x": X, "y": Y[:5]}, "5 for 12 samples"),
        ({"x": X, "y": Y + 0.5}, "row 0 is neither a whole number"),
        ({"x": np.where(np.arange(12)[:, None, None] == 7, np.nan, X)}, "row 7"),
        ({"x_train": X, "x_test": X}, "no array named x, only x_test.npy, x_train.npy"),
        ({"x": X[:0]}, "no samples"),
        ({"x": X.astype(object)}, "pickled"),
        ({"x": X.astype(complex)}, "not a real number"),
    ],
)
def test_bad_arrays(arrays, cause):
    np.savez("bad", **arrays)
    assert cause in refusal("inspect", "bad.npz", "--task", "classes")


@pytest.mark.parametrize("suffix", ["png", "jpg", "bmp"])
def test_a_damaged_picture_is_named(suffix):
    file = save_pictures(COLOUR, suffix)[5]
    file.write_bytes(file.read_bytes()[:-40])
    assert f"bee/{file.name}" in refusal("inspect", "pictures")


def test_folders_that_would_mislead():
    save_pictures(X, "png", "set/train")
    files = save_pictures(X, "png", "set/test")
    assert "several splits" in refusal("inspect", "set")
    Image.new("I;16", (9, 9)).save(files[3])
    assert "has 16 bits" in refusal("inspect", "set/test")
    Image.fromarray(X[0]).save("set/train/ant/x.gif")
    assert "x.gif: it is not a PNG" in refusal("inspect", "set/train")


def test_truncated_and_corrupt_files():
    np.save("x", X.astype("f4"))
    np.savez_compressed("z", x=X, y=NAMES[Y])
    save_idx("i.gz", X)
    for name in "x.npy", "z.npz", "i.gz":
        Path("cut").write_bytes(Path(name).read_bytes()[:-200])
        assert "truncated" in refusal("inspect", "cut")
    with tarfile.open("p.tar", "w") as archive:
        archive.add(save_pictures(COLOUR, "png")[0])
    pictures = [save_pictures(COLOUR, suffix, suffix)[0] for suffix in ("png", "jpg", "bmp")]
    for name in "x.npy", "z.npz", "i.gz", "p.tar", *pictures:
        probe("mutate-data", name, "mutant", 400)
