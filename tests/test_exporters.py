"""ONNX as other tools write it: PyTorch's two exporters, ONNX Runtime's quantiser, skl2onnx."""

import hashlib
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from data_helpers import findings
from harness import (
    assert_saved_and_exported,
    onnx_runtime_outputs,
    predict_raw,
    probe,
    refusal,
    run_exported,
    shared,
    tempr,
    unsanitized,
)
from onnxruntime import quantization
from skl2onnx import to_onnx
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, Normalizer, StandardScaler
from test_pytorch import CLASSES, assert_close, batch, input_gradient
from torch import nn
from torch.nn import functional as f

SHAPE = (4, 7, 6)


class Around(nn.Module):
    """A function, between a convolution and a dense layer."""

    def __init__(self, middle):
        super().__init__()
        self.first, self.middle, self.last = nn.Conv2d(4, 4, 1), middle, nn.LazyLinear(CLASSES)

    def forward(self, x):
        x = self.middle(self.first(x) * 3)
        return self.last(x.reshape(x.size(0), -1))


class Attending(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder = nn.TransformerEncoderLayer(6, 2, 8, batch_first=True)
        self.mixing = nn.Parameter(torch.randn(4, 7, 7) / 3)

    def forward(self, x):
        x = (self.mixing @ x).masked_fill(torch.ones(7, 6).triu(3).bool(), 0.5)
        x = self.encoder(x.flatten(1, 2), nn.Transformer.generate_square_subsequent_mask(28))
        return x * (x @ self.mixing[0, 0, :6]).unsqueeze(2)


MIDDLES = {
    "attention": Attending,
    "arithmetic": lambda: lambda x: (1 - x) / (2 + x.abs()) - (x - 0.3) / 7 + (-x),
    "leaks": lambda: lambda x: f.leaky_relu(x, 0.2) + f.elu(x, 0.7),
    "gates": lambda: lambda x: f.hardswish(x) + f.hardsigmoid(x) + f.silu(x),
    "gelu": lambda: lambda x: f.gelu(x) - f.gelu(x * 0.5, approximate="tanh"),
    "prelu": lambda: nn.PReLU(4),
    "log_softmax": lambda: nn.LogSoftmax(1),
    "slices": lambda: lambda x: x[:, 1:, ::2, -4:-1] + x[:, :3, 2].unsqueeze(2)[..., :3],
    "splits": lambda: (
        lambda x: (
            torch.cat(x.split([1, 3], 1)[::-1], 1) * x.chunk(2, 3)[1].mean((1, 2, 3), keepdim=True)
        )
    ),
    "pads": lambda: (
        lambda x: f.pad(f.pad(f.pad(x, (1, 2)), (2, 1, 3, 0), "reflect"), (1, 0, 1, 2), "replicate")
    ),
    "nearest": lambda: lambda x: f.interpolate(f.interpolate(x, scale_factor=2), (9, 17)),
    "bilinear": lambda: nn.Upsample(scale_factor=(2, 1.5), mode="bilinear"),
    "corners": lambda: nn.Upsample((10, 4), mode="bilinear", align_corners=True),
    "transposed": lambda: nn.ConvTranspose2d(
        4, 6, (3, 2), (2, 3), (1, 0), (1, 2), 2, dilation=(1, 2)
    ),
    "norms": lambda: nn.Sequential(nn.GroupNorm(2, 4), nn.LayerNorm(6), nn.InstanceNorm2d(4)),
    "curves": lambda: lambda x: f.selu(x) + f.mish(x) + f.softplus(x) + f.softsign(x) + f.celu(x),
    "shuffle": lambda: lambda x: f.pixel_shuffle(x, 2).repeat(1, 2, 1, 1).flip(2),
    "sums": lambda: lambda x: torch.maximum(f.normalize(x), x.sum(2, keepdim=True) ** 2 / 50),
    "transposed_1d": lambda: nn.Sequential(nn.Flatten(2), nn.ConvTranspose1d(4, 3, 2, 2, 2)),
}


def export(middle, count=8, **options):
    torch.manual_seed(0)
    model = Around(middle())
    x, y = batch(SHAPE, count)
    model(x)
    torch.onnx.export(model.eval(), (x[:1],), "model.onnx", input_names=["x"], **options)
    return model, x, y


@pytest.mark.parametrize("name", MIDDLES)
def test_pytorch_layers(name):
    for options in {"dynamo": False, "dynamic_axes": {"x": {0: "batch"}}}, {"dynamo": True}:
        model, x, y = export(MIDDLES[name], **options)
        assert_close(predict_raw("model.onnx", x.numpy()), model(x), 2e-5)
        probe("gradient", "model.onnx", "data.npz", "gradient.npy")
        assert_close(np.load("gradient.npy"), input_gradient(model, x, y), 5e-5)
        probe("mutate-model", "model.onnx", "mutant", 150)

    tempr("export", "model.onnx", "-o", "saved.onnx")
    onnx.checker.check_model("saved.onnx", full_check=True)
    for outputs in onnx_runtime_outputs, predict_raw, run_exported:
        assert_close(outputs("saved.onnx", x.numpy()), model(x), 2e-5)

    tempr("compress", "model.onnx", "data.npz", "-o", "int8.onnx")
    probe("gradient", "int8.onnx", "data.npz", "gradient.npy")
    ours, theirs = torch.tensor(np.load("gradient.npy")), input_gradient(model, x, y)
    assert f.cosine_similarity(ours.flatten(), theirs.flatten(), 0) > 0.9
    tempr("predict", "int8.onnx", "data.npz", "-o", "out.npy")
    assert_close(np.load("out.npy"), model(x), 0.1)
    raw = (x.numpy() * 30).astype(np.int8)
    np.testing.assert_array_equal(run_exported("int8.onnx", raw), predict_raw("int8.onnx", raw))


class Padded(nn.Module):
    """Rows of zeros are padding, which attention and a guarded division must pass over."""

    def __init__(self):
        super().__init__()
        self.attention = nn.MultiheadAttention(4, 2, batch_first=True)

    def forward(self, x):
        size = x.abs().sum(2, keepdim=True)
        x = torch.where(size > 0, 2 * (x / size) + 1, x)
        x = self.attention(x, x, x, key_padding_mask=size[..., 0] == 0)[0][:, None]
        return f.scaled_dot_product_attention(x, x, x, is_causal=True).flatten(1)


def test_padding_and_causal_masks_and_a_guarded_division():
    x = torch.randn(6, 5, 4, generator=torch.manual_seed(0))
    x[1:, 3:] = 0
    model = Padded().eval()
    torch.onnx.export(model, (x[:1],), "model.onnx", dynamo=False)
    tempr("export", "model.onnx", "-o", "saved.onnx")
    assert_close(predict_raw("model.onnx", x.numpy()), model(x), 2e-5)
    for outputs in onnx_runtime_outputs, predict_raw:
        assert_close(outputs("saved.onnx", x.numpy()), model(x), 2e-5)
    np.savez("data", x=x, y=np.arange(6))
    probe("gradient", "model.onnx", "data.npz", "gradient.npy")
    assert np.isfinite(np.load("gradient.npy")).all() and np.load("gradient.npy").any()


def test_weights_in_a_separate_file():
    export(nn.ReLU)
    files = Path("model.onnx"), Path("model.onnx.data")
    whole = b"".join(file.read_bytes() for file in files)
    assert tempr("inspect", files[0])["sha256"] == hashlib.sha256(whole).hexdigest()
    files[1].write_bytes(files[1].read_bytes()[:-9])
    assert "model.onnx.data, are truncated" in refusal("inspect", files[0])
    files[1].unlink()
    assert "model.onnx.data: No such file" in refusal("inspect", files[0])
    files[0].write_bytes(files[0].read_bytes().replace(b"model.onnx.data", b"../outside.data"))
    assert "outside the model's folder" in refusal("inspect", files[0])


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Conv2d(4, 4, 3, padding=1)

    def forward(self, x):
        x = (self.body(x).relu() + x).relu()
        return f.avg_pool2d(torch.cat([f.leaky_relu(x - 1), x.sigmoid() * x], 1), 2)


class Rows(quantization.CalibrationDataReader):
    def __init__(self, x):
        self.rows = iter(x.numpy())

    def get_next(self):
        return next(({"x": row[None]} for row in self.rows), None)


@pytest.mark.parametrize("form", ["QDQ", "QOperator"])
@pytest.mark.parametrize(
    ("activations", "weights", "per_channel"),
    [("QUInt8", "QInt8", True), ("QInt8", "QInt8", False), ("QUInt8", "QUInt8", False)],
)
@unsanitized
def test_onnx_runtimes_quantiser(form, activations, weights, per_channel):
    model, x, y = export(Residual, 100, dynamo=False)
    types = quantization.QuantType
    quantization.quantize_static(
        "model.onnx",
        "int8.onnx",
        Rows(x),
        quantization.QuantFormat[form],
        per_channel=per_channel,
        activation_type=types[activations],
        weight_type=types[weights],
        reduce_range=True,
    )
    wanted = onnx_runtime_outputs("int8.onnx", x.numpy())
    got = predict_raw("int8.onnx", x.numpy())
    assert np.mean(got == wanted) > 0.97 and np.abs(got - wanted).max() < 0.02 * np.ptp(wanted)
    tempr("export", "int8.onnx", "-o", "saved.onnx")
    np.testing.assert_array_equal(predict_raw("saved.onnx", x.numpy()), got)

    # The quantiser leaves a ReLU only as the saturation of a Q, which the gradient must respect.
    probe("gradient", "int8.onnx", "data.npz", "gradient.npy")
    ours, theirs = torch.tensor(np.load("gradient.npy")), input_gradient(model, x, y)
    assert f.cosine_similarity(ours.flatten(), theirs.flatten(), 0) > 0.97


@pytest.mark.parametrize("activations", ["QUInt8", "QInt8"])
def test_padding_of_quantised_bytes(activations):
    def padded():
        return nn.Sequential(nn.Conv2d(2, 3, 3), nn.ZeroPad2d((0, 1, 2, 0)), nn.Tanh())

    x = torch.randn(20, 2, 6, 6, generator=torch.manual_seed(0))
    batch = {"input_names": ["x"], "dynamic_axes": {"x": {0: "n"}}}
    torch.onnx.export(padded().eval(), (x,), "model.onnx", dynamo=False, **batch)
    quantization.quant_pre_process("model.onnx", "folded.onnx", skip_symbolic_shape=True)
    quantization.quantize_static(
        "folded.onnx",
        "int8.onnx",
        Rows(x),
        quantization.QuantFormat.QOperator,
        activation_type=quantization.QuantType[activations],
        reduce_range=True,
    )
    assert "Pad" in {node.op_type for node in onnx.load("int8.onnx").graph.node}
    got, wanted = predict_raw("int8.onnx", x.numpy()), onnx_runtime_outputs("int8.onnx", x.numpy())
    assert np.abs(got.ravel() - wanted.ravel()).max() < 0.02 * np.ptp(wanted)


class Recurrent(nn.Module):
    def __init__(self, cell, pick):
        super().__init__()
        self.cell, self.pick, self.last = cell, pick, nn.LazyLinear(CLASSES)

    def forward(self, x):
        return self.last(self.pick(*self.cell(x)))


class EncodeDecode(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder, self.decoder = (nn.LSTM(5, 9, batch_first=True) for _ in range(2))

    def forward(self, x):
        return self.decoder(x.flip(1), self.encoder(x)[1])


RECURRENT = {
    "stacked": lambda: (nn.LSTM(5, 20, 2, batch_first=True), lambda y, _: y[:, -1]),
    "last_state": lambda: (nn.LSTM(5, 8, 2, batch_first=True), lambda _, h: h[0][-1] + h[1][0]),
    "both_ways": lambda: (
        nn.GRU(5, 17, 2, batch_first=True, bidirectional=True),
        lambda y, h: torch.cat([h[-2], h[-1], y.mean(1)], 1),
    ),
    "simple": lambda: (
        nn.RNN(5, 8, nonlinearity="relu", batch_first=True),
        lambda y, _: y.flatten(1),
    ),
    "encode_decode": lambda: (EncodeDecode(), lambda y, _: y.amax(1)),
}


def export_recurrent(layers, examples=1, **options):
    torch.manual_seed(0)
    model = Recurrent(*layers())
    x, y = batch((7, 5), 8)
    model(x)
    torch.onnx.export(model.eval(), (x[:examples],), "model.onnx", input_names=["x"], **options)
    return model, x, y


@pytest.mark.parametrize("name", RECURRENT)
@unsanitized
def test_pytorch_recurrent_layers(name):
    symbolic = {"dynamo": False, "dynamic_axes": {"x": {0: "batch"}}}
    for examples, options in (3, {"dynamo": False}), (1, {"dynamo": True}), (1, symbolic):
        model, x, y = export_recurrent(RECURRENT[name], examples, **options)
        got = predict_raw("model.onnx", x.numpy())
        assert_close(got, model(x), 2e-5)
        probe("gradient", "model.onnx", "data.npz", "gradient.npy")
        assert_close(np.load("gradient.npy"), input_gradient(model, x, y), 5e-5)
    assert_close(assert_saved_and_exported("model.onnx", x.numpy(), got, 1e-5), model(x), 2e-5)
    probe("mutate-model", "saved.onnx", "mutant", 150)
    tempr("compress", "model.onnx", "data.npz", "-o", "int8.onnx")
    tempr("predict", "int8.onnx", "data.npz", "-o", "out.npy")
    assert_close(np.load("out.npy"), model(x), 0.1)


def test_an_input_with_time_first():
    torch.manual_seed(0)
    model, x = Recurrent(nn.GRU(5, 6), lambda y, _: y[-1]), torch.randn(7, 8, 5)
    wanted = model(x)
    options = {"input_names": ["x"], "dynamo": False, "dynamic_axes": {"x": {1: "batch"}}}
    torch.onnx.export(model, (x[:, :1],), "model.onnx", **options)
    assert_close(predict_raw("model.onnx", x.transpose(0, 1).numpy()), wanted, 2e-5)


class FromBytes(nn.Module):
    def forward(self, x):
        return (x.permute(0, 3, 1, 2).float() / 255).mean((2, 3))


def test_a_uint8_input_that_the_model_casts():
    x = torch.randint(0, 256, (8, 5, 6, 3), dtype=torch.uint8)
    torch.onnx.export(FromBytes(), (x[:1],), "model.onnx", dynamo=False)
    got = predict_raw("model.onnx", x.numpy())
    assert_close(
        assert_saved_and_exported("model.onnx", x.numpy(), got, 1e-6), FromBytes()(x), 2e-6
    )
    tempr("predict", "model.onnx", "raw_in.npy", "-o", "out.npy")
    assert_close(np.load("out.npy"), FromBytes()(x), 2e-6)


@pytest.mark.parametrize("weights", ["QInt8", "QUInt8"])
@pytest.mark.parametrize("recurrent", [False, True])
def test_onnx_runtimes_dynamic_quantiser(weights, recurrent):
    if recurrent:
        _, x, _ = export_recurrent(RECURRENT["stacked"], dynamo=False)
    else:
        _, x, _ = export(Residual, 100, dynamo=False)
    quantization.quantize_dynamic(
        "model.onnx", "int8.onnx", weight_type=quantization.QuantType[weights]
    )
    kinds = {node.op_type for node in onnx.load("int8.onnx").graph.node}
    assert {"MatMulInteger", "DynamicQuantizeLSTM" if recurrent else "ConvInteger"} <= kinds
    got, wanted = predict_raw("int8.onnx", x.numpy()), onnx_runtime_outputs("int8.onnx", x.numpy())
    assert np.mean(got.argmax(1) == wanted.argmax(1)) >= 0.99
    for outputs in got, assert_saved_and_exported("int8.onnx", x.numpy(), got, 0.01):
        assert_close(outputs, torch.tensor(wanted), 0.005)


@pytest.mark.parametrize(
    "steps",
    [
        lambda: [StandardScaler(), MLPClassifier(9, max_iter=30)],
        lambda: [MinMaxScaler(), Normalizer(), LogisticRegression()],
        lambda: [
            make_column_transformer((StandardScaler(), [4, 0]), (SimpleImputer(), [1, 2])),
            LogisticRegression(),
        ],
    ],
)
@pytest.mark.parametrize("labels", [["no", "yes"], [3, 5, 8]])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_scikit_learn_pipelines(steps, labels):
    x = np.random.default_rng(0).normal(5, 3, (90, 6)).astype(np.float32)
    pipeline = make_pipeline(*steps()).fit(x, np.array(labels)[x[:, : len(labels)].argmax(1)])
    onnx.save(to_onnx(pipeline, x[:1]), "model.onnx")
    np.testing.assert_allclose(predict_raw("model.onnx", x), pipeline.predict_proba(x), atol=1e-5)
    assert tempr("predict", "model.onnx", "raw_in.npy")["predictions"] == list(
        map(str, pipeline.predict(x))
    )


def test_a_symmetric_input_does_not_settle_the_scaling():
    _, x, _ = export(nn.ReLU, dynamo=False)
    options = {"ActivationSymmetric": True}
    quantization.quantize_static(
        "model.onnx", "int8.onnx", Rows(x.clamp(0, 1)), extra_options=options
    )
    np.save("pixels", (x.clamp(0, 1) * 255).byte())
    assert "two scalings" in refusal("predict", "int8.onnx", "pixels.npy")


def test_scikit_learns_label_tail():
    model = shared("models/onnx/stroke_mlp_skl2onnx.onnx")
    x = np.random.default_rng(0).normal(size=(200, 16)).astype(np.float32)
    labels, maps = onnxruntime.InferenceSession(model).run(None, {"float_input": x})
    np.testing.assert_allclose(predict_raw(model, x), [list(m.values()) for m in maps], atol=1e-5)
    assert tempr("predict", model, "raw_in.npy")["predictions"] == [str(label) for label in labels]


def save_text(text):
    imports = '<ir_version: 9, opset_import: ["": 17, "ai.onnx.ml": 1]>'
    onnx.save(onnx.parser.parse_model(imports + text), "model.onnx")
    return "model.onnx"


def test_the_zipped_probabilities_win_over_what_the_label_is_chosen_from():
    model = save_text("""
        m (float[N, 3] x) => (int64[1, N] label, seq(map(int64, float)) zipped)
        <int64[3] classes = {3, 5, 8}> {
            at = ArgMax<axis = 1>(x)
            label = ai.onnx.ml.ArrayFeatureExtractor(classes, at)
            p = Softmax(x)
            zipped = ai.onnx.ml.ZipMap<classlabels_int64s = [3, 5, 8]>(p)
        }""")
    x = np.random.default_rng(0).normal(size=(9, 3)).astype(np.float32)
    labels, maps = onnxruntime.InferenceSession(model).run(None, {"x": x})
    np.testing.assert_allclose(predict_raw(model, x), [list(m.values()) for m in maps], atol=1e-6)
    assert tempr("predict", model, "raw_in.npy")["predictions"] == list(map(str, labels.flat))


def counted_loop(limit, watched="next"):
    """No recurrent layer: its step depends on the counter, and its condition stops it early."""
    return save_text(f"""
        m (float[N, 3] x) => (float[N, 3] y)
        <int64 most = {{100000}}, bool yes = {{1}}, float one = {{1}}, float limit = {{{limit}}},
         int64[1] first = {{0}}> {{
            last, all = Loop(most, yes, x) <body = step (int64 i, bool on, float[N, 3] h)
                    => (bool more, float[N, 3] new, float[N, 3] row) {{
                count = Cast<to = 1>(i)
                next = Add(count, one)
                row = Mul(h, next)
                sum = Add(row, x)
                new = Tanh(sum)
                peak = ReduceMax<keepdims = 0>(new)
                more = Less({watched}, limit)
            }}>
            total = ReduceSum<keepdims = 0>(all, first)
            y = Sub(total, last)
        }}""")


def test_any_loop_of_fixed_length_is_unrolled():
    x = np.random.default_rng(0).normal(size=(9, 3)).astype(np.float32)
    got = predict_raw(counted_loop(20), x)
    np.testing.assert_allclose(got, onnx_runtime_outputs("model.onnx", x), 1e-5, 1e-4)
    probe("mutate-model", "model.onnx", "mutant", 300)
    assert "too long to unroll" in refusal("inspect", counted_loop(9999))
    assert "a fixed number of steps" in refusal("inspect", counted_loop(20, "peak"))


class Label(nn.Module):
    def forward(self, x):
        return x.argmax(1).int()


def test_float16_with_a_final_arg_max():
    torch.manual_seed(0)
    model, x = (
        nn.Sequential(nn.Linear(6, 9), nn.Tanh(), nn.Linear(9, 4)).half(),
        torch.randn(30, 6).half(),
    )
    torch.onnx.export(nn.Sequential(model, Label()), (x[:1],), "model.onnx", dynamo=False)
    assert_close(predict_raw("model.onnx", x.float().numpy()), model(x).float(), 2e-3)
    result = tempr("predict", "model.onnx", "raw_in.npy")
    assert list(map(int, result["predictions"])) == list(
        onnx_runtime_outputs("model.onnx", x.numpy()).flat
    )
    assert "ArgMax is left out" in findings(result) and "runs it in float32" in findings(result)


def test_an_embedding_is_refused_with_advice():
    torch.onnx.export(nn.Embedding(9, 4), (torch.zeros(1, 5).long(),), "model.onnx", dynamo=False)
    assert "the layers after the lookup" in refusal("inspect", "model.onnx")
