"""Small Keras networks of the kinds that people deploy, and the ways that they are exported."""

import keras
import numpy as np
import tensorflow as tf
from keras import layers as nn

CLASSES = 4


def chain(shape, *body, batch=None):
    return keras.Sequential(
        [keras.Input(shape, batch), *body, nn.Dense(CLASSES, activation="softmax")]
    )


def joined(shape, function, batch=None):
    x = keras.Input(shape, batch)
    return keras.Model(x, nn.Dense(CLASSES, activation="softmax")(function(x)))


def inverted_residual(x):
    x = nn.Conv2D(8, 3, strides=2, padding="same", activation="hard_swish")(x)
    y = nn.ReLU(6.0)(nn.BatchNormalization()(nn.Conv2D(16, 1)(x)))
    y = nn.DepthwiseConv2D(3, padding="same", activation="silu")(y)
    gate = nn.Conv2D(16, 1, activation="hard_sigmoid")(nn.GlobalAveragePooling2D(keepdims=True)(y))
    return nn.GlobalAveragePooling2D()(x + nn.Conv2D(8, 1)(y * gate))


def down_and_up(x):
    y = nn.MaxPooling2D()(nn.Conv2D(6, 3, padding="same", activation="relu")(x))
    ups = [
        nn.Conv2DTranspose(3, 3, 2, "same")(y),
        nn.UpSampling2D()(y),
        nn.UpSampling2D(interpolation="bilinear")(y),
    ]
    return nn.Flatten()(nn.Cropping2D(((1, 2), (0, 3)))(nn.Concatenate()(ups)))


def temporal(x):
    y = nn.Conv1D(8, 3, padding="causal", dilation_rate=2, activation="relu")(x)
    y = nn.Maximum()([y, nn.SeparableConv1D(8, 3, padding="same", activation="tanh")(y)])
    return nn.Concatenate()([nn.GlobalMaxPooling1D()(y), nn.GlobalAveragePooling1D()(y)])


def attention(x):
    x = x + nn.MultiHeadAttention(2, 3)(x, x, use_causal_mask=True)
    return nn.Flatten()(nn.GroupNormalization(2)(nn.Attention()([x, nn.Dense(8)(x)])))


def encoder(x):
    x = nn.LayerNormalization()(x + nn.MultiHeadAttention(2, 4)(x, x))
    return nn.UnitNormalization()(nn.GlobalAveragePooling1D()(x))


NETWORKS = {
    "mlp": lambda: chain(
        (33,),
        nn.BatchNormalization(),
        nn.Dense(48, activation="relu"),
        nn.Dropout(0.2),
        nn.Dense(32, activation="sigmoid"),
    ),
    "cnn": lambda: chain(
        (12, 12, 3),
        nn.Rescaling(0.5, 0.1),
        nn.Conv2D(16, 3, activation="relu"),
        nn.MaxPooling2D(),
        nn.ZeroPadding2D(1),
        nn.Conv2D(16, 3),
        nn.BatchNormalization(),
        nn.LeakyReLU(0.1),
        nn.AveragePooling2D(2, padding="same"),
        nn.Flatten(),
    ),
    # Edge Impulse's default for audio: flat features, reshaped for 1-D convolutions.
    "impulse": lambda: chain(
        (260,),
        nn.Reshape((20, 13)),
        nn.Conv1D(32, 3, padding="same", activation="relu"),
        nn.MaxPooling1D(2, padding="same"),
        nn.Conv1D(16, 3, padding="same", activation="relu"),
        nn.MaxPooling1D(3, padding="same"),
        nn.Flatten(),
    ),
    "separable": lambda: chain(
        (10, 9, 1),
        nn.Conv2D(128, (4, 2), strides=2, padding="same", activation="relu"),
        nn.SeparableConv2D(12, 3, dilation_rate=2, padding="same"),
        nn.PReLU(keras.initializers.RandomUniform(0.1, 0.5), shared_axes=[1, 2]),
        nn.GlobalMaxPooling2D(),
    ),
    "mobile": lambda: joined((12, 12, 3), inverted_residual),
    "decoder": lambda: joined((8, 8, 2), down_and_up),
    "temporal": lambda: joined((16, 3), temporal),
    "activations": lambda: chain(
        (9,),
        *(nn.Dense(12, activation=name) for name in ("elu", "selu", "gelu", "softplus", "mish")),
    ),
    "normalised": lambda: chain(
        (6, 5),
        nn.TimeDistributed(nn.Dense(8)),
        nn.LayerNormalization(),
        nn.Permute((2, 1)),
        nn.Flatten(),
    ),
    "lstm": lambda: chain((7, 5), nn.LSTM(24, return_sequences=True), nn.LSTM(48)),
    "gru": lambda: chain(
        (7, 5),
        nn.GRU(24),
        nn.RepeatVector(3),
        nn.SimpleRNN(9, "relu", return_sequences=True),
        nn.Flatten(),
    ),
    "both_ways": lambda: chain((7, 5), nn.Conv1D(6, 2), nn.Bidirectional(nn.LSTM(8))),
    "dropout": lambda: chain(
        (4, 5),
        nn.LSTM(6, dropout=0.2, recurrent_dropout=0.2, return_sequences=True),
        nn.GRU(7, reset_after=False, go_backwards=True, return_sequences=True),
        nn.GRU(5, recurrent_dropout=0.2),
    ),
    "masked": lambda: chain(
        (4, 5),
        nn.Masking(),
        nn.GRU(6, recurrent_activation="hard_sigmoid", return_sequences=True),
        nn.LSTM(5, "relu6"),
    ),
    "attention": lambda: joined((5, 8), attention),
    "encoder": lambda: joined((5, 8), encoder, batch=1),
    "unrolled": lambda: chain((4, 5), nn.SimpleRNN(8, unroll=True)),
}


class Remember(nn.Layer):
    """Puts the last few frames before each new one, as streaming keyword spotters do."""

    def __init__(self, frames, start):
        super().__init__()
        self.frames, self.start = frames, start

    def build(self, shape):
        first = keras.initializers.RandomUniform(0, self.start)
        self.kept = self.add_weight((1, self.frames, *shape[2:]), first, trainable=False)

    def compute_output_shape(self, shape):
        return 1, self.frames + shape[1], *shape[2:]

    def call(self, x):
        window = tf.concat([self.kept.value, x], 1)
        self.kept.assign(window[:, -self.frames :])
        return window


STREAMS = {
    "ring": lambda: chain(
        (2, 6),
        Remember(3, 1),
        nn.Conv1D(8, 4, activation="relu"),
        Remember(2, 0),
        nn.Flatten(),
        batch=1,
    ),
    "stateful": lambda: chain((2, 6), nn.LSTM(7, stateful=True), batch=1),
}
LOOPS = "lstm", "gru", "both_ways", "dropout", "masked"


def heads():
    x = keras.Input((6,))
    return keras.Model(x, [nn.Dense(units, activation="softmax")(x) for units in (2, 3, 4, 5)])


def build(name):
    keras.utils.set_random_seed(0)
    model = (NETWORKS | STREAMS | {"heads": heads})[name]()
    x = np.random.default_rng(0).normal(size=(200, *model.input_shape[1:])).astype(np.float32)
    if name == "masked":
        x[np.random.default_rng(1).random(x.shape[:2]) < 0.3] = 0
    for weight in model.trainable_weights:  # Biases start at zero, which hides a wrong one.
        if len(weight.shape) == 1 or "bias" in weight.name:
            weight.assign_add(keras.random.uniform(weight.shape, -0.2, 0.2))
    if name in NETWORKS:
        model(x[:1])
    return model, x


def prune(model):
    """Zeroes most weights: in the first layer singly, and later in blocks of 16 inputs."""
    random = np.random.default_rng(0)
    for i, kernel in enumerate(weight for weight in model.weights if weight.name == "kernel"):
        block = 16 if i else 1
        kept = random.random((*kernel.shape[:-2], -(-kernel.shape[-2] // block), kernel.shape[-1]))
        kernel.assign(kernel * np.repeat(kept < 0.2, block, -2)[..., : kernel.shape[-2], :])


def convert(model, x, form):
    converter = tf.lite.TFLiteConverter.from_keras_model(model)
    converter.optimizations = [] if "float32" in form else [tf.lite.Optimize.DEFAULT]
    if "sparse" in form:
        converter.optimizations.append(tf.lite.Optimize.EXPERIMENTAL_SPARSITY)
    if "float16" in form:
        converter.target_spec.supported_types = [tf.float16]
    if "int8" in form:
        converter.representative_dataset = lambda: ([row[None]] for row in x)
        converter._experimental_variable_quantization = True
    if form in ("int8", "uint8"):
        converter.inference_input_type = converter.inference_output_type = getattr(tf, form)
    return converter.convert()


def export(name, form, path):
    """Writes the model, and beside it some inputs with Keras's outputs and input gradients."""
    model, x = build(name)
    if "sparse" in form:
        prune(model)
    if form == "onnx":
        model.export(path, format="onnx", verbose=False)
    elif name in LOOPS:
        fixed = keras.Input(x.shape[1:], 1)
        path.write_bytes(convert(keras.Model(fixed, model(fixed)), x, form))
    else:
        path.write_bytes(convert(model, x, form))
    if name not in NETWORKS:
        return
    inputs, y = tf.constant(x), np.arange(len(x)) % CLASSES
    with tf.GradientTape() as tape:
        tape.watch(inputs)
        outputs = model(inputs)
        loss = keras.losses.sparse_categorical_crossentropy(y, outputs)
    np.savez(path.with_suffix(".npz"), x=x, y=y)
    np.savez(path.with_suffix(".keras.npz"), outputs=outputs, gradient=tape.gradient(loss, inputs))
