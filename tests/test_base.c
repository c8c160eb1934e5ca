/* Properties of the small pieces that everything else trusts. */
#include <math.h>
#include <sys/wait.h>

#include "base/parallel.h"
#include "base/statistics.h"
#include "graph/memory_plan.h"
#include "graph/scale.h"
#include "support.h"
#include "train/rows.h"

static void blocks_alive_together_never_overlap(void **state) {
    rng random = {7};
    (void)state;
    for (int round = 0; round < 300; round++) {
        memory_block blocks[40] = {0};
        size_t total, sum = 0;
        for (size_t i = 0; i < COUNT_OF(blocks); i++) {
            block_use(&blocks[i], 1 + rng_below(&random, 1000), rng_below(&random, 30));
            block_use(&blocks[i], 0, blocks[i].first + rng_below(&random, 6));
            sum += blocks[i].bytes;
        }
        assert_int_equal(memory_plan(blocks, COUNT_OF(blocks), 16, &total), TEMPR_OK);
        assert_true(total < sum);
        for (const memory_block *a = blocks; a < blocks + COUNT_OF(blocks); a++) {
            assert_true(a->offset % 16 == 0 && a->offset + a->bytes <= total);
            for (const memory_block *b = blocks; b < a; b++)
                assert_true(a->last < b->first || b->last < a->first ||
                            a->offset + a->bytes <= b->offset || b->offset + b->bytes <= a->offset);
        }
    }
}

static void rescaling_stays_within_one_step_of_the_real_product(void **state) {
    rng random = {3};
    (void)state;
    for (int round = 0; round < 100000; round++) {
        const double factor = exp2(-20.0 * rng_uniform(&random) + 3);
        const int32_t value = (int32_t)rng_below(&random, 1 << 24) - (1 << 23);
        assert_true(fabs(trt_rescale(value, scale_from_real(factor)) - value * factor) < 0.8);
    }
}

static void intervals_are_wilsons(void **state) {
    (void)state;
    /* Worked out by solving Wilson's quadratic. */
    assert_float_equal(rate_interval(81, 263).low, 0.2553, 1e-4);
    assert_float_equal(rate_interval(81, 263).high, 0.3662, 1e-4);
    assert_float_equal(rate_interval(0, 20).high, 0.1611, 1e-4);
}

static void numbers_are_read_as_people_type_them(void **state) {
    static const char *const bad[] = {"", "1/0", "0.5x", "nan", "1,5", "8/"};
    double value;
    (void)state;
    assert_true(parse_number(" 8 / 255 ", &value) && value == 8.0 / 255);
    assert_true(parse_number("-1e-3", &value) && value == -0.001);
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(parse_number(bad[i], &value));
}

static void count_task(void *job, size_t task, int worker) {
    ((int *)job)[task] += worker < 5 ? 1 : 100;
}

static void every_task_runs_once(void **state) {
    tempr_context *ctx = tempr_context_create();
    (void)state;
    for (size_t tasks = 0; tasks < 200; tasks++) {
        int counts[200] = {0};
        parallel_for(ctx, 1 + (int)tasks % 5, tasks, count_task, counts);
        for (size_t i = 0; i < COUNT_OF(counts); i++)
            assert_int_equal(counts[i], i < tasks);
    }
    tempr_context_free(ctx);
}

static void a_context_still_works_after_fork(void **state) {
    tempr_context *ctx = tempr_context_create();
    int counts[8] = {0}, outcome;
    (void)state;
    parallel_for(ctx, 3, COUNT_OF(counts), count_task, counts);
    if (fork() == 0) {
        alarm(20);
        parallel_for(ctx, 3, COUNT_OF(counts), count_task, counts);
        tempr_context_free(ctx);
        _exit(counts[7] != 2);
    }
    assert_true(wait(&outcome) > 0 && outcome == 0);
    tempr_context_free(ctx);
}

static void fill_sparsely(rng *random, float *values, size_t count, float density) {
    for (size_t i = 0; i < count; i++)
        values[i] = rng_uniform(random) < density ? rng_uniform(random) - 0.5f : 0;
}

static void passing_over_zeros_changes_no_sum(void **state) {
    enum { MOST = 100, COLUMNS = 256 };
    static float a[MOST * MOST], b[MOST * COLUMNS], bias[COLUMNS], c[2][MOST * COLUMNS];
    int32_t along[MOST], across[MOST], c_rows[MOST];
    rng random = {3};
    (void)state;
    for (size_t round = 0; round < 200; round++) {
        product p = {1 + (int32_t)rng_below(&random, MOST),
                     16 * (1 + (int32_t)rng_below(&random, 16)),
                     1 + (int32_t)rng_below(&random, MOST),
                     a,
                     round % 2 ? along : across,
                     round % 2 ? across : along,
                     b,
                     COLUMNS,
                     NULL,
                     c_rows,
                     round % 3 ? bias : NULL,
                     round % 5 == 0,
                     round % 7 < 3 ? &(bounds){0, 0.4f} : NULL};
        for (int32_t i = 0; i < MOST; i++)
            along[i] = 4 * i, across[i] = 4 * MOST * i, c_rows[i] = 4 * COLUMNS * i;
        fill_sparsely(&random, a, COUNT_OF(a), 0.6f * rng_uniform(&random));
        fill_sparsely(&random, b, COUNT_OF(b), 1);
        fill_sparsely(&random, bias, COLUMNS, 1);
        const kernel_set *kernels;
        for (size_t set = 0; (kernels = kernel_set_at(set)); set++) {
            for (int way = 0; way < 2; way++) {
                p.c = memcpy(c[way], b, sizeof b);
                (way ? kernels->multiply_sparse : kernels->multiply)(&p);
            }
            for (size_t i = 0; i < COUNT_OF(b); i++)
                if (c[0][i] != c[1][i])
                    fail_msg("round %zu, %s: value %zu differs", round, kernels->name, i);
        }
    }
}

static void a_walk_visits_each_member_once(void **state) {
    (void)state;
    for (size_t limit = 1; limit < 3000; limit += 1 + limit / 3) {
        arena memory = {0};
        row_set set, left;
        assert_int_equal(row_set_of_all(&memory, limit, &set), TEMPR_OK);
        for (size_t row = 1; row < limit; row += 3)
            row_set_remove(&set, row);
        assert_int_equal(row_set_copy(&memory, &left, &set), TEMPR_OK);
        row_walk walk = walk_start(&set, (rng){limit});
        size_t rises = 0;
        for (size_t previous = 0; left.count;) {
            const size_t row = walk_next(&walk);
            assert_true(row < limit && row_set_has(&left, row));
            row_set_remove(&left, row);
            rises += row > previous, previous = row;
        }
        assert_true(fabs((double)rises - (double)set.count / 2) <= 2 * sqrt((double)set.count));
        arena_free(&memory);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_alive_together_never_overlap),
        cmocka_unit_test(rescaling_stays_within_one_step_of_the_real_product),
        cmocka_unit_test(intervals_are_wilsons),
        cmocka_unit_test(numbers_are_read_as_people_type_them),
        cmocka_unit_test(passing_over_zeros_changes_no_sum),
        cmocka_unit_test(a_walk_visits_each_member_once),
        cmocka_unit_test(every_task_runs_once),
        cmocka_unit_test(a_context_still_works_after_fork),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
