"""Published models and data sets, from TEMPR_TEST_DATA."""

import gzip
import hashlib
import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import onnx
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
from litert_oracle import litert_outputs
from PIL import Image

# SHA-256 of TFLM's outputs for seeded_inputs(model, SAMPLES).
HASHES = json.loads((STORED / "tflm_hashes.json").read_text())
SAMPLES = 24
MLPERF = "models/mlperf-tiny/"
LSTM = "models/tflite-micro/mnist_lstm/"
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
BETA_CROWN = [*TORCHVISION[:-1], ".2471,.2435,.2616"]


@pytest.mark.parametrize(
    ("model", "data", "options", "published"),
    [
        (MLPERF + "pretrainedResnet_quant.tflite", CIFAR, [], 0.870),
        (MLPERF + "kws_ref_model.tflite", MLPERF + "eval/kws01.npz", [], 0.901),
        (MLPERF + "pretrainedResnet.tflite", CIFAR, [], 0.8719),
        (MLPERF + "pretrainedResnet_large_float.tflite", MLPERF + "eval/ic01.npz", [], 0.93),
        (MLPERF + "pretrainedResnet_large_int8.tflite", MLPERF + "eval/ic01.npz", [], 0.94),
        (LSTM + "trained_lstm.tflite", MNIST, ["--scale", "1/255"], 0.9853),
        (LSTM + "trained_lstm_int8.tflite", MNIST, [], 0.9849),
        ("models/onnx/mnist_convnet_pytorch.onnx", MNIST, ["--scale", "1/255"], 0.9792),
        ("models/onnx/cifar10_small_tf2onnx.onnx", CIFAR, ["--scale", "1/255"], 0.6314),
        ("models/verification/mnistfc/mnist-net_256x2.onnx", MNIST, ["--scale", "1/255"], 0.9808),
        ("models/verification/cifar10_resnet/resnet_2b.onnx", CIFAR, BETA_CROWN, 0.6925),
        ("models/onnx/mnist8_cntk.onnx", MNIST, ["--scale", "1/255"], 0.989),
        ("models/onnx/cifar10_tinymobilenet_pytorch.onnx", CIFAR, TORCHVISION, 0.7853),
        ("models/onnx/cifar10_tinymobilenet_qoperator.onnx", CIFAR, TORCHVISION, 0.7837),
    ],
)
@unsanitized
def test_accuracy_is_as_published(model, data, options, published):
    result = tempr("eval", shared(model), shared(data), *options)
    assert result["accuracy"] == pytest.approx(published, abs=0.001)


def every_model(suffix):
    folder = Path(os.environ.get("TEMPR_TEST_DATA", "/nonexistent"))
    names = [str(path.relative_to(folder)) for path in sorted(folder.glob(f"models/**/*{suffix}"))]
    return [name for name in names if not re.search("audio_preprocessor|skl2onnx", name)] or [
        "none"
    ]


@pytest.mark.parametrize("name", every_model(".onnx"))
def test_every_onnx_model_matches_onnx_runtime(name):
    model = shared(name)
    x = seeded_inputs(model, 8)
    wanted = onnx_runtime_outputs(model, x)
    got = predict_raw(model, x)
    quantized = tempr("inspect", model)["quantized"]
    np.testing.assert_allclose(
        got, wanted, rtol=1e-4, atol=0.02 * np.ptp(wanted) if quantized else 1e-4
    )
    tempr("export", model, "-o", "saved.onnx")
    np.testing.assert_array_equal(predict_raw("saved.onnx", x), got)


@pytest.mark.parametrize("name", every_model(".tflite"))
def test_every_tflite_model_matches_its_interpreter(name):
    model = shared(name)
    x, profile = seeded_inputs(model, 6), tempr("inspect", model).get("rounding")
    got = predict_raw(model, x)
    if profile == "tflm":
        pytest.importorskip("tflite_micro")
        from tflm_oracle import tflm_outputs

        np.testing.assert_array_equal(got, tflm_outputs(model, x))
    else:
        wanted = litert_outputs(model, x)
        np.testing.assert_allclose(
            got, wanted, atol=0.03 * np.abs(wanted).max() if profile else 1e-4
        )
    tempr("export", model, "-o", "saved.onnx")
    onnx.checker.check_model("saved.onnx", full_check=True)
    np.testing.assert_array_equal(predict_raw("saved.onnx", x), got)
    assert onnx_runtime_outputs("saved.onnx", x).shape == got.shape


def agreement(ours, theirs):
    return np.mean(ours.argmax(1) == theirs.argmax(1))


@unsanitized
def test_dynamic_range_keywords_agree_with_litert():
    model = shared(MLPERF + "kws_ref_model_float32.tflite")
    data = np.load(shared(MLPERF + "eval/kws01.npz"))
    x = (data["x"] - np.float32(83)) * np.float32(0.584702909)
    got = predict_raw(model, x)
    assert agreement(got, litert_outputs(model, x, reference=False)) >= 0.99
    assert np.mean(got.argmax(1) == data["y"]) == pytest.approx(0.905, abs=0.002)


def test_the_dynamic_range_autoencoder_scores_a_real_clip_as_litert_does():
    model = shared(MLPERF + "model_ToyCar_quant.tflite")
    clip = np.fromfile(shared(MLPERF + "eval/normal_id_01_00000000_hist_librosa.bin"), np.float32)
    x = np.lib.stride_tricks.sliding_window_view(clip, 640)[::128]
    ours, theirs = (
        np.mean((y - x) ** 2) for y in (predict_raw(model, x), litert_outputs(model, x))
    )
    assert ours == pytest.approx(theirs, rel=1e-3)


@unsanitized
def test_quantised_onnx_agrees_with_onnx_runtime_on_real_pictures():
    model = shared("models/onnx/cifar10_tinymobilenet_qoperator.onnx")
    x = np.load(shared(MLPERF + "eval/ic01.npz"))["x"] / 255
    x = (
        ((x - [0.4914, 0.4822, 0.4465]) / [0.247, 0.2435, 0.2616])
        .transpose(0, 3, 1, 2)
        .astype(np.float32)
    )
    assert agreement(predict_raw(model, x), onnx_runtime_outputs(model, x)) >= 0.99


def test_the_int8_lstm_is_exact_on_real_digits_and_can_be_attacked():
    pytest.importorskip("tflite_micro")
    from tflm_oracle import tflm_outputs

    model = shared(LSTM + "trained_lstm_int8.tflite")
    pixels = np.frombuffer(gzip.decompress(shared(MNIST).read_bytes()), np.uint8, 300 * 784, 16)
    x = (pixels.reshape(-1, 28, 28) ^ 0x80).view(np.int8)
    np.testing.assert_array_equal(run_exported(model, x), tflm_outputs(model, x))
    for isa in host_isas():
        np.testing.assert_array_equal(predict_raw(model, x, "--isa", isa), tflm_outputs(model, x))
    options = "--limit", 20, "--eps", 0.2, "--attacks", "pgd", "--checks", "evasion", "-o", "a"
    assert tempr("audit", model, shared(MNIST), *options)["checks"]["evasion"]["robust"] == 0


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
    assert tempr("eval", folder / "float.onnx", folder / "test500.npz")["correct"] == 423
    np.save("unlabelled", np.load(folder / "test500.npz")["x"].astype(np.float32))
    for command, output in ("predict", "out.npy"), ("compress", "out.onnx"):
        assert "--scale" in refusal(command, folder / "float.onnx", "unlabelled.npy", "-o", output)
    assert tempr("eval", folder / "int8.tflite", folder / "test500.npz")["correct"] == 424


def test_person_detection_opens_despite_its_odd_bias_axis():
    folder = shared("models/tflite-micro/person_detection")
    x = np.array([Image.open(folder / f"{name}.bmp") for name in ("person", "no_person")])
    outputs = predict_raw(folder / "person_detect.tflite", x.view(np.int8))
    assert outputs.tolist() == [[-113, 113], [57, -57]]  # as the pinned TFLM gives


@pytest.mark.parametrize("form", ["int8", "float"])
def test_custom_operators_are_all_listed(form):
    model = shared(f"models/tflite-micro/micro_speech/audio_preprocessor_{form}.tflite")
    message = refusal("inspect", model)
    assert all(name in message for name in ("SignalWindow", "SignalRfft", "RESHAPE on int16"))
