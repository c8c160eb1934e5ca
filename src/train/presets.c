#include "train/notation.h"

#define SEPARABLE(stride, channels) "dwconv(s=" #stride ") bn relu conv(" #channels ",k=1) bn relu "
#define RESIDUAL(channels)                                                                       \
    "add[conv(" #channels ",s=2) bn relu conv(" #channels ") bn | conv(" #channels ",k=1,s=2)] " \
    "relu "

// clang-format off
static const preset presets[] = {
    {"cnn", "conv(16) bn relu maxpool(2) conv(32) bn relu maxpool(2) dense(128) relu dropout(0.2)",
     {3, {28, 28, 1}}, 10},
    {"mlp", "4*[dense(128) relu]", {1, {115}}, 2},
    {"gru", "gru(64)", {2, {128, 9}}, 6},
    {"lstm", "lstm(64)", {2, {128, 9}}, 6},
    /* The image, keyword and wake-word networks of MLPerf Tiny. */
    {"resnet8", "conv(16) bn relu add[conv(16) bn relu conv(16) bn |] relu "
                RESIDUAL(32) RESIDUAL(64) "gap",
     {3, {32, 32, 3}}, 10},
    {"dscnn", "conv(64,k=10x4,s=2) bn relu dropout(0.2) 4*[" SEPARABLE(1, 64) "] dropout(0.4) gap",
     {3, {49, 10, 1}}, 12},
    {"vww", "conv(8,s=2) bn relu " SEPARABLE(1, 16) SEPARABLE(2, 32) SEPARABLE(1, 32)
            SEPARABLE(2, 64) SEPARABLE(1, 64) SEPARABLE(2, 128) "5*[" SEPARABLE(1, 128) "] "
            SEPARABLE(2, 256) SEPARABLE(1, 256) "gap",
     {3, {96, 96, 3}}, 2},
    {"fer", "conv(16) bn relu maxpool(2) conv(32) bn relu maxpool(2) "
            "2*[conv(64) bn relu maxpool(2)] dense(128) relu",
     {3, {48, 48, 1}}, 7},
};
// clang-format on

const preset *preset_named(const char *name) {
    for (size_t i = 0; i < COUNT_OF(presets); i++)
        if (strcasecmp(presets[i].name, name) == 0)
            return &presets[i];
    return NULL;
}

const char *preset_names(arena *memory) {
    const char *names[COUNT_OF(presets)];
    for (size_t i = 0; i < COUNT_OF(presets); i++)
        names[i] = presets[i].name;
    return text_list_join(memory, &(text_list){names, COUNT_OF(names)}, COUNT_OF(names));
}
