"""Published models and data sets, from TEMPR_TEST_DATA."""

import hashlib
import json
import subprocess

import numpy as np
import pytest
from harness import (
    STORED,
    cross_built,
    host_isas,
    onnx_runtime_outputs,
    predict_raw,
    refusal,
    run_exported,
    seeded_inputs,
    shared,
    tempr,
    through_pipe,
    unsanitized,
)
from PIL import Image

# SHA-256 of TFLM's outputs for seeded_inputs(model, SAMPLES).
HASHES = json.loads((STORED / "tflm_hashes.json").read_text())
SAMPLES = 24
MLPERF = "models/mlperf-tiny/"
CIFAR = "data/cifar10/cifar10-test-png.tar.gz"
MNIST = "data/mnist/t10k-images-idx3-ubyte.gz"


def digest(outputs):
    return hashlib.sha256(outputs.tobytes()).hexdigest()


@pytest.fixture(params=HASHES)
def exact(request):
    model = shared(request.param)
    return model, seeded_inputs(model, SAMPLES), HASHES[request.param]


def test_the_stored_hashes_are_the_oracles(exact):
    pytest.importorskip("tflite_micro")
    from tflm_oracle import tflm_outputs

    model, x, wanted = exact
    outputs = tflm_outputs(model, x)
    assert digest(outputs) == wanted
    assert len(np.unique(outputs, axis=0)) > 3


def test_exact_on_every_instruction_set_after_onnx_and_as_c(exact):
    model, x, wanted = exact
    for isa in host_isas():
        assert digest(predict_raw(model, x, "--isa", isa)) == wanted, isa
    tempr("export", model, "-o", "saved.onnx")
    assert digest(predict_raw("saved.onnx", x)) == wanted
    assert digest(run_exported("saved.onnx", x)) == wanted


@pytest.mark.parametrize("isa", ["neon", "neondot"])
def test_exact_on_neon(exact, isa):
    model, x, wanted = exact
    assert digest(through_pipe([*cross_built("run_tflite"), model, isa], x, np.int8)) == wanted


def test_every_operator_on_neon():
    assert "neondot neon" in subprocess.check_output([*cross_built("op_harness"), "24"], text=True)


def test_real_keywords_are_exact():
    pytest.importorskip("tflite_micro")
    from tflm_oracle import tflm_outputs

    model = shared(MLPERF + "kws_ref_model.tflite")
    x = np.load(shared(MLPERF + "eval/kws01.npz"))["x"][:200]
    np.testing.assert_array_equal(predict_raw(model, x), tflm_outputs(model, x))


TORCHVISION = ["--scale", "1/255", "--mean", ".4914,.4822,.4465", "--std", ".2470,.2435,.2616"]


@pytest.mark.parametrize(
    ("model", "data", "options", "published"),
    [
        (MLPERF + "pretrainedResnet_quant.tflite", CIFAR, [], 0.870),
        (MLPERF + "kws_ref_model.tflite", MLPERF + "eval/kws01.npz", [], 0.901),
        ("models/onnx/mnist8_cntk.onnx", MNIST, ["--scale", "1/255"], 0.989),
        ("models/onnx/cifar10_tinymobilenet_pytorch.onnx", CIFAR, TORCHVISION, 0.7853),
        ("models/onnx/cifar10_tinymobilenet_qoperator.onnx", CIFAR, TORCHVISION, 0.7837),
    ],
)
@unsanitized
def test_accuracy_is_as_published(model, data, options, published):
    result = tempr("eval", shared(model), shared(data), *options)
    assert result["accuracy"] == pytest.approx(published, abs=0.001)


@pytest.mark.parametrize(
    "name",
    [
        "onnx/mnist8_cntk",
        "onnx/mnist_convnet_pytorch",
        "onnx/cifar10_small_tf2onnx",
        "onnx/cifar10_tinymobilenet_pytorch",
        "onnx/micro_kws_m_tf2onnx",
        "onnx/micro_kws_m_qdq",
        "fashion-robust/float",
    ],
)
def test_onnx_models_match_onnx_runtime(name):
    model = shared(f"models/{name}.onnx")
    x = seeded_inputs(model, 8)
    wanted = onnx_runtime_outputs(model, x)
    got = predict_raw(model, x)
    step = 1 if got.dtype == np.int8 else 1 / 255 if "qdq" in name else 0
    np.testing.assert_allclose(got, wanted, atol=step + 1e-4 * np.abs(wanted).max())
    tempr("export", model, "-o", "saved.onnx")
    np.testing.assert_array_equal(predict_raw("saved.onnx", x), got)


def test_keyword_examples_are_in_budget_and_replay():
    model, data = shared(MLPERF + "kws_ref_model.tflite"), shared(MLPERF + "eval/kws01.npz")
    checks = tempr("audit", model, data, "--limit", 40, "--eps", "2/255", "-o", "a")["checks"]
    saved = np.load("a/adversarial.npz")
    change = saved["x"].astype(int) - np.load(data)["x"][saved["row"]]
    assert saved["x"].dtype == np.int8 and 0 < np.abs(change).max() <= 2
    assert tempr("eval", model, "a/adversarial.npz")["correct"] == checks["evasion"]["robust"] < 20


def test_cifar_examples_replay():
    model = shared(MLPERF + "pretrainedResnet_quant.tflite")
    checks = tempr("audit", model, shared(CIFAR), "--limit", 12, "-o", "a")["checks"]
    assert checks["accuracy"]["correct"] > 8
    assert tempr("eval", model, "a/adversarial.npz")["correct"] == checks["evasion"]["robust"] == 0


@unsanitized
def test_pgd_comes_close_to_autoattack_on_a_robust_model():
    folder = shared("models/fashion-robust")
    options = ["--eps", "24/255", "--scale", "1/255", "-o", "a"]
    result = tempr("audit", folder / "float.onnx", folder / "test500.npz", *options)
    assert 360 <= result["checks"]["evasion"]["robust"] <= 372  # AutoAttack leaves 369


def test_a_foreign_float_model_is_quantised_with_its_scaling_stored():
    model = shared("models/onnx/mnist_convnet_pytorch.onnx")
    train = shared("data/mnist/train-images-idx3-ubyte.gz")
    tempr("compress", model, train, "--scale", "1/255", "-o", "int8.onnx")
    before = tempr("eval", model, shared(MNIST), "--limit", 2000, "--scale", "1/255")
    after = tempr("eval", "int8.onnx", shared(MNIST), "--limit", 2000)
    assert after["accuracy"] >= before["accuracy"] - 0.005 > 0.95


def test_pixels_are_never_fed_at_a_wrong_scale_silently():
    folder = shared("models/fashion-robust")
    assert "--scale 1/255" in refusal("eval", folder / "float.onnx", folder / "test500.npz")
    np.save("unlabelled", np.load(folder / "test500.npz")["x"].astype(np.float32))
    for command, output in ("predict", "out.npy"), ("compress", "out.onnx"):
        assert "--scale" in refusal(command, folder / "float.onnx", "unlabelled.npy", "-o", output)
    assert tempr("eval", folder / "int8.tflite", folder / "test500.npz")["correct"] == 424


def test_person_detection_opens_despite_its_odd_bias_axis():
    folder = shared("models/tflite-micro/person_detection")
    x = np.array([Image.open(folder / f"{name}.bmp") for name in ("person", "no_person")])
    outputs = predict_raw(folder / "person_detect.tflite", x.view(np.int8))
    assert outputs.tolist() == [[-113, 113], [57, -57]]  # as the pinned TFLM gives


def test_custom_operators_are_all_listed():
    model = shared("models/tflite-micro/micro_speech/audio_preprocessor_int8.tflite")
    message = refusal("inspect", model)
    assert all(name in message for name in ("SignalWindow", "SignalRfft", "RESHAPE on int16"))
