"""Trains REDNN's network on two CSV files beside PyTorch and Keras; see docs/measurements.md."""

import argparse
import json
import lzma
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import nn
from workloads import WORKLOADS

BATCH = 128
WEIGHT_SCALE = 0.01
HERE = Path(__file__).parent

Rate = Callable[[], float]


def measured(command: list[str], folder: Path) -> tuple[float, float, bytes]:
    """Seconds, peak megabytes and output. GNU time gives the peak, free of this process's own."""
    start = time.perf_counter()
    timed = ["/usr/bin/time", "-f%M", f"-o{folder / 'peak'}", *command]
    output = subprocess.check_output(timed, stderr=subprocess.DEVNULL)
    return time.perf_counter() - start, int((folder / "peak").read_text()) / 1024, output


def train_command(tempr: str, files: list[Path], folder: Path, epochs: int) -> list[str]:
    command = [tempr, "train", f"benign={files[0]}", f"attack={files[1]}", "--json"]
    return [*command, "--epochs", str(epochs), "-o", str(folder / "m.onnx")]


def pytorch_rate(files: list[Path], rednn: bool, compiled: bool) -> Rate:
    """Each call times one more epoch, on rows that are scaled and in memory already."""
    tables = [pd.read_csv(path, dtype=np.float32).to_numpy() for path in files]
    x = torch.tensor(np.concatenate(tables))
    y = torch.tensor(np.repeat([0, 1], [len(table) for table in tables]))
    x = x.sign() * x.abs().log1p()
    x = (x - x.mean(0)) / (x.std(0) + 1e-9)
    model = WORKLOADS["mlp"].build(live_norm=False)
    weights = [p for p in model.parameters() if p.ndim == 2]
    optimizer = torch.optim.AdamW(model.parameters(), 0.003, fused=True)
    parts = 4 if rednn else 1

    def loss(rows: torch.Tensor) -> torch.Tensor:
        return nn.functional.cross_entropy(model(x[rows]), y[rows]) / parts

    def penalty() -> torch.Tensor:
        terms = [(w * w / (WEIGHT_SCALE**2 + w * w)).sum() for w in weights]
        return 0.5 * torch.stack(terms).sum() / sum(w.numel() for w in weights)

    fast_loss = torch.compile(loss, dynamic=False) if compiled else loss
    fast_penalty = torch.compile(penalty) if compiled else penalty

    def epoch() -> float:
        start = time.perf_counter()
        batches = torch.randperm(len(x))[: len(x) // BATCH * BATCH].view(-1, parts, BATCH // parts)
        for batch in batches:
            optimizer.zero_grad()
            for rows in batch:
                torch.autograd.backward(fast_loss(rows))
            if rednn:
                torch.autograd.backward(fast_penalty())
            optimizer.step()
        return batches.numel() / (time.perf_counter() - start)

    epoch()
    return epoch


def compare_rates(tempr: str, files: list[Path], folder: Path, rounds: int) -> None:
    torch.set_flush_denormal(True)
    print("\n| Samples a second | tempr | PyTorch | PyTorch's best | Ratio |")
    print("| --- | --: | --: | --- | --: |")
    for method in "standard", "rednn":
        peers = {
            label: pytorch_rate(files, method == "rednn", label == "compiled")
            for label in ("eager", "compiled")
        }
        ours: list[float] = []
        theirs: dict[str, list[float]] = {label: [] for label in peers}
        for _ in range(rounds):
            for label, epoch in peers.items():
                theirs[label].append(epoch())
            time.sleep(0.3)  # PyTorch's idle threads spin for a while
            command = [*train_command(tempr, files, folder, 10), "--method", method]
            ours.append(json.loads(measured(command, folder)[2])["samples_per_second"])
        best, label = max((statistics.median(rates), label) for label, rates in theirs.items())
        rate = statistics.median(ours)
        print(f"| {method} | {rate:,.0f} | {best:,.0f} | {label} | {rate / best:.1f} |", flush=True)


def compare_commands(tempr: str, forms: dict[str, list[Path]], folder: Path, rounds: int) -> None:
    print("\n| Whole job | tempr, s | Keras, s | Ratio | tempr, MB | Keras, MB | Ratio |")
    print("| --- | --: | --: | --: | --: | --: | --: |")
    for form, files in forms.items():
        script = [sys.executable, str(HERE / "keras_script.py"), "10", str(folder / "m.keras")]
        commands = train_command(tempr, files, folder, 10), [*script, *map(str, files)]
        runs = [[measured(command, folder)[:2] for command in commands] for _ in range(rounds)]
        (seconds, peak), (their_seconds, their_peak) = np.median(runs, axis=0)
        print(
            f"| {form} | {seconds:.2f} | {their_seconds:.1f} | {their_seconds / seconds:.1f} "
            f"| {peak:.0f} | {their_peak:.0f} | {their_peak / peak:.0f} |",
            flush=True,
        )


def compare_memory(tempr: str, files: list[Path], folder: Path) -> None:
    """The data is what tempr holds of it: a float for each cell, and a label for each row."""
    print("\n| Rows | Data, MB | Peak, MB | Beyond the data, MB |\n| --: | --: | --: | --: |")
    for copies in 1, 10, 40:
        larger = [folder / f"larger-{path.name}" for path in files]
        for path, target in zip(files, larger, strict=True):
            header, body = path.read_bytes().split(b"\n", 1)
            with target.open("wb") as out:
                out.writelines([header + b"\n", *[body] * copies])
        _, peak, output = measured(train_command(tempr, larger, folder, 1), folder)
        result = json.loads(output)
        rows = result["train_samples"] + result["validation_samples"] + result["test"]["samples"]
        data = 4 * rows * (len(result["inputs"]) + 1) / 2**20
        print(f"| {rows:,} | {data:.0f} | {peak:.0f} | {peak - data:.0f} |", flush=True)


def main() -> None:
    jobs = ["rates", "commands", "memory"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs=2, type=Path, help="N-BaIoT's benign and attack .csv.xz")
    parser.add_argument("--tempr", default=str(HERE.parent / "build" / "tempr"))
    parser.add_argument("--jobs", nargs="+", choices=jobs, default=jobs)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        plain = [folder / "benign.csv", folder / "attack.csv"]
        for packed, path in zip(options.files, plain, strict=True):
            path.write_bytes(lzma.decompress(packed.read_bytes()))
        if "rates" in options.jobs:
            compare_rates(options.tempr, plain, folder, options.rounds)
        if "commands" in options.jobs:
            forms = {"CSV": plain, "CSV in xz": options.files}
            compare_commands(options.tempr, forms, folder, options.rounds)
        if "memory" in options.jobs:
            compare_memory(options.tempr, plain, folder)


if __name__ == "__main__":
    main()
