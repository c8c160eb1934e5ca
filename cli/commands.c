#include "commands.h"

#include <string.h>
#include <strings.h>

static const char *output_of(const invocation *call) {
    return tempr_options_get(call->options, "output");
}

static bool is_named_as_model(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot && (strcasecmp(dot, ".onnx") == 0 || strcasecmp(dot, ".tflite") == 0);
}

static tempr_status run_inspect(invocation *c) {
    return c->model ? tempr_inspect_model(c->ctx, c->model, c->options, &c->result)
                    : tempr_inspect_data(c->ctx, c->data, c->options, &c->result);
}

static tempr_status run_train(invocation *c) {
    return tempr_train(c->ctx, c->data, c->test, c->options, &c->made, &c->result);
}

static tempr_status run_harden(invocation *c) {
    return tempr_harden(c->ctx, c->model, c->data, c->test, c->options, &c->made, &c->result);
}

static tempr_status run_compress(invocation *c) {
    return tempr_compress(c->ctx, c->model, c->data, c->test, c->options, &c->made, &c->result);
}

static tempr_status run_eval(invocation *c) {
    return tempr_eval(c->ctx, c->model, c->data, c->options, &c->result);
}

static tempr_status run_predict(invocation *c) {
    return tempr_predict(c->ctx, c->model, c->data, output_of(c), c->options, &c->result);
}

static tempr_status run_audit(invocation *c) {
    return tempr_audit(c->ctx, c->model, c->data, output_of(c), c->options, &c->result);
}

static tempr_status run_export(invocation *c) {
    return tempr_export(c->ctx, c->model, output_of(c), c->options, &c->result);
}

static tempr_status run_check(invocation *c) {
    return tempr_check(c->ctx, c->paths[0], c->options, &c->result);
}

static tempr_status run_trace(invocation *c) {
    return tempr_trace(c->ctx, c->model, c->paths[1], c->options, &c->result);
}

static tempr_status run_bench(invocation *c) {
    return tempr_bench(c->ctx, c->model, c->options, &c->result);
}

const command commands[] = {
    {"inspect", "MODEL | DATA...", "describe a model or a data set", TEMPR_INSPECT, NEVER, ALWAYS,
     NEVER, run_inspect},
    {"train", "DATA... -o MODEL.onnx", "train or fine-tune a classifier, regression or detector",
     TEMPR_TRAIN, NEVER, ALWAYS, ALWAYS, run_train},
    {"compress", "MODEL DATA... -o MODEL.onnx", "quantise a model to int8", TEMPR_COMPRESS, ALWAYS,
     MAYBE, ALWAYS, run_compress},
    {"eval", "MODEL DATA...", "measure accuracy", TEMPR_EVAL, ALWAYS, ALWAYS, NEVER, run_eval},
    {"predict", "MODEL DATA... [-o OUT.npy|OUT.csv]", "give the model's outputs", TEMPR_PREDICT,
     ALWAYS, ALWAYS, MAYBE, run_predict},
    {"audit", "MODEL DATA... -o DIR", "attack the model, and write a report", TEMPR_AUDIT, ALWAYS,
     ALWAYS, ALWAYS, run_audit},
    {"harden", "MODEL DATA... -o MODEL.onnx --for evasion", "fine-tune a model to withstand attack",
     TEMPR_HARDEN, ALWAYS, ALWAYS, ALWAYS, run_harden},
    {"export", "MODEL -o DIR|OUT.onnx|OUT.tflite", "write C99, ONNX or TFLite", TEMPR_EXPORT,
     ALWAYS, NEVER, ALWAYS, run_export},
    {"check", "DIR", "compare exported C with its manifest", TEMPR_CHECK, NEVER, ONE_PATH, NEVER,
     run_check},
    {"trace", "MODEL LOG", "find the first layer where a device differs", TEMPR_TRACE, ALWAYS,
     ONE_PATH, NEVER, run_trace},
    {"bench", "MODEL | --arch NAME", "time inference, attack or training", TEMPR_BENCH, MAYBE,
     NEVER, NEVER, run_bench},
};

const size_t command_count = sizeof commands / sizeof *commands;

tempr_status command_run(const command *c, invocation *call) {

    const bool inspects_model =
        c->bit == TEMPR_INSPECT && call->path_count == 1 && is_named_as_model(call->paths[0]);
    const size_t models = call->path_count > 0 && (c->model != NEVER || inspects_model);
    tempr_status status =
        models ? tempr_model_load(call->ctx, call->paths[0], &call->model) : TEMPR_OK;
    if (status == TEMPR_OK && call->path_count > models && c->data != ONE_PATH)
        status = tempr_data_load_for(
            call->ctx, tempr_options_get(call->options, "raw") ? NULL : call->model,
            call->paths + models, call->path_count - models, call->options, &call->data);
    if (status == TEMPR_OK && call->test_count)
        status = tempr_data_load_test(call->ctx, call->model, call->test_paths, call->test_count,
                                      call->options, &call->test);
    return status == TEMPR_OK ? c->run(call) : status;
}
