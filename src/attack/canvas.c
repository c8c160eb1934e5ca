#include "attack/canvas.h"

tempr_status canvas_map_create(tempr_context *ctx, const threat *limits, canvas_map *map) {
    const threat *t = limits;
    const size_t size = t->feed->size;
    const view *v = &map->view;
    *map = (canvas_map){t, view_of_feed(t->feed)};
    NEW(&ctx->scratch, map->order, size);
    NEW(&ctx->scratch, map->low, 2 * size);
    NEW(&ctx->scratch, map->fixed, size);
    map->span = map->low + size;
    for (size_t k = 0; k < size; k++) {
        const size_t i = map->order[k] =
            view_at(v, k / v->channels / v->width, k / v->channels % v->width, k % v->channels);
        map->low[k] = threat_warp(t, i, t->low[i]);
        map->span[k] = threat_warp(t, i, t->high[i]) - map->low[k];
        map->fixed[k] = !(map->span[k] > 0) || (t->whole[i] && t->high[i] - t->low[i] <= 1);
    }
    return TEMPR_OK;
}

static float raw_zero(const feed *f) {
    return f->quantized ? (float)graph_input(&f->model->graph)->format.zero : 0;
}

canvas canvas_load(const canvas_map *map, const float *raw, bool in_raw_units, float *room,
                   rng random) {
    const feed *f = map->limits->feed;
    const float zero = raw_zero(f);
    for (size_t k = 0; k < f->size; k++) {
        const size_t i = map->order[k];
        room[k] = map->fixed[k] ? 0
                  : in_raw_units
                      ? raw[i] - zero
                      : (threat_warp(map->limits, i, raw[i]) - map->low[k]) / map->span[k];
    }
    return (canvas){map->view.height, map->view.width, map->view.channels, room,
                    room + f->size,   random};
}

void canvas_store(const canvas_map *map, const canvas *c, bool in_raw_units, float *raw) {
    const threat *t = map->limits;
    const float zero = raw_zero(t->feed);
    for (size_t k = 0; k < t->feed->size; k++) {
        const size_t i = map->order[k];
        float value =
            in_raw_units ? c->values[k] + zero : map->low[k] + c->values[k] * map->span[k];
        value = t->logged[i] && !in_raw_units ? exact_signed_exp(value) : value;
        value = t->whole[i] ? rintf(value) : value;
        const float least = MIN(t->floor[i], raw[i]), most = MAX(t->ceiling[i], raw[i]);
        raw[i] = map->fixed[k] ? raw[i] : CLAMP(value, least, most);
    }
}
