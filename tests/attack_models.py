"""Small ONNX models whose robustness is known, and ways to audit them."""

import numpy as np
import onnx
from harness import tempr
from onnx import TensorProto, helper, numpy_helper


def save_chain(path, shape, *layers):
    """Each layer is an operator, its constant inputs, and perhaps a dict of attributes."""
    nodes, constants, value = [], [], "x"
    for at, (kind, *operands) in enumerate(layers):
        attributes = operands.pop() if operands and isinstance(operands[-1], dict) else {}
        names = [f"c{at}_{i}" for i in range(len(operands))]
        for name, operand in zip(names, map(np.asarray, operands), strict=True):
            stored = operand.astype("f4") if operand.dtype == "f8" else operand
            constants.append(numpy_helper.from_array(stored, name))
        nodes.append(helper.make_node(kind, [value, *names], [f"v{at}"], **attributes))
        value = f"v{at}"
    ports = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, dims)]
        for name, dims in (("x", [1, *shape]), (value, None))
    ]
    graph = helper.make_graph(nodes, "chain", *ports, constants)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)
    return path


def evasion(model, *options, data="data.npz"):
    result = tempr("audit", model, data, "--checks", "evasion", "-o", "a", *options)
    return result["checks"]["evasion"]


def saved(name="x"):
    return np.load("a/adversarial.npz")[name]


def linear_problem(classes, size=12, rows=120, seed=0):
    """Weights, and rows that they classify rightly, which are also saved as data.npz."""
    random = np.random.default_rng(seed)
    weights = random.normal(size=(size, classes)).astype("f4")
    x = random.normal(size=(rows, size)).astype("f4")
    y = (x @ weights).argmax(1)
    np.savez("data", x=x, y=y)
    return weights, x, y


def distances(weights, x, y, norm):
    """From each row to each class's boundary with the true one, for a linear model."""
    towards = weights.T[y][:, None] - weights.T
    lengths = np.linalg.norm(towards, ord=1 if norm == "linf" else 2, axis=2)
    gaps = np.einsum("rcs,rs->rc", towards, x)
    return np.divide(gaps, lengths, out=np.full(gaps.shape, np.inf), where=lengths > 0)


def lengths(change, norm):
    flat = change.reshape(len(change), -1).astype("f8")
    return np.linalg.norm(flat, ord=np.inf if norm == "linf" else 2, axis=1)
