/* A model as a classifier: its decisions, and how a data set's labels map to its outputs. */
#ifndef TEMPR_INFER_CLASSIFY_H
#define TEMPR_INFER_CLASSIFY_H

#include "infer/feed.h"
#include "report/result.h"

/* The greatest final output wins, and a tie goes to the lowest index. A single output is class 1
 * above its threshold: an anomaly model's own, one half after a sigmoid, else zero. */
typedef struct {
    number_format format;
    size_t outputs;
    float threshold;
} decision_rule;

decision_rule decision_rule_of(const tempr_model *model);
int32_t decide(const decision_rule *rule, const void *outputs, size_t sample);
/* Whether the output is one score for each class, and not a picture or a reconstruction. */
bool is_classifier(const tempr_model *model);

/* classes.c */

typedef struct {
    text_list names;   /* one for each output; "0", "1"... when nothing names them */
    bool from_model;   /* the names are the model's or the user's, not the data's */
    bool assumed;      /* text labels were taken in sorted order */
    bool by_position;  /* labels that are numbers, but name no class, were taken as positions */
    int32_t *of_label; /* for each of the data's labels */
    int32_t *truth;    /* for each sample; NULL without labels */
} class_map;

tempr_status map_classes(tempr_context *ctx, const tempr_model *model, const tempr_data *data,
                         class_map *map);
/* Whether names mix numbers and words, so that a number in a data file would be ambiguous. */
bool classes_need_text(const class_map *map);
/* The number that names class `index` in a data file, so that map_classes() finds it again. */
int64_t class_as_number(const class_map *map, int32_t index);

/* class_order.c: for labels whose order was only assumed. */

typedef struct {
    text_list names;
    size_t correct; /* with the outputs named so */
} class_order;

/* Replaces `best` if another order of the labels does better with these predictions. */
tempr_status find_class_order(tempr_context *ctx, const class_map *classes,
                              const int32_t *predicted, size_t samples, class_order *best);
/* Fails, naming --classes, if `best` is clearly better than the sorted order's `correct`. */
tempr_status check_class_order(tempr_context *ctx, const class_order *best, size_t correct,
                               size_t samples);

/* evaluate.c */

typedef struct {
    feed feed;
    engine *engine;
    class_map classes;
    int32_t *predicted;
    size_t correct;
    float *outputs; /* in real units, by row; NULL if they would be too many */
} evaluation;

/* Stops when the predictions show that the scaling or the order of classes is wrong. */
tempr_status evaluate(tempr_context *ctx, const tempr_model *model, const tempr_data *data,
                      evaluation *e);
/* The same, when `e->feed` is open already. */
tempr_status evaluate_feed(tempr_context *ctx, evaluation *e);
/* Without labels: it sets the outputs, and an anomaly model's decisions. */
tempr_status evaluate_outputs(tempr_context *ctx, const tempr_model *model, const tempr_data *data,
                              evaluation *e);
tempr_status predict_values(tempr_context *ctx, const feed *f, const engine *e, float **outputs);
size_t count_equal(const int32_t *a, const int32_t *b, size_t count);

/* score.c */

#define SCORE_FIELDS "samples,correct,accuracy,balanced_accuracy,majority_baseline"

/* Sets SCORE_FIELDS in `fields`, and states them in a finding about `rows`, such as "samples". */
tempr_status report_score(tempr_context *ctx, const evaluation *e, const char *rows,
                          tempr_result *r, json_t *fields);
/* The confusion matrix, and accuracy by class. */
tempr_status report_classes(tempr_context *ctx, const evaluation *e, tempr_result *r,
                            json_t *fields);
/* Warns of rows with an output that is not a number. `outputs` are floats. */
void report_undefined(const tempr_data *data, const float *outputs, size_t width, tempr_result *r);
/* What was assumed about the data, its scaling and its classes. */
void report_assumptions(const feed *f, const class_map *classes, tempr_result *r);

#endif
