"""Running tempr and its helpers from tests."""

import functools
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

TESTS = Path(__file__).parent
STORED = TESTS / "stored"
BUILD = TESTS.parent / os.environ.get("TEMPR_TEST_BUILD", "build")
TEMPR = BUILD / "tempr"
SANITIZED = BUILD.name == "sanitize"

unsanitized = pytest.mark.skipif(SANITIZED, reason="too slow under the sanitisers")


def shared(path):
    if "TEMPR_TEST_DATA" not in os.environ:
        pytest.skip("TEMPR_TEST_DATA is not set")
    return Path(os.environ["TEMPR_TEST_DATA"]) / path


def run(*arguments):
    return subprocess.run([TEMPR, *map(str, arguments)], capture_output=True, text=True)


def tempr(*arguments, status=0):
    done = run(*arguments, "--json")
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout)


def refusal(*arguments):
    done = run(*arguments)
    assert (done.returncode, done.stdout) == (2, ""), done.stderr
    return done.stderr


def probe(*arguments, isa=None):
    chosen = {"TEMPR_TEST_ISA": isa} if isa else {}
    command = [BUILD / "tests" / "probe", *map(str, arguments)]
    subprocess.run(command, check=True, env=os.environ | chosen)


@functools.cache
def host_isas():
    trial = ("bench", "--arch", "mlp", "--seconds", 0.001, "--isa")
    names = ("avx512", "avx2", "neondot", "neon", "plain")
    return [name for name in names if run(*trial, name).returncode == 0]


def seeded_inputs(model, count):
    """Random tensors. They come from a bit generator's raw stream, which NumPy keeps stable."""
    port = tempr("inspect", model)["input"]
    shape = (count, *port["shape"])
    values = (np.random.PCG64(1).random_raw(np.prod(shape)) >> 56).reshape(shape) - 128.0
    # Quieter samples too, so that the outputs are not all saturated.
    values = np.moveaxis(np.moveaxis(values, 0, -1) / (1 + np.arange(count) % 4) ** 2, -1, 0)
    return {"int8": values, "uint8": values + 128, "float32": values / 64}[port["type"]].astype(
        port["type"]
    )


def predict_raw(model, x, *options):
    np.save("raw_in.npy", x)
    tempr("predict", model, "raw_in.npy", "--raw", "-o", "raw_out.npy", *options)
    return np.load("raw_out.npy").reshape(len(x), -1)


def onnx_runtime_outputs(model, x):
    """Unoptimised, so that each operator is as the standard defines it."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model, options)
    name = session.get_inputs()[0].name
    return np.array([session.run(None, {name: sample[None]})[0].flatten() for sample in x])


def assert_saved_and_exported(model, x, got, tolerance=0):
    """The model survives ONNX bit for bit, runs in ONNX Runtime, and gives the same as C.

    Returns ONNX Runtime's outputs.
    """
    tempr("export", model, "-o", "saved.onnx")
    onnx.checker.check_model("saved.onnx", full_check=True)
    np.testing.assert_array_equal(predict_raw("saved.onnx", x), got)
    np.testing.assert_allclose(run_exported("saved.onnx", x), got, atol=tolerance)
    return onnx_runtime_outputs("saved.onnx", x)


def through_pipe(command, x, dtype):
    output = subprocess.check_output(command, input=x.tobytes())
    return np.frombuffer(output, dtype).reshape(len(x), -1)


def run_exported(model, x):
    exported = tempr("export", model, "-o", "c")
    flags = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wconversion", "-Werror", "-O1"]
    if SANITIZED:
        flags += ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    sources = ["c/net.c", TESTS / "run_exported.c"]
    subprocess.run(["cc", *flags, "-Ic", *sources, "-o", "c/run"], check=True)
    return through_pipe(["c/run"], x, exported["output"]["type"])


def random_network(number):
    """A seeded chain of layers of odd shapes. plan_harness.c says which numbers are which kind."""
    subprocess.run([BUILD / "tests" / "plan_harness", str(number), "random.onnx"], check=True)
    return "random.onnx"


def cross_built(program):
    path = TESTS.parent / "build" / "aarch64" / "tests" / program
    if not path.exists() or SANITIZED:
        pytest.skip("this build is not cross-compiled")
    return ["qemu-aarch64", "-cpu", "max", path]


def stripes(count, seed=0, shape=(10, 10), classes=3):
    """Noisy pictures whose class is the phase of their stripes."""
    random = np.random.default_rng(seed)
    y = np.arange(count) % classes
    lit = np.arange(np.prod(shape)) % classes == y[:, None]
    x = random.integers(0, 200, lit.shape) + 45 * lit
    return x.reshape(count, *shape).astype(np.uint8), y
