"""What comes with exported C: its ends, limits, self-test, trace, layouts and manifest."""

import hashlib
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from emulated import STRICT
from harness import (
    predict_raw,
    random_network,
    refusal,
    run,
    run_exported,
    seeded_inputs,
    tempr,
    through_pipe,
    unsanitized,
)
from onnx import TensorProto, helper, numpy_helper

CLASSIFY = """
#include <stdio.h>
#include "c/net.h"
static uint8_t arena[NET_ARENA_BYTES] __attribute__((aligned(16)));
int main(void) {
    float raw[NET_INPUT_COUNT];
    net_init(arena);
    while (fread(raw, sizeof raw, 1, stdin) == 1) {
        net_input_t *input = net_input(arena);
        if (net_prepare(raw, input) || net_run(input, net_output(arena), arena))
            return 1;
        putchar(net_decide(net_output(arena)));
    }
}
"""


def compile_c(*arguments):
    subprocess.run(["cc", *STRICT, "-O1", *arguments], check=True)


def classes_in_c(model, raw, *options):
    tempr("export", model, "-o", "c", *options)
    Path("main.c").write_text(CLASSIFY)
    compile_c("main.c", "c/net.c")
    return through_pipe(["./a.out"], raw.astype(np.float32), np.uint8).flatten()


def classes_on_host(model, data, *options):
    tempr("predict", model, data, "-o", "out.npy", *options)
    return np.load("out.npy").argmax(axis=1)


@pytest.mark.parametrize("name", ["float", "int8"])
@unsanitized
def test_raw_pictures_get_the_hosts_class(small, name):
    model, data = small / f"{name}.onnx", small / "test.npz"
    got = classes_in_c(model, np.load(data)["x"])
    np.testing.assert_array_equal(got, classes_on_host(model, data))
    assert len(set(got)) == 3
    assert "scales raw data itself" in refusal("export", model, "-o", "c", "--scale", 2)


def test_missing_readings_are_filled_in():
    x = np.random.default_rng(0).lognormal(size=(400, 3)) * [1, 50, 1000]
    frame = pd.DataFrame(x, columns=["a", "b", "c"])
    frame.assign(label=np.where(x[:, 1] > 50, "high", "low")).to_csv("train.csv", index=False)
    tempr("train", "train.csv", "--epochs", 20, "-o", "float.onnx")
    tempr("compress", "float.onnx", "train.csv", "-o", "m.onnx")
    frame.iloc[::3, 1] = np.nan
    frame.to_csv("test.csv", index=False)
    got = classes_in_c("m.onnx", frame.to_numpy())
    np.testing.assert_array_equal(got, classes_on_host("m.onnx", "test.csv"))
    assert set(got) == {0, 1}


@pytest.mark.parametrize("weights", ["fp16", "int8"])
@unsanitized
def test_a_detector_alarms_as_on_the_host(weights):
    random = np.random.default_rng(0)
    x = random.normal(size=(900, 2)) @ random.normal(size=(2, 6)) + random.normal(0, 0.1, (900, 6))
    np.save("train.npy", x[:600].astype(np.float32))
    np.save("x.npy", x[600:].astype(np.float32))
    options = "--task", "anomaly", "--false-alarms", 0.2, "--weights", weights, "--epochs", 5
    threshold = tempr("train", "train.npy", *options, "-o", "m.onnx")["threshold"]["score"]
    tempr("export", "m.onnx", "-o", "m.tflite")
    alarms = classes_in_c("m.onnx", x[600:])
    for model in "m.onnx", "m.tflite":
        assert round(300 * tempr("eval", model, "x.npy")["alarm_rate"]) == alarms.sum() > 30
    stated = re.search(r"NET_THRESHOLD \((.*)f\)", Path("c/net.h").read_text())[1]
    assert np.float32(stated) == np.float32(threshold)


def test_a_regression_names_its_outputs():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(99, 4)), columns=list("abcd"))
    frame.to_csv("t.csv", index=False)
    tempr("train", "t.csv", "--task", "regression", "--label", "c,d", "--epochs", 1, "-o", "m.onnx")
    tempr("export", "m.onnx", "-o", "c")
    header = Path("c/net.h").read_text()
    assert re.search(r'NET_OUTPUT_NAMES \{\W+c\W+d"\}', header) and "decide" not in header
    assert self_test().returncode == 0


def save_model(nodes, shape, outputs, constants, output_type=TensorProto.FLOAT):
    x = helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)
    ys = [helper.make_tensor_value_info(name, output_type, of) for name, of in outputs.items()]
    stored = [numpy_helper.from_array(array, name) for name, array in constants.items()]
    graph = helper.make_graph(nodes, "g", [x], ys, stored)
    opsets = [helper.make_opsetid("", 13)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), "m.onnx")


def foreign_model(outputs, last):
    """Channels first, as PyTorch has them."""
    weights = np.random.default_rng(0).normal(size=(3 * 4 * 5, outputs)).astype(np.float32) / 9
    nodes = [
        helper.make_node("Flatten", ["x"], ["flat"]),
        helper.make_node("MatMul", ["flat", "w"], ["logits"]),
        helper.make_node(last, ["logits"], ["y"]),
    ]
    save_model(nodes, (1, 3, 4, 5), {"y": (1, outputs)}, {"w": weights})
    return weights


SCALING = "--scale", "1/255", "--mean", "0.4,0.5,0.6", "--std", "0.2,0.3,0.25"
RAW = np.random.default_rng(1).integers(0, 256, (200, 3, 4, 5)).astype(np.uint8)
SCALED = (RAW / 255 - np.reshape([0.4, 0.5, 0.6], (3, 1, 1))) / np.reshape(
    [0.2, 0.3, 0.25], (3, 1, 1)
)


def test_a_foreign_models_scaling_is_applied():
    logits = SCALED.reshape(len(RAW), -1) @ foreign_model(4, "Softmax")
    np.testing.assert_array_equal(classes_in_c("m.onnx", RAW, *SCALING), logits.argmax(axis=1))
    assert subprocess.run("./a.out", input=np.full(60, np.nan, "f4").tobytes()).returncode == 1
    assert "channel" in refusal("export", "m.onnx", "-o", "c", "--mean", "1,2")

    np.save("raw.npy", RAW)
    tempr("compress", "m.onnx", "raw.npy", "-o", "int8.onnx", *SCALING)
    np.testing.assert_array_equal(
        classes_in_c("int8.onnx", RAW), classes_on_host("int8.onnx", "raw.npy")
    )


def test_one_output_is_decided_by_its_threshold():
    logits = SCALED.reshape(len(RAW), -1) @ foreign_model(1, "Sigmoid")
    np.testing.assert_array_equal(classes_in_c("m.onnx", RAW, *SCALING), logits[:, 0] > 0)
    np.save("raw.npy", RAW)
    tempr("compress", "m.onnx", "raw.npy", "-o", "int8.onnx", *SCALING)
    tempr("predict", "int8.onnx", "raw.npy", "-o", "out.npy")
    np.testing.assert_array_equal(
        classes_in_c("int8.onnx", RAW), np.load("out.npy").flatten() > 0.5
    )
    assert "#define NET_THRESHOLD (0.5f)" in Path("c/net.h").read_text()


@unsanitized
def test_two_models_link_into_one_cpp_program(small):
    tempr("export", small / "int8.onnx", "-o", "c", "--name", "one", "--optimize", "ram")
    tempr("export", small / "float.onnx", "-o", "c", "--name", "two")
    compile_c("-Ic", "-c", "c/one.c", "c/two.c", *Path("c/selftest").glob("*_selftest.c"))
    Path("main.cpp").write_text(
        '#include "one_selftest.h"\n#include "two_selftest.h"\n'
        "alignas(16) static uint8_t arena[ONE_ARENA_BYTES + TWO_ARENA_BYTES];\n"
        "int main() { return one_selftest(arena) + two_selftest(arena); }\n"
    )
    objects = Path().glob("*.o")
    subprocess.run(["c++", *STRICT[1:], "-Ic", "-Ic/selftest", "main.cpp", *objects], check=True)
    subprocess.run("./a.out", check=True)
    assert "several" in refusal("check", "c") and tempr("check", "c/two.manifest.json")["passed"]


@pytest.mark.parametrize("optimize", ["speed", "ram", "flash"])
@unsanitized
def test_stated_sizes_are_those_of_the_object_file(optimize):
    model = random_network(1)
    exported = tempr("export", model, "-o", "c", "--optimize", optimize)
    inspected = tempr("inspect", model, "--optimize", optimize)
    assert all(exported[key] == inspected[key] for key in ("arena_bytes", "weight_bytes"))
    compile_c("-O0", "-fno-pic", "-fno-stack-protector", "-c", "c/net.c")
    symbols = [
        line.split()
        for line in subprocess.check_output(["nm", "-S", "net.o"], text=True).splitlines()
    ]
    arrays = [int(s[1], 16) for s in symbols if re.match(r"step\d+_", s[-1]) and s[-2] == "r"]
    assert sum(arrays) == exported["weight_bytes"]
    assert {s[-2] for s in symbols} <= set("rtTU")
    assert {s[-1] for s in symbols if s[-2] == "U"} <= {"memcpy", "memmove", "memset"}


def test_an_unrolled_loop_stores_its_weights_once():
    weights = np.random.default_rng(0).normal(size=(32, 32)).astype(np.float32) / 5
    other = weights.copy()
    other[-1, -1] += 1
    nodes, last = [], "x"
    for step, name in enumerate("wwwvww"):
        nodes.append(helper.make_node("MatMul", [last, name], [f"sum{step}"]))
        nodes.append(helper.make_node("Tanh", [f"sum{step}"], [last := f"y{step}"]))
    save_model(nodes, (1, 32), {last: (1, 32)}, {"w": weights, "v": other})
    x = seeded_inputs("m.onnx", 4)
    wanted = predict_raw("m.onnx", x)
    np.testing.assert_allclose(run_exported("m.onnx", x), wanted, atol=1e-5)
    inspected = tempr("inspect", "m.onnx")
    assert inspected["weight_bytes"] == sum(layer["weight_bytes"] for layer in inspected["layers"])
    assert inspected["weight_bytes"] // weights.nbytes == 2
    tempr("export", "m.onnx", "-o", "m.tflite")
    assert Path("m.tflite").stat().st_size < 3 * weights.nbytes
    np.testing.assert_allclose(predict_raw("m.tflite", x), wanted, atol=1e-5)


ALL_OUTPUTS = """
#include <stdio.h>
#include "c/net.h"
static uint8_t arena[NET_ARENA_BYTES] __attribute__((aligned(16)));
int main(void) {
    net_input_t input[NET_INPUT_COUNT];
    net_output_t first[NET_OUTPUT_COUNT];
    net_init(arena);
    while (fread(input, sizeof input, 1, stdin) == 1 && net_run(input, first, arena) == 0) {
        fwrite(first, sizeof first, 1, stdout);
        fwrite(net_output2(arena), sizeof(net_output2_t), NET_OUTPUT2_COUNT, stdout);
        fwrite(net_output3(arena), sizeof(net_output3_t), NET_OUTPUT3_COUNT, stdout);
    }
}
"""


@pytest.mark.parametrize(("optimize", "dtype"), [("ram", np.float32), ("speed", np.uint8)])
@unsanitized
def test_further_outputs_are_left_in_the_arena(optimize, dtype):
    weights = np.random.default_rng(0).normal(size=(4, 4, 3, 3)).astype(np.float32) / 5
    constants = {"w": weights, "scale": np.float32(0.05), "zero": np.uint8(100)}
    nodes, last = [], "x"
    for name in "abcde":
        nodes.append(helper.make_node("Conv", [last, "w"], [last := name], pads=[1] * 4))
    ending, extras = ("Relu", []) if dtype == np.float32 else ("QuantizeLinear", ["scale", "zero"])
    nodes += [helper.make_node(ending, [name, *extras], [name.upper()]) for name in "eac"]
    shape, kind = (1, 4, 12, 9), helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    save_model(nodes, shape, dict.fromkeys("EAC", shape), constants, kind)
    tempr("export", "m.onnx", "-o", "c", "--optimize", optimize)
    Path("main.c").write_text(ALL_OUTPUTS)
    compile_c("main.c", "c/net.c")
    x = seeded_inputs("m.onnx", 3)
    session = onnxruntime.InferenceSession("m.onnx")
    wanted = [np.ravel(session.run(None, {"x": sample[None]})) for sample in x]
    # A sum on a rounding boundary may move by a step.
    tolerance = 1e-4 if dtype == np.float32 else 1
    got = through_pipe(["./a.out"], x, dtype).astype(float)
    np.testing.assert_allclose(got, wanted, atol=tolerance)


def test_a_used_folder_loses_nothing_and_keeps_nothing_stale(small):
    model = small / "int8.onnx"
    for own in "main.c", "main.h", "selftest/main_selftest.c":
        Path("app", own).parent.mkdir(parents=True)
        Path("app", own).write_text("int mine;")
        assert "overwritten" in refusal("export", model, "-o", "app", "--name", "main")
        assert [p.read_text() for p in Path("app").rglob("*.*")] == ["int mine;"]
        shutil.rmtree("app")
    layouts = "plain", "arduino", "zephyr", "esp-idf"
    for first in layouts:
        tempr("export", model, "-o", first, "--layout", first)
        for second in layouts:
            status = run("export", model, "-o", first, "--layout", second).returncode
            assert status == (0 if second == first else 2)
        assert tempr("check", first)["unlisted"] == []
    assert "--layout" in refusal("export", model, "-o", "plain", "--layout", "zephyr")
    for layout in layouts[1:]:
        options = "--layout", layout, "--name", "ne"
        assert "overwritten" in refusal("export", model, "-o", layout, *options)
    # The compiler would take this header before include/net.h.
    Path("zephyr/net.h").touch()
    Path("zephyr/selftest/extra.c").touch()
    assert tempr("check", "zephyr")["unlisted"] == ["net.h", "selftest/extra.c"]
    assert "does not cover: net.h" in run("check", "zephyr").stdout


def test_limits_choose_a_plan_or_refuse():
    model = random_network(1)
    speed, ram, flash = (
        tempr("inspect", model, "--optimize", o) for o in ("speed", "ram", "flash")
    )
    assert (
        ram["arena_bytes"] < speed["arena_bytes"] and flash["weight_bytes"] < speed["weight_bytes"]
    )
    least = min(ram["arena_bytes"], flash["arena_bytes"])
    assert f"{least:,}" in refusal("export", model, "-o", "c", "--ram", least - 1)
    assert "does not fit" in refusal(
        "export", model, "-o", "c", "--flash", flash["weight_bytes"] - 1
    )
    assert "which fits" in refusal(
        "export", model, "-o", "c", "--ram", least, "--optimize", "speed"
    )
    assert not Path("c").exists()
    for plan, option, field in (
        (speed, "ram", "arena"),
        (ram, "ram", "arena"),
        (flash, "flash", "weight"),
    ):
        exported = tempr("export", model, "-o", "c", f"--{option}", plan[f"{field}_bytes"])
        assert exported["optimize"] == plan["optimize"]
    assert "leaves 0 bytes for the code" in json.dumps(exported)


def cmake_project(*lines):
    Path("CMakeLists.txt").write_text(
        "\n".join(["cmake_minimum_required(VERSION 3.13)", "project(p C)", *lines])
    )
    subprocess.run(["cmake", "-S.", "-Bb"], check=True, stdout=subprocess.DEVNULL)


def self_test(*flags):
    compile_c(*flags, "-Ic", "c/net.c", *Path("c/selftest").glob("*.c"))
    return subprocess.run("./a.out", capture_output=True, text=True)


def damage(array):
    source = Path("c/net.c")
    text, count = re.subn(rf"( {array}\[\d+\] = \{{\s*)[^,]+", r"\g<1>999999", source.read_text())
    assert count == 1
    source.write_text(text)


@unsanitized
def test_the_cmake_file_builds_the_self_test(small):
    tempr("export", small / "int8.onnx", "-o", "c")
    cmake_project("include(c/net.cmake)")
    subprocess.run(["cmake", "--build", "b", "-t", "net_selftest_main"], check=True)
    assert subprocess.check_output("b/net_selftest_main") == b"net: the self-test passed\n"


@pytest.mark.parametrize(("number", "optimize"), [(1, "ram"), (7, "speed"), (13, "flash")])
@unsanitized
def test_the_self_test_notices_a_fault_and_the_trace_finds_it(number, optimize):
    model = random_network(number)
    tempr("export", model, "-o", "c", "--optimize", optimize)
    done = self_test("-DNET_TRACE")
    Path("log").write_text(
        "booting\n" + done.stdout.replace("tempr-", "[uart] tempr-").replace("\n", "\r\n")
    )
    assert done.returncode == 0 and tempr("trace", model, "log")["runs"] == 4

    layers = re.findall(
        r"Layer (\d+):[^;]+;\nstatic const \w+ (\w+_bias)", Path("c/net.c").read_text()
    )
    damage(layers[-1][1])
    done = self_test()
    assert done.returncode != 0 and "FAILED" in done.stdout
    layer, array = layers[len(layers) // 2]
    damage(array)
    Path("log").write_text(self_test("-DNET_TRACE").stdout)
    found = tempr("trace", model, "log", status=1)["difference"]
    assert (found["layer"], found["index"]) == (int(layer), 0)
    assert found["operator"] == tempr("inspect", model)["layers"][int(layer) - 1]["operator"]


def test_a_bad_log_never_passes(small):
    model = small / "int8.onnx"
    tempr("export", model, "-o", "c")
    lines = self_test("-DNET_TRACE").stdout.splitlines(keepends=True)
    for kept, problem in [
        (["hello\n"], "no trace"),
        (lines[:-3], "stops short"),
        (lines[:1] + lines[2:], "lost"),
        ([lines[0].replace(" 0000 ", " 00x0 ")], "garbled"),
        ([lines[0].replace(" 0000 ", " 0fff ")], "another model"),
    ]:
        Path("log").write_text("".join(kept))
        assert problem in refusal("trace", model, "log")
    random = np.random.default_rng(0)
    for _ in range(30):
        log = np.frombuffer("".join(lines[:60]).encode(), np.uint8).copy()
        log[random.integers(0, len(log), 2)] = random.choice(list(b"0f \n\0"), 2)
        log.tofile("log")
        assert run("trace", model, "log").returncode in (0, 1, 2)


# Stand-ins for the two build systems' own commands.
ZEPHYR = """
macro(zephyr_library)
  add_library(module STATIC)
endmacro()
macro(zephyr_library_sources)
  target_sources(module PRIVATE ${ARGN})
endmacro()
macro(zephyr_include_directories)
  target_include_directories(module PUBLIC ${ARGN})
endmacro()"""
ESP_IDF = """
macro(idf_component_register)
  cmake_parse_arguments(given "" "" "SRCS;INCLUDE_DIRS" ${ARGN})
  add_library(module STATIC ${given_SRCS})
  target_include_directories(module PUBLIC ${given_INCLUDE_DIRS})
endmacro()"""


@pytest.mark.parametrize(
    ("layout", "commands", "marker"),
    [("zephyr", ZEPHYR, "zephyr/module.yml"), ("esp-idf", ESP_IDF, "idf_component.yml")],
    ids=["zephyr", "esp-idf"],
)
@unsanitized
def test_module_layouts(small, layout, commands, marker):
    for _ in range(2):
        tempr("export", small / "int8.onnx", "-o", "c", "--layout", layout)
    assert Path("c", marker).exists() and tempr("check", "c")["passed"]
    Path("main.c").write_text(
        '#include "net_selftest.h"\n_Alignas(16) uint8_t arena[NET_ARENA_BYTES];\n'
        "int main(void) { return net_selftest(arena); }\n"
    )
    cmake_project(
        commands,
        "add_subdirectory(c)",
        "add_executable(app main.c)",
        "target_link_libraries(app module)",
    )
    subprocess.run(["cmake", "--build", "b"], check=True)
    subprocess.run("b/app", check=True)
    # The project's own file is not ours to replace.
    assert "overwritten" in refusal("export", small / "int8.onnx", "-o", ".", "--layout", layout)
    assert not Path("net.c").exists()


def test_arduino_layout(small):
    tempr("export", small / "int8.onnx", "-o", "c", "--layout", "arduino")
    fields = dict(re.findall(r"(?m)^(\w+)=(.*)", Path("c/library.properties").read_text()))
    assert fields["name"] == "net" and Path("c/src", fields["includes"]).exists()
    compile_c("-Ic/src", "-c", "c/src/net.c", "c/examples/SelfTest/net_selftest.c")
    Path("main.cpp").write_text(
        "#include <stdio.h>\n"
        "struct { void begin(long) {} void println(const char *s) { puts(s); } } Serial;\n"
        'void delay(int) {}\n#include "c/examples/SelfTest/SelfTest.ino"\n'
        "int main() { setup(); loop(); }\n"
    )
    subprocess.run(["c++", "-Ic/src", "main.cpp", "net.o", "net_selftest.o"], check=True)
    assert subprocess.check_output("./a.out") == b"net: the self-test passed\n"


def openssl(command):
    subprocess.run(["openssl", *command.split()], check=True, capture_output=True)


def sha256(path):
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def failed_checks(*options):
    result = tempr("check", "c", *options, status=1)
    return [item["what"] for item in result["checked"] if not item["passed"]]


def test_the_manifest_ties_model_sources_and_audit(small):
    model, other = small / "int8.onnx", small / "float.onnx"
    for path, folder in (model, "audit"), (other, "other"):
        tempr("audit", path, small / "test.npz", "--checks", "accuracy", "-o", folder)
    for key in "key", "stranger":
        openssl(f"genpkey -algorithm ed25519 -out {key}.pem")
        openssl(f"pkey -pubout -in {key}.pem -out {key}.pub")
    assert "another model" in refusal("export", model, "-o", "c", "--report", "other")
    assert "private" in refusal("export", model, "-o", "c", "--sign", "key.pub")
    assert not Path("c").exists()

    tempr("export", model, "-o", "c", "--report", "audit", "--sign", "key.pem")
    path = Path("c/net.manifest.json")
    manifest = json.loads(path.read_text())
    assert (manifest["model_sha256"], manifest["report_sha256"]) == (
        sha256(model),
        sha256("audit/report.json"),
    )
    sources = [p for p in Path("c").rglob("*") if p.is_file() and "manifest" not in p.name]
    assert manifest["files"] == {os.path.relpath(p, "c"): sha256(p) for p in sources}
    openssl(f"pkeyutl -verify -pubin -inkey key.pub -rawin -in {path} -sigfile {path}.sig")
    everything = "--model", model, "--report", "audit/report.json", "--public-key", "key.pub"
    assert len(tempr("check", "c", *everything)["checked"]) == len(sources) + 3
    assert "not checked" in run("check", "c").stdout

    assert failed_checks("--model", other) == ["The model"]
    assert failed_checks("--report", "other") == ["The audit"]
    assert failed_checks("--public-key", "stranger.pub") == ["The signature"]
    before = sha256("c/net.c")
    Path("c/net.c").write_text(Path("c/net.c").read_text() + "changed")
    shutil.move("c/net.h", "net.h")
    assert failed_checks(*everything) == ["net.c", "net.h"]
    shutil.move("net.h", "c/net.h")
    path.write_text(path.read_text().replace(before, sha256("c/net.c")))
    assert failed_checks(*everything) == ["The signature"]

    tempr("export", model, "-o", "c")
    assert sha256("c/net.c") == before and not Path(f"{path}.sig").exists()
    assert failed_checks(*everything) == ["The signature", "The audit"]
    for text in "", "[]", '{"format": 2}', '{"format": 1, "files": {"../key.pem": ""}}':
        path.write_text(text)
        assert str(path) in refusal("check", "c")


DRAW = """
#include <stdio.h>
#include <stdlib.h>
#include "c/net.h"
static uint8_t arena[NET_ARENA_BYTES] __attribute__((aligned(16)));
int main(int argc, char **argv) {
    const float zeros[NET_INPUT_COUNT] = {0};
    float drawn[NET_OUTPUT_COUNT];
    net_init(arena);
    net_seed(arena, (uint64_t)atoi(argv[argc - 1]));
    for (int run = 0; run < 500 && net_run(zeros, drawn, arena) == 0; run++)
        fwrite(drawn, sizeof drawn, 1, stdout);
}
"""


@pytest.mark.parametrize("goal", ["speed", "ram"])
@pytest.mark.parametrize(("kind", "mean", "variance"), [("Normal", 0, 1), ("Uniform", 0.5, 1 / 12)])
def test_random_layers_draw_from_a_seed(goal, kind, mean, variance):
    nodes = [helper.make_node(f"Random{kind}Like", ["x"], [name]) for name in "ab"]
    nodes += [helper.make_node("Add", [*names], [out]) for names, out in (("ab", "c"), ("cx", "y"))]
    ports = [[helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, 20])] for name in "xy"]
    onnx.save(helper.make_model(helper.make_graph(nodes, "noisy", *ports)), "m.onnx")
    exported = tempr("export", "m.onnx", "--optimize", goal, "-o", "c")
    assert exported["arena_bytes"] == tempr("inspect", "m.onnx", "--optimize", goal)["arena_bytes"]
    Path("main.c").write_text(DRAW)
    compile_c("main.c", "c/net.c")
    first, again, other = (subprocess.check_output(["./a.out", seed]) for seed in "112")
    assert self_test().returncode == 0
    assert first == again != other
    drawn = np.frombuffer(first, np.float32).reshape(500, 20)
    assert drawn.mean() == pytest.approx(2 * mean, abs=0.05)
    for axis in 0, 1:  # independent across layers, values and runs
        assert drawn.var(axis, ddof=1).mean() == pytest.approx(2 * variance, rel=0.06)
