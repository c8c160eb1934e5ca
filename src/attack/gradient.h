/* Attacks that follow the sign of the input gradient inside an L-infinity box: FGSM and PGD.
 * Gradients come from the logits. Every iterate is a sample that the data's type can hold, and is
 * judged by the model's exact final output. */
#ifndef TEMPR_ATTACK_GRADIENT_H
#define TEMPR_ATTACK_GRADIENT_H

#include "attack/threat.h"
#include "infer/classify.h"

typedef enum {
    AIM_AT_ALL,    /* every other class, weighted by its softmax: where cross-entropy points */
    AIM_AT_NEAREST /* the margin to the best other class */
} attack_aim;

/* One climb from a starting point. One step of the whole radius is FGSM. */
typedef struct {
    int steps;
    attack_aim aim;
    bool random_start;
} attack_run;

typedef struct {
    attack_run *runs;
    size_t run_count;
    bool never_stops; /* for timing: fooled samples go on too */
    const int32_t *truth;

    /* Written for each row that is fooled. `examples` is laid out as the data's samples. */
    void *examples;
    int32_t *answers;

    engine *engine;
    struct attack_worker *workers;
} gradient_attack;

/* Adds the runs that the "attacks", "steps" and "restarts" options ask for. */
tempr_status attack_runs_from_options(tempr_context *ctx, gradient_attack *a);
/* Plans the engine and each worker's memory. */
tempr_status attack_prepare(tempr_context *ctx, const feed *f, gradient_attack *a);
/* Attacks `rows`, and sets fooled[i] for rows[i]. A row's outcome ignores the other rows. */
tempr_status attack_rows(tempr_context *ctx, const gradient_attack *a, const threat *t,
                         const char *stage_name, const size_t *rows, size_t count, bool *fooled);

#endif
