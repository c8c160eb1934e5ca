/* One chunk of a batch, as a training method sees it. To add a method, write its learn() and list
 * it in methods.c. */
#ifndef TEMPR_TRAIN_LESSON_H
#define TEMPR_TRAIN_LESSON_H

#include "attack/region.h"
#include "train/augment.h"
#include "train/objective.h"

typedef struct lesson lesson;

typedef struct {
    const char *name;
    /* Adds the samples' gradients to the lesson's, and returns their summed loss. */
    double (*learn)(lesson *l);
    size_t passes; /* that add to the gradients */
    double strength;
    int attack_steps; /* 0 if it needs no threat */
    bool eliminates;
} training_method;

/* NULL names the standard one. */
const training_method *method_named(const char *name);

/* What all lessons share. The last four may change between steps. */
typedef struct {
    const feed *feed;
    objective objective;
    const augmenter *augmenter; /* optional */
    const threat *threat;       /* for a method that attacks */
    float *slopes;              /* threat_slopes() */
    const training_method *method;
    int attack_steps;
    float strength, share; /* of the threat's budget */
} teaching;

struct lesson {
    const teaching *plan;
    const workspace *space;
    size_t size, outputs; /* of a sample */
    size_t samples;
    const size_t *rows;
    rng random;
    float *gradients;
    float *raw;    /* by sample */
    float *logits; /* of one sample, with room for a second */
    float *spare;

    /* For a method that attacks. All but the regions are by sample. */
    region *regions;
    float *points, *moved;
    float *notes; /* the method's own: twice as many as there are classes */
};

tempr_status lesson_prepare(tempr_context *ctx, const teaching *plan, const workspace *space,
                            lesson *l);
/* Fills `raw`. */
void lesson_load(const lesson *l);
/* Runs `raw`, or `moved`. */
void lesson_forward(const lesson *l, const float *raw);
/* Valid until the next call. */
const float *lesson_logits(const lesson *l, size_t sample);
/* The gradient by a sample's logits, from which the passes back start. */
float *lesson_pull(const lesson *l, size_t sample);
/* Sets that to the objective's, and returns the loss. */
float lesson_loss(const lesson *l, size_t sample);
/* Adds to the weights' gradients. */
void lesson_backward(const lesson *l);
/* A plain pass, forward and back. */
double lesson_learn_from(const lesson *l, const float *raw);

/* robust.c */

double learn_adversarially(lesson *l);
double learn_by_trades(lesson *l);
double learn_smoothly(lesson *l);

#endif
