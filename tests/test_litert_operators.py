"""What TensorFlow Lite Micro does not run, against LiteRT's reference kernels."""

import numpy as np
import pytest
from data_helpers import findings
from harness import assert_saved_and_exported, predict_raw, refusal, seeded_inputs, tempr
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
    kind = m.random.choice(["GREATER", "LESS_EQUAL", "NOT_EQUAL"])
    above = m.op(kind, [x, m.constant((1,), (0.01, 0))], (8, 33), dtype="bool")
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


def test_comparisons_and_logic():
    m = Model(0, int8=False)
    x, limit = m.input(40), m.tensor((1,), data=[1])
    total = m.op("ABS", [x], (40,))
    tests = "LESS", "LESS_EQUAL", "EQUAL", "NOT_EQUAL", "GREATER_EQUAL", "GREATER"
    truths = [m.op(name, [x, limit], (40,), dtype="bool") for name in tests]
    stored = m.tensor((40,), dtype="bool", data=np.arange(40) % 3 == 0)
    truths += [
        m.op(name, [truths[0], stored], (40,), dtype="bool")
        for name in ("LOGICAL_AND", "LOGICAL_OR")
    ]
    truths += [
        m.op("LOGICAL_NOT", [truths[0]], (40,), dtype="bool"),
        m.op("CAST", [x], (40,), dtype="bool"),
    ]
    for truth in truths:  # Each becomes one bit of the result.
        doubled = m.op("ADD", [total, total], (40,), "Add")
        total = m.op("ADD", [doubled, m.op("CAST", [truth], (40,))], (40,), "Add")
    x = m.random.integers(-1, 3, (9, 40)).astype(np.float32)
    got = predict_raw(m.save("case.tflite"), x)
    np.testing.assert_array_equal(got, litert_outputs("case.tflite", x))
    np.testing.assert_array_equal(assert_saved_and_exported("case.tflite", x, got), got)


def test_a_final_arg_max_is_left_out():
    for shape in (7,), (3, 7):
        m = Model(0, int8=True)
        scores = m.op("ABS", [m.input(*shape)], shape)
        label = m.op(
            "ARG_MAX", [scores, m.integers(-1)], shape[:-1], "ArgMax", dtype="int32", outputType=2
        )
        m.op("CAST", [label], shape[:-1], dtype="int64")
        m.save(f"{len(shape)}.tflite")
    np.save("x", x := seeded_inputs("1.tflite", 30))
    result = tempr("predict", "1.tflite", "x.npy")
    assert list(map(int, result["predictions"])) == list(litert_outputs("1.tflite", x).flatten())
    assert "ArgMax is left out" in findings(result)
    assert "export the model without it" in refusal("inspect", "2.tflite")


def test_float16_activations_run_in_float32():
    m = Model(0, int8=False)
    half = m.op("CAST", [m.input(9)], (9,), dtype="float16")
    m.op("CAST", [m.op("TANH", [half], (9,), dtype="float16")], (9,))
    np.save("x", x := seeded_inputs(m.save("case.tflite"), 5))
    assert "runs it in float32" in findings(tempr("predict", "case.tflite", "x.npy", "-o", "y.npy"))
    np.testing.assert_allclose(np.load("y.npy"), np.tanh(x), atol=1e-6)


def test_an_embedding_is_refused_with_advice():
    m = Model(0, int8=False)
    tokens = m.op("CAST", [m.input(5)], (5,), dtype="int32")
    m.op("GATHER", [m.constant((10, 3)), tokens], (5, 3), "Gather")
    assert "the layers after the lookup" in refusal("inspect", m.save("case.tflite"))
