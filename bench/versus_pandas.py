"""Times `tempr inspect` beside pandas.read_csv on tables of several shapes, and takes its memory.

tempr's time is the whole command: starting, reading, and looking for duplicates and leaks. That of
pandas is the one call, in a process that has already imported it. Both read from the page cache.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

BLOCK_BYTES = 8_000_000
READ_CSV = """
import sys, time, pandas
start = time.perf_counter()
frame = pandas.read_csv(sys.argv[1], sep=sys.argv[2], decimal=sys.argv[3])
print(time.perf_counter() - start, *frame.shape)
"""

Random = np.random.Generator
Block = Callable[[Random, int], pd.DataFrame]


def labelled(values: np.ndarray, random: Random) -> pd.DataFrame:
    frame = pd.DataFrame(values).add_prefix("f")
    return frame.assign(label=random.choice(["benign", "attack"], len(frame)))


def statistics(random: Random, rows: int) -> pd.DataFrame:
    return labelled(random.lognormal(3, 5, (rows, 115)), random)


def rounded(random: Random, rows: int) -> pd.DataFrame:
    return labelled(random.normal(0, 30, (rows, 40)).round(4), random)


def pixels(random: Random, rows: int) -> pd.DataFrame:
    return labelled(
        random.integers(0, 256, (rows, 784)) * (random.random((rows, 784)) < 0.2), random
    )


def narrow(random: Random, rows: int) -> pd.DataFrame:
    return labelled(random.normal(0, 1, (rows, 6)).round(6), random)


def flows(random: Random, rows: int) -> pd.DataFrame:
    frame = labelled(random.exponential(500, (rows, 24)).round(2), random)
    frame = frame.mask(random.random(frame.shape) < np.r_[np.full(24, 0.03), 0])
    seconds = pd.to_timedelta(random.integers(0, 10**7, rows), unit="s")
    return frame.assign(
        seen=pd.Timestamp("2024-01-01") + seconds,
        source=[f"10.{a}.{b}.{c}" for a, b, c in random.integers(0, 256, (rows, 3))],
        protocol=random.choice(["tcp", "udp", "icmp"], rows),
        service=random.choice([f"service {i}, v2" for i in range(60)], rows),
    )


# The rows, separator, decimal mark and quoting of each shape.
SHAPES: dict[str, tuple[Block, str, str, bool]] = {
    "statistics": (statistics, ",", ".", False),
    "rounded": (rounded, ",", ".", False),
    "pixels": (pixels, ",", ".", False),
    "narrow": (narrow, "\t", ".", False),
    "flows": (flows, ",", ".", False),
    "german": (rounded, ";", ",", False),
    "quoted": (rounded, ",", ".", True),
}


def write_table(path: Path, shape: str, size: int) -> None:
    """Repeats one block of rows, since pandas writes far more slowly than it reads."""
    block, separator, decimal, quoted = SHAPES[shape]

    def text(rows: int) -> bytes:
        frame = block(np.random.default_rng(0), rows)
        lines: str = frame.to_csv(index=False, sep=separator, decimal=decimal, quoting=int(quoted))
        return lines.encode()

    header, body = text(min(size, BLOCK_BYTES) * 100 // len(text(100))).split(b"\n", 1)
    with path.open("wb") as out:
        out.write(header + b"\n")
        for _ in range(max(round(size / len(body)), 1)):
            out.write(body)
        os.fsync(out.fileno())


def time_tempr(command: list[str], peak_file: Path) -> tuple[float, int, int]:
    """Seconds, peak bytes and rows. GNU time gives the peak, free of this process's own."""
    start = time.perf_counter()
    output = subprocess.check_output(["/usr/bin/time", "-f%M", f"-o{peak_file}", *command])
    seconds = time.perf_counter() - start
    return seconds, 1024 * int(peak_file.read_text()), json.loads(output)["samples"]


def time_pandas(path: Path, shape: str) -> tuple[float, int, int]:
    command = [sys.executable, "-W", "ignore", "-c", READ_CSV, str(path), *SHAPES[shape][1:3]]
    seconds, rows, columns = subprocess.check_output(command).split()
    return float(seconds), int(rows), int(columns)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tempr", default=str(Path(__file__).parents[1] / "build" / "tempr"))
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--megabytes", nargs="+", type=float, default=[0.1, 10, 1000])
    parser.add_argument("--threads", default="0", help="tempr's; 0 is all cores")
    parser.add_argument("--runs", type=int, default=3, help="of each; the fastest counts")
    options = parser.parse_args()
    print("| Shape | MB | Rows x columns | pandas, s | tempr, s | Speed-up | Peak, MB | / matrix |")
    print("| --- | --: | --: | --: | --: | --: | --: | --: |")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        command = [options.tempr, "inspect", str(path), "--json", "--threads", options.threads]
        for shape in options.shapes:
            for megabytes in options.megabytes:
                write_table(path, shape, int(megabytes * 1e6))
                theirs, rows, columns = min(time_pandas(path, shape) for _ in range(options.runs))
                runs = [time_tempr(command, Path(folder, "peak")) for _ in range(options.runs)]
                ours, peak, samples = min(runs)
                if samples != rows:
                    sys.exit(f"{shape}: tempr read {samples} rows, and pandas {rows}")
                print(
                    f"| {shape} | {path.stat().st_size / 1e6:,.1f} | {rows:,} x {columns} "
                    f"| {theirs:.3f} | {ours:.3f} | {theirs / ours:.1f}x "
                    f"| {peak / 1e6:,.0f} | {peak / (4 * rows * columns):.2f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
