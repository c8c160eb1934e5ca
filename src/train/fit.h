/* From a set of rows to a model: a new network or a fine-tuned one, then perhaps int8, then its
 * threshold. Everything is fitted on those rows alone. */
#ifndef TEMPR_TRAIN_FIT_H
#define TEMPR_TRAIN_FIT_H

#include "data/table/view.h"
#include "train/course.h"
#include "train/split.h"

/* What all fits of one run share. */
typedef struct {
    const tempr_model *source; /* to fine-tune, or NULL */
    tempr_data data;
    column_roles roles; /* of a table, for a new network */
    model_task task;
    int32_t normal_label; /* among the data's, for TASK_ANOMALY */
    split_kind split;
    const training_method *method;
    bool in_halves;
} assignment;

typedef struct {
    size_t fold; /* from 1, or 0 for the model that is saved */
    row_set rows;
    tempr_data data; /* the assignment's, with this model's columns */
    const char *arch;
    tempr_model *origins[2];
    course courses[2];  /* the second is that in int8 */
    tempr_model *model; /* the last course's best */
} fit;

static inline course *fit_last_course(fit *f) {
    return &f->courses[f->courses[1].best != NULL];
}

/* The fold and rows are set. It holds out the validation rows, and builds the model to train. */
tempr_status fit_prepare(tempr_context *ctx, const assignment *a, fit *f);
/* After TEMPR_CANCELLED too, `model` is the best so far, if there is one. */
tempr_status fit_run(tempr_context *ctx, fit *f, bool is_last, tempr_result *r);
/* Gives rows that were held out of the assignment's data the fit's columns. */
void fit_encode(const fit *f, tempr_data *held);
/* Frees all of its models but `kept`. */
void fit_free(fit *f, const tempr_model *kept);

/* The name of a fit's course. NULL when memory runs out. */
const char *course_name(arena *memory, size_t fold, bool in_int8);

/* As many as calibration takes. */
tempr_status sample_training_rows(tempr_context *ctx, const tempr_data *data, const row_set *from,
                                  tempr_data *sample);

/* assign.c */

/* The source and the method are set. */
tempr_status assignment_open(tempr_context *ctx, const tempr_data *data, assignment *a);

/* fresh.c */

/* Sets the task, and the classes or the outputs' names, from the data. */
tempr_status name_outputs(tempr_context *ctx, const assignment *a, tempr_model *model);

tempr_status build_fresh(tempr_context *ctx, const assignment *a, fit *f);

/* adapt.c */

/* The source with the task and the head that the data asks for, and its feed. */
tempr_status adapt_source(tempr_context *ctx, const assignment *a, fit *f);
/* Makes the course's learner, and points its feed at that. */
tempr_status learn_as_twin(tempr_context *ctx, const tempr_model *origin, course *c);
/* Turns a graph that reconstructs its input into one that gives the mean squared error. */
tempr_status append_score(tempr_context *ctx, graph *g);

/* overlap.c */

/* Says how many of the test rows training has too. */
tempr_status report_overlap(tempr_context *ctx, const fit *f, const tempr_data *test,
                            tempr_result *r);

/* folds.c */

/* What would stop a fold, before any training. */
tempr_status check_folds(tempr_context *ctx, const assignment *a, const row_set *rows);
/* Cross-validates on `rows`. */
tempr_status run_folds(tempr_context *ctx, const assignment *a, const row_set *rows,
                       tempr_result *r);

#endif
