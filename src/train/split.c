#include "train/split.h"

/* More would cost time and memory, and hardly narrow an interval. */
#define MOST_HELD_ROWS 100000

typedef struct {
    tempr_context *ctx;
    const tempr_data *data;
    portion part;
    const row_set *before;
    row_set *kept;
    rng random;
    size_t *moved, moved_count;
} splitting;

static const char *const split_names[] = {[SPLIT_STRATIFIED] = "stratified",
                                          [SPLIT_GROUPED] = "grouped",
                                          [SPLIT_CHRONOLOGICAL] = "chronological"};

const char *split_name(split_kind kind) {
    return split_names[kind];
}

tempr_status choose_split(tempr_context *ctx, const tempr_data *data, split_kind *kind) {
    const tempr_options *o = ctx->options;
    *kind = data->times           ? SPLIT_CHRONOLOGICAL
            : data->groups.values ? SPLIT_GROUPED
                                  : SPLIT_STRATIFIED;
    if (o->split)
        *kind = (split_kind)text_list_find(
            &(text_list){(const char **)split_names, COUNT_OF(split_names)}, o->split);
    if (*kind == SPLIT_GROUPED && !data->groups.values)
        return FAIL(ctx, TEMPR_BAD_OPTION,
                    "--split grouped needs --group, or an .npz with 'group'");
    if ((o->time && *kind != SPLIT_CHRONOLOGICAL) || (o->group && *kind == SPLIT_STRATIFIED))
        return FAIL(ctx, TEMPR_BAD_OPTION,
                    "--split %s would ignore --%s; --drop leaves a column out", o->split,
                    o->time ? "time" : "group");
    return TEMPR_OK;
}

static tempr_status move_row(splitting *s, size_t row) {
    row_set_remove(s->kept, row);
    APPEND(&s->ctx->scratch, s->moved, s->moved_count, row);
    return TEMPR_OK;
}

static size_t member_of(const category *by, size_t row) {
    return by->values ? (size_t)by->values[row] : 0;
}

static tempr_status count_members(splitting *s, const category *by, size_t **counts) {
    NEW(&s->ctx->scratch, *counts, MAX(by->names.count, 1));
    EACH_ROW (row, s->before)
        (*counts)[member_of(by, row)]++;
    return TEMPR_OK;
}

/* Folds are dealt like cards, and each class goes on where the last one stopped. */
static tempr_status split_classes(splitting *s) {
    const category *by = &s->data->labels;
    row_walk walk = walk_start(s->before, s->random);
    size_t *counts, wanted = 0;
    TRY(count_members(s, by, &counts));
    for (size_t c = 0, dealt = 0; c < MAX(by->names.count, 1); c++) {
        const size_t rows = counts[c];
        counts[c] = s->part.folds ? dealt
                    : rows > 1    ? (size_t)lround(s->part.fraction * (double)rows)
                                  : 0;
        wanted += s->part.folds ? rows : counts[c];
        dealt += rows;
    }
    for (size_t i = 0; i < s->before->count && s->moved_count < wanted; i++) {
        const size_t row = walk_next(&walk);
        size_t *count = &counts[member_of(by, row)];
        if (s->part.folds ? (*count)++ % s->part.folds == s->part.fold : *count && (*count)--)
            TRY(move_row(s, row));
    }
    return TEMPR_OK;
}

static size_t lightest(const size_t *loads, size_t count) {
    size_t best = 0;
    for (size_t i = 1; i < count; i++)
        best = loads[i] < loads[best] ? i : best;
    return best;
}

static tempr_status split_groups(splitting *s) {
    const category *by = &s->data->groups;
    const size_t total = s->before->count;
    size_t *sizes, *loads, taken = 0;
    row_set groups;
    TRY(count_members(s, by, &sizes));
    TRY(row_set_of_all(&s->ctx->scratch, by->names.count, &groups));
    NEW(&s->ctx->scratch, loads, s->part.folds + 1);
    row_walk walk = walk_start(&groups, s->random);
    for (size_t i = 0; i < groups.count; i++) {
        size_t *size = &sizes[walk_next(&walk)];
        const size_t fold = lightest(loads, s->part.folds);
        const bool moves = s->part.folds ? fold == s->part.fold
                                         : (double)taken < s->part.fraction * (double)total &&
                                               2 * (taken + *size) <= total;
        loads[fold] += *size;
        taken += *size *= moves;
    }
    EACH_ROW (row, s->before)
        if (sizes[by->values[row]])
            TRY(move_row(s, row));
    return TEMPR_OK;
}

typedef struct {
    const tempr_data *data;
    size_t *starts, *lengths; /* of each class, if each is one run of rows */
    double *group_times;
} timeline;

/* With one file for each class, a row's time is its place in its own file. */
static double time_of(const timeline *t, size_t row) {
    if (t->group_times)
        return t->group_times[t->data->groups.values[row]];
    if (t->data->times)
        return t->data->times[row];
    const size_t c = member_of(&t->data->labels, row);
    return t->starts ? (double)(row - t->starts[c] + 1) / (double)t->lengths[c] : (double)row;
}

static tempr_status find_class_runs(tempr_context *ctx, timeline *t) {
    const category *labels = &t->data->labels;
    size_t *starts;
    if (!labels->values)
        return TEMPR_OK;
    NEW(&ctx->scratch, starts, labels->names.count);
    NEW(&ctx->scratch, t->lengths, labels->names.count);
    for (size_t row = 0; row < t->data->count; row++) {
        const size_t c = member_of(labels, row);
        starts[c] = t->lengths[c] ? starts[c] : row;
        if (starts[c] + t->lengths[c]++ != row)
            return TEMPR_OK;
    }
    t->starts = starts;
    return TEMPR_OK;
}

/* A group stays whole, at the time of its first row. */
static tempr_status open_timeline(tempr_context *ctx, const tempr_data *data, timeline *t) {
    double *first;
    *t = (timeline){data};
    if (!data->groups.values)
        return find_class_runs(ctx, t);
    NEW(&ctx->scratch, first, data->groups.names.count);
    for (size_t g = 0; g < data->groups.names.count; g++)
        first[g] = INFINITY;
    for (size_t row = 0; row < data->count; row++)
        first[data->groups.values[row]] = fmin(first[data->groups.values[row]], time_of(t, row));
    t->group_times = first;
    return TEMPR_OK;
}

/* The time after which about `share` of the rows lie, by bisection. Rows of one time stay together.
 */
static double time_leaving(const splitting *s, const timeline *t, double share) {
    const size_t wanted = (size_t)lround(share * (double)s->before->count);
    double early = INFINITY, late = -INFINITY;
    EACH_ROW (row, s->before)
        early = fmin(early, time_of(t, row)), late = fmax(late, time_of(t, row));
    for (int round = 0; wanted && round < 64; round++) {
        const double middle = (early + late) / 2;
        size_t later = 0;
        EACH_ROW (row, s->before)
            later += time_of(t, row) > middle;
        if (later == wanted)
            return middle;
        *(later > wanted ? &early : &late) = middle;
    }
    return wanted ? early : late;
}

/* Each fold is tested on a stretch of time, and trained on what came before it. */
static tempr_status split_by_time(splitting *s) {
    const portion p = s->part;
    const double stretch = 1 / ((double)p.folds + 1);
    timeline t;
    TRY(open_timeline(s->ctx, s->data, &t));
    const double from =
        time_leaving(s, &t, p.folds ? (double)(p.folds - p.fold) * stretch : p.fraction);
    const double to = time_leaving(s, &t, p.folds ? (double)(p.folds - p.fold - 1) * stretch : 0);
    EACH_ROW (row, s->before) {
        if (time_of(&t, row) > to)
            row_set_remove(s->kept, row);
        else if (time_of(&t, row) > from)
            TRY(move_row(s, row));
    }
    return TEMPR_OK;
}

tempr_status hold_out(tempr_context *ctx, const tempr_data *data, portion part, row_set *rows,
                      tempr_data *held) {
    row_set before;
    splitting s = {ctx,     data, part,
                   &before, rows, rng_fork(rng_for(ctx->options->seed, RANDOM_SPLIT), rows->count)};
    s.part.fraction = fmin(part.fraction, MOST_HELD_ROWS / (double)rows->count);
    TRY(row_set_copy(&ctx->scratch, &before, rows));
    TRY(part.kind == SPLIT_STRATIFIED ? split_classes(&s)
        : part.kind == SPLIT_GROUPED  ? split_groups(&s)
                                      : split_by_time(&s));
    return data_pick(&ctx->scratch, data, s.moved, s.moved_count, held);
}
