"""Interrupted and killed runs."""

import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from data_helpers import findings
from harness import STORED, TEMPR, stripes, tempr


def checkpoints():
    return sorted(Path().glob("m.checkpoint-*.onnx"))


def stop(command, how, writes=1, files=1):
    """Signals a run once it has `files` checkpoints, and has since written so many more."""
    with subprocess.Popen(
        [TEMPR, *map(str, command), "--checkpoint-seconds", "0"], stderr=subprocess.PIPE, text=True
    ) as process:
        seen = set()
        while len(seen) < writes and process.poll() is None:
            if len(found := checkpoints()) >= files:
                seen.add(max(path.stat().st_mtime_ns for path in found))
            time.sleep(0.001)
        process.send_signal(how)
        return process.wait(60), process.stderr.read()


@pytest.fixture
def command():
    x, y = stripes(400)
    np.savez("data", x=x, y=y)
    return ["train", "data.npz", "--arch", "conv(4) bn relu dropout(0.1)", "-o", "m.onnx"]


@pytest.mark.parametrize(
    ("options", "files"),
    [
        (["--epochs", 30, "--augment", "noise"], 1),
        (["--epochs", 10, "--method", "rednn", "--optimizer", "sgd"], 1),
        (["--epochs", 10, "--method", "fast", "--weights", "int8", "--batch", 8], 2),
        (["--epochs", 6, "--folds", 3], 3),
    ],
)
def test_a_killed_run_resumes_to_the_same_result(command, options, files):
    whole = tempr(*command, *options)
    Path("m.onnx").unlink()
    for _ in range(2):
        assert stop(command + options, signal.SIGKILL, 15, files)[0] == -signal.SIGKILL
    resumed = tempr(*command, *options, "--threads", 3)
    assert resumed["resumed_step"] > 0 and not checkpoints()
    for key in "model", "history", "test", "cross_validation":
        assert resumed.get(key) == whole.get(key)


def test_an_interrupt_keeps_the_best_model_and_never_replaces_a_finished_one(command):
    endless = [*command, "--epochs", 100_000, "--schedule", "constant"]
    for _ in range(2):
        status, said = stop(endless, signal.SIGINT, 40)
        assert status == 130 and "best model so far is m.onnx" in said
    kept = tempr("eval", "m.onnx", "data.npz")
    assert kept["accuracy"] > 0.8 and "was interrupted" in findings(kept)
    tempr(*command, "--epochs", 1)
    finished = Path("m.onnx").read_bytes()
    (checkpoint,) = checkpoints()
    status, said = stop(endless, signal.SIGINT, 3)
    assert status == 130 and checkpoint.name in said and Path("m.onnx").read_bytes() == finished
    assert tempr("eval", checkpoint, "data.npz")["accuracy"] > 0.8


@pytest.mark.parametrize("change", ["data", "damage"])
def test_a_checkpoint_that_does_not_fit_is_not_used(command, change):
    command += ["--epochs", 20]
    stop(command, signal.SIGKILL, 3)
    if change == "data":
        x, y = stripes(400, seed=1)
        np.savez("data", x=x, y=y)
    else:
        checkpoints()[0].write_bytes(checkpoints()[0].read_bytes()[:-200])
    result = tempr(*command)
    assert result["resumed_step"] == 0 and "started afresh" in findings(result)
    assert result["model"] == tempr(*command)["model"]


def test_a_stored_checkpoint_still_resumes(command):
    shutil.copy(STORED / "format2_rows.npz", "data.npz")
    (stored,) = STORED.glob("m.checkpoint-*.onnx")
    shutil.copy(stored, stored.name)
    assert tempr("eval", stored, "data.npz")["accuracy"] > 0.5
    result = tempr(*command, "--epochs", 30)
    assert result["resumed_step"] > 20 and result["epochs"] == 30 and not checkpoints()
