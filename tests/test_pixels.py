"""Pictures reach a model at its size and in its scaling, or the command stops."""

import numpy as np
import onnx
import pytest
from data_helpers import findings, seen_by_model
from harness import refusal, shared, stripes, tempr, unsanitized
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

RANDOM = np.random.default_rng(0)
IMAGENET = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
SCALINGS = {
    "'--scale 1'": lambda x: x / 1,
    "'--scale 1/255'": lambda x: x / 255,
    "'--scale 2/255 --mean 1'": lambda x: x / 127.5 - 1,
    "--mean 0.485,0.456,0.406": lambda x: (x / 255 - IMAGENET[0]) / IMAGENET[1],
}


def as_pillow_does(sample, height, width, channels):
    picture = Image.fromarray(sample).convert("RGB" if sample.ndim == 3 else "L")
    picture = picture.convert("L" if channels == 1 else "RGB")
    return np.reshape(picture.resize((width, height), Image.BILINEAR), (height, width, channels))


def assert_nearly(got, wanted):
    """Pillow rounds between its two passes, whose order it chooses."""
    assert np.abs(got - wanted).max() <= 1 and abs(np.mean(got - wanted)) < 0.1


@pytest.mark.parametrize("stored", [(23, 31), (9, 8, 3), (50, 11, 3), (12, 14, 4)])
@pytest.mark.parametrize("wanted", [(12, 14, 1), (17, 10, 3)])
def test_arrays_are_converted_as_pillow_does(stored, wanted):
    x = RANDOM.integers(0, 256, (3, *stored), np.uint8)
    np.save("x", x)
    oracle = np.array([as_pillow_does(sample, *wanted) for sample in x])
    assert_nearly(seen_by_model(wanted, "x.npy"), oracle)
    command = "predict", "mirror.onnx", "x.npy"
    assert "which the model takes" in findings(tempr(*command, "--scale", 1))
    assert "--scale 1/255" in refusal(*command)
    if x.ndim == 4:
        np.save("x", x.transpose(0, 3, 1, 2))
        first = seen_by_model((wanted[2], *wanted[:2]), "x.npy")
        assert_nearly(first.transpose(0, 2, 3, 1), oracle)


def test_pictures_of_mixed_sizes_are_resized_once(tmp_path):
    sizes = [(30, 20, 3), (16, 16, 3), (9, 40), (5, 5, 3), (16, 16)]
    samples = [RANDOM.integers(0, 256, size, np.uint8) for size in sizes]
    for i, sample in enumerate(samples):
        (tmp_path / "ab"[i // 3]).mkdir(exist_ok=True)
        Image.fromarray(sample).save(f"{'ab'[i // 3]}/{i}.png")
    wanted = np.array([as_pillow_does(sample, 12, 10, 3) for sample in samples])
    assert_nearly(seen_by_model((12, 10, 3), "x=a", "y=b"), wanted)
    result = tempr("inspect", "x=a", "y=b")
    assert result["shape"] == [16, 16, 3] and "2 of 3 pictures were resized" in findings(result)


def test_an_audit_of_converted_pictures_replays(small):
    x, y = stripes(60, seed=3)
    np.savez("large", x=x.repeat(3, 1).repeat(3, 2)[..., None].repeat(3, 3), y=y)
    result = tempr("audit", small / "int8.onnx", "large.npz", "--eps", "20/255", "-o", "a")
    evasion = result["checks"]["evasion"]
    assert "resized from 30x30x3 to 10x10x1" in findings(result)
    assert evasion["robust"] < evasion["correct"] > 45
    assert tempr("eval", small / "int8.onnx", "a/adversarial.npz")["correct"] == evasion["robust"]


def shades(count):
    """Pictures whose class is their brightness, which any wrong scaling upsets."""
    y = np.arange(count) % 8
    return (RANDOM.normal(0, 12, (count, 8, 8, 3)) + 30 * y[:, None, None, None] + 20).clip(
        0, 255
    ), y


def save_foreign(scaling):
    """A model that takes the nearest class in mean brightness, for pixels scaled so."""
    levels = np.array([scaling(np.full(3, 30.0 * c + 20)).mean() for c in range(8)])
    sharpness = 3 / (levels[1] - levels[0]) ** 2
    weights = np.tile(2 * sharpness * levels / 192, (192, 1)), -sharpness * (levels**2)
    centred = [w - w.mean(-1, keepdims=True) for w in weights]
    graph = helper.make_graph(
        [helper.make_node("Flatten", ["x"], ["f"]), helper.make_node("Gemm", list("fwb"), ["y"])],
        "shades",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [None, 8, 8, 3])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, [None, 8])],
        [numpy_helper.from_array(np.float32(w), n) for w, n in zip(centred, "wb", strict=True)],
    )
    onnx.save(helper.make_model(graph), "m.onnx")
    x, y = shades(400)
    np.savez("labelled", x=x.astype(np.uint8), y=y)
    np.save("bare", x.astype(np.uint8))


@pytest.mark.parametrize("options", SCALINGS)
def test_labels_settle_the_scaling(options):
    save_foreign(SCALINGS[options])
    result = tempr("eval", "m.onnx", "labelled.npz")
    assert result["accuracy"] > 0.99 and options in findings(result)
    compressed = tempr("compress", "m.onnx", "bare.npy", "--test", "labelled.npz", "-o", "q.onnx")
    assert options in findings(compressed)
    assert tempr("eval", "q.onnx", "labelled.npz")["accuracy"] > 0.9


def test_without_evidence_the_command_stops():
    save_foreign(SCALINGS["'--scale 1/255'"])
    assert "no labels to try scalings on" in refusal("predict", "m.onnx", "bare.npy")
    np.savez("random", x=np.load("bare.npy"), y=RANDOM.integers(8, size=400))
    assert "'--scale 1/255'" in refusal("eval", "m.onnx", "random.npz")
    assert tempr("predict", "m.onnx", "bare.npy", "--scale", "1/255")["samples"] == 400


def test_an_audits_examples_never_settle_the_scaling():
    save_foreign(SCALINGS["'--scale 2/255 --mean 1'"])
    robust = tempr("audit", "m.onnx", "labelled.npz", "--eps", "15/255", "-o", "a")["checks"][
        "evasion"
    ]["robust"]
    arrays = {k: v for k, v in np.load("a/adversarial.npz").items() if k != "scaling"}
    np.savez("unsaid", **arrays)
    assert "an audit's examples cannot tell" in refusal("eval", "m.onnx", "unsaid.npz")
    assert tempr("eval", "m.onnx", "a/adversarial.npz")["correct"] == robust < 400


def test_a_table_of_pixels_is_scaled_as_pictures_are():
    save_foreign(SCALINGS["'--scale 1/255'"])
    x, y = np.load("labelled.npz").values()
    np.savetxt("t.csv", np.c_[y, x.reshape(400, -1)], "%d", ",")
    assert tempr("eval", "m.onnx", "t.csv", "--channels", "last")["accuracy"] > 0.99


@unsanitized
@pytest.mark.parametrize(
    ("model", "data", "options"),
    [
        ("onnx/mnist8_cntk.onnx", "mnist/t10k-images-idx3-ubyte.gz", "'--scale 1/255'"),
        (
            "onnx/cifar10_tinymobilenet_qoperator.onnx",
            "cifar10/cifar10-train1000-png.tar.gz",
            "0.4914",
        ),
        (
            "mlperf-tiny/pretrainedResnet.tflite",
            "cifar10/cifar10-train1000-png.tar.gz",
            "'--scale 1'",
        ),
    ],
)
def test_published_models_get_their_scaling(model, data, options):
    assert options in findings(tempr("eval", shared(f"models/{model}"), shared(f"data/{data}")))
