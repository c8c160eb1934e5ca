"""Compares the audit with standard AutoAttack on PyTorch. docs/audit.md gives the method."""

import argparse
import json
import os
import subprocess
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import torch
from attack_subjects import SUBJECTS, published, read_idx
from pyautoattack import AutoAttack  # type: ignore[import-not-found, import-untyped, unused-ignore]
from torch import nn


def reference(
    model: nn.Module, images: torch.Tensor, y: torch.Tensor, norm: str, eps: float
) -> tuple[list[bool], float]:
    """Which rows withstand AutoAttack, and its seconds."""
    model.eval().requires_grad_(False)
    start = time.perf_counter()
    suite = AutoAttack(model, norm=norm.capitalize(), eps=eps, seed=0)
    examples, _ = suite.run_standard_evaluation(images / 255, y, batch_size=len(y))
    seconds = time.perf_counter() - start
    return (model(examples).argmax(1) == y).tolist(), seconds


def audit(options: argparse.Namespace, *arguments: object) -> tuple[int, float]:
    """How many rows withstand the default audit, and the whole command's seconds."""
    command = [options.tempr, "audit", *arguments, "-o", options.work / "audit", "--json"]
    command += ["--threads", options.threads]
    start = time.perf_counter()
    result = json.loads(subprocess.check_output([str(word) for word in command]))
    return result["checks"]["evasion"]["robust"], time.perf_counter() - start


def compare_speed(options: argparse.Namespace) -> None:
    folder = options.shared / "models" / "fashion-robust"
    survivors, their_seconds = reference(*published(folder), "linf", 24 / 255)
    time.sleep(0.3)  # PyTorch's idle threads spin for a while
    print("| Attack | Model | Robust of 500 | Seconds | Ratio |\n| --- | --- | --: | --: | --: |")
    print(f"| AutoAttack | float | {sum(survivors)} | {their_seconds:.1f} | |")
    for name, scaling in ("float.onnx", ["--scale", "1/255"]), ("int8.tflite", []):
        files = folder / name, folder / "test500.npz"
        robust, seconds = audit(options, *files, "--eps", "24/255", *scaling)
        ratio = their_seconds / seconds
        print(f"| tempr | {Path(name).stem} | {robust} | {seconds:.1f} | {ratio:.1f} |")


def compare_strength(name: str, options: argparse.Namespace) -> None:
    """The trained model and AutoAttack's answers are kept in the work folder."""
    subject, stem = SUBJECTS[name], options.work / name
    weights, exported = stem.with_suffix(".pt"), stem.with_suffix(".onnx")
    if not weights.exists():
        torch.save(subject.train(options.shared).state_dict(), weights)
    model = subject.build().eval()
    model.load_state_dict(torch.load(weights))
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(model, (torch.rand(1, 1, 28, 28),), exported, dynamo=False)
    images, y = (part[: options.rows] for part in read_idx(subject.folder(options.shared), "t10k"))
    clean = int((model(images / 255).argmax(1) == y).sum())
    np.savez(f"{stem}-float.npz", x=(images / 255).numpy(), y=y.numpy())
    np.savez(f"{stem}-uint8.npz", x=images.numpy(), y=y.numpy())
    for norm, eps in ("linf", subject.levels / 255), ("l2", subject.length):
        kept = Path(f"{stem}-{norm}-{options.rows}.json")
        if not kept.exists():
            kept.write_text(json.dumps(reference(model, images, y, norm, eps)[0]))
        counts = [clean, sum(json.loads(kept.read_text()))]
        for form, units in ("float", ["--range", "0,1"]), ("uint8", ["--scale", "1/255"]):
            data = f"{stem}-{form}.npz"
            counts.append(audit(options, exported, data, "--norm", norm, "--eps", eps, *units)[0])
        print(f"| `{name}` | {norm} {eps:.3g} |", " | ".join(map(str, counts)), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["speed", "strength"])
    parser.add_argument("--tempr", default=Path(__file__).parents[1] / "build" / "tempr")
    parser.add_argument("--shared", type=Path, default=os.environ.get("TEMPR_TEST_DATA"))
    parser.add_argument("--work", type=Path, help="a folder that keeps results between runs")
    parser.add_argument("--subjects", nargs="+", choices=SUBJECTS, default=list(SUBJECTS))
    parser.add_argument("--rows", type=int, default=500)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    if not options.shared:
        parser.error("set TEMPR_TEST_DATA, or give --shared")
    torch.set_num_threads(options.threads)
    print(f"PyTorch {torch.__version__}, {options.threads} threads\n")
    with tempfile.TemporaryDirectory() as folder:
        options.work = options.work or Path(folder)
        options.work.mkdir(exist_ok=True)
        if options.job == "speed":
            compare_speed(options)
            return
        print("| Model | Budget | Clean | AutoAttack | tempr, float data | tempr, 8-bit data |")
        print("| --- | --- | --: | --: | --: | --: |")
        for name in options.subjects:
            compare_strength(name, options)


if __name__ == "__main__":
    main()
