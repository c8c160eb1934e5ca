/* Recomputing only what a change touches must give what a whole pass gives: exactly for int8, and
 * within rounding for floats. Every operator meets seeded changes, some kept and some dropped. */
#include <math.h>
#include <stdio.h>

#include "engine/incremental.h"
#include "op_cases.h"

#define CASES 20
#define CHANGES 12
/* Of the largest output. Winograd and running sums each lose a few bits. */
#define TOLERANCE 2e-4f

static void change_a_little(const tensor *in, char *values, rng *random) {
    const size_t size = tensor_size(in), each = type_size(in->format.type);
    for (size_t runs = rng_below(random, 4); runs > 0; runs--) {
        const size_t start = rng_below(random, size), length = 1 + rng_below(random, 9);
        fill_randomly(values + start * each, in->format.type, MIN(length, size - start), random);
    }
}

static bool agree(const tensor *out, const void *whole, const void *partial) {
    const float *a = whole, *b = partial;
    float largest = 1, gap = 0;
    if (memcmp(whole, partial, tensor_bytes(out)) == 0)
        return true;
    for (size_t i = 0; !is_int8(out) && i < tensor_size(out); i++)
        largest = fmaxf(largest, fabsf(a[i])), gap = fmaxf(gap, fabsf(a[i] - b[i]));
    return !is_int8(out) && gap <= TOLERANCE * largest;
}

static tempr_status run_case(tempr_context *ctx, const op *kind, size_t number, size_t *compared) {
    rng random = rng_fork((rng){(uint8_t)*kind->name}, number);
    graph g = {.memory = &ctx->scratch};
    incremental **runs;
    engine *e;
    char *kept;
    if (make_case(ctx, kind, number % 2, &random, &g) != TEMPR_OK || g.inputs.count > 1)
        return TEMPR_OK;
    const tensor *in = graph_input(&g);
    TRY(engine_create(ctx, g.memory, &g, ENGINE_INFER, &e));
    TRY(incremental_create(ctx, g.memory, &g, &runs));
    NEW(g.memory, kept, tensor_bytes(in));
    fill_randomly(kept, in->format.type, tensor_size(in), &random);
    for (int change = 0; change < CHANGES; change++, ++*compared) {
        char *input = memcpy(workspace_input(e->workspaces), kept, tensor_bytes(in));
        change_a_little(in, input, &random);
        memcpy(incremental_input(*runs), input, tensor_bytes(in));
        workspace_forward(e->workspaces, 1, (rng){0});
        if (!agree(graph_output(&g), workspace_output(e->workspaces),
                   workspace_output(incremental_forward(*runs))))
            return FAIL(ctx, TEMPR_BAD_MODEL, "change %d gives another output", change);
        if (rng_sign(&random) > 0) {
            incremental_keep(*runs);
            memcpy(kept, input, tensor_bytes(in));
        }
    }
    return TEMPR_OK;
}

static size_t count_failures(tempr_context *ctx, const tempr_options *options, const op *kind,
                             size_t *compared) {
    size_t failed = 0;
    if (kind == &op_dropout || kind == &op_batch_norm) /* only training has these */
        return 0;
    if (kind == &op_normal || kind == &op_uniform) /* attacks give these whole passes */
        return 0;
    for (size_t number = 0; number < CASES * (kind->macs ? 10 : 1); number++) {
        call_begin(ctx, options);
        if (call_end(ctx, run_case(ctx, kind, number, compared)) != TEMPR_OK && failed++ < 3)
            printf("%s, case %zu, %s: %s\n", kind->name, number, options->isa, tempr_message(ctx));
    }
    return failed;
}

int main(void) {
    tempr_context *ctx = tempr_context_create();
    tempr_options *options = tempr_options_create();
    size_t failed = 0, compared = 0;
    for (size_t set = 0; ctx && options && kernel_set_at(set); set++) {
        options->isa = kernel_set_at(set)->name;
        options->threads = 1;
#define X(name) failed += count_failures(ctx, options, &op_##name, &compared);
        EACH_OP(X)
    }
    printf("%zu passes compared, %zu cases failed\n", compared, failed);
    tempr_options_free(options);
    tempr_context_free(ctx);
    return failed > 0 || compared == 0;
}
