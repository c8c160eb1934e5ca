#include "attack/trouble.h"

#include <math.h>
#include <string.h>

/* Lengths are for a picture this wide, and grow with a larger one. */
#define NOMINAL_SIDE 32.0f
#define MOST_BLUR_TAPS (CANVAS_EXTRA_FLOATS / 2 - 1)

static float pixels_for(const canvas *c, float nominal) {
    return nominal * (float)MIN(c->height, c->width) / NOMINAL_SIDE;
}

bool canvas_noise(canvas *c, float deviation) {
    rng_normals(&c->random, c->spare, canvas_size(c));
    for (size_t i = 0, size = canvas_size(c); i < size; i++)
        c->values[i] += deviation * c->spare[i];
    return true;
}

/* Along an axis of `length` runs of `run` values. The edges repeat. */
static void smooth(const float *in, float *restrict out, size_t size, size_t length, size_t run,
                   const float *taps, ptrdiff_t reach) {
    memset(out, 0, size * sizeof *out);
    for (size_t start = 0; start < size; start += length * run)
        for (ptrdiff_t at = 0; at < (ptrdiff_t)length; at++)
            for (ptrdiff_t k = -reach; k <= reach; k++) {
                const float *from = in + start + CLAMP(at + k, 0, (ptrdiff_t)length - 1) * run;
                for (size_t i = 0; i < run; i++)
                    out[start + at * run + i] += taps[k] * from[i];
            }
}

static bool blur(canvas *c, float nominal) {
    const size_t size = canvas_size(c);
    const float deviation = pixels_for(c, nominal);
    const ptrdiff_t reach = MIN((ptrdiff_t)ceilf(3 * deviation), MOST_BLUR_TAPS);
    float *taps = c->spare + size + reach, total = 0;
    for (ptrdiff_t k = -reach; k <= reach; k++)
        total += taps[k] = expf(-(float)(k * k) / (2 * deviation * deviation));
    for (ptrdiff_t k = -reach; k <= reach; k++)
        taps[k] /= total;
    smooth(c->values, c->spare, size, c->height, c->width * c->channels, taps, reach);
    smooth(c->spare, c->values, size, c->width, c->channels, taps, reach);
    return true;
}

static bool brighten(canvas *c, float amount) {
    const float change = rng_sign(&c->random) * amount;
    for (size_t i = 0, size = canvas_size(c); i < size; i++)
        c->values[i] += change;
    return true;
}

static bool fade(canvas *c, float factor) {
    const size_t size = canvas_size(c);
    for (size_t channel = 0; channel < c->channels; channel++) {
        double sum = 0;
        for (size_t i = channel; i < size; i += c->channels)
            sum += c->values[i];
        const float mean = (float)(sum / (double)(c->height * c->width));
        for (size_t i = channel; i < size; i += c->channels)
            c->values[i] = mean + factor * (c->values[i] - mean);
    }
    return true;
}

bool canvas_warp(canvas *c, float along, float across, float down, float right) {
    const float last_y = (float)c->height - 1, last_x = (float)c->width - 1;
    const size_t line = c->width * c->channels;
    float *to = c->values;
    memcpy(c->spare, c->values, canvas_size(c) * sizeof(float));
    for (size_t row = 0; row < c->height; row++)
        for (size_t column = 0; column < c->width; column++) {
            const float dy = (float)row - last_y / 2, dx = (float)column - last_x / 2;
            const float y = CLAMP(along * dy + across * dx + last_y / 2 + down, 0, last_y);
            const float x = CLAMP(along * dx - across * dy + last_x / 2 + right, 0, last_x);
            const int top = (int)y, left = (int)x;
            const size_t below = y < last_y ? line : 0, beside = x < last_x ? c->channels : 0;
            const float *from = c->spare + top * line + left * c->channels;
            for (size_t i = 0; i < c->channels; i++, from++) {
                const float upper = from[0] + (x - (float)left) * (from[beside] - from[0]);
                const float lower =
                    from[below] + (x - (float)left) * (from[below + beside] - from[below]);
                *to++ = upper + (y - (float)top) * (lower - upper);
            }
        }
    return true;
}

static bool rotate(canvas *c, float degrees) {
    const float angle = rng_sign(&c->random) * degrees * (float)M_PI / 180;
    return canvas_warp(c, cosf(angle), sinf(angle), 0, 0);
}

static bool shift(canvas *c, float nominal) {
    const float pixels = MAX(rintf(pixels_for(c, nominal)), 1);
    const float down = rng_sign(&c->random) * pixels;
    return canvas_warp(c, 1, 0, down, rng_sign(&c->random) * pixels);
}

static bool zoom(canvas *c, float factor) {
    return canvas_warp(c, rng_sign(&c->random) > 0 ? factor : 1 / factor, 0, 0, 0);
}

/* A sensor errs in one way throughout a sample. The sensors are a table's columns, a signal's
 * channels, or else its shorter axis. */
static void draw_for_each_sensor(canvas *c) {
    const size_t size = canvas_size(c);
    const bool by_row = c->channels == 1 && c->height > 1 && c->height < c->width;
    const size_t sensors = c->channels > 1 ? c->channels : by_row ? c->height : c->width;
    const rng drawn = c->random;
    for (size_t i = 0; i < size; i++) {
        rng own = rng_fork(drawn, by_row ? i / c->width : i % sensors);
        c->spare[i] = rng_sign(&own);
    }
}

bool canvas_offset(canvas *c, float amount) {
    draw_for_each_sensor(c);
    for (size_t i = 0, size = canvas_size(c); i < size; i++)
        c->values[i] += amount * c->spare[i];
    return true;
}

bool canvas_gain(canvas *c, float amount) {
    draw_for_each_sensor(c);
    for (size_t i = 0, size = canvas_size(c); i < size; i++)
        c->values[i] *= 1 + amount * c->spare[i];
    return true;
}

const trouble image_troubles[] = {
    {"noise",
     "deviation, of the range",
     {0.02f, 0.04f, 0.08f, 0.12f, 0.18f},
     .apply = canvas_noise},
    {"blur", "deviation, in 32nds of the side", {0.4f, 0.6f, 0.8f, 1.1f, 1.5f}, .apply = blur},
    {"brightness", "up or down, of the range", {0.05f, 0.1f, 0.2f, 0.3f, 0.4f}, .apply = brighten},
    {"contrast", "factor", {0.8f, 0.6f, 0.45f, 0.3f, 0.15f}, .apply = fade},
    {"jpeg", "quality", {80, 60, 40, 20, 10}, .apply = jpeg_trip},
    {"rotation", "degrees, either way", {5, 10, 15, 20, 30}, .apply = rotate},
    {"shift", "on both axes, in 32nds of the side", {1, 2, 3, 4, 6}, .apply = shift},
    {"zoom", "factor, in or out", {1.05f, 1.1f, 1.25f, 1.35f, 1.5f}, .apply = zoom},
    {0}};

const trouble signal_troubles[] = {
    {"noise",
     "deviation, of the range",
     {0.005f, 0.01f, 0.02f, 0.05f, 0.1f},
     .apply = canvas_noise},
    {"offset",
     "up or down, of the range",
     {0.005f, 0.01f, 0.02f, 0.05f, 0.1f},
     .apply = canvas_offset},
    {"gain", "up or down, of the value", {0.02f, 0.05f, 0.1f, 0.2f, 0.3f}, true, canvas_gain},
    {0}};
