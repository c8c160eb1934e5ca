"""Small seeded TFLite models, one for each operator and the ways of using it."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

SAME, VALID = 0, 1


class Model:
    def __init__(self, seed, int8):
        self.random = np.random.default_rng(seed)
        self.dtype = "int8" if int8 else "float32"
        self.graph = schema.SubGraphT()
        self.graph.tensors, self.graph.operators = [], []
        self.file = schema.ModelT()
        self.file.version, self.file.subgraphs = 3, [self.graph]
        self.file.buffers, self.file.operatorCodes = [schema.BufferT()], []

    def any_format(self):
        return self.random.uniform(0.02, 0.12), self.random.integers(-128, 60)

    def format_of(self, index):
        quantization = self.graph.tensors[index].quantization
        return (quantization.scale[0], quantization.zeroPoint[0]) if quantization else None

    def tensor(self, shape, form=None, dtype=None, data=None, axis=0):
        tensor = schema.TensorT()
        dtype = dtype or self.dtype
        tensor.shape, tensor.type, tensor.buffer = (
            list(shape),
            getattr(schema.TensorType, dtype.upper()),
            0,
        )
        if dtype == "int8" or (form and dtype in ("int16", "int32")):
            scale, zero = form or self.any_format()
            tensor.quantization = schema.QuantizationParametersT()
            tensor.quantization.scale = np.atleast_1d(scale).astype(np.float32)
            tensor.quantization.zeroPoint = np.full(np.size(scale), zero, np.int64)
            tensor.quantization.quantizedDimension = axis
        if data is not None:
            tensor.buffer = len(self.file.buffers)
            self.file.buffers.append(schema.BufferT())
            self.file.buffers[-1].data = np.frombuffer(np.asarray(data, dtype).tobytes(), np.uint8)
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def input(self, *shape, dtype=None):
        self.graph.inputs = [self.tensor((1, *shape), dtype=dtype)]
        return self.graph.inputs[0]

    def integers(self, values):
        return self.tensor(np.shape(values), dtype="int32", data=values)

    def constant(self, shape, form=None, axis=0):
        data = self.random.uniform(-1, 1, shape) * (127 if self.dtype == "int8" else 1)
        return self.tensor(shape, form, data=data, axis=axis)

    def parameters(self, x, shape, axis, per_channel=True):
        channels = shape[axis]
        if self.dtype == "float32":
            return [self.constant(shape), self.constant([channels])]
        spread = np.sqrt(np.prod(shape) / channels) * 100
        scales = self.random.uniform(0.5, 1.5, channels if per_channel else 1) / spread
        bias = self.random.integers(-3000, 3000, channels)
        bias_form = scales * self.format_of(x)[0], 0
        return [
            self.constant(shape, (scales, 0), axis),
            self.tensor([channels], bias_form, "int32", bias),
        ]

    def op(self, name, inputs, shape, options=None, form=None, dtype=None, **fields):
        code = schema.OperatorCodeT()
        code.builtinCode = getattr(schema.BuiltinOperator, name)
        code.deprecatedBuiltinCode = min(code.builtinCode, 127)
        operator = schema.OperatorT()
        operator.opcodeIndex, operator.inputs = len(self.file.operatorCodes), inputs
        operator.outputs = self.graph.outputs = [self.tensor((1, *shape), form, dtype)]
        if options:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, f"{options}Options")
            operator.builtinOptions = getattr(schema, f"{options}OptionsT")()
            for field, value in fields.items():
                assert hasattr(operator.builtinOptions, field)
                setattr(operator.builtinOptions, field, value)
        self.file.operatorCodes.append(code)
        self.graph.operators.append(operator)
        return operator.outputs[0]

    def make_unsigned(self):
        """Makes a legacy model of an int8 one: uint8, with one scale and zero for weights."""
        for tensor in self.graph.tensors:
            form, buffer = tensor.quantization, self.file.buffers[tensor.buffer]
            if form:
                form.scale, form.zeroPoint, form.quantizedDimension = (
                    form.scale[:1],
                    form.zeroPoint[:1],
                    0,
                )
            if tensor.type == schema.TensorType.INT8:
                is_weight = tensor.buffer and form.zeroPoint[0] == 0
                tensor.type = schema.TensorType.UINT8
                form.zeroPoint += 128 + (self.random.integers(-20, 20) if is_weight else 0)
                buffer.data = buffer.data ^ 0x80 if tensor.buffer else None

    def save(self, path):
        builder = flatbuffers.Builder()
        builder.Finish(self.file.Pack(builder), b"TFL3")
        with open(path, "wb") as out:
            out.write(builder.Output())
        return path


def window(m, dilates):
    """Options for a 9x8 input, with the window's size and the output's."""
    size, stride = m.random.integers(1, 4, 2), m.random.integers(1, 3, 2)
    dilation = m.random.integers(1, 3, 2) if dilates else np.ones(2, int)
    padding = m.random.choice([SAME, VALID])
    out = (np.array([9, 8]) - 1 - (size - 1) * dilation * (padding == VALID)) // stride + 1
    fields = {"padding": padding, "strideH": stride[0], "strideW": stride[1]}
    fields["fusedActivationFunction"] = m.random.integers(4)
    if dilates:
        return fields | {"dilationHFactor": dilation[0], "dilationWFactor": dilation[1]}, size, out
    return fields | {"filterHeight": size[0], "filterWidth": size[1]}, size, out


def conv(m, groups=1):
    x = m.input(9, 8, 6)
    fields, size, out = window(m, True)
    parameters = m.parameters(x, (20, *size, 6 // groups), 0)
    m.op("CONV_2D", [x, *parameters], (*out, 20), "Conv2D", **fields)


def depthwise(m, multiplier=1):
    x = m.input(9, 8, 19)
    fields, size, out = window(m, True)
    fields["depthMultiplier"] = multiplier
    inputs = [x, *m.parameters(x, (1, *size, 19 * multiplier), 3)]
    m.op("DEPTHWISE_CONV_2D", inputs, (*out, 19 * multiplier), "DepthwiseConv2D", **fields)


def dense(m, rows=(), per_channel=True, bias=True):
    x = m.input(*rows, 37)
    inputs = [x, *m.parameters(x, (21, 37), 0, per_channel)]
    inputs[2] = inputs[2] if bias else -1
    m.op("FULLY_CONNECTED", inputs, (*rows, 21), "FullyConnected", keepNumDims=True)


def pool(m, name):
    x = m.input(9, 8, 5)
    fields, _, out = window(m, False)
    m.op(name, [x], (*out, 5), "Pool2D", m.format_of(x), **fields)


def reduce(m, name, axes, shape):
    x = m.input(5, 7, 6)
    form = m.format_of(x) if name == "REDUCE_MAX" else None
    m.op(name, [x, m.integers(axes)], shape, "Reducer", form, keepDims=len(shape) == 3)


def binary(m, name, other):
    x = m.input(4, 5, 6)
    if other == "same":
        y = m.op("CONV_2D", [x, *m.parameters(x, (6, 1, 1, 6), 0)], (4, 5, 6), "Conv2D", **UNIT)
    elif other == "pooled":
        y = m.op("MEAN", [x, m.integers([1, 2])], (6,), "Reducer")
    else:
        y = m.constant(other)
    inputs = m.random.permutation([x, y]).tolist()
    m.op(name, inputs, (4, 5, 6), name.title(), fusedActivationFunction=m.random.integers(2))


def unary(m, name, form=None, options=None, **fields):
    m.op(name, [m.input(8, 33)], (8, 33), options, form, **fields)


def moves(m):
    x = m.input(3, 4, 5)
    form = m.format_of(x)
    x = m.op("PAD", [x, m.integers([[0, 0], [1, 0], [0, 2], [1, 1]])], (4, 6, 7), "Pad", form)
    x = m.op("TRANSPOSE", [x, m.integers([0, 3, 1, 2])], (7, 4, 6), "Transpose", form)
    inputs = [x, m.constant((1, 7, 2, 6), form), x]
    x = m.op("CONCATENATION", inputs, (7, 10, 6), "Concatenation", form, axis=-2)
    m.op("RESHAPE", [x, m.integers([1, 70, 6])], (70, 6), "Reshape", form, newShape=[1, 70, 6])


def conversions(m):
    x = m.op("QUANTIZE", [m.input(200, dtype="float32")], (200,), dtype="int8")
    x = m.op("QUANTIZE", [x], (200,), dtype="int8")
    x = m.op("DEQUANTIZE", [x], (200,), dtype="float32")
    x = m.op("RELU", [x], (200,), dtype="float32")
    m.op("QUANTIZE", [x], (200,), dtype="int8")


def slices(m):
    x = m.input(6, 7, 4)
    form = m.format_of(x)
    ranges = [m.integers(v) for v in ([0, -2, 1, 0], [0, 0, 6, 3], [1, -2, 2, 1])]
    x = m.op("STRIDED_SLICE", [x, *ranges], (3, 3, 3), "StridedSlice", form, endMask=0b0011)
    x = m.op(
        "SLICE", [x, m.integers([0, 1, 0, 1]), m.integers([1, 2, -1, 2])], (2, 3, 2), "Slice", form
    )
    ranges = [m.integers(v) for v in ([0, 0, -1, 0], [1, 2, 0, 2], [1, 1, 1, 1])]
    m.op("STRIDED_SLICE", [x, *ranges], (2, 2), "StridedSlice", form, shrinkAxisMask=0b0100)


def split(m, name):
    x = m.input(2, 5, 6)
    form, axis = m.format_of(x), m.tensor((), dtype="int32", data=3)
    inputs, shapes, options, fields = {
        "SPLIT": ([axis, x], [(2, 5, 3)] * 2, "Split", {"numSplits": 2}),
        "SPLIT_V": (
            [x, m.integers([2, 4]), axis],
            [(2, 5, 2), (2, 5, 4)],
            "SplitV",
            {"numSplits": 2},
        ),
        "UNPACK": ([x], [(5, 6)] * 2, "Unpack", {"num": 2, "axis": 1}),
    }[name]
    parts = [
        m.op(name, inputs, shapes[0], options, form, **fields),
        m.tensor((1, *shapes[1]), form),
    ]
    m.graph.operators[-1].outputs = parts
    joined = (*shapes[0][:-1], shapes[0][-1] + shapes[1][-1])
    m.op("CONCATENATION", parts[::-1], joined, "Concatenation", form, axis=-1)


def resize(m, name, options):
    x = m.input(4, 5, 3)
    mode = m.random.integers(3)
    fields = {"alignCorners": mode == 1, "halfPixelCenters": mode == 2 and "BILINEAR" in name}
    m.op(name, [x, m.integers([8, 7])], (8, 7, 3), options, m.format_of(x), **fields)


def mirror_pad(m):
    x = m.input(4, 5, 3)
    pads = m.integers([[0, 0], [2, 1], [0, 3], [0, 0]])
    m.op("MIRROR_PAD", [x, pads], (7, 8, 3), "MirrorPad", m.format_of(x))


def transposed_conv(m):
    x = m.input(4, 5, 3)
    size, stride, padding = (
        m.random.integers(2, 5, 2),
        m.random.integers(1, 3, 2),
        m.random.integers(2),
    )
    out = np.array([4, 5]) * stride + (size - stride) * (padding == VALID)
    weights, bias = m.parameters(x, (6, *size, 3), 0)
    inputs = [m.integers([1, *out, 6]), weights, x, bias]
    fields = {"padding": padding, "strideH": stride[0], "strideW": stride[1]}
    m.op("TRANSPOSE_CONV", inputs, (*out, 6), "TransposeConv", **fields)


def computed_reshape(m):
    """As Keras converts a Reshape layer."""
    x = m.input(4, 6)

    def on_shapes(name, inputs, shape, options, **fields):
        result = m.op(name, inputs, (), options, dtype="int32", **fields)
        m.graph.tensors[result].shape = shape
        return result

    dims = on_shapes("SHAPE", [x], [3], "Shape")
    ranges = [m.integers([v]) for v in (0, 1, 1)]
    batch = on_shapes("STRIDED_SLICE", [dims, *ranges], [], "StridedSlice", shrinkAxisMask=1)
    rest = m.tensor((), dtype="int32", data=24)
    target = on_shapes("PACK", [batch, rest], [2], "Pack", valuesCount=2)
    x = m.op("RESHAPE", [x, target], (24,), "Reshape", m.format_of(x))
    m.op("RELU", [x], (24,))


def lstm(m, units=11, steps=9, inputs=6):
    x = m.input(steps, inputs)
    hidden_form = 1 / 128 * m.random.uniform(0.7, 1), m.random.integers(-9, 9)
    hidden = m.tensor((1, units), hidden_form)
    cell_form = 2.0 ** -m.random.integers(10, 15), 0
    cell = m.tensor((1, units), cell_form, "int16" if m.dtype == "int8" else None)
    m.graph.tensors[hidden].isVariable = m.graph.tensors[cell].isVariable = True
    gates = [m.parameters(x, (units, inputs), 0, False) for _ in range(4)]
    loops = [m.parameters(hidden, (units, units), 0, False)[0] for _ in range(4)]
    weights, biases = zip(*gates, strict=True)
    operands = [x, *weights, *loops, -1, -1, -1, *biases, -1, -1, hidden, cell, -1, -1, -1, -1]
    fields = {"fusedActivationFunction": 4, "cellClip": m.random.choice([0, 1.5, 10])}
    name, options = "UNIDIRECTIONAL_SEQUENCE_LSTM", "UnidirectionalSequenceLSTM"
    m.op(name, operands, (steps, units), options, hidden_form, **fields)


def choose(m, name):
    x = m.input(4, 6)
    m.op(name, [x, m.constant((6,), m.format_of(x))], (4, 6), "MaximumMinimum", m.format_of(x))


def blocks(m):
    x = m.input(4, 6, 3)
    x = m.op("SPACE_TO_DEPTH", [x], (2, 3, 12), "SpaceToDepth", m.format_of(x), blockSize=2)
    x = m.op("TRANSPOSE", [x, m.integers([0, 2, 1, 3])], (3, 2, 12), "Transpose", m.format_of(x))
    m.op("DEPTH_TO_SPACE", [x], (6, 4, 3), "DepthToSpace", m.format_of(x), blockSize=2)


def doubled(m):
    x = m.input(4, 5, 3)
    fields = {"halfPixelCenters": bool(m.random.integers(2))}
    inputs = [x, m.integers([8, 20])]
    m.op("RESIZE_BILINEAR", inputs, (8, 20, 3), "ResizeBilinear", m.format_of(x), **fields)


def rsqrt(m):
    x = m.op("RELU", [m.input(8, 33)], (8, 33), form=(m.random.uniform(0.02, 0.1), -128))
    if m.dtype == "float32":
        x = m.op("ADD", [x, m.tensor((1,), data=[0.5])], (8, 33), "Add")
    m.op("RSQRT", [x], (8, 33), form=(m.random.uniform(0.005, 0.03), -128))


def picks(m):
    x = m.input(5, 3)
    form = m.format_of(x)
    x = m.op("GATHER", [x, m.integers([4, 0, 0])], (3, 3), "Gather", form, axis=1)
    x = m.op(
        "PACK", [x, m.constant((1, 3, 3), form)], (3, 2, 3), "Pack", form, valuesCount=2, axis=2
    )
    pads = m.integers([[0, 0], [2, 1], [0, 2], [0, 0]])
    m.op("MIRROR_PAD", [x, pads], (6, 4, 3), "MirrorPad", form, mode=1)


def float_math(m):
    x = m.input(4, 6)
    parts = [
        m.op(name, [x], (4, 6))
        for name in ("NEG", "SQUARE", "EXP", "ABS", "ROUND", "FLOOR", "CEIL")
    ]
    parts += [m.op("SQRT", parts[1:2], (4, 6)), m.op("LOG", parts[2:3], (4, 6))]
    x = m.op("L2_NORMALIZATION", [m.op("ADD_N", parts, (4, 6), "AddN")], (4, 6), "L2Norm")
    x = m.op("PADV2", [x, m.integers([[0, 0], [1, 0], [0, 1]]), m.constant((1,))], (5, 7), "PadV2")
    x = m.op("BATCH_MATMUL", [x, m.constant((7, 3))], (5, 3), "BatchMatMul")
    m.op("SUM", [x, m.integers([1])], (3,), "Reducer")


UNIT = {"strideH": 1, "strideW": 1, "dilationHFactor": 1, "dilationWFactor": 1}
PROBABILITY = 1 / 256, -128


def matmul(m):
    """Computed operands, either perhaps transposed, and then a stored one that is broadcast."""
    x = m.input(2, 5, 5)
    flips = {"adjX": bool(m.random.integers(2)), "adjY": bool(m.random.integers(2))}
    x = m.op(
        "BATCH_MATMUL",
        [x, m.op("ABS", [x], (2, 5, 5))],
        (2, 5, 5),
        "BatchMatMul",
        (0.9, 3),
        **flips,
    )
    m.op(
        "BATCH_MATMUL",
        [x, m.constant((1, 1, 5, 3), (0.004, 0))],
        (2, 5, 3),
        "BatchMatMul",
        (0.8, -5),
    )


CASES = {
    "matmul": matmul,
    "unit_length": lambda m: unary(m, "L2_NORMALIZATION", (1 / 128, 0), "L2Norm"),
    "conv": conv,
    "conv_grouped": lambda m: conv(m, groups=2),
    "depthwise": depthwise,
    "depthwise_multiplied": lambda m: depthwise(m, 2),
    "dense": dense,
    "dense_one_scale": lambda m: dense(m, per_channel=False),
    "dense_rows": lambda m: dense(m, (5,), per_channel=False, bias=False),
    "max_pool": lambda m: pool(m, "MAX_POOL_2D"),
    "average_pool": lambda m: pool(m, "AVERAGE_POOL_2D"),
    "mean": lambda m: reduce(m, "MEAN", [1, 2], (6,)),
    "mean_kept": lambda m: reduce(m, "MEAN", [1, 2], (1, 1, 6)),
    "mean_of_rows": lambda m: reduce(m, "MEAN", [-2], (5, 6)),
    "global_max": lambda m: reduce(m, "REDUCE_MAX", [1, 2], (6,)),
    "add": lambda m: binary(m, "ADD", "same"),
    "add_constant": lambda m: binary(m, "ADD", (6,)),
    "mul": lambda m: binary(m, "MUL", "same"),
    "mul_pooled": lambda m: binary(m, "MUL", "pooled"),
    "mul_constant": lambda m: binary(m, "MUL", (1, 4, 1, 1)),
    "relu": lambda m: unary(m, "RELU"),
    "relu6": lambda m: unary(m, "RELU6"),
    "sigmoid": lambda m: unary(m, "LOGISTIC", PROBABILITY),
    "tanh": lambda m: unary(m, "TANH", (1 / 128, 0)),
    "softmax": lambda m: unary(m, "SOFTMAX", PROBABILITY, "Softmax", beta=1.0),
    "softmax_beta": lambda m: unary(m, "SOFTMAX", PROBABILITY, "Softmax", beta=2.7),
    "moves": moves,
    "sub": lambda m: binary(m, "SUB", "same"),
    "sub_constant": lambda m: binary(m, "SUB", (6,)),
    "leaky_relu": lambda m: unary(m, "LEAKY_RELU", None, "LeakyRelu", alpha=0.2),
    "elu": lambda m: unary(m, "ELU"),
    "hard_swish": lambda m: unary(m, "HARD_SWISH", (m.random.uniform(0.02, 0.1), -100)),
    "slices": slices,
    "split": lambda m: split(m, "SPLIT"),
    "split_sized": lambda m: split(m, "SPLIT_V"),
    "unpack": lambda m: split(m, "UNPACK"),
    "nearest": lambda m: resize(m, "RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighbor"),
    "mirror_pad": mirror_pad,
    "transposed_conv": transposed_conv,
    "computed_reshape": computed_reshape,
    "prelu": lambda m: m.op("PRELU", [m.input(3, 4, 6), m.constant((1, 1, 6))], (3, 4, 6)),
    "squared_difference": lambda m: m.op(
        "SQUARED_DIFFERENCE", [m.input(4, 6), m.constant((6,))], (4, 6), form=(0.3, -128)
    ),
    "maximum": lambda m: choose(m, "MAXIMUM"),
    "minimum": lambda m: choose(m, "MINIMUM"),
    "abs": lambda m: unary(m, "ABS"),
    "rsqrt": rsqrt,
    "blocks": blocks,
    "picks": picks,
    "doubled": doubled,
    "lstm": lstm,
}
INT8_CASES = CASES | {"conversions": conversions}
FLOAT_CASES = CASES | {
    "div": lambda m: m.op("DIV", [m.input(4, 6), m.tensor([6], data=range(1, 7))], (4, 6), "Div"),
    "math": float_math,
    "log_softmax": lambda m: unary(m, "LOG_SOFTMAX"),
    "bilinear": lambda m: resize(m, "RESIZE_BILINEAR", "ResizeBilinear"),
}


def build(name, seed, int8):
    model = Model(seed, int8)
    (INT8_CASES if int8 else FLOAT_CASES)[name](model)
    return model.save(f"{name}.tflite")
