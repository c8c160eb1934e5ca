"""LiteRT's own kernels, with no delegate."""

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType


def litert_outputs(model, x, reference=True, streaming=False):
    kernels = OpResolverType["BUILTIN_REF" if reference else "BUILTIN_WITHOUT_DEFAULT_DELEGATES"]
    interpreter = Interpreter(str(model), experimental_op_resolver_type=kernels)
    interpreter.allocate_tensors()
    given, wanted = interpreter.get_input_details()[0], interpreter.get_output_details()[0]
    outputs = []
    for sample in x:
        if not streaming:
            interpreter.reset_all_variables()
        interpreter.set_tensor(given["index"], sample.reshape(given["shape"]))
        interpreter.invoke()
        outputs.append(interpreter.get_tensor(wanted["index"]).flatten())
    return np.array(outputs)
