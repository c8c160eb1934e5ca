"""Seeing what tempr made of a data set."""

import numpy as np
import onnx
from harness import tempr
from onnx import TensorProto, helper


def seen_by_model(shape, *sources):
    """The samples as a model that takes `shape` receives them."""
    ports = [[helper.make_tensor_value_info(n, TensorProto.FLOAT, [None, *shape])] for n in "xy"]
    graph = helper.make_graph([helper.make_node("Clip", ["x"], ["y"])], "mirror", *ports)
    onnx.save(helper.make_model(graph), "mirror.onnx")
    tempr("predict", "mirror.onnx", "--scale", 1, *sources, "-o", "seen.npy")
    return np.load("seen.npy")


def findings(result):
    return " ".join(part["text"] for part in result["sections"] if part["type"] == "finding")


def saved(frame, name="t.csv", **options):
    frame.to_csv(name, **{"index": False} | options)
    return name
