/* Parsed options. The table in option_table.c describes each one. */
#ifndef TEMPR_BASE_OPTIONS_H
#define TEMPR_BASE_OPTIONS_H

#include "base/text.h"
#include "tempr/options.h"

#define MAX_THREADS 256

typedef struct {
    double *items;
    size_t count;
} number_list;

/* An option with no default is zero, NULL or empty until it is given; a number is NaN. */
struct tempr_options {
    const char *output, *isa, *channels, *arch, *method, *optimizer, *schedule, *to, *name, *mode;
    const char *label, *header, *separator, *decimal, *column_scaling;
    bool json, raw;
    int64_t seed, threads, limit, epochs, batch, steps, restarts;
    double scale, eps, eps_raw, learning_rate, momentum, weight_decay, validation, seconds;
    number_list mean, std, range;
    text_list classes, checks, attacks, require, test, drop, keep;

    /* Of training. */
    const char *task, *from, *remedy, *weights, *split, *class_weights, *normal, *group, *time;
    bool new_head;
    int64_t freeze_layers, micro_batches, folds, patience, audit_limit;
    double strength, weight_scale, label_smoothing, checkpoint_seconds, false_alarms;
    text_list augment, merge_labels;

    /* Of attacks. */
    const char *against, *norm, *target, *only, *transfer, *truth, *noise_for;
    bool no_clip;
    int64_t queries;
    double visibility, input_noise, tolerance, threshold;
    text_list budgets, freeze, integer, bounds, one_hot;

    /* Of exported code. */
    const char *optimize, *layout, *report, *sign, *public_key, *model;
    int64_t ram, flash;

    text_list given_names, given_values; /* as typed, in order */
    arena memory;
};

typedef enum {
    OPTION_SWITCH,
    OPTION_INTEGER,
    OPTION_NUMBER,
    OPTION_NUMBERS,
    OPTION_TEXT,
    OPTION_CHOICE, /* the placeholder lists the choices: "a|b" */
    OPTION_NAMES,
    OPTION_REPEATED
} option_kind;

typedef struct {
    tempr_option_info info;
    option_kind kind;
    size_t offset;
    double least, most;
} option_row;

/* That --range, if given, is two rising numbers. */
tempr_status check_range_option(tempr_context *ctx);

extern const option_row option_table[];
extern const size_t option_count;

#endif
