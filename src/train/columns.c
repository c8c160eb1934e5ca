#include "train/columns.h"

#include <float.h>
#include <stdlib.h>

#include "base/parallel.h"
#include "base/statistics.h"
#include "infer/describe.h"
#include "train/front.h"

/* Medians and the choice of scaling come from this many rows, and bounds from all. */
#define ROWS_FOR_SHAPE 4096
#define ROWS_PER_TASK 1024
/* How much more of its range a column must fill after the logarithm, to get it. */
#define LOG_ADVANTAGE 2

typedef struct {
    float low, high;
    bool has_fraction;
} extent;

typedef struct {
    tempr_context *ctx;
    const tempr_data *view;
    const row_set *rows;
    tempr_model *model;
    extent *extents;              /* for each worker and column, and at last for each column */
    float *values;                /* a sample of one column */
    size_t *sample, sample_count; /* of the rows, at random */
    row_walk walk;                /* goes on from the sample */
    uint32_t *columns;
    text_list coarse; /* columns whose variation float32 cannot hold */
} fitting;

static void widen(extent *e, extent by) {
    *e = (extent){MIN(e->low, by.low), MAX(e->high, by.high), e->has_fraction || by.has_fraction};
}

static void measure_task(void *job, size_t task, int worker) {
    const fitting *f = job;
    const table *t = f->view->table;
    extent *extents = f->extents + worker * t->width;
    for (size_t i = task * ROWS_PER_TASK; i < MIN((task + 1) * ROWS_PER_TASK, f->rows->limit);
         i++) {
        if (!row_set_has(f->rows, i))
            continue;
        const cell *cells = cells_of(f->view, i);
        for (size_t c = 0; c < t->width; c++) {
            const float value = cell_value(t, cells[c]);
            if (isfinite(value))
                widen(&extents[c],
                      (extent){value, value,
                               fabsf(value) < 0x1p23f && value != (float)(int32_t)value});
        }
    }
}

static tempr_status measure_extents(fitting *f) {
    const size_t width = f->view->table->width, tasks = DIVIDE_UP(f->rows->limit, ROWS_PER_TASK);
    const size_t workers = MIN((size_t)parallel_workers(f->ctx), tasks);
    NEW(&f->ctx->scratch, f->extents, workers * width);
    for (size_t i = 0; i < workers * width; i++)
        f->extents[i] = (extent){INFINITY, -INFINITY};
    parallel_for(f->ctx, (int)workers, tasks, measure_task, f);
    for (size_t i = width; i < workers * width; i++)
        widen(&f->extents[i % width], f->extents[i]);
    return TEMPR_OK;
}

/* An infinite `spread` makes the network ignore the input. */
static tempr_status add_input(fitting *f, table_input input, extent range, double centre,
                              double spread) {
    tempr_model *m = f->model;
    size_t count = m->columns.count;
    if (count == MOST_COLUMNS)
        return FAIL(f->ctx, TEMPR_UNSUPPORTED, "the table makes over %d inputs", MOST_COLUMNS);
    APPEND(&f->ctx->scratch, f->columns, count, (uint32_t)input.position);
    APPEND(&m->memory, m->columns.items, m->columns.count, input);
    APPEND(&m->memory, m->low.items, m->low.count, range.low);
    APPEND(&m->memory, m->high.items, m->high.count, range.high);
    APPEND(&m->memory, m->scaling.mean.items, m->scaling.mean.count, centre);
    APPEND(&m->memory, m->scaling.std.items, m->scaling.std.count, spread);
    return TEMPR_OK;
}

static tempr_status add_categories(fitting *f, table_input input) {
    const table *t = f->view->table;
    arena *scratch = &f->ctx->scratch;
    text_map seen = {0};
    text_list names = {0};
    EACH_ROW (row, f->rows) {
        const cell c = cells_of(f->view, row)[input.position];
        const char *name;
        if (text_map_find(&seen, 0, &c, sizeof c))
            continue;
        if (c == CELL_OTHER_WORD || names.count == MOST_WORDS)
            return FAIL(f->ctx, TEMPR_BAD_DATA, "column %s has over %d categories; leave it out",
                        column_title(f->ctx, &t->columns[input.position]), MOST_WORDS);
        TRY(text_map_add(scratch, &seen, 0, &c, sizeof c, 0));
        ALLOCATE(name, cell_text(scratch, t, c));
        APPEND(scratch, names.items, names.count, name);
    }
    text_list_sort_unique(&names);
    input.kind = INPUT_ONE_HOT;
    for (size_t i = 0; i < names.count; i++) {
        input.category = names.items[i];
        input.fill = !*input.category; /* missing cells are a category of their own */
        TRY(add_input(f, input, (extent){0, 1}, 0, 1));
    }
    return TEMPR_OK;
}

/* Sorted, and without missing or infinite cells. */
static size_t sample_column(const fitting *f, size_t column) {
    row_walk further = f->walk;
    size_t count = 0;
    for (size_t i = 0; i < f->rows->count && count < ROWS_FOR_SHAPE; i++) {
        const size_t row = i < f->sample_count ? f->sample[i] : walk_next(&further);
        f->values[count] = cell_value(f->view->table, cells_of(f->view, row)[column]);
        count += isfinite(f->values[count]);
    }
    sort_falling(f->values, count);
    return count;
}

static double seen_as(float value, bool logged) {
    return logged ? signed_log(value) : value;
}

/* How far a usual value lies from the median, as a share of the range. */
static double share_filled(const float *values, size_t count, extent range, bool logged) {
    const double median = seen_as(values[count / 2], logged);
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += fabs(seen_as(values[i], logged) - median);
    return sum / (double)count / (seen_as(range.high, logged) - seen_as(range.low, logged));
}

static tempr_status add_numbers(fitting *f, table_input input) {
    const char *method = f->ctx->options->column_scaling;
    const size_t count = sample_column(f, (size_t)input.position);
    const extent range = count ? f->extents[input.position] : (extent){0, 0};
    const bool automatic = strcmp(method, "auto") == 0;
    input.fill = count ? f->values[count / 2] : 0;
    input.kind = range.has_fraction                  ? INPUT_CONTINUOUS
                 : range.low >= 0 && range.high <= 1 ? INPUT_BINARY
                                                     : INPUT_INTEGER;
    input.logged = range.high > range.low &&
                   (automatic ? share_filled(f->values, count, range, true) >
                                    LOG_ADVANTAGE * share_filled(f->values, count, range, false)
                              : strcmp(method, "log") == 0);
    if (fabsf(range.low) > 0x1p20f && too_fine_for_float(range.low, range.high))
        TRY(text_list_add(&f->ctx->scratch, &f->coarse,
                          column_title(f->ctx, &f->view->table->columns[input.position])));
    const double low = seen_as(range.low, input.logged), high = seen_as(range.high, input.logged);
    /* No training row shows what another value would mean. To a detector, it is an anomaly. */
    if (high - low < 1e-30)
        return add_input(f, input, range, low,
                         f->model->task == TASK_ANOMALY ? fmax(fabs(low), 1) / 100 : INFINITY);
    if (strcmp(method, "minmax") == 0 || (automatic && input.kind == INPUT_BINARY))
        return add_input(f, input, range, low, high - low);
    double mean = 0, squares = 0;
    for (size_t i = 0; i < count; i++)
        mean += seen_as(f->values[i], input.logged) / (double)count;
    for (size_t i = 0; i < count; i++)
        squares += pow(seen_as(f->values[i], input.logged) - mean, 2);
    return add_input(f, input, range, mean,
                     limited_spread(sqrt(squares / (double)count), mean, low, high));
}

static int32_t width_in_use(const table *t, const column_roles *roles) {
    size_t width = t->width;
    while (roles->left_out[width - 1] && t->columns[width - 1].profile.missing == t->rows)
        width--;
    return (int32_t)width;
}

tempr_status fit_columns(tempr_context *ctx, tempr_data *view, const column_roles *roles,
                         const row_set *rows, tempr_model *model) {
    const table *t = view->table;
    table_inputs *inputs = &model->columns;
    fitting f = {ctx, view, rows, model};
    NEW(&ctx->scratch, f.values, ROWS_FOR_SHAPE);
    NEW(&ctx->scratch, f.sample, ROWS_FOR_SHAPE);
    f.walk = walk_start(rows, rng_for(ctx->options->seed, RANDOM_SAMPLE));
    while (f.sample_count < MIN(rows->count, ROWS_FOR_SHAPE))
        f.sample[f.sample_count++] = walk_next(&f.walk);
    TRY(measure_extents(&f));
    for (size_t c = 0; c < t->width; c++) {
        const table_input input = {t->columns[c].name, .position = (int32_t)c};
        if (!roles->left_out[c] && (ptrdiff_t)c != roles->label)
            TRY((is_text_column(&t->columns[c]) ? add_categories : add_numbers)(&f, input));
    }
    if (inputs->count == 0)
        return FAIL(ctx, TEMPR_BAD_DATA,
                    "no column is left to learn from; inspect says why, and --keep overrules it");
    inputs->named = t->named;
    inputs->width = width_in_use(t, roles);
    inputs->label = roles->label == NO_COLUMN ? NULL : t->columns[roles->label].name;
    inputs->label_position = (int32_t)MAX(roles->label, 0);
    if (f.coarse.count)
        TRY(text_list_addf(
            &ctx->scratch, &view->warnings,
            "Column%s %s: the values are too large beside their differences for float32 "
            "to tell them apart. If they vary, subtract the offset in the file.",
            f.coarse.count > 1 ? "s" : "",
            text_list_join(&ctx->scratch, &f.coarse, MOST_NAMES_SHOWN)));
    TRY(view_encode_for(ctx, model, f.columns, view));
    return note_substitutions(ctx, view);
}

static const char *scaling_name(const tempr_model *model, size_t i) {
    const input_scaling *s = &model->scaling;
    return isinf(s->std.items[i])           ? "constant"
           : model->columns.items[i].logged ? "log"
           : s->mean.items[i] == model->low.items[i] &&
                   s->std.items[i] == model->high.items[i] - model->low.items[i]
               ? "minmax"
               : "zscore";
}

void report_columns(const tempr_model *model, tempr_result *r) {
    const table_inputs *inputs = &model->columns;
    json_t *listed = describe_inputs(model, r);
    size_t one_hot = 0, logged = 0, constant = 0;
    for (size_t i = 0; i < inputs->count; i++) {
        const table_input *in = &inputs->items[i];
        result_set(r, json_array_get(listed, i), "scaling", json_string(scaling_name(model, i)));
        one_hot += in->category != NULL;
        logged += in->logged;
        constant += isinf(model->scaling.std.items[i]) != 0;
    }
    result_finding(
        r, FINDING_NOTE,
        "The model takes %s raw values: %zu one-hot, %zu through a signed logarithm, and "
        "%zu that it ignores because they never vary in the training rows.",
        with_commas(inputs->count).text, one_hot, logged, constant);
}
