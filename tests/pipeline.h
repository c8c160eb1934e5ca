/* Every public call in turn, on the data that enter_folder() makes. */
#ifndef TEMPR_TESTS_PIPELINE_H
#define TEMPR_TESTS_PIPELINE_H

#include "support.h"

enum {
    TRAINED,
    COMPRESSED,
    EVALUATED,
    AUDITED,
    EXPORTED,
    CHECKED,
    CONVERTED,
    PREDICTED,
    INSPECTED,
    RESULTS
};

typedef struct {
    tempr_context *ctx;
    tempr_options *options;
    tempr_data *data;
    tempr_model *trained, *compressed, *loaded;
    tempr_runner *runner;
    tempr_result *results[RESULTS];
} pipeline;

static inline tempr_status pipeline_run(pipeline *p, const char *epochs, tempr_progress progress,
                                        void *user) {
    const char *const settings[][2] = {
        {"arch", "conv(4) bn relu"}, {"epochs", epochs}, {"steps", "2"}, {"channels", "last"}};
    ALLOCATE(p->ctx, tempr_context_create());
    ALLOCATE(p->options, tempr_options_create());
    tempr_context *ctx = p->ctx;
    tempr_context_on_progress(ctx, progress, user);
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        TRY(tempr_options_set(ctx, p->options, settings[i][0], settings[i][1]));
    TRY(tempr_data_load(ctx, (const char *[]){"data.npz"}, 1, NULL, &p->data));
    TRY(tempr_train(ctx, p->data, NULL, p->options, &p->trained, &p->results[TRAINED]));
    TRY(tempr_compress(ctx, p->trained, p->data, NULL, NULL, &p->compressed,
                       &p->results[COMPRESSED]));
    TRY(tempr_model_save(ctx, p->compressed, "model.onnx"));
    TRY(tempr_model_load(ctx, "model.onnx", &p->loaded));
    TRY(tempr_eval(ctx, p->loaded, p->data, NULL, &p->results[EVALUATED]));
    TRY(tempr_audit(ctx, p->loaded, p->data, "audit", p->options, &p->results[AUDITED]));

    TRY(tempr_predict(ctx, p->loaded, p->data, "out.csv", NULL, &p->results[PREDICTED]));
    TRY(tempr_inspect_model(ctx, p->loaded, NULL, &p->results[INSPECTED]));
    return tempr_runner_create(ctx, p->loaded, NULL, &p->runner);
}

/* Goes on from the model that pipeline_run() has saved. */
static inline tempr_status pipeline_export(pipeline *p) {
    ALLOCATE(p->ctx, tempr_context_create());
    ALLOCATE(p->options, tempr_options_create());
    TRY(tempr_options_set(p->ctx, p->options, "optimize", "ram"));
    TRY(tempr_model_load(p->ctx, "model.onnx", &p->loaded));
    TRY(tempr_export(p->ctx, p->loaded, "model.tflite", NULL, &p->results[CONVERTED]));
    TRY(tempr_export(p->ctx, p->loaded, "c", p->options, &p->results[EXPORTED]));
    return tempr_check(p->ctx, "c", NULL, &p->results[CHECKED]);
}

static inline void pipeline_free(pipeline *p) {
    for (size_t i = 0; i < RESULTS; i++)
        tempr_result_free(p->results[i]);
    tempr_runner_free(p->runner);
    tempr_model_free(p->trained);
    tempr_model_free(p->compressed);
    tempr_model_free(p->loaded);
    tempr_data_free(p->data);
    tempr_options_free(p->options);
    tempr_context_free(p->ctx);
}

#endif
