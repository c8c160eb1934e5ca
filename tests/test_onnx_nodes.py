"""ONNX's own node tests, for every operator that docs/models.md lists.

The first input is the data, and the others become constants. An operator that only folds gets
constants alone, and its result is added to zeros. Every case passes, or is refused for a reason
that the docs give.
"""

import re
import warnings

import numpy as np
import onnx
from harness import TESTS, run, tempr
from onnx import helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases

DOCS = (TESTS.parent / "docs" / "models.md").read_text()
TABLE = [line.split("|")[1:3] for line in DOCS.splitlines() if line.startswith("| ")]
LISTED = {name for _, cell in TABLE for name in re.findall(r"`([A-Z]\w+)`", cell)}
FOLDED = {name for row, cell in TABLE if "Folded" in row for name in re.findall(r"`(\w+)`", cell)}
# Their data or result is not float, as a model's ports must be.
FOLDED |= {"Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual", "And", "Or", "Not", "Where"}
PORT_TYPES = np.float32, np.int8, np.uint8
CONSTANT_TYPES = (*PORT_TYPES, np.int32, np.int64, np.bool_)
QUANTIZING = "QuantizeLinear", "DequantizeLinear", "QLinearConv", "QLinearMatMul"

# The names of the cases that may be refused, and what the refusal must say.
UNLISTED_FORMS = {
    r"pool_3d|convtranspose_3d": "3-D|5 axes",
    r"pool_[12]d_dilations": "cannot be dilated",
    r"resize_.*(cubic|antialias|not_larger|not_smaller)": "cubic or antialiased",
    r"resize_.*(crop|symmetric)": "coordinate transformation",
    r"mod_float_edge_cases": "infinite or not a number",
    r"batchnorm_.*training": "training mode",
    r"matmul_1d_3d": "is a vector",
    r"reversesequence": "differ in length",
    r"quantizelinear_(axis|blocked)": "single scale|in blocks",
    r"pow(_example|_bcast_array|_types.*)?$": "more than one exponent",
}


def is_listed(case):
    inputs, outputs = case.data_sets[0]
    kinds = [node.op_type for node in case.model.graph.node]
    values = *inputs, outputs[0]
    is_random = "Random" in kinds[0] or re.search(r"training_dropout(?!_zero)", case.name)
    if len(kinds) > 1 or kinds[0] not in LISTED or is_random:
        return False
    if not all(
        isinstance(v, np.ndarray | np.generic) and v.ndim <= 4 + (v is values[0]) for v in values
    ):
        return False
    if not all(v.dtype in CONSTANT_TYPES for v in values) or not (
        values[0].size and values[-1].size
    ):
        return False
    types = PORT_TYPES if kinds[0] in QUANTIZING else [np.float32]
    return kinds[0] in FOLDED or (inputs[0].dtype in types and outputs[0].dtype in types)


def prepare(case, output):
    """Saves a model with that one output, and returns its input."""
    inputs, outputs = case.data_sets[0]
    model = onnx.ModelProto.FromString(case.model.SerializeToString())
    graph = model.graph
    folds = graph.node[0].op_type in FOLDED
    for port, value in list(zip(graph.input, inputs, strict=True))[not folds :]:
        graph.initializer.append(numpy_helper.from_array(np.asarray(value), port.name))
    name = graph.output[output].name
    if folds:
        model.opset_import[0].version = max(model.opset_import[0].version, 7)
        inputs = [np.zeros((1, np.size(outputs[output])), np.float32)]
        graph.input.append(helper.make_tensor_value_info("zeros", 1, inputs[0].shape))
        graph.node.append(helper.make_node("Cast", [name], ["real"], to=1))
        graph.node.append(helper.make_node("Flatten", ["real"], ["row"], axis=0))
        graph.node.append(helper.make_node("Add", ["zeros", "row"], [name := "sum"]))
    del graph.output[:]
    graph.output.append(helper.make_empty_tensor_value_info(name))
    onnx.save(model, "case.onnx")
    return inputs[0]


def outcome(case, output):
    x, wanted = prepare(case, output), np.asarray(case.data_sets[0][1][output])
    node = case.model.graph.node[0]
    opened = run("inspect", "case.onnx")
    if opened.returncode:
        reasons = (why for name, why in UNLISTED_FORMS.items() if re.search(name, case.name))
        return (
            "unlisted" if any(re.search(why, opened.stderr) for why in reasons) else opened.stderr
        )
    if node.op_type in ("LSTM", "GRU", "RNN") and "batchwise" not in case.name:
        x, wanted = np.moveaxis(x, 1, 0), np.moveaxis(wanted, -2, 0)
    np.save("x", x.reshape(-1, *(tempr("inspect", "case.onnx")["input"]["shape"] or [1])))
    done = run("predict", "case.onnx", "x.npy", "--raw", "-o", "y.npy")
    got = np.load("y.npy").flatten() if done.returncode == 0 else np.zeros(0)
    same = got.size == wanted.size and np.allclose(got, wanted.flatten(), case.rtol, 1e-5)
    return "passed" if same else f"wrong {done.stderr}"


def test_every_listed_operator_passes():
    with warnings.catch_warnings(action="ignore"):
        cases = list(filter(is_listed, collect_testcases(None)))
    passed, unlisted, failed = [], [], {}
    for case in cases:
        kind = case.model.graph.node[0].op_type
        has_several = kind in ("Split", "LSTM", "GRU", "RNN")
        for output, value in enumerate(case.data_sets[0][1] if has_several else [np.ones(1)]):
            result = outcome(case, output) if value.size else "unlisted"
            if result in ("passed", "unlisted"):
                (passed if result == "passed" else unlisted).append(kind)
            else:
                failed[case.name] = result
    print(f"{len(cases)} cases: {len(passed)} outputs pass, {len(unlisted)} are of unlisted forms")
    assert not failed, "\n".join(f"{name}: {why.strip()}" for name, why in failed.items())
    # No case of ReverseSequence has equal lengths. Keras's exports do.
    assert {case.model.graph.node[0].op_type for case in cases} == {*passed, "ReverseSequence"}
    assert len(set(passed)) > 70
