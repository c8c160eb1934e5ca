/* What counts as a wrong answer, and the losses that lead an attack towards one. */
#ifndef TEMPR_ATTACK_GOAL_H
#define TEMPR_ATTACK_GOAL_H

#include "infer/classify.h"

#define NO_TARGET (-1)

typedef enum {
    GOAL_CLASS,  /* any class but the true one, or the target */
    GOAL_VALUE,  /* an output further than `limit` from its true value */
    GOAL_ANOMALY /* a score at or under `limit`: the only output, or the mean squared error of a
                    reconstruction */
} goal_kind;

typedef struct {
    goal_kind kind;
    const graph *graph;
    decision_rule rule;
    const int32_t *truth; /* by row, for classes */
    int32_t target;
    const float *values; /* by row and output, for values */
    double limit;
    bool squashed;    /* a sigmoid stands between the logits and a value or score */
    float resolution; /* of a margin, in an int8 model */
} goal;

/* The caller then gives `truth`, or `values` and `limit`. */
goal goal_for(goal_kind kind, const tempr_model *model);

/* One sample's tensors, as they are stored, and its real logits. */
typedef struct {
    size_t row;
    const void *input, *output;
    const float *logits;
} response;

response response_in(const workspace *w, int sample, size_t row);
/* These two need only the input and the output, and are exact. */
bool goal_answer_is_wrong(const goal *g, const response *r);
bool goal_is_met(const goal *g, const response *r);
/* The class, the largest error or the score. */
float goal_answer(const goal *g, const response *r);

/* A rival is one way to meet the goal: a class, or an output that is too high or too low. Its
 * margin is negative until then, and -INFINITY for the true class. */
size_t goal_rivals(const goal *g);
/* How many of the nearest are attacked one by one. */
size_t goal_rivals_tried(const goal *g, bool brief);
void goal_margins(const goal *g, const response *r, float *margins);

typedef enum {
    AIM_AT_ALL,     /* cross-entropy, in a form that does not saturate */
    AIM_AT_NEAREST, /* the largest margin */
    AIM_AT_RIVAL,   /* one rival's margin */
    AIM_AT_RATIO    /* that margin over the spread of the logits: targeted DLR */
} aim_kind;

typedef struct {
    aim_kind kind;
    size_t rival;
} aim;

typedef struct {
    float loss;   /* rises towards the goal */
    float margin; /* the largest */
    float aimed;  /* the margin of the rival that is aimed at, or else the largest */
    size_t nearest;
} reading;

/* Also writes the loss's gradient by the logits. */
reading goal_read(const goal *g, const response *r, aim at, const float *margins, float *slopes);
/* Adds the part of the gradient that does not pass through the model. */
void goal_add_direct_gradient(const goal *g, const response *r, float *input_gradient);

#endif
