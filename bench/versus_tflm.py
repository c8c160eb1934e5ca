"""Exported C under QEMU: instructions, code, constants and arena.

With no model named, it takes the four MLPerf Tiny models from TEMPR_TEST_DATA, and compares with
TensorFlow Lite Micro and CMSIS-NN, as measured by the same method. docs/devices.md has both.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

ROOT = Path(__file__).parent.parent
sys.path.append(str(ROOT / "tests"))

import emulated  # noqa: E402

SAMPLES = 16


class Figures(NamedTuple):
    instructions: float
    arena: int
    code: int


TFLM = {
    ("kws_ref_model", "m4"): Figures(7_226_600, 22_820, 52_232),
    ("kws_ref_model", "m55"): Figures(1_786_100, 27_300, 45_504),
    ("pretrainedResnet_quant", "m4"): Figures(28_506_600, 54_996, 49_556),
    ("pretrainedResnet_quant", "m55"): Figures(4_813_200, 54_996, 41_024),
    ("vww_96_int8", "m4"): Figures(22_609_000, 100_708, 52_232),
    ("vww_96_int8", "m55"): Figures(6_433_800, 100_756, 45_504),
    ("ad01_int8", "m4"): Figures(573_200, 2_580, 26_968),
    ("ad01_int8", "m55"): Figures(285_400, 5_172, 19_308),
}


def tempr(*arguments: str | Path) -> Any:
    return json.loads(subprocess.check_output([ROOT / "build" / "tempr", *arguments, "--json"]))


def flash_bytes(folder: Path) -> int:
    """The whole firmware's, so with the harness and whatever it takes from the C library."""
    sizes = subprocess.check_output(["arm-none-eabi-size", folder / "firmware.elf"], text=True)
    return int(sizes.splitlines()[1].split()[0])


def measure(model: Path, core: str, options: argparse.Namespace, folder: Path) -> Figures:
    exported = tempr("export", model, "-o", folder, "--optimize", options.optimize)
    port = exported["input"]
    x = np.random.default_rng(0).integers(-128, 128, (SAMPLES, *port["shape"]))
    x = (x / 128 if port["type"] == "float32" else x).astype(port["type"])
    emulated.build(folder, emulated.CORES[core], [f"-O{options.level}"], newlib=True)
    done = emulated.run(folder, emulated.CORES[core], x, exported["output"])
    np.save(folder / "x.npy", x)
    tempr("predict", model, folder / "x.npy", "--raw", "-o", folder / "y.npy")
    wanted = np.load(folder / "y.npy").reshape(SAMPLES, -1)
    np.testing.assert_allclose(done.outputs, wanted, atol=1e-3)
    constants = exported["weight_bytes"]
    ours = Figures(done.instructions, exported["arena_bytes"], flash_bytes(folder) - constants)
    peer = TFLM.get((model.stem, core))
    cells = [f"{value:,.0f}" for value in ours]
    if peer:
        cells = [f"{cell} ({b / a:.2f}x)" for cell, a, b in zip(cells, ours, peer, strict=True)]
    sizes = f"{constants:,} of {model.stat().st_size:,} | {done.stack_bytes}"
    print(f"| {model.stem} | {core} | {' | '.join(cells)} | {sizes} |", flush=True)
    return ours


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", type=Path)
    parser.add_argument("--optimize", default="speed", choices=["speed", "ram", "flash"])
    parser.add_argument("--level", default="2", help="the compiler's -O")
    options = parser.parse_args()
    if not options.models and "TEMPR_TEST_DATA" not in os.environ:
        parser.error("name some models, or set TEMPR_TEST_DATA")
    models = options.models or [
        Path(os.environ["TEMPR_TEST_DATA"], "models", "mlperf-tiny", f"{name}.tflite")
        for name in dict.fromkeys(name for name, _ in TFLM)
    ]
    print("| Model | Core | Instructions | Arena | Code | Constants, of the file | Stack |")
    for core in "m4", "m55":
        gains = []
        for model in models:
            with tempfile.TemporaryDirectory() as folder:
                ours = measure(model, core, options, Path(folder))
            if peer := TFLM.get((model.stem, core)):
                gains.append(peer.instructions / ours.instructions)
        if gains:
            print(f"{core}: {statistics.geometric_mean(gains):.2f}x fewer instructions than TFLM")


if __name__ == "__main__":
    main()
