/* One sample under attack, as an attack method sees it.
 *
 * A method that follows gradients is a state machine: it sets `point` and `aim`, and returns true
 * to have them evaluated in a batch with other samples. A method that searches does all its work in
 * start(), through queries. To add one, write a file for it and list it in plan.c. */
#ifndef TEMPR_ATTACK_PURSUIT_H
#define TEMPR_ATTACK_PURSUIT_H

#include "attack/campaign.h"
#include "attack/region.h"
#include "engine/incremental.h"

#define METHOD_VECTORS 5
#define METHOD_STATE_BYTES 96

typedef struct {
    size_t index;
    float clean; /* its margin at the sample */
    float best;  /* the largest that a run aimed at it has reached */
    enum { RIVAL_UNTRIED, RIVAL_HOPELESS, RIVAL_PROMISING } prospect;
} rival;

typedef struct pursuit {
    const campaign *campaign;
    struct attack_worker *worker;
    size_t row;
    attack_outcome *outcome;
    region region, wide;
    rng random, draws; /* the method's choices; those of a randomised model */

    /* A request, and its answer. */
    float *point;
    aim aim;
    bool roams;     /* the point is in `wide`, and is not rounded */
    bool last_step; /* no gradient is needed */
    bool at_origin; /* the answer is still that for the sample itself, aiming at all */
    bool met;       /* the goal, at this point */
    reading seen;
    float *gradient, *raw;

    /* What has been learnt at this budget. */
    bool succeeded;
    float clean_margin, closest_margin;
    float *closest;
    float *smallest, *example; /* the smallest example so far, as a point and as raw values */
    rival *rivals;             /* nearest first */
    size_t rival_count;

    /* The method's own, except that try_inside() uses the last vector. */
    attack_stage stage;
    float *vectors[METHOD_VECTORS];
    _Alignas(8) char state[METHOD_STATE_BYTES];

    /* The campaign's own. */
    int stage_index, trials;
    float withstood; /* the largest share at which no example was found */
} pursuit;

typedef struct attack_method {
    const char *name;
    bool uses_gradients;
    bool cheap;    /* enough so to be tried at every smaller budget */
    bool shortens; /* it has a brief form, for smaller budgets */
    bool (*start)(pursuit *p);
    bool (*advance)(pursuit *p);
    bool gives_up; /* on samples or rivals that earlier attacks left far from the goal */
} attack_method;

extern const attack_method attack_apgd_ce, attack_apgd_targeted, attack_fab, attack_grid,
    attack_square, attack_fgsm, attack_pgd, attack_carlini_wagner, attack_hop_skip_jump,
    attack_transfer, attack_imperceptible, attack_uniform, attack_negation;

/* Defines state_of(), which gives a method its state as `type`. */
#define METHOD_STATE(type)                                                       \
    _Static_assert(sizeof(type) <= METHOD_STATE_BYTES, "the state is too big");  \
    static type *state_of(pursuit *p) { /* NOLINT(bugprone-macro-parentheses) */ \
        return (type *)(void *)p->state;                                         \
    }

typedef struct attack_worker {
    const workspace *space;
    incremental *incremental;
    pursuit *pursuits, **active; /* a chunk of each; `active` lists those in use first */
    int active_count;
    float *spare, *noisy, *logits, *margins, *slopes;
    char *stored; /* two samples in the data's type */
} attack_worker;

static inline void copy_point(const pursuit *p, float *to, const float *from) {
    memcpy(to, from, p->region.size * sizeof *to);
}

/* A random point of the region, or else the sample itself. */
static inline void choose_start(pursuit *p, bool at_random) {
    if (at_random)
        region_random(&p->region, &p->random, p->point);
    else
        memset(p->point, 0, p->region.size * sizeof(float));
}

static inline bool is_thorough(const pursuit *p) {
    return p->campaign->thorough && p->trials == 0;
}

/* oracle.c: every pass through the model. Each notes the closest point, and any example. */

/* Answers the requests of up to a chunk of samples. At the origin, it also finds whether the sample
 * is right, and who its rivals are. */
void evaluate_points(pursuit *const *batch, int count);
/* Before a search's first query. */
void query_begin(pursuit *p);
/* Sets `met` and `seen` for a point of `within`. Returns false if the model's input is the one
 * last kept. The nearer the two are, the less this costs. */
bool query(pursuit *p, const region *within, const float *point);
void query_keep(pursuit *p);
/* For a roaming method: if `point` met the goal near enough, tries it inside the budget. */
void try_inside(pursuit *p, const float *point);

/* Whether a margin has come so near that more work might close the gap. `gain` is what the latest
 * effort added to it, and `patience` how many such gains are credible. */
bool within_reach(const pursuit *p, float clean, float best, float gain, float patience);

#endif
