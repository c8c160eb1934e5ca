#include "export/patterns.h"

#include <math.h>

#include "graph/device_plan.h"

tempr_status choose_levels(tempr_context *ctx, const tempr_model *model, float_levels *levels) {
    const bool known =
        model->takes_raw && model->low.count && model->low.count == model->high.count;
    levels->count = known ? model->low.count : 1;
    NEW(&ctx->scratch, levels->lows, levels->count);
    NEW(&ctx->scratch, levels->steps, levels->count);
    for (size_t i = 0; i < levels->count; i++) {
        const double low = known ? model->low.items[i] : -1,
                     high = known ? model->high.items[i] : 1;
        levels->lows[i] = (float)CLAMP(low, -1e30, 1e30);
        levels->steps[i] = ldexpf(1, ilogb(CLAMP((high - low) / 255, 1e-30, 1e27)));
    }
    return TEMPR_OK;
}

tempr_status run_patterns(tempr_context *ctx, const graph *g, const float_levels *levels,
                          char **outputs) {
    const tensor *in = graph_input(g), *out = graph_output(g);
    uint32_t state = TRT_PATTERN_SEED;
    device_plan plan;
    char *device;
    TRY(device_plan_make(&ctx->scratch, g, &plan));
    NEW(&ctx->scratch, device, plan.arena_bytes);
    NEW(&ctx->scratch, *outputs, TRT_PATTERNS * tensor_bytes(out));
    device_plan_reset(&plan, device);
    for (int32_t pattern = 0; pattern < TRT_PATTERNS; pattern++) {
        for (size_t i = 0; i < tensor_size(in); i++) {
            const float level = (float)trt_pattern(&state, pattern);
            element_set(device + plan.offsets[g->inputs.items[0]], in->format.type, i,
                        is_int8(in) ? level - 128
                                    : levels->lows[i % levels->count] +
                                          level * levels->steps[i % levels->count]);
        }
        device_plan_run(&plan, device);
        memcpy(*outputs + pattern * tensor_bytes(out), device + plan.offsets[g->outputs.items[0]],
               tensor_bytes(out));
    }
    if (out->is_unsigned)
        flip_bytes(*outputs, TRT_PATTERNS * tensor_bytes(out));
    return TEMPR_OK;
}
