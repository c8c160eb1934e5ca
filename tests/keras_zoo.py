"""Small Keras networks of the kinds that people deploy, and the ways that they are exported."""

import keras
import numpy as np
import tensorflow as tf
from keras import layers as nn

CLASSES = 4


def chain(shape, *body):
    return keras.Sequential([keras.Input(shape), *body, nn.Dense(CLASSES, activation="softmax")])


def joined(shape, function):
    x = keras.Input(shape)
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


NETWORKS = {
    "mlp": lambda: chain(
        (33,),
        nn.Normalization(mean=0.2, variance=1.5),
        nn.Dense(40, activation="relu"),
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
        (9,), *(nn.Dense(12, activation=name) for name in ("elu", "selu", "gelu", "softplus", "mish"))
    ),
    "normalised": lambda: chain(
        (6, 5),
        nn.TimeDistributed(nn.Dense(8)),
        nn.LayerNormalization(),
        nn.Permute((2, 1)),
        nn.Flatten(),
        nn.UnitNormalization(),
    ),
    "lstm": lambda: chain((7, 5), nn.LSTM(24, return_sequences=True), nn.LSTM(48)),
    "gru": lambda: chain((7, 5), nn.GRU(24)),
    "both_ways": lambda: chain((7, 5), nn.Conv1D(6, 2), nn.Bidirectional(nn.LSTM(8))),
    "unrolled": lambda: chain((4, 5), nn.SimpleRNN(8, unroll=True)),
}


def build(name):
    keras.utils.set_random_seed(0)
    model = NETWORKS[name]()
    x = np.random.default_rng(0).normal(size=(200, *model.input_shape[1:])).astype(np.float32)
    model(x[:1])
    return model, x


def convert(model, x, form, batch=None):
    """Gives the TFLite file's bytes."""
    if batch:
        fixed = keras.Input(batch_shape=(batch, *x.shape[1:]))
        model = keras.Model(fixed, model(fixed))
    converter = tf.lite.TFLiteConverter.from_keras_model(model)
    if form != "float32":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if form == "float16":
        converter.target_spec.supported_types = [tf.float16]
    if "int8" in form:
        converter.representative_dataset = lambda: ([row[None]] for row in x)
    if form in ("int8", "uint8"):
        converter.inference_input_type = converter.inference_output_type = getattr(tf, form)
    return converter.convert()
