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

static void any_allocation_may_fail(void **state) {
    long nth = 0, refused = 0;
    (void)state;
    do {
        pipeline p = {0};
        until_failure = ++nth;
        const tempr_status status = pipeline_run(&p, "1", NULL, NULL);
        if (status != TEMPR_OK && status != TEMPR_NO_MEMORY)
            fail_msg("allocation %ld: %s", nth, tempr_message(p.ctx));
        refused += status == TEMPR_NO_MEMORY;
        pipeline_free(&p);
    } while (until_failure == 0);
    until_failure = 0;
    assert_true(nth > 500 && refused > nth - 20);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_allocation_may_fail)};
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
