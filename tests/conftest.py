import numpy as np
import pytest

pytest.register_assert_rewrite("harness")

from harness import stripes, tempr  # noqa: E402


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    """A folder with train.npz, test.npz, and float.onnx and int8.onnx trained on them."""
    folder = tmp_path_factory.mktemp("small")
    for name, count, seed in (("train", 600, 0), ("test", 150, 1)):
        x, y = stripes(count, seed)
        np.savez(folder / name, x=x, y=np.array(["ant", "bee", "cat"])[y])
    train = folder / "train.npz"
    tempr("train", train, "--arch", "conv(8) bn relu", "--epochs", 8, "-o", folder / "float.onnx")
    tempr("compress", folder / "float.onnx", train, "-o", folder / "int8.onnx")
    return folder
