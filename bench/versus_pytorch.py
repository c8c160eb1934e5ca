"""Times tempr beside PyTorch. docs/measurements.md gives the method."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import torch
from torch import nn
from workloads import PRESETS, WORKLOADS, Workload

TRAIN_BATCH = 128
RADIUS = 0.03
JOBS = {"attack": "PGD steps", "train": "Training", "live": "Training, live batch norm"}

Step = Callable[[], None]


def batch_of(workload: Workload, size: int) -> tuple[torch.Tensor, torch.Tensor]:
    x = torch.rand(size, *workload.sample)
    if x.ndim == 4:
        x = x.to(memory_format=torch.channels_last)
    return x, torch.randint(workload.classes, (size,))


def loss_of(model: nn.Module, compiled: bool) -> Callable[..., torch.Tensor]:
    def loss(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
        return nn.functional.cross_entropy(model(x), y)

    return torch.compile(loss, dynamic=False) if compiled else loss


def attack_step(model: nn.Module, workload: Workload, size: int, compiled: bool) -> Step:
    x, y = batch_of(workload, size)
    least, most = (x - RADIUS).clamp(0, 1), (x + RADIUS).clamp(0, 1)
    loss = loss_of(model.eval().requires_grad_(False), compiled)

    def step() -> None:
        point = x.detach().requires_grad_()
        (gradient,) = torch.autograd.grad(loss(point, y), point)
        x.add_(gradient.sign_(), alpha=RADIUS / 4).clamp_(least, most)

    return step


def train_step(model: nn.Module, workload: Workload, size: int, compiled: bool) -> Step:
    x, y = batch_of(workload, size)
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-5, momentum=0.9, fused=True)
    loss = loss_of(model.train(), compiled)

    def step() -> None:
        optimizer.zero_grad()
        torch.autograd.backward(loss(x, y))
        optimizer.step()

    return step


def pytorch_variants(workload: Workload, job: str) -> Iterator[tuple[str, int, Step]]:
    torch.compiler.reset()
    for compiled in (False, True):
        for size in workload.attack_batches if job == "attack" else (TRAIN_BATCH,):
            model = workload.build(live_norm=job == "live")
            model.to(memory_format=torch.channels_last)
            make = attack_step if job == "attack" else train_step
            step = make(model, workload, size, compiled)
            for _ in range(3):
                step()
            yield f"{'compiled' if compiled else 'eager'}, batch {size}", size, step


def steps_per_second(step: Step, seconds: float) -> float:
    start, steps = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < seconds:
        step()
        steps += 1
    return steps / elapsed


def tempr_subject(name: str, job: str, folder: Path) -> list[str]:
    """Folded networks reach tempr as PyTorch's own export, so that both run the same model."""
    if job == "live":
        return ["--arch", name]
    workload, path = WORKLOADS[name], folder / f"{name}.onnx"
    with warnings.catch_warnings(action="ignore"):
        example = (torch.rand(1, *workload.sample),)
        torch.onnx.export(workload.build(live_norm=False).eval(), example, path, dynamo=False)
    return [str(path)]


def tempr_rate(subject: list[str], job: str, options: argparse.Namespace) -> float:
    command = [options.tempr, "bench", *subject, "--json", "--threads", str(options.threads)]
    command += ["--mode", "attack" if job == "attack" else "train"]
    command += ["--seconds", str(options.seconds)]
    return float(json.loads(subprocess.check_output(command))["samples_per_second"])


def compare(name: str, job: str, folder: Path, options: argparse.Namespace) -> float:
    """The sides take turns, so that a slow spell of the machine falls on both."""
    subject = tempr_subject(name, job, folder)
    subject += [
        "--batch",
        str(max(WORKLOADS[name].attack_batches) if job == "attack" else TRAIN_BATCH),
    ]
    variants = list(pytorch_variants(WORKLOADS[name], job))
    ours: list[float] = []
    theirs: dict[str, list[float]] = {label: [] for label, _, _ in variants}
    for _ in range(options.rounds):
        for label, size, step in variants:
            theirs[label].append(size * steps_per_second(step, options.seconds))
        time.sleep(0.3)  # PyTorch's idle threads spin for a while
        ours.append(tempr_rate(subject, job, options))
    best, label = max((statistics.median(rates), label) for label, rates in theirs.items())
    rate = statistics.median(ours)
    print(f"| `{name}` | {rate:,.0f} | {best:,.0f} | {label} | {rate / best:.2f} |", flush=True)
    return rate / best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tempr", default=str(Path(__file__).parents[1] / "build" / "tempr"))
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(PRESETS))
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--seconds", type=float, default=0.5, help="for each measurement")
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    print(f"PyTorch {torch.__version__}, {options.threads} threads, samples a second")
    with tempfile.TemporaryDirectory() as folder:
        for job in options.jobs:
            print(f"\n| {JOBS[job]} | tempr | PyTorch | PyTorch's best | Ratio |")
            print("| --- | --: | --: | --- | --: |")
            ratios = [compare(name, job, Path(folder), options) for name in options.workloads]
            print(f"| Geometric mean | | | | **{statistics.geometric_mean(ratios):.2f}** |")


if __name__ == "__main__":
    main()
