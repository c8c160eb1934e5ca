"""Builds exported C into firmware, and runs that under QEMU. The benchmark uses this too."""

import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

FIRMWARE = Path(__file__).parent / "firmware"
STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-Werror"]


@dataclass(frozen=True)
class Core:
    compiler: str
    emulator: str
    flash_bytes: int = 512 << 10
    ram_bytes: int = 512 << 10
    instructions_per_tick: float = 0
    model_compiler: str = ""  # if net.c has one of its own


GCC = "arm-none-eabi-gcc -mthumb -mcpu=cortex-"
CORES = {
    # The micro:bit's processor, with as much memory as the largest parts of its kind.
    "m0": Core(
        GCC + "m0",
        "-M microbit -global nrf51-soc.flash-size=524288 -global nrf51-soc.sram-size=65536",
        ram_bytes=64 << 10,
    ),
    "m4": Core(GCC + "m4 -mfloat-abi=hard", "-M mps2-an386", instructions_per_tick=40),
    "m55": Core(GCC + "m55 -mfloat-abi=hard", "-M mps3-an547", instructions_per_tick=31.25),
    "rv32": Core("clang --target=riscv32-unknown-elf -march=rv32imafc -mabi=ilp32f -mno-relax", ""),
}


def with_clang(core: Core) -> Core:
    clang = "clang --target=arm-none-eabi -fshort-enums"
    return replace(core, model_compiler=core.compiler.replace("arm-none-eabi-gcc", clang))


@dataclass(frozen=True)
class Run:
    outputs: NDArray[Any]
    instructions: float
    stack_bytes: int


def build(folder: Path, core: Core, flags: Sequence[str] = ("-O2",), newlib: bool = False) -> None:
    """Makes net.o and firmware.elf beside net.c."""
    # GCC's own <stdint.h> defers to the C library's unless it is told that there is none.
    libc = [] if newlib else ["-ffreestanding", "-fbuiltin", f"-I{FIRMWARE / 'libc'}"]
    common = [*libc, "-I.", "-ffunction-sections", "-fdata-sections"]
    compiler = [*core.compiler.split(), *common]
    model_compiler = [*(core.model_compiler or core.compiler).split(), *common]
    subprocess.run([*model_compiler, *STRICT, *flags, "-c", "net.c"], cwd=folder, check=True)
    if core.emulator:
        sizes = f"-Wl,--defsym=FLASH_BYTES={core.flash_bytes},--defsym=RAM_BYTES={core.ram_bytes}"
        board = [f"{FIRMWARE}/cortex_m.c", sizes, f"-T{FIRMWARE}/cortex_m.ld"]
    else:
        board = [f"{FIRMWARE}/riscv.c", "-fuse-ld=lld", "-Wl,--entry=reset"]
    libraries = ["-lc" if newlib else f"{FIRMWARE}/libc/string.c"] + ["-lgcc"] * bool(core.emulator)
    defines = [flag for flag in flags if flag.startswith("-D")]
    link = ["-O1", "-nostdlib", "-Wl,--gc-sections", "-o", "firmware.elf"]
    sources = [f"{FIRMWARE}/main.c", "net.o", *board, *libraries]
    subprocess.run([*compiler, *defines, *link, *sources], cwd=folder, check=True)


def run(folder: Path, core: Core, x: NDArray[Any], output: dict[str, Any]) -> Run:
    """`output` is that field of the export's result."""
    (folder / "inputs.bin").write_bytes(x.tobytes())
    quiet = "-display none -monitor none -serial none -nic none -icount shift=0"
    files = "-semihosting-config enable=on,target=native"
    system = f"qemu-system-arm {core.emulator} {quiet} {files} -kernel"
    command = [*(system if core.emulator else "qemu-riscv32").split(), "firmware.elf"]
    done = subprocess.run(command, cwd=folder, timeout=120, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"the firmware ended with status {done.returncode}: {done.stderr}")
    values = ("values", output["type"], (int(np.prod(output["shape"])),))
    record = np.dtype([values, ("ticks", "u4"), ("stack", "u4")])
    records = np.fromfile(folder / "outputs.bin", record)
    instructions = float(records["ticks"].mean()) * core.instructions_per_tick
    return Run(records["values"], instructions, int(records["stack"].max()))
