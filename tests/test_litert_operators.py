"""What TensorFlow Lite Micro does not run, against LiteRT's reference kernels."""

import numpy as np
import pytest
from harness import assert_saved_and_exported, predict_raw, seeded_inputs
from litert_oracle import litert_outputs
from tflite_cases import INT8_CASES, Model, lstm, unary

UNSIGNED = (
    *("conv", "depthwise", "depthwise_multiplied", "dense_one_scale", "max_pool", "average_pool"),
    *("mean", "mean_kept", "add", "mul", "sub", "relu", "relu6", "sigmoid", "tanh", "softmax"),
    *("moves", "nearest", "doubled", "leaky_relu", "hard_swish", "prelu", "slices", "joined"),
)


def joined(m):
    x = m.input(3, 40)
    m.op("CONCATENATION", [x, m.constant((1, 2, 40), (0.05, 9))], (5, 40), "Concatenation", axis=1)


def logarithm(m):
    x = m.op("EXP", [m.input(8, 33)], (8, 33), form=(0.5, -128))
    x = m.op("ADD", [x, m.tensor((1,), (0.01, 0), data=[100])], (8, 33), "Add", (0.5, -128))
    m.op("LOG", [x], (8, 33), form=(0.02, -128))


def select(m):
    x = m.input(8, 33)
    above = m.op("GREATER", [x, m.constant((1,), (0.01, 0))], (8, 33), dtype="bool")
    form = m.any_format()
    branches = [m.op(name, [x], (8, 33), form=form) for name in ("ABS", "EXP")]
    m.op("SELECT_V2", [above, *branches], (8, 33), form=form)


CASES = {
    "exp": lambda m: unary(m, "EXP"),
    "log": logarithm,
    "gelu": lambda m: unary(m, "GELU", None, "Gelu", approximate=bool(m.random.integers(2))),
    "select": select,
    "relu_one": lambda m: unary(m, "RELU_N1_TO_1"),
    "relu_unit": lambda m: unary(m, "RELU_0_TO_1"),
}


def assert_exact(case, unsigned, share=1):
    for seed in range(5):
        m = Model(seed, int8=True)
        case(m)
        if unsigned:
            m.make_unsigned()
        x = seeded_inputs(m.save("case.tflite"), 12)
        got = predict_raw("case.tflite", x)
        gaps = np.abs(got.astype(int) - litert_outputs("case.tflite", x))
        assert np.mean(gaps == 0) >= share and gaps.max() <= 1
    theirs = assert_saved_and_exported("case.tflite", x, got)
    assert np.mean(np.abs(theirs.astype(int) - got) <= 1) > 0.95


@pytest.mark.parametrize("name", UNSIGNED)
def test_legacy_uint8_is_exact(name):
    # LiteRT rounds a dense layer once, where TFLM and tempr round twice.
    assert_exact(INT8_CASES.get(name, joined), unsigned=True, share=0.99 if "dense" in name else 1)


@pytest.mark.parametrize("name", CASES)
def test_int8_is_exact(name):
    assert_exact(CASES[name], unsigned=False)


@pytest.mark.parametrize("asymmetric", [False, True])
def test_the_fused_lstm_with_dynamic_range(asymmetric):
    m = Model(0, int8=False)
    lstm(m)
    operator = m.graph.operators[0]
    operator.builtinOptions.asymmetricQuantizeInputs = asymmetric
    for position in range(1, 9):
        shape = m.graph.tensors[operator.inputs[position]].shape
        operator.inputs[position] = m.tensor(
            shape, (0.004, 0), "int8", m.random.integers(-127, 128, shape)
        )
    x = seeded_inputs(m.save("case.tflite"), 20)
    got = predict_raw("case.tflite", x)
    gaps = np.abs(got - litert_outputs("case.tflite", x))
    assert np.median(gaps) < 1e-6 and gaps.max() < 0.02
    np.testing.assert_allclose(
        assert_saved_and_exported("case.tflite", x, got, 0.02), got, atol=0.03
    )
