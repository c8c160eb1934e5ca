/* The audit command. To add a check, write a file for it and list it in audit.c. */
#ifndef TEMPR_AUDIT_AUDIT_H
#define TEMPR_AUDIT_AUDIT_H

#include "attack/goal.h"
#include "attack/threat.h"

tempr_status audit(tempr_context *ctx, const tempr_model *model, const tempr_data *data,
                   const char *directory, tempr_result *r);

/* The checks that the options name, on two models in memory. It writes no files, and sets "before"
 * and "after" to each one's checks. */
tempr_status audit_before_and_after(tempr_context *ctx, const tempr_model *before,
                                    const tempr_model *after, const tempr_data *data,
                                    tempr_result *r);
/* What that would refuse before looking at a model. */
tempr_status audit_check_options(tempr_context *ctx);

/* How each row fared in a check, for comparing two models. A check's first is its headline. */
typedef struct {
    const char *check, *name;
    const size_t *rows; /* NULL for all */
    size_t count;
    const float *scores;  /* by row of the data, from 0 to 1 */
    const float *answers; /* likewise, and optional */
} verdict;

/* One model on the data. */
typedef struct {
    const char *directory; /* NULL when no file is written */
    tempr_result *result;
    evaluation clean; /* unless the goal is a class, only the feed and engine are set */
    goal goal;
    bool *chosen; /* by row: of the class that "only" names, or every row */
    float *right, *answers;
    bool own_truth;      /* regression with no true values: errors count from the clean output */
    number_format codes; /* of int8 data, if it is the quantised input of one of the models */
    const tempr_model *surrogate; /* that the "transfer" option names */
    verdict *verdicts;
    size_t verdict_count;
} audit_run;

typedef struct {
    const char *name;
    const char *fields;  /* those that --require can name, separated by commas */
    const char *options; /* those that mean nothing unless such a check runs, likewise */
    /* Optional. Runs before any check does, so that a bad option costs no time. A check that
     * lacks something returns TEMPR_NOT_APPLICABLE. For the second model of a comparison, `first`
     * is the first one's state, whose limits it must share. */
    tempr_status (*prepare)(tempr_context *ctx, const audit_run *run, const void *first,
                            void **state);
    tempr_status (*run)(tempr_context *ctx, audit_run *run, void *state, json_t *fields);
    const char *file; /* that it writes beside the report, if any */
} check;

extern const check check_accuracy, check_evasion, check_noise;

/* subject.c */

/* Settles what a right answer is, and judges the clean rows. With `scaling_is_shared`, a model that
 * scales raw data itself leaves the scaling options to the others. */
tempr_status subject_open(tempr_context *ctx, const tempr_model *model, const tempr_data *data,
                          bool scaling_is_shared, audit_run *run);
/* For a detector, a normal row is right when it raises no alarm. */
bool subject_is_right(const audit_run *run, const response *r);
tempr_status subject_find_class(tempr_context *ctx, const audit_run *run, const char *option,
                                const char *name, int32_t *index);
/* Such as "cat", or "a score of 0.3". */
json_t *answer_text(const audit_run *run, float answer);
tempr_status add_verdict(tempr_context *ctx, audit_run *run, verdict v);
/* Such as "12.3%", and "10.1% to 14.9%". */
json_t *rate_text(size_t hits, size_t trials);
json_t *interval_text(size_t hits, size_t trials);

/* compare.c: adds "against" to each check's fields in `checks`. */
void report_comparison(const audit_run *first, const audit_run *second, tempr_result *r,
                       json_t *checks);

/* gallery.c: pictures of `row` as it is, as `examples` has it, and of the change. */
tempr_status example_pictures(tempr_context *ctx, const tempr_data *data,
                              const tempr_data *examples, size_t row, tempr_result *r,
                              json_t *pictures);

#endif
