#include "train/optimizer.h"

#include "base/parallel.h"
#include "graph/scale.h"

#define STATISTIC_RATE 0.1f
/* A tensor with so many zeros has been pruned, and fine-tuning keeps them. */
#define PRUNED_SHARE 0.3
#define MOST_ARRAYS 4

/* Folded scalings and batch norm leave channels of very different sizes, so each takes steps in
 * proportion to its own size, beside that of a fresh layer. */
static tempr_status fit_pace(tempr_context *ctx, parameter *weights, parameter *bias) {
    const size_t channels = weights->channels;
    double *squares;
    size_t zeros = 0;
    NEW(&ctx->scratch, squares, channels);
    for (size_t i = 0; i < weights->count; i++) {
        squares[i % channels] += (double)weights->values[i] * weights->values[i];
        zeros += weights->values[i] == 0;
    }
    const bool pruned = (double)zeros > PRUNED_SHARE * (double)weights->count;
    for (size_t i = 0; i < weights->count; i++)
        weights->pace[i] =
            pruned && weights->values[i] == 0 ? 0 : (float)sqrt(squares[i % channels] / 2);
    for (size_t c = 0; bias && c < MIN(channels, bias->count); c++)
        bias->pace[c] = (float)fmax(sqrt(squares[c] / 2), 1);
    return TEMPR_OK;
}

static tempr_status add_parameter(tempr_context *ctx, optimizer *o, const node *n, int position,
                                  size_t start) {
    const optimizer_settings *s = &o->settings;
    const tensor *own = input_of(o->engine->graph, n, position);
    const tensor *origin = s->origin ? input_of(s->origin, n, position) : own;
    parameter p = {n->op->roles[position],
                   tensor_size(own),
                   (size_t)shape_last(&own->shape),
                   start,
                   own->data,
                   own->data,
                   .grid = is_int8(origin) ? origin : NULL};
    if (p.grid)
        ALLOCATE(p.exact, arena_copy(&ctx->scratch, own->data, tensor_bytes(own)));
    NEW(&ctx->scratch, p.velocity, p.count);
    if (s->adam)
        NEW(&ctx->scratch, p.energy, p.count);
    if (s->origin || s->prunes)
        NEW(&ctx->scratch, p.pace, p.count);
    for (size_t i = 0; p.pace && i < p.count; i++)
        p.pace[i] = 1;
    o->value_count += p.count;
    o->weight_count += p.role == ROLE_WEIGHT ? p.count : 0;
    o->parameters[o->parameter_count++] = p;
    return TEMPR_OK;
}

static size_t gradient_size(const stage *s) {
    return s->gradient_end - s->gradient_start;
}

static tempr_status add_layer(tempr_context *ctx, optimizer *o, const stage *s) {
    const node *n = s->layer.node;
    trained_layer added = {s, o->parameters + o->parameter_count};
    for (size_t start = s->gradient_start;
         n->op->roles[added.parameter_count + 1] != ROLE_OPERAND;) {
        TRY(add_parameter(ctx, o, n, (int)added.parameter_count + 1, start));
        start += added.parameters[added.parameter_count++].count;
    }
    for (size_t i = 0; o->settings.origin && i < added.parameter_count; i++)
        if (added.parameters[i].role == ROLE_WEIGHT)
            TRY(fit_pace(ctx, &added.parameters[i], i == 0 ? &added.parameters[1] : NULL));
    const graph *g = o->engine->graph;
    if (o->settings.units && n == last_weighted_layer(g) && n->output == o->engine->logits &&
        added.parameters[1].count == tensor_size(graph_output(g)) && !graph_final_squash(g))
        memcpy(added.parameters[1].pace, o->settings.units,
               added.parameters[1].count * sizeof(float));
    size_t at = o->layer_count++;
    for (; at > 0 && gradient_size(o->layers[at - 1].stage) < gradient_size(s); at--)
        o->layers[at] = o->layers[at - 1];
    o->layers[at] = added;
    return TEMPR_OK;
}

tempr_status optimizer_create(tempr_context *ctx, const engine *e, optimizer_settings settings,
                              optimizer *o) {
    *o = (optimizer){settings, e};
    NEW(&ctx->scratch, o->layers, e->graph->node_count);
    NEW(&ctx->scratch, o->parameters, e->graph->tensor_count);
    for (const stage *s = e->stages; s < e->stages + e->graph->node_count; s++)
        if (s->layer.trains && s->runs_backward)
            TRY(add_layer(ctx, o, s));
    return o->layer_count ? TEMPR_OK
                          : FAIL(ctx, TEMPR_UNSUPPORTED, "the model has no weights to train");
}

/* An exact value stays within the grid's ends too, or it could drift where no step brings it back.
 */
static void round_to_grid(const parameter *p) {
    if (!p->grid)
        return;
    const int32_t zero = p->grid->format.zero;
    const float least = (float)(INT8_MIN + (zero == 0) - zero), most = (float)(INT8_MAX - zero);
    for (size_t first = 0; first < p->count; first += p->channels)
        for (size_t c = 0; c < p->channels; c++) {
            const float scale = channel_scale(p->grid, (int32_t)c);
            const float exact = CLAMP(p->exact[first + c], least * scale, most * scale);
            p->exact[first + c] = exact;
            /* Adding and taking away 1.5 * 2^23 rounds, without a call that would not vectorise. */
            p->values[first + c] = (exact / MAX(scale, 1e-30f) + 0x1.8p23f - 0x1.8p23f) * scale;
        }
}

static void publish(const trained_layer *l) {
    for (size_t i = 0; i < l->parameter_count; i++)
        round_to_grid(&l->parameters[i]);
    if (l->stage->layer.node->op->repack)
        l->stage->layer.node->op->repack(&l->stage->layer);
}

typedef struct {
    const optimizer *optimizer;
    const gradient_batch *batch;
    descent common;
} stepping;

/* A plain mean at first, so that the starting values leave no trace. */
static void step_statistic(const stepping *s, const parameter *p, const float *sums) {
    const float rate = MAX(STATISTIC_RATE, 1 / (float)s->optimizer->steps);
    const float share = s->common.share / (float)s->batch->passes;
    for (size_t i = 0; i < p->count; i++)
        p->values[i] += rate * (share * sums[i] - p->values[i]);
}

static void step_parameter(const stepping *s, const parameter *p, const float *gradient) {
    descent d = s->common;
    d.count = p->count, d.gradient = gradient, d.pace = p->pace;
    d.values = p->exact, d.velocity = p->velocity, d.energy = p->energy;
    if (p->role != ROLE_WEIGHT)
        d.decay = d.elimination = 0;
    s->optimizer->engine->kernels->descend(&d);
}

static void step_layer(void *job, size_t task, int worker) {
    const stepping *s = job;
    const trained_layer *l = &s->optimizer->layers[task];
    const stage *at = l->stage;
    float *sums = s->batch->shards[0], *total = sums + at->gradient_start;
    (void)worker;
    for (size_t shard = 1; shard < s->batch->shard_count; shard++)
        s->optimizer->engine->kernels->add(total, s->batch->shards[shard] + at->gradient_start,
                                           NO_BOUNDS, total, gradient_size(at));
    if (at->layer.node->op->finish_gradient)
        at->layer.node->op->finish_gradient(&at->layer, sums + at->extra_start, total);
    for (const parameter *p = l->parameters; p < l->parameters + l->parameter_count; p++)
        (p->role == ROLE_STATISTIC ? step_statistic : step_parameter)(s, p,
                                                                      sums + p->gradient_start);
    publish(l);
}

void optimizer_step(tempr_context *ctx, optimizer *o, const gradient_batch *batch) {
    const float steps = (float)++o->steps;
    stepping s = {o,
                  batch,
                  {.share = 1 / (float)batch->samples,
                   .rate = batch->learning_rate,
                   .momentum = o->settings.momentum,
                   .decay = o->settings.weight_decay,
                   .first_unbias = 1 / (1 - powf(o->settings.momentum, steps)),
                   .second_unbias = 1 / (1 - powf(ADAM_BETA2, steps)),
                   .elimination = o->elimination / (float)o->weight_count,
                   .weight_scale = o->weight_scale}};
    parallel_for(ctx, o->engine->workers, o->layer_count, step_layer, &s);
}

static void publish_all(const optimizer *o) {
    for (size_t i = 0; i < o->layer_count; i++)
        publish(&o->layers[i]);
}

void optimizer_prune(const optimizer *o, float least) {
    for (const parameter *p = o->parameters; p < o->parameters + o->parameter_count; p++)
        for (size_t i = 0; p->role == ROLE_WEIGHT && i < p->count; i++)
            if (fabsf(p->exact[i]) < least * p->pace[i])
                p->exact[i] = p->velocity[i] = p->pace[i] = 0;
    publish_all(o);
}

static size_t list_arrays(const parameter *p, bool whole, float **arrays) {
    float *all[MOST_ARRAYS] = {p->exact, p->velocity, p->energy, p->pace};
    size_t count = 0;
    for (size_t i = 0; i < (whole ? MOST_ARRAYS : 1); i++)
        if (all[i])
            arrays[count++] = all[i];
    return count;
}

size_t optimizer_floats(const optimizer *o, bool whole) {
    float *arrays[MOST_ARRAYS];
    return o->value_count * list_arrays(o->parameters, whole, arrays);
}

void optimizer_save(const optimizer *o, bool whole, float *to) {
    float *arrays[MOST_ARRAYS];
    for (const parameter *p = o->parameters; p < o->parameters + o->parameter_count; p++)
        for (size_t i = 0, count = list_arrays(p, whole, arrays); i < count; i++, to += p->count)
            memcpy(to, arrays[i], p->count * sizeof *to);
}

void optimizer_load(const optimizer *o, bool whole, const float *from) {
    float *arrays[MOST_ARRAYS];
    for (const parameter *p = o->parameters; p < o->parameters + o->parameter_count; p++)
        for (size_t i = 0, count = list_arrays(p, whole, arrays); i < count; i++, from += p->count)
            memcpy(arrays[i], from, p->count * sizeof *from);
    publish_all(o);
}
