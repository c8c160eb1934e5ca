"""Intrusion detection on the published data sets, with the commands that the docs give."""

from harness import shared, tempr, unsanitized

pytestmark = unsanitized


def nbaiot():
    return [
        f"{name}={shared(f'data/ids/nbaiot/{name}_traffic.csv.xz')}"
        for name in ("benign", "attack")
    ]


def test_nbaiot_by_default():
    assert tempr("train", *nbaiot(), "-o", "m.onnx")["test"]["balanced_accuracy"] >= 0.999


def test_rednn_in_int8_on_nbaiot():
    result = tempr("train", *nbaiot(), "--method", "rednn", "--weights", "int8", "-o", "m.onnx")
    assert result["nonzero_weights"] <= 0.1 * result["weights"]
    assert result["test"]["balanced_accuracy"] >= 0.998


def test_nsl_kdd_at_one_false_alarm_in_a_hundred():
    train, test = (
        shared(f"data/ids/nsl-kdd/KDD{name}.txt.xz") for name in ("Train+_20Percent", "Test+")
    )
    options = ["--merge-labels", "attack=!normal", "--drop", 43, "--false-alarms", 0.01]
    tempr("train", train, *options, "-o", "m.onnx")
    assert tempr("eval", "m.onnx", test)["accuracy"] >= 0.81
