"""Fresh exports from Keras: to TFLite in each of its forms, and to ONNX through tf2onnx."""

import hashlib
import os

import numpy as np
import pytest
from data_helpers import findings
from harness import (
    TESTS,
    assert_saved_and_exported,
    predict_raw,
    probe,
    refusal,
    run_exported,
    seeded_inputs,
    tempr,
)
from litert_oracle import litert_outputs

PLAIN = "mlp", "cnn", "impulse", "mobile", "normalised"
# TFLM lacks an operator of these, or misreads the shapes that a symbolic batch leaves open.
BEYOND_TFLM = "separable", "decoder", "temporal", "activations", "unrolled"
LOOPS = "lstm", "gru", "both_ways", "dropout", "masked"
ALL = *PLAIN, *BEYOND_TFLM, *LOOPS, "attention"


def exported(name, form):
    """Kept between runs, since TensorFlow takes longer than all the rest."""
    sources = TESTS / "keras_zoo.py", TESTS.parent / "requirements-dev.txt"
    version = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:8]
    suffix = "onnx" if form == "onnx" else "tflite"
    path = TESTS.parent / "build" / "keras" / version / f"{name}_{form}.{suffix}"
    if not path.exists():
        import keras_zoo

        own = path.parent / str(os.getpid())
        own.mkdir(parents=True, exist_ok=True)
        keras_zoo.export(name, form, own / path.name)
        for made in sorted(own.iterdir(), key=lambda made: made.name == path.name):
            made.replace(path.parent / made.name)
        own.rmdir()
    return path


def references(model):
    return np.load(model.with_suffix(".npz"))["x"], np.load(model.with_suffix(".keras.npz"))


def gradient_of(model):
    probe("gradient", model, model.with_suffix(".npz"), "gradient.npy")
    return np.load("gradient.npy")


@pytest.mark.parametrize("form", ["float32", "onnx"])
@pytest.mark.parametrize("name", ALL)
def test_float_outputs_and_gradients_are_those_of_keras(name, form):
    model = exported(name, form)
    x, wanted = references(model)
    got = predict_raw(model, x)
    np.testing.assert_allclose(got, wanted["outputs"], atol=1e-5)
    slopes = wanted["gradient"]
    assert np.mean(np.abs(gradient_of(model) - slopes) < 1e-4 * np.abs(slopes).max()) > 0.999
    theirs = assert_saved_and_exported(model, x[:8], got[:8], 1e-5)
    np.testing.assert_allclose(theirs, got[:8], atol=1e-5)
    probe("mutate-model", model, "mutant", 100)


@pytest.mark.parametrize("name", PLAIN + BEYOND_TFLM)
def test_int8_is_exact(name):
    model = exported(name, "int8")
    x = seeded_inputs(model, 40)
    got = predict_raw(model, x)
    if name in PLAIN:
        pytest.importorskip("tflite_micro")
        from tflm_oracle import tflm_outputs

        np.testing.assert_array_equal(got, tflm_outputs(model, x))
    else:  # LiteRT rounds a dense layer once, where TFLM rounds twice.
        np.testing.assert_allclose(got, litert_outputs(model, x), atol=1)
    np.testing.assert_allclose(assert_saved_and_exported(model, x, got), got, atol=5)
    ours, theirs = gradient_of(model).flatten(), references(model)[1]["gradient"].flatten()
    assert np.corrcoef(ours, theirs)[0, 1] > 0.8


def test_quantising_leaves_masked_attention_its_scores():
    model = exported("attention", "onnx")
    tempr("compress", model, model.with_suffix(".npz"), "-o", "int8.onnx")
    tempr("predict", "int8.onnx", model.with_suffix(".npz"), "-o", "real.npy")
    assert np.mean(np.abs(np.load("real.npy") - references(model)[1]["outputs"])) < 0.01


def test_int8_attention_is_exact():
    pytest.importorskip("tflite_micro")
    from tflm_oracle import tflm_outputs

    model = exported("encoder", "int8")
    x = seeded_inputs(model, 40)
    got = predict_raw(model, x)
    np.testing.assert_array_equal(got, tflm_outputs(model, x))
    np.testing.assert_allclose(assert_saved_and_exported(model, x, got), got, atol=5)
    ours, theirs = gradient_of(model).flatten(), references(model)[1]["gradient"].flatten()
    assert np.corrcoef(ours, theirs)[0, 1] > 0.8


@pytest.mark.parametrize("form", ["uint8", "float_int8"])
def test_other_types_around_an_int8_core(form):
    pytest.importorskip("tflite_micro")
    from tflm_oracle import tflm_outputs

    model = exported("cnn", form)
    x = seeded_inputs(model, 40)
    got, wanted = predict_raw(model, x), tflm_outputs(model, x)
    assert got.dtype == wanted.dtype == x.dtype == ("uint8" if form == "uint8" else "float32")
    np.testing.assert_array_equal(got, wanted)
    assert assert_saved_and_exported(model, x, got).dtype == got.dtype
    tempr("predict", model, model.with_suffix(".npz"), "-o", "real.npy")
    np.testing.assert_allclose(np.load("real.npy"), references(model)[1]["outputs"], atol=0.03)


@pytest.mark.parametrize("name", ["mlp", "impulse", "separable", "lstm", "gru"])
def test_dynamic_range_agrees_with_litert_and_keeps_its_size(name):
    model = exported(name, "dynamic")
    x = references(model)[0]
    got, wanted = predict_raw(model, x), litert_outputs(model, x)
    assert np.mean(got.argmax(1) == wanted.argmax(1)) >= 0.99
    # Each layer's input is rounded alike, except that LiteRT does so by phase for a dilation.
    assert np.median(np.abs(got - wanted)) < (1e-4 if name == "separable" else 1e-6)
    np.testing.assert_allclose(
        assert_saved_and_exported(model, x[:8], got[:8], 0.01), got[:8], atol=0.01
    )
    ours, twin = tempr("inspect", model), tempr("inspect", exported(name, "float32"))
    assert ours["rounding"] == "hybrid" and ours["weight_bytes"] < 0.8 * twin["weight_bytes"]
    assert sum(layer["weight_bytes"] for layer in ours["layers"]) == ours["weight_bytes"]
    tempr("compress", model, model.with_suffix(".npz"), "-o", "int8.onnx")
    tempr("predict", "int8.onnx", model.with_suffix(".npz"), "-o", "real.npy")
    np.testing.assert_allclose(np.load("real.npy"), wanted, atol=0.05)


@pytest.mark.parametrize("form", ["float16", "sparse_float32", "sparse_float16", "sparse_int8"])
@pytest.mark.parametrize("name", ["mlp", "cnn"])
def test_packed_weights(name, form):
    from ai_edge_litert.schema_py_generated import ModelT

    model = exported(name, form)
    tensors = ModelT.InitFromPackedBuf(model.read_bytes()).subgraphs[0].tensors
    assert any(tensor.sparsity for tensor in tensors) == ("sparse" in form)
    x, wanted = references(model)
    tolerance = 0.03 if "int8" in form else 1e-3 if "16" in form else 1e-5
    np.testing.assert_allclose(predict_raw(model, x), wanted["outputs"], atol=tolerance)
    probe("mutate-model", model, "mutant", 300)


def test_a_loop_keeps_one_copy_of_its_weights():
    for form in "float32", "onnx":
        layers = tempr("inspect", exported("gru", form))["layers"]
        found = [(layer["operator"], layer["parameters"]) for layer in layers if layer["macs"]]
        assert found[:2] == [("gru", (5 + 24) * 72 + 96), ("rnn", (24 + 9) * 9 + 9)]


def test_only_a_loop_that_is_no_known_layer_is_unrolled():
    for form in "float32", "onnx":
        layers = tempr("inspect", exported("dropout", form))["layers"]
        found = [layer["operator"] for layer in layers if layer["macs"]]
        assert found == ["lstm", "gru", "gru", "dense"]
        for name in "dropout", "masked":
            model = exported(name, form)
            notes = findings(tempr("eval", model, model.with_suffix(".npz")))
            assert ("was unrolled" in notes) == (name == "masked")


@pytest.mark.parametrize(
    ("name", "form"), [("ring", "float32"), ("ring", "int8"), ("stateful", "float32")]
)
def test_a_streaming_model_keeps_its_state(name, form):
    model = exported(name, form)
    x = seeded_inputs(model, 30)
    got = predict_raw(model, x)
    if form == "int8":
        pytest.importorskip("tflite_micro")
        from tflm_oracle import tflm_outputs

        np.testing.assert_array_equal(got, tflm_outputs(model, x, streaming=True))
    else:
        np.testing.assert_allclose(got, litert_outputs(model, x, streaming=True), atol=1e-5)
    assert not np.allclose(predict_raw(model, x[1:2]), got[1:2], atol=1e-3)
    first = assert_saved_and_exported(model, x, got, 1e-5)[0]
    np.testing.assert_allclose(first, got[0], atol=2 if form == "int8" else 1e-5)
    np.testing.assert_allclose(run_exported(model, x), got, atol=1e-5)
    for mutated in model, "saved.onnx":
        probe("mutate-model", mutated, "mutant", 300)

    np.savez("data", x=x, y=got.argmax(1))
    assert tempr("eval", model, "data.npz")["correct"] == len(x)
    assert "stream" in refusal("eval", model, "data.npz", "--limit", 9)
    assert "stream" in refusal(
        "audit", model, "data.npz", "--range", "-200,200", "--checks", "evasion", "-o", "a"
    )


def test_the_first_output_is_the_authors_first():
    model = exported("heads", "float32")
    np.save("x", np.zeros((2, 6), np.float32))
    assert "4 outputs; these results are for the first, of shape 2" in findings(
        tempr("predict", model, "x.npy", "-o", "p.csv")
    )
