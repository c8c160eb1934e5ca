"""A whole training job as a Keras user writes it: keras_script.py EPOCHS OUT BENIGN ATTACK."""

import sys

import keras
import numpy as np
import pandas as pd

epochs, output, *paths = sys.argv[1:]
tables = [pd.read_csv(path, dtype=np.float32).to_numpy() for path in paths]
x, y = np.concatenate(tables), np.repeat([0, 1], [len(table) for table in tables])
order = np.random.default_rng(0).permutation(len(x))
x, y, tested = np.sign(x[order]) * np.log1p(np.abs(x[order])), y[order], len(x) // 10
x = (x - x[tested:].mean(0)) / (x[tested:].std(0) + 1e-9)
hidden = [keras.layers.Dense(128, activation="relu") for _ in range(4)]
model = keras.Sequential([keras.Input(x.shape[1:]), *hidden, keras.layers.Dense(2)])
loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
model.compile(keras.optimizers.AdamW(0.003), loss, metrics=["accuracy"])
model.fit(x[tested:], y[tested:], 128, int(epochs), verbose=0, validation_split=0.1)
print(model.evaluate(x[:tested], y[:tested], 1024, verbose=0)[1])
model.save(output)
