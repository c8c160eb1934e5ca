"""ONNX's own node tests. The first input is the data, and the others become constants.

Many work across their first axis, which to tempr is the batch. Those must be refused, not wrong.
"""

import warnings

import numpy as np
import onnx
from harness import run
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases

LEAST_PASSED = 141


def outcome(case):
    inputs, outputs = case.data_sets[0]
    arrays = all(isinstance(v, np.ndarray | np.generic) for v in (*inputs, outputs[0]))
    if not (
        arrays
        and inputs
        and inputs[0].dtype == np.float32
        and inputs[0].ndim > 1
        and inputs[0].size
    ):
        return "not data"
    model = onnx.ModelProto.FromString(case.model.SerializeToString())
    for port, value in zip(model.graph.input[1:], inputs[1:], strict=True):
        model.graph.initializer.append(numpy_helper.from_array(np.asarray(value), port.name))
    onnx.save(model, "case.onnx")
    np.save("x", inputs[0])
    done = run("predict", "case.onnx", "x.npy", "--raw", "-o", "y.npy")
    if done.returncode == 2:
        return "refused"
    got = np.load("y.npy") if done.returncode == 0 else np.zeros(0)
    same = got.shape == outputs[0].shape and np.allclose(
        got, outputs[0], 1e-3, 1e-5, equal_nan=True
    )
    return "passed" if same else "wrong"


def test_every_case_passes_or_is_refused():
    with warnings.catch_warnings(action="ignore"):
        cases = collect_testcases(None)
    outcomes = {case.name: outcome(case) for case in cases}
    assert [name for name, result in outcomes.items() if result == "wrong"] == []
    assert list(outcomes.values()).count("passed") >= LEAST_PASSED
