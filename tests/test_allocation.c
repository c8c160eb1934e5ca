/* Fails the library's first allocation, then its second, and so on until a run ends untouched.
 * Nothing may crash, and under the sanitisers nothing may leak. */
#include "pipeline.h"

static long until_failure;

static bool fails(void) {
    return until_failure > 0 && --until_failure == 0;
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *block, size_t size);

void *__wrap_calloc(size_t count, size_t size) {
    return fails() ? NULL : __real_calloc(count, size);
}

void *__wrap_realloc(void *block, size_t size) {
    return fails() ? NULL : __real_realloc(block, size);
}
// NOLINTEND(bugprone-reserved-identifier)

/* Runs `attempt` with each allocation failing in turn, and returns how many there are. */
static long fail_each_allocation(tempr_status (*attempt)(pipeline *p)) {
    long nth = 0, refused = 0;
    do {
        pipeline p = {0};
        until_failure = ++nth;
        const tempr_status status = attempt(&p);
        if (status != TEMPR_OK && status != TEMPR_NO_MEMORY)
            fail_msg("allocation %ld: %s", nth, tempr_message(p.ctx));
        refused += status == TEMPR_NO_MEMORY;
        pipeline_free(&p);
    } while (until_failure == 0);
    until_failure = 0;
    assert_true(refused > nth - 40); /* messages do without the memory for quotes and lists */
    return nth;
}

static tempr_status use_arrays(pipeline *p) {
    return pipeline_run(p, "1", NULL, NULL);
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    assert_true(fail_each_allocation(use_arrays) > 500);
    assert_true(fail_each_allocation(pipeline_export) > 200);
}

static tempr_status use_table(pipeline *p) {
    ALLOCATE(p->ctx, tempr_context_create());
    ALLOCATE(p->options, tempr_options_create());
    tempr_context *ctx = p->ctx;
    TRY(tempr_options_set(ctx, p->options, "arch", "dense(2)"));
    TRY(tempr_options_set(ctx, p->options, "epochs", "1"));
    TRY(tempr_options_set(ctx, p->options, "threads", "1"));
    TRY(tempr_options_set(ctx, p->options, "column-scaling", "zscore"));
    TRY(tempr_data_load(ctx, (const char *[]){"table.csv"}, 1, p->options, &p->data));
    TRY(tempr_inspect_data(ctx, p->data, p->options, &p->results[INSPECTED]));
    TRY(tempr_train(ctx, p->data, NULL, p->options, &p->trained, &p->results[TRAINED]));
    TRY(tempr_model_save(ctx, p->trained, "table.onnx"));
    TRY(tempr_model_load(ctx, "table.onnx", &p->loaded));
    return tempr_eval(ctx, p->loaded, p->data, p->options, &p->results[EVALUATED]);
}

static tempr_status harden_table_model(pipeline *p) {
    const char *const settings[][2] = {{"for", "evasion"},  {"method", "fast"},
                                       {"attacks", "fgsm"}, {"epochs", "1"},
                                       {"threads", "1"},    {"augment", "noise"}};
    ALLOCATE(p->ctx, tempr_context_create());
    ALLOCATE(p->options, tempr_options_create());
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        TRY(tempr_options_set(p->ctx, p->options, settings[i][0], settings[i][1]));
    TRY(tempr_data_load(p->ctx, (const char *[]){"table.csv"}, 1, p->options, &p->data));
    TRY(tempr_model_load(p->ctx, "table.onnx", &p->loaded));
    return tempr_harden(p->ctx, p->loaded, p->data, NULL, p->options, &p->trained,
                        &p->results[TRAINED]);
}

static void any_allocation_for_a_table_may_fail(void **state) {
    FILE *out = fopen("table.csv", "w");
    (void)state;
    assert_non_null(out);
    fputs("A title\nid;size;kind;label\n", out);
    for (int i = 0; i < 24; i++)
        fprintf(out, "%d;%s%d;%s;%s\n", i, i ? "1,5e" : "", i % 9, i % 3 ? "caf\xe9" : "",
                i % 2 ? "on" : "OFF");
    fclose(out);
    assert_true(fail_each_allocation(use_table) > 300);
    assert_true(fail_each_allocation(harden_table_model) > 300);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_allocation_may_fail),
                                       cmocka_unit_test(any_allocation_for_a_table_may_fail)};
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
