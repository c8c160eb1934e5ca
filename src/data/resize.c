#include "data/resize.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The pixels along one axis that make one new pixel: a triangle, widened when shrinking so that
 * every pixel counts. */
typedef struct {
    size_t first, end;
    double centre, reach, sum;
} filter;

static double weight_at(const filter *f, size_t at) {
    return MAX(1 - fabs((double)at + 0.5 - f->centre) / f->reach, 0);
}

static filter filter_for(size_t at, size_t from_length, size_t to_length) {
    const double step = (double)from_length / (double)to_length;
    filter f = {.centre = ((double)at + 0.5) * step, .reach = MAX(step, 1)};
    f.first = (size_t)MAX(f.centre - f.reach + 0.5, 0);
    f.end = MIN((size_t)(f.centre + f.reach + 0.5), from_length);
    for (size_t i = f.first; i < f.end; i++)
        f.sum += weight_at(&f, i);
    return f;
}

/* Pillow rounds whole-number pictures after every pass. */
static float settled(tempr_type type, double value) {
    return type_is_integer(type) ? (float)floor(value + 0.5) : (float)value;
}

/* Resamples the first axis of a [from_length][run] array. */
static void resample(tempr_type type, const float *from, size_t from_length, size_t run, float *to,
                     size_t to_length, double *sums) {
    for (size_t at = 0; at < to_length; at++, to += run) {
        const filter f = filter_for(at, from_length, to_length);
        memset(sums, 0, run * sizeof *sums);
        for (size_t i = f.first; i < f.end; i++) {
            const double weight = weight_at(&f, i) / f.sum;
            for (size_t j = 0; j < run; j++)
                sums[j] += weight * from[i * run + j];
        }
        for (size_t j = 0; j < run; j++)
            to[j] = settled(type, sums[j]);
    }
}

/* In place. Grey is the luma of ITU-R BT.601. */
static void drop_channels(tempr_type type, float *line, size_t width, size_t from, size_t to) {
    for (size_t x = 0; from != to && x < width; x++) {
        const float *pixel = line + x * from;
        if (to == 1)
            line[x] = settled(type, (19595.0 * pixel[0] + 38470.0 * pixel[1] + 7471.0 * pixel[2]) /
                                        65536);
        else
            memmove(line + x * to, pixel, to * sizeof *pixel);
    }
}

bool convert_picture(tempr_type type, const void *from, picture_form from_form, void *to,
                     picture_form to_form) {
    const size_t channels = MIN(from_form.channels, to_form.channels);
    const size_t from_run = from_form.width * from_form.channels, run = to_form.width * channels;
    float *line = calloc(from_run + (from_form.height + to_form.height) * run, sizeof *line);
    double *sums = line ? calloc(run, sizeof *sums) : NULL;
    if (!sums) {
        free(line);
        return false;
    }
    float *narrowed = line + from_run, *resized = narrowed + from_form.height * run;
    for (size_t y = 0; y < from_form.height; y++) {
        elements_to_float(line, (const char *)from + y * from_run * type_size(type), type,
                          from_run);
        drop_channels(type, line, from_form.width, from_form.channels, channels);
        resample(type, line, from_form.width, channels, narrowed + y * run, to_form.width, sums);
    }
    resample(type, narrowed, from_form.height, run, resized, to_form.height, sums);
    const size_t copies = to_form.channels / channels;
    for (size_t i = 0; i < to_form.height * run * copies; i++)
        element_set(to, type, i, MIN(resized[i / copies], type_highest(type)));
    free(line);
    free(sums);
    return true;
}
