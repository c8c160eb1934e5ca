#include "train/notation.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#include "graph/passes.h"
#include "train/layers.h"

#define MOST_NESTING 16

typedef struct {
    network net;
    const char *at;
    int nesting;
    size_t layers; /* counts those that add no node too, so that repeats stay bounded */
} parser;

static bool take(parser *p, char wanted) {
    p->at += strspn(p->at, " \t\n");
    const bool found = *p->at == wanted;
    p->at += found;
    return found;
}

static tempr_status expected(parser *p, const char *what) {
    if (!*p->at)
        return FAIL(p->net.ctx, TEMPR_BAD_OPTION, "expected %s at the end", what);
    return FAIL(p->net.ctx, TEMPR_BAD_OPTION, "expected %s at '%.20s'", what, p->at);
}

static tempr_status parse_count(parser *p, int32_t *count) {
    char *end;
    const long value = strtol(p->at, &end, 10);
    if (value < 1 || value > MAX_ELEMENTS)
        return expected(p, "a positive whole number");
    p->at = end;
    *count = (int32_t)value;
    return TEMPR_OK;
}

static tempr_status parse_named(parser *p, const layer_kind *kind, layer_arguments *given) {
    const char key = (char)tolower((unsigned char)*p->at);
    if (!strchr(kind->keys, key))
        return FAIL(p->net.ctx, TEMPR_BAD_OPTION, "it has no argument '%c'", key);
    p->at++;
    if (!take(p, '='))
        return expected(p, "'='");
    p->at += strspn(p->at, " ");
    if (key == 'p') {
        given->same = strncasecmp(p->at, "same", 4) == 0;
        given->valid = strncasecmp(p->at, "valid", 5) == 0;
        p->at += 4 * given->same + 5 * given->valid;
        return given->same || given->valid ? TEMPR_OK : expected(p, "same or valid");
    }
    if (key == 'o') {
        given->all_steps = strncasecmp(p->at, "all", 3) == 0;
        const bool last = strncasecmp(p->at, "last", 4) == 0;
        p->at += 3 * given->all_steps + 4 * last;
        return given->all_steps || last ? TEMPR_OK : expected(p, "all or last");
    }
    pair *to = key == 'k'   ? &given->size
               : key == 's' ? &given->stride
               : key == 'd' ? &given->dilation
                            : &given->groups;
    TRY(parse_count(p, &to->h));
    to->w = to->h;
    return take(p, 'x') ? parse_count(p, &to->w) : TEMPR_OK;
}

static tempr_status parse_arguments(parser *p, const layer_kind *kind, layer_arguments *given) {
    *given = (layer_arguments){.amount = NAN};
    if (!take(p, '(') || take(p, ')'))
        return TEMPR_OK;
    do {
        char *end;
        p->at += strspn(p->at, " ");
        if (isalpha((unsigned char)*p->at)) {
            TRY(parse_named(p, kind, given));
            continue;
        }
        const bool wanted = kind->keys[0] == '#' && isnan(given->amount);
        given->amount = strtod(p->at, &end);
        if (!wanted || end == p->at)
            return expected(p, *kind->keys ? "a named argument, such as k=3," : "no arguments");
        p->at = end;
    } while (take(p, ','));
    return take(p, ')') ? TEMPR_OK : expected(p, "')'");
}

static tempr_status parse_layers(parser *p);

static tempr_status parse_repeat(parser *p) {
    int32_t times;
    TRY(parse_count(p, &times));
    if (!take(p, '*') || !take(p, '['))
        return expected(p, "'*['");
    for (const char *start = p->at; times-- > 0;) {
        p->at = start;
        TRY(parse_layers(p));
    }
    return take(p, ']') ? TEMPR_OK : expected(p, "']'");
}

/* Every branch starts from the same tensor. An empty one passes it on. */
static tempr_status parse_branches(parser *p, const layer_kind *kind) {
    network *net = &p->net;
    const int start = net->value;
    node n = {kind->op};
    if (!take(p, '['))
        return expected(p, "branches, as in [conv(8) relu |],");
    do {
        if (n.input_count == MAX_INPUTS)
            return expected(p, "fewer branches");
        net->value = start;
        TRY(parse_layers(p));
        n.inputs[n.input_count++] = net->value;
    } while (take(p, '|'));
    if (!take(p, ']'))
        return expected(p, "']'");
    n.axis = net->graph->tensors[net->value].shape.rank - 1;
    return graph_add(net->ctx, net->graph, n, FLOAT_FORMAT, &net->value);
}

static tempr_status parse_layer(parser *p) {
    tempr_context *ctx = p->net.ctx;
    const char *name = p->at;
    layer_arguments given;
    while (isalnum((unsigned char)*p->at))
        p->at++;
    const layer_kind *kind = layer_named(name, (size_t)(p->at - name));
    if (!kind)
        return FAIL(ctx, TEMPR_BAD_OPTION, "'%.*s' is neither a preset (%s) nor a layer (%s)",
                    (int)MAX(p->at - name, 1), name, preset_names(&ctx->scratch),
                    layer_names(&ctx->scratch));
    if (!kind->add) {
        TRY_AT(ctx, parse_branches(p, kind), "%s", kind->name);
        return TEMPR_OK;
    }
    const shape in = p->net.graph->tensors[p->net.value].shape;
    TRY_AT(ctx, parse_arguments(p, kind, &given), "%s", kind->name);
    TRY_AT(ctx, kind->add(&p->net, kind, given), "%.*s on %s", (int)(p->at - name), name,
           shape_text(&in).text);
    return TEMPR_OK;
}

static tempr_status parse_layers(parser *p) {
    if (++p->nesting > MOST_NESTING || ++p->layers > MAX_NODES)
        return FAIL(p->net.ctx, TEMPR_BAD_OPTION, "it is nested or repeated too deeply");
    while (p->at += strspn(p->at, " \t\n,"), *p->at && *p->at != '|' && *p->at != ']')
        TRY(isdigit((unsigned char)*p->at) ? parse_repeat(p) : parse_layer(p));
    p->nesting--;
    return TEMPR_OK;
}

tempr_status network_build(tempr_context *ctx, const char *name_or_layers, shape input,
                           int32_t classes, graph *g) {
    const preset *known = preset_named(name_or_layers);
    parser p = {{ctx, g, rng_for(ctx->options->seed, RANDOM_WEIGHTS)},
                known ? known->layers : name_or_layers};
    TRY(graph_add_input(ctx, g, "input", input, FLOAT_FORMAT, &p.net.value));
    TRY_AT(ctx, parse_layers(&p), "--arch");
    TRY_AT(ctx, *p.at ? expected(&p, "a layer") : add_logits(&p.net, classes), "--arch");
    TRY(graph_add_output(ctx, g, "logits", p.net.value));
    return graph_simplify(g);
}
