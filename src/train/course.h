/* One run of epochs on one graph, from its start or from a checkpoint. */
#ifndef TEMPR_TRAIN_COURSE_H
#define TEMPR_TRAIN_COURSE_H

#include "train/trainer.h"

#define FINGERPRINT_BYTES 16

/* How a model does on the validation rows. */
typedef struct {
    double score; /* the greatest is kept */
    double loss, accuracy, robust;
    bool one_step_misleads; /* it withstands one step of attack far better than several */
} grade;

typedef struct {
    double loss, lambda;
    grade grade;
} epoch_record;

/* With the optimiser's state, all that the next step depends on. Epochs count from 1. */
typedef struct {
    size_t step;
    size_t best_epoch, improved_epoch, fallback_epoch;
    bool has_best, stopped;
    double best_score, least_loss, first_loss, epoch_loss, lambda;
    epoch_record *history;
    size_t epochs_done;
} standing;

typedef struct {
    const char *name; /* among the run's courses, as in "fold 2, "; empty for the main one */
    tempr_model *learner;
    const tempr_model *origin; /* when fine-tuning: the model whose twin the learner is */
    feed feed;
    row_set rows;
    tempr_data validation;
    const training_method *method;
    bool refines;   /* a short course after the main one, which starts as its own best */
    bool in_halves; /* its weights ship as float16 */
    bool is_last;

    /* course_run() sets these. The caller frees `best`. */
    trainer trainer;
    threat threat;
    size_t epochs, steps; /* steps in each epoch */
    double peak_rate;
    standing at;
    size_t resumed_step;
    double seconds; /* of the epochs since then, with their validation */
    float *best_values;
    tempr_model *best;
    const char *checkpoint_path; /* NULL without an output */
    char fingerprint[2 * FINGERPRINT_BYTES + 1];
} course;

/* After TEMPR_CANCELLED too, `best` is the best model so far, if there is one. */
tempr_status course_run(tempr_context *ctx, course *c, tempr_result *r);

/* ship.c */

/* The learner as it would be saved now. On failure too, the caller frees `*model`. */
tempr_status ship(tempr_context *ctx, const course *c, tempr_model **model);

/* Whether a model's weights are all float16 values already. */
bool is_in_halves(const tempr_model *model);

/* validate.c */

/* For a course with validation rows. It also sets an anomaly model's threshold. */
tempr_status validate(tempr_context *ctx, const course *c, tempr_model *model, grade *g);

/* threshold.c */

/* The share of normal rows that may alarm: NaN if a classifier is to be left as it is. */
double false_alarm_limit(const tempr_context *ctx, const tempr_model *model);
/* A detector's threshold, from the scores of normal rows, which it sorts. */
double threshold_above(float *scores, size_t count, double false_alarms);
/* Moves a classifier's last bias so that few enough normal rows of `validation` alarm, and for any
 * detector says what was set. */
tempr_status settle_threshold(tempr_context *ctx, const tempr_data *validation, tempr_model *model,
                              tempr_result *r);

/* rednn.c */

/* Whether pruning is still to come, so that no epoch so far can be kept. */
bool awaits_pruning(const course *c);
/* Sets the penalty for the coming epoch. */
void rednn_begin_epoch(tempr_context *ctx, course *c);
/* Before an epoch is graded, and after. */
void rednn_prune_if_due(tempr_context *ctx, course *c, size_t epoch);
void rednn_adapt(course *c, double loss);
bool rednn_prunes_after(const course *c, size_t epoch);

/* checkpoint.c */

tempr_status checkpoint_name(tempr_context *ctx, const char *course_name, const char **path);
/* Takes up the course where a checkpoint of the same options and data left it, if there is one. */
tempr_status checkpoint_load(tempr_context *ctx, course *c, tempr_result *r);
tempr_status checkpoint_save(tempr_context *ctx, course *c);

/* history.c */

void report_course(const course *c, tempr_result *r, json_t *fields);

#endif
