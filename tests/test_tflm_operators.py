"""Each TFLite operator against TensorFlow Lite Micro, also through ONNX and exported C."""

import numpy as np
import onnx
import pytest
import torch
from harness import onnx_runtime_outputs, predict_raw, probe, run_exported, seeded_inputs, tempr

pytest.importorskip("tflite_micro")

from tflite_cases import FLOAT_CASES, INT8_CASES, Model, build
from tflm_oracle import tflm_outputs


@pytest.mark.parametrize("name", INT8_CASES)
def test_int8_is_exact(name):
    for seed in range(5):
        model = build(name, seed, int8=True)
        x = seeded_inputs(model, 12)
        wanted = tflm_outputs(model, x)
        np.testing.assert_array_equal(predict_raw(model, x), wanted)
        tempr("export", model, "-o", "saved.onnx")
        np.testing.assert_array_equal(predict_raw("saved.onnx", x), wanted)
    np.testing.assert_array_equal(run_exported(model, x), wanted)


@pytest.mark.parametrize("name", FLOAT_CASES)
def test_float_matches_and_onnx_runtime_runs_what_we_write(name):
    for seed in range(4):
        model = build(name, seed, int8=False)
        x = seeded_inputs(model, 4)
        wanted = tflm_outputs(model, x)
        np.testing.assert_allclose(predict_raw(model, x), wanted, atol=1e-5)
    tempr("export", model, "-o", "saved.onnx")
    onnx.checker.check_model("saved.onnx", full_check=True)
    theirs = onnx_runtime_outputs("saved.onnx", x)
    for got in predict_raw("saved.onnx", x), run_exported(model, x), theirs:
        np.testing.assert_allclose(got.reshape(wanted.shape), wanted, atol=1e-5)


@pytest.mark.parametrize("name", INT8_CASES)
def test_onnx_runtime_approximates_our_qdq(name):
    model = build(name, 1, int8=True)
    x = seeded_inputs(model, 4)
    tempr("export", model, "-o", "saved.onnx")
    onnx.checker.check_model("saved.onnx", full_check=True)
    gaps = np.abs(onnx_runtime_outputs("saved.onnx", x).astype(int) - tflm_outputs(model, x))
    assert np.mean(gaps <= 1) > 0.95  # a step of rounding can grow in a second operator


@pytest.mark.parametrize(
    "name",
    [
        "conv",
        "dense_rows",
        "mul_pooled",
        "moves",
        "max_pool",
        "slices",
        "split_sized",
        "transposed_conv",
        "nearest",
    ],
)
def test_corrupt_files_are_refused_or_run(name):
    model = build(name, 0, int8=True)
    tempr("export", model, "-o", "saved.onnx")
    probe("mutate-model", model, "mutant", 1000)
    probe("mutate-model", "saved.onnx", "mutant", 1000)


def test_float16_weights_and_gelu():
    """TFLM has neither, so PyTorch is the oracle."""
    m = Model(0, int8=False)
    x, weights = m.input(7), m.random.normal(size=(1, 7)).astype(np.float16)
    wide = m.op("DEQUANTIZE", [m.tensor((1, 7), dtype="float16", data=weights)], (7,))
    m.op("GELU", [m.op("FULLY_CONNECTED", [x, wide, -1], (1,), "FullyConnected")], (1,), "Gelu")
    x = seeded_inputs(m.save("half.tflite"), 20)
    wanted = torch.nn.functional.gelu(torch.tensor(x @ weights.astype(np.float32).T))
    np.testing.assert_allclose(predict_raw("half.tflite", x), wanted, atol=1e-5)
