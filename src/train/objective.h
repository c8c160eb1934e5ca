/* What training makes small: a loss on a row's logits. */
#ifndef TEMPR_TRAIN_OBJECTIVE_H
#define TEMPR_TRAIN_OBJECTIVE_H

#include "infer/classify.h"
#include "train/rows.h"

typedef struct objective {
    /* Returns the row's loss, and writes its gradient by the logits. */
    float (*loss)(const struct objective *o, size_t row, const float *logits, float *gradient);
    const tempr_data *data;
    size_t outputs;
    bool squashed; /* a sigmoid follows each logit */

    /* Of classes. */
    const int32_t *class_of_label; /* NULL if they are the same */
    float *class_weights;          /* NULL if all count alike */
    float smoothing;

    /* Of amounts: each target's mean and deviation in the training rows. */
    float *centre, *spread;
    bool standardized; /* the logits are in those units, and not in the data's */
} objective;

/* Plain cross-entropy on the labels. One logit means two classes. */
objective class_objective(const tempr_data *data, size_t outputs);
/* For the model's task, as the options say, fitted on `rows`. */
tempr_status objective_create(tempr_context *ctx, const feed *f, const row_set *rows, bool is_new,
                              objective *o);

static inline int32_t true_class(const objective *o, size_t row) {
    const int32_t label = o->data->labels.values[row];
    return o->class_of_label ? o->class_of_label[label] : label;
}

static inline float class_weight(const objective *o, int32_t index) {
    return o->class_weights ? o->class_weights[index] : 1;
}

/* The logarithm of each class's probability. One logit gives two. */
void log_probabilities(const float *logits, size_t count, float *logs);

#endif
