/* Runs a plan of attacks on rows of data. Each row meets the attacks in turn until one succeeds.
 * Every example is a sample that the data's type can hold, inside the budget, and is judged by the
 * model's exact final output. A row's outcome ignores the other rows and the thread count. */
#ifndef TEMPR_ATTACK_CAMPAIGN_H
#define TEMPR_ATTACK_CAMPAIGN_H

#include "attack/goal.h"
#include "attack/levels.h"
#include "attack/view.h"

/* One attack, and how hard it tries. */
typedef struct {
    const struct attack_method *method;
    int steps, restarts, queries;
    bool brief; /* it gives up sooner, and tries fewer rivals */
} attack_stage;

typedef struct {
    attack_stage *stages;
    size_t count;
} attack_plan;

/* plan.c */

/* Adds an attack or a preset. An effort of 0 stands for the attack's own. */
tempr_status plan_add(tempr_context *ctx, attack_plan *plan, const char *name, attack_stage effort);
/* From the "attacks", "steps", "restarts", "queries" and "transfer" options. */
tempr_status plan_from_options(tempr_context *ctx, attack_plan *plan);
bool plan_has(const attack_plan *plan, const char *name);
const char *stage_name(const attack_stage *s);
bool stage_uses_gradients(const attack_stage *s);

typedef enum {
    SEEK_ANY,      /* stop at the first example */
    SEEK_SMALLEST, /* then search smaller budgets for a smaller one */
    SEEK_STRONGEST /* never stop early, and keep the input nearest to the goal or furthest past
                      it: for training, transfer and timing */
} campaign_mode;

typedef struct {
    bool right;  /* before any attack */
    bool fooled; /* it was right, and an example meets the goal */
    bool flat;   /* the gradient at the sample is zero, or not a number */
    int stage;   /* that first fooled it */
    float size;  /* of the example, as a share of the budget */
    float answer;
    float shortfall; /* for a row that withstood: the share of its margin that was left */
    uint32_t gradients, queries; /* passes spent on the row */
} attack_outcome;

typedef struct {
    const threat *threat;
    goal goal;
    attack_plan plan;
    campaign_mode mode;
    float share;          /* of the threat's budget */
    float input_noise;    /* the deviation of noise that the model adds, as a share of the range */
    const void *borrowed; /* for transfer: another model's examples, laid out as the data */
    bool thorough;        /* no sample or rival is given up as hopeless */
    uint64_t round;       /* another number gives other random choices */

    /* By row of the data. A row of `examples` is written only when there is one. */
    attack_outcome *outcomes;
    void *examples;

    /* campaign_prepare() sets these. */
    bool randomized; /* then gradients are averaged, and the answer is that of a vote */
    engine *engine;
    input_levels levels;
    view view;
    float *slope; /* of the model's real input, by each value of a point */
    float visibility;
    int64_t seed;
    struct attack_worker *workers;
} campaign;

/* Plans the engines and all memory. `examples` starts as a copy of the data. */
tempr_status campaign_prepare(tempr_context *ctx, campaign *c);
/* `rows` may be NULL for the first `count`. It allocates nothing, and `c` may be a copy of the
 * prepared campaign with another plan, mode, share, round, outcomes or examples (or none). */
tempr_status campaign_run(tempr_context *ctx, const campaign *c, const char *progress_name,
                          const size_t *rows, size_t count);

/* recheck.c: after campaign_run(), tests its shortcuts by attacking survivors again without them.
 * Says how many rows were attacked again. */
tempr_status campaign_recheck(tempr_context *ctx, const campaign *c, const size_t *rows,
                              size_t count, size_t *rechecked);

#endif
