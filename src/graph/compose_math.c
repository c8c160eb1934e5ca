/* Float functions that are made of arithmetic. */
#include <math.h>

#include "graph/compose.h"
#include "graph/scale.h"

#define MOST_REPEATED_POWER 8

tempr_status compose_hard_sigmoid(composer c, float alpha, float beta) {
    TRY(compose_scalar(c, &op_mul, alpha));
    TRY(compose_scalar(c, &op_add, beta));
    return compose_clip(c, (bounds){0, 1});
}

tempr_status compose_gelu(composer c, bool with_tanh) {
    const int x = *c.value;
    if (with_tanh) { /* sqrt(2 / pi) (x + 0.044715 x^3) */
        TRY(compose_binary(c, &op_mul, x));
        TRY(compose_scalar(c, &op_mul, 0.044715f * 0.7978845608f));
        TRY(compose_scalar(c, &op_add, 0.7978845608f));
    }
    TRY(with_tanh ? compose_binary(c, &op_mul, x) : compose_scalar(c, &op_mul, (float)M_SQRT1_2));
    TRY(compose_node(c, (node){with_tanh ? &op_tanh : &op_erf}));
    TRY(compose_scalar(c, &op_add, 1));
    TRY(compose_scalar(c, &op_mul, 0.5f));
    return compose_binary(c, &op_mul, x);
}

tempr_status compose_ceiling(composer c) {
    TRY(compose_scalar(c, &op_mul, -1));
    TRY(compose_node(c, (node){&op_floor}));
    return compose_scalar(c, &op_mul, -1);
}

tempr_status compose_dropout(composer c, float rate) {
    int kept = *c.value;
    const composer on = composer_on(c, &kept);
    if (!(rate >= 0 && rate < 1))
        return FAIL(c.ctx, TEMPR_BAD_MODEL, "its rate must be at least 0 and below 1");
    if (rate == 0)
        return TEMPR_OK;
    TRY(compose_node(on, (node){&op_uniform}));
    TRY(compose_scalar(on, &op_sub, rate));
    TRY(compose_node(on, (node){&op_step}));
    TRY(compose_scalar(on, &op_mul, 1 / (1 - rate)));
    return compose_binary(c, &op_mul, kept);
}

tempr_status compose_complement(composer c) {
    TRY(compose_scalar(c, &op_mul, -1));
    return compose_scalar(c, &op_add, 1);
}

tempr_status compose_comparison(composer c, unsigned outcomes, int other) {
    const unsigned strict = outcomes & WHEN_EQUAL ? ~outcomes : outcomes;
    TRY(compose_binary(c, &op_sub, other));
    if (strict & WHEN_LESS) /* the negation, or with a leak of -1 the size */
        TRY(strict & WHEN_GREATER ? compose_node(c, (node){&op_leaky_relu, .amount = -1})
                                  : compose_scalar(c, &op_mul, -1));
    TRY(compose_node(c, (node){&op_step}));
    return outcomes & WHEN_EQUAL ? compose_complement(c) : TEMPR_OK;
}

tempr_status compose_nonzero(composer c) {
    int zero;
    TRY(graph_add_constant(c.ctx, c.graph, (shape){0}, FLOAT_FORMAT, NULL, &zero));
    return compose_comparison(c, WHEN_LESS | WHEN_GREATER, zero);
}

/* A choice is a sum of products, so a branch must be finite even where it is not taken, as 0 / 0
 * is not. Rebuilds the last `depth` steps of its arithmetic to divide by one there. */
static tempr_status guard_divisions(composer branch, int taken, int not_taken, int depth) {
    const node *last = graph_producer(branch.graph, *branch.value);
    if (!depth || !last || composed(branch).format.type != TEMPR_FLOAT32 ||
        (last->op != &op_div && last->op != &op_mul && last->op != &op_add && last->op != &op_sub))
        return TEMPR_OK;
    const node old = *last;
    node guarded = old;
    for (size_t i = 0; i < 2; i++)
        TRY(guard_divisions(composer_on(branch, &guarded.inputs[i]), taken, not_taken, depth - 1));
    if (old.op == &op_div && !input_of(branch.graph, &old, 1)->data) {
        const composer divisor = composer_on(branch, &guarded.inputs[1]);
        TRY(compose_binary(divisor, &op_mul, taken));
        TRY(compose_binary(divisor, &op_add, not_taken));
    }
    return guarded.inputs[0] == old.inputs[0] && guarded.inputs[1] == old.inputs[1]
               ? TEMPR_OK
               : graph_add(branch.ctx, branch.graph, guarded, FLOAT_FORMAT, branch.value);
}

tempr_status compose_select(composer c, int if_one, int if_zero) {
    enum { GUARDED_STEPS = 4 };
    int rest = *c.value;
    TRY(compose_complement(composer_on(c, &rest)));
    TRY(guard_divisions(composer_on(c, &if_one), *c.value, rest, GUARDED_STEPS));
    TRY(guard_divisions(composer_on(c, &if_zero), rest, *c.value, GUARDED_STEPS));
    TRY(compose_binary(composer_on(c, &rest), &op_mul, if_zero));
    TRY(compose_binary(c, &op_mul, if_one));
    return compose_binary(c, &op_add, rest);
}

tempr_status compose_power(composer c, float exponent) {
    const float size = fabsf(exponent);
    const int x = *c.value;
    if (size == 0.5f) {
        TRY(compose_node(c, (node){&op_sqrt}));
    } else if (size >= 1 && size <= MOST_REPEATED_POWER && size == floorf(size)) {
        for (int i = 1; i < (int)size; i++)
            TRY(compose_binary(c, &op_mul, x));
    } else if (size == floorf(size)) {
        return FAIL(c.ctx, TEMPR_UNSUPPORTED, "it raises to the power %g", exponent);
    } else {
        TRY(compose_node(c, (node){&op_log}));
        TRY(compose_scalar(c, &op_mul, exponent));
        return compose_node(c, (node){&op_exp});
    }
    if (exponent > 0)
        return TEMPR_OK;
    const int divisor = *c.value;
    TRY(graph_add_constant(c.ctx, c.graph, (shape){0}, FLOAT_FORMAT, &(float){1}, c.value));
    return compose_binary(c, &op_div, divisor);
}

tempr_status compose_reduce(composer c, reduction kind, unsigned axes) {
    shape of = composed(c).shape;
    const size_t count = shape_count(&of);
    if (kind == REDUCE_L1)
        TRY(compose_node(c, (node){&op_leaky_relu, .amount = -1}));
    if (kind == REDUCE_L2 || kind == REDUCE_SQUARES)
        TRY(compose_power(c, 2));
    if (kind == REDUCE_MIN)
        TRY(compose_scalar(c, &op_mul, -1));
    TRY(graph_reduce(c.ctx, c.graph, kind == REDUCE_MIN ? &op_max_pool : &op_mean, c.value, axes,
                     FLOAT_FORMAT));
    for (int i = 0; i < of.rank; i++)
        of.dims[i] = axes >> i & 1 ? 1 : of.dims[i];
    TRY(graph_reshape(c.ctx, c.graph, c.value, of));
    if (kind != REDUCE_MEAN)
        TRY(compose_scalar(c, &op_mul,
                           kind == REDUCE_MIN ? -1 : (float)count / (float)shape_count(&of)));
    return kind == REDUCE_L2 ? compose_power(c, 0.5f) : TEMPR_OK;
}

tempr_status compose_unit_length(composer c, reduction kind, unsigned axes, float least) {
    int length = *c.value;
    TRY(compose_reduce(composer_on(c, &length), kind, axes));
    TRY(compose_clip(composer_on(c, &length), (bounds){least, FLT_MAX}));
    return compose_binary(c, &op_div, length);
}

tempr_status compose_standardize(composer c, unsigned axes, float epsilon) {
    int statistic = *c.value;
    const composer on = composer_on(c, &statistic);
    TRY(compose_reduce(on, REDUCE_MEAN, axes));
    TRY(compose_binary(c, &op_sub, statistic));
    statistic = *c.value;
    TRY(compose_power(on, 2));
    TRY(compose_reduce(on, REDUCE_MEAN, axes));
    TRY(compose_scalar(on, &op_add, epsilon));
    TRY(compose_power(on, -0.5f));
    return compose_binary(c, &op_mul, statistic);
}
