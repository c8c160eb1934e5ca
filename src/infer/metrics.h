/* An evaluation's figures beyond accuracy, each with its 95% interval. */
#ifndef TEMPR_INFER_METRICS_H
#define TEMPR_INFER_METRICS_H

#include "base/statistics.h"
#include "infer/classify.h"

#define NO_CLASS (-1)
#define USUAL_FALSE_ALARMS 0.01

#define METRIC_FIELDS                                                                         \
    "precision,recall,f1,mcc,roc_auc,pr_auc,calibration_error,brier,log_loss,detection_rate," \
    "false_alarm_rate,alarm_rate,at_false_alarms.detection_rate"
#define REGRESSION_FIELDS "samples,rmse,mae,r2,baseline_rmse"

typedef struct {
    double value;
    interval range;
} figure;

/* metrics.c */

/* Sets SCORE_FIELDS, and those of METRIC_FIELDS that apply. `rows` names them, as in "samples". */
tempr_status report_metrics(tempr_context *ctx, const evaluation *e, const char *rows,
                            tempr_result *r, json_t *fields);

/* Evaluates a model of any task, and reports its figures. */
tempr_status score_model(tempr_context *ctx, const tempr_model *model, const tempr_data *data,
                         const char *rows, tempr_result *r, json_t *fields, evaluation *e);

/* normal.c */

/* Such as "attack". */
bool is_alarm_name(const char *name);
/* The class that is no alarm: by --normal, as the model says, or by a usual name. Else NO_CLASS. */
tempr_status find_normal(tempr_context *ctx, const tempr_model *model, const text_list *names,
                         int32_t *normal);

/* For an anomaly model: 0 for the normal one among the data's labels, and 1 for each other. */
tempr_status mark_anomalies(tempr_context *ctx, const tempr_model *model, const tempr_data *data,
                            int32_t *classes);

/* confusion.c */

typedef struct {
    figure balanced_accuracy, precision, recall, f1, mcc;
    size_t present; /* classes among the true labels */
} confusion_figures;

/* Precision, recall and F1 are those of class `positive`, or with NO_CLASS the mean over classes.
 */
tempr_status measure_confusion(tempr_context *ctx, const evaluation *e, int32_t positive,
                               confusion_figures *figures);

/* odds.c: for an evaluation that has outputs. */

/* The log-odds of each class, by row. Those of an anomaly model are only its score. */
tempr_status class_odds(tempr_context *ctx, const evaluation *e, float **odds);

/* The negative logarithm of the chance that these odds give. */
double surprise(float odds);

typedef struct {
    figure error, brier, log_loss;
} calibration;

calibration measure_calibration(const evaluation *e, const float *odds);

/* ranking.c */

/* The scores of the rows that should alarm and of those that should not, each falling. */
typedef struct {
    float *positives, *negatives;
    size_t positive_count, negative_count;
} ranking;

/* One class against the rest, or if `inverted` the rest against it. `room` has a float for each
 * row. */
ranking rank_class(const evaluation *e, const float *odds, int32_t index, bool inverted,
                   float *room);
/* These need rows of both kinds. */
figure roc_area(const ranking *k);
figure precision_recall_area(const ranking *k);
/* At the lowest threshold that lets at most this share of the negatives through. */
figure detection_at(const ranking *k, double false_alarms);

/* regression.c */

/* For data that has been through data_for_model(). */
tempr_status evaluate_amounts(tempr_context *ctx, const tempr_model *model, const tempr_data *data,
                              evaluation *e);
/* Over all outputs. */
double root_mean_square_error(const evaluation *e);
/* Sets REGRESSION_FIELDS, and "outputs" with the same for each. */
void report_regression(const evaluation *e, const char *rows, tempr_result *r, json_t *fields);

#endif
