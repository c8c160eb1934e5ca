"""TensorFlow Lite Micro's reference kernels."""

import numpy as np
from tflite_micro.python.tflite_micro import runtime


def tflm_outputs(model, x, streaming=False):
    interpreter = runtime.Interpreter.from_file(str(model), arena_size=1 << 21)
    shape = interpreter.get_input_details(0)["shape"]
    outputs = []
    for sample in x:
        if not streaming:
            interpreter.reset()
        interpreter.set_input(np.ascontiguousarray(sample).reshape(shape), 0)
        interpreter.invoke()
        outputs.append(interpreter.get_output(0).flatten())
    return np.array(outputs)
