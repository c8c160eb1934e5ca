/* The library as a C program uses it. */
#include <string.h>

#include "pipeline.h"

static void the_pipeline_learns_and_reports(void **state) {
    pipeline p = {0};
    double accuracy, audited;
    (void)state;
    assert_int_equal(pipeline_run(&p, "40", NULL, NULL), TEMPR_OK);
    assert_true(tempr_result_number(p.results[EVALUATED], "accuracy", &accuracy) &&
                accuracy > 0.95);
    assert_true(tempr_result_number(p.results[AUDITED], "checks.accuracy.accuracy", &audited) &&
                audited == accuracy);
    assert_false(tempr_result_number(p.results[AUDITED], "checks.nothing", &audited));
    assert_true(tempr_result_passed(p.results[AUDITED]));

    const tempr_tensor_info input = tempr_model_input(p.loaded);
    assert_true(input.type == TEMPR_INT8 && input.count == PIXELS && input.scale == 1 &&
                input.zero_point == -128);
    int8_t pictures[2][PIXELS], scores[2][2];
    for (size_t i = 0; i < sizeof pictures; i++)
        pictures[i / PIXELS][i % PIXELS] = (int8_t)(i / PIXELS == i % 2 ? 47 : -53);
    tempr_runner_infer(p.runner, pictures, scores, 2);
    assert_true(scores[0][0] > scores[0][1] && scores[1][1] > scores[1][0]);
    pipeline_free(&p);
}

static bool count_down(void *user, const char *stage, size_t done, size_t total) {
    assert_true(*stage && (total == 0 || done <= total));
    return --*(int *)user > 0;
}

static void every_stage_can_be_cancelled(void **state) {
    tempr_status status = TEMPR_CANCELLED;
    int cancelled = 0;
    (void)state;
    while (status == TEMPR_CANCELLED) {
        pipeline p = {0};
        status = pipeline_run(&p, "1", count_down, &(int){++cancelled});
        pipeline_free(&p);
    }
    assert_int_equal(status, TEMPR_OK);
    assert_true(cancelled > 5);
}

static void a_failed_call_gives_null_and_a_cause(void **state) {
    tempr_context *ctx = tempr_context_create();
    tempr_options *options = tempr_options_create();
    tempr_model *model = (tempr_model *)ctx;
    (void)state;
    assert_int_equal(tempr_model_load(ctx, "data.npz", &model), TEMPR_BAD_MODEL);
    assert_null(model);
    assert_non_null(strstr(tempr_message(ctx), "data.npz: not an ONNX or TFLite model"));
    assert_int_equal(tempr_options_set(ctx, options, "eps", "-8"), TEMPR_BAD_OPTION);
    assert_null(tempr_options_get(options, "eps"));
    tempr_options_free(options);
    tempr_context_free(ctx);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_pipeline_learns_and_reports),
        cmocka_unit_test(every_stage_can_be_cancelled),
        cmocka_unit_test(a_failed_call_gives_null_and_a_cause),
    };
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
