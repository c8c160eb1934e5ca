"""Written .tflite files, in TensorFlow Lite Micro and in LiteRT."""

from pathlib import Path

import numpy as np
import pytest
import torch
from harness import (
    SANITIZED,
    predict_raw,
    random_network,
    refusal,
    seeded_inputs,
    shared,
    tempr,
    unsanitized,
)
from litert_oracle import litert_outputs

pytest.importorskip("tflite_micro")

from test_keras import exported
from tflite_cases import FLOAT_CASES, INT8_CASES, Model, build
from tflm_oracle import tflm_outputs

WRITTEN = "written.tflite"


def warnings_of(result):
    return [section["text"] for section in result["sections"] if section.get("level") == "warning"]


def assert_same_in_both_runtimes(model, tolerance=0, samples=6, streaming=False):
    result = tempr("export", model, "-o", WRITTEN)
    assert not any("differ" in warning for warning in warnings_of(result))
    x = seeded_inputs(model, samples)
    ours = predict_raw(model, x)
    np.testing.assert_allclose(tflm_outputs(WRITTEN, x, streaming), ours, atol=tolerance)
    theirs = litert_outputs(WRITTEN, x, streaming=streaming)
    if tolerance:
        np.testing.assert_allclose(theirs, ours, atol=tolerance)
    assert (theirs.shape, theirs.dtype) == (ours.shape, ours.dtype)
    return x, ours


@pytest.mark.parametrize("name", INT8_CASES)
def test_int8_operators(name):
    for seed in range(1 if SANITIZED else 2):
        assert_same_in_both_runtimes(build(name, seed, int8=True))


@pytest.mark.parametrize("name", FLOAT_CASES)
@unsanitized
def test_float_operators(name):
    assert_same_in_both_runtimes(build(name, 0, int8=False), tolerance=1e-4)


@pytest.mark.parametrize("number", [n for n in range(24) if n % 8 != 6])
@unsanitized
def test_random_networks(number):
    assert_same_in_both_runtimes(random_network(number), tolerance=1e-3 if number % 8 == 7 else 0)


@unsanitized
@pytest.mark.parametrize(
    "name", ["kws_ref_model", "pretrainedResnet_quant", "vww_96_int8", "ad01_int8"]
)
def test_published_models_return_through_onnx(name):
    tempr("export", shared(f"models/mlperf-tiny/{name}.tflite"), "-o", "saved.onnx")
    x, ours = assert_same_in_both_runtimes("saved.onnx", samples=3)
    # LiteRT's default delegate is what most users get. It rounds in its own way.
    from ai_edge_litert.interpreter import Interpreter

    Interpreter(WRITTEN).allocate_tensors()
    np.testing.assert_array_equal(predict_raw(WRITTEN, x), ours)


@pytest.mark.parametrize(("name", "tolerance"), [("int8", 0), ("float", 1e-4)])
def test_a_trained_model_keeps_its_classes_and_scaling(small, name, tolerance):
    model = small / f"{name}.onnx"
    assert_same_in_both_runtimes(model, tolerance)
    assert tempr("inspect", WRITTEN)["classes"] == ["ant", "bee", "cat"]
    scores = [tempr("eval", path, small / "test.npz")["correct"] for path in (model, WRITTEN)]
    assert scores[0] == scores[1] > 100


class Recurrent(torch.nn.Module):
    def __init__(self, kind):
        super().__init__()
        self.layer = kind(3, 5, batch_first=True, bidirectional=True)

    def forward(self, x):
        return self.layer(x)[0]


class Functions(torch.nn.Module):
    def forward(self, x):
        f = torch.nn.functional
        pooled = f.avg_pool1d(x, 3, 2, 1, count_include_pad=False) + f.max_pool1d(x, 3, 2, 1)
        return f.gelu(pooled) + f.softplus(pooled) + f.elu(pooled, 0.3) + (pooled > 0).float()


@pytest.mark.parametrize("kind", [torch.nn.LSTM, torch.nn.GRU, torch.nn.RNN, None])
def test_layers_that_tflite_lacks_are_spelled_out(kind):
    torch.manual_seed(0)
    module, shape = (Recurrent(kind), (1, 13, 3)) if kind else (Functions(), (1, 3, 12))
    torch.onnx.export(module.eval(), (torch.zeros(shape),), "m.onnx", dynamo=False)
    assert_same_in_both_runtimes("m.onnx", tolerance=1e-4)


def test_a_table_of_an_int8_function_opens_again():
    torch.manual_seed(0)
    nn = torch.nn
    module = nn.Sequential(nn.Linear(6, 9), nn.GELU(), nn.Linear(9, 3))
    torch.onnx.export(module.eval(), (torch.zeros(1, 6),), "m.onnx", dynamo=False)
    np.save("x.npy", seeded_inputs("m.onnx", 50))
    tempr("compress", "m.onnx", "x.npy", "-o", "int8.onnx")
    x, ours = assert_same_in_both_runtimes("int8.onnx")
    assert "table" in [layer["operator"] for layer in tempr("inspect", WRITTEN)["layers"]]
    np.testing.assert_array_equal(predict_raw(WRITTEN, x), ours)


def test_onnx_rounding_is_reported():
    assert "rounds otherwise" in warnings_of(tempr("export", random_network(6), "-o", WRITTEN))[0]


def test_refusals(small):
    assert "--sign" in refusal("export", small / "int8.onnx", "-o", WRITTEN, "--sign", "key.pem")
    assert not Path(WRITTEN).exists()
    tempr("export", small / "int8.onnx", "-o", WRITTEN)
    assert "overwritten" in refusal("export", WRITTEN, "-o", WRITTEN)


@pytest.mark.parametrize("form", ["float32", "int8"])
def test_a_streaming_model_keeps_its_state(form):
    assert_same_in_both_runtimes(exported("ring", form), 1e-5 * (form != "int8"), 12, True)


def test_uint8_ends_are_kept_and_a_weights_zero_point_is_refused():
    def legacy(name):
        m = Model(1, int8=True)
        INT8_CASES[name](m)
        m.make_unsigned()
        return m.save("legacy.tflite")

    assert assert_same_in_both_runtimes(legacy("max_pool"))[1].dtype == np.uint8
    assert "zero point" in refusal("export", legacy("conv"), "-o", WRITTEN)


def test_a_dynamic_range_model_runs_in_litert():
    model = exported("lstm", "dynamic")
    assert "LiteRT can" in warnings_of(tempr("export", model, "-o", WRITTEN))[0]
    x = seeded_inputs(model, 4)
    np.testing.assert_allclose(litert_outputs(WRITTEN, x), predict_raw(model, x), atol=0.01)
