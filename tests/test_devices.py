"""Exported C on emulated microcontrollers, in an arena of its stated size between guard bytes."""

import shutil
import subprocess
from pathlib import Path

import emulated
import numpy as np
import pytest
from emulated import CORES
from harness import predict_raw, random_network, seeded_inputs, shared, tempr, unsanitized

TOOLS = "arm-none-eabi-gcc", "qemu-system-arm", "clang", "ld.lld", "qemu-riscv32"
pytestmark = [
    unsanitized,
    pytest.mark.skipif(not all(map(shutil.which, TOOLS)), reason="./run test installs the tools"),
]

FOLDER = Path("c")
# The arena of TensorFlow Lite Micro with CMSIS-NN on Cortex-M4.
PEER_ARENAS = {
    "kws_ref_model": 22_820,
    "pretrainedResnet_quant": 54_996,
    "vww_96_int8": 100_708,
    "ad01_int8": 2_580,
}


def run_on(core, model, x, optimize, flags):
    exported = tempr("export", model, "-o", FOLDER, "--optimize", optimize)
    emulated.build(FOLDER, core, flags)
    return exported, emulated.run(FOLDER, core, x, exported["output"]).outputs


@pytest.mark.parametrize("name", PEER_ARENAS)
@pytest.mark.parametrize(
    ("core", "optimize"), [("m0", "ram"), ("m4", "speed"), ("m55", "speed"), ("rv32", "speed")]
)
def test_mlperf_tiny_is_bit_identical(name, core, optimize):
    model = shared(f"models/mlperf-tiny/{name}.tflite")
    x = seeded_inputs(model, 4)
    exported, outputs = run_on(CORES[core], model, x, optimize, ["-O2"])
    np.testing.assert_array_equal(outputs, predict_raw(model, x))
    halved = optimize == "ram" and name != "ad01_int8"
    assert exported["arena_bytes"] <= PEER_ARENAS[name] / (2 if halved else 1)
    assert exported["weight_bytes"] <= model.stat().st_size


def assert_every_layer_agrees(core, number, flags):
    """The trace shows each layer, where the output alone could hide a fault in the first."""
    model = random_network(number)
    x = seeded_inputs(model, 2)
    optimize = "ram" if number % 2 else "speed"
    flags = [*flags, "-DNET_TRACE"] + ["-DOWN_BUFFERS"] * (number % 3 == 0)
    _, outputs = run_on(core, model, x, optimize, flags)
    assert tempr("trace", model, FOLDER / "log.txt")["runs"] == 2
    np.testing.assert_allclose(outputs, predict_raw(model, x), atol=1e-4)


# Between them, these have every tuned kernel with ragged channels, strides and dilation.
NETWORKS = {0: "-O2", 1: "-O2", 2: "-Os", 3: "-Os", 5: "-O2", 6: "-O2", 8: "-O0", 16: "-O3"}


@pytest.mark.parametrize("number", NETWORKS)
@pytest.mark.parametrize("core", ["m4", "m55"])
def test_random_networks(core, number):
    assert_every_layer_agrees(CORES[core], number, [NETWORKS[number]])
    assert "static const trt_product_params" in (FOLDER / "net.c").read_text()


@pytest.mark.parametrize(("core", "number"), [("m4", 12), ("m55", 8)])
def test_clang_takes_the_assembly(core, number):
    assert_every_layer_agrees(emulated.with_clang(CORES[core]), number, ["-O2"])


def test_floats_are_the_same_where_the_compiler_would_fuse_them():
    model, answers = random_network(7), []
    x = seeded_inputs(model, 2)
    for core in "m4", "rv32":
        answers.append(run_on(CORES[core], model, x, "speed", ["-O2", "-std=gnu99"])[1])
    np.testing.assert_array_equal(*answers)


def test_an_int8_model_needs_no_floating_point_and_no_writable_data():
    tempr("export", shared("models/mlperf-tiny/kws_ref_model.tflite"), "-o", FOLDER)
    emulated.build(FOLDER, CORES["m0"], ["-Os"])
    symbols = subprocess.check_output(["arm-none-eabi-nm", FOLDER / "firmware.elf"], text=True)
    assert "net_run" in symbols and "__aeabi_f" not in symbols
    sizes = subprocess.check_output(["arm-none-eabi-size", FOLDER / "net.o"], text=True)
    assert sizes.splitlines()[1].split()[1:3] == ["0", "0"]
