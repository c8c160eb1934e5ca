"""Times inference on model files beside LiteRT or ONNX Runtime, on one thread."""

import argparse
import json
import statistics
import subprocess
from pathlib import Path

import numpy as np
import onnxruntime
from ai_edge_litert.interpreter import Interpreter
from versus_pytorch import Step, steps_per_second


def litert_step(model: Path) -> Step:
    interpreter = Interpreter(str(model), num_threads=1)
    interpreter.allocate_tensors()
    port = interpreter.get_input_details()[0]
    x = np.random.default_rng(0).uniform(0, 100, port["shape"]).astype(port["dtype"])
    interpreter.set_tensor(port["index"], x)
    step: Step = interpreter.invoke
    return step


def onnx_runtime_step(model: Path) -> Step:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options)
    port = session.get_inputs()[0]
    feeds = {port.name: np.random.default_rng(0).random((1, *port.shape[1:]), np.float32)}

    def step() -> None:
        session.run(None, feeds)

    return step


def tempr_rate(model: Path, batch: int, options: argparse.Namespace) -> float:
    command = [options.tempr, "bench", model, "--json", "--threads", "1", "--batch", str(batch)]
    command += ["--seconds", str(options.seconds)]
    return float(json.loads(subprocess.check_output(command))["samples_per_second"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--tempr", default=str(Path(__file__).parents[1] / "build" / "tempr"))
    parser.add_argument("--seconds", type=float, default=0.3, help="for each measurement")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    print("| Samples a second | Peer, one at a time | tempr, one at a time | tempr, in bulk |")
    print("| --- | --: | --: | --: |")
    for model in options.models:
        step = (onnx_runtime_step if model.suffix == ".onnx" else litert_step)(model)
        rounds = [
            (
                steps_per_second(step, options.seconds),
                *(tempr_rate(model, n, options) for n in (1, 256)),
            )
            for _ in range(options.rounds)
        ]
        peer, *ours = (statistics.median(rates) for rates in zip(*rounds, strict=True))
        cells = " | ".join(f"{rate:,.0f} ({rate / peer:.1f}x)" for rate in ours)
        print(f"| `{model.name}` | {peer:,.0f} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
