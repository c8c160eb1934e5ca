#include "base/shape.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

size_t shape_count(const shape *of) {
    size_t count = 1;
    for (int i = 0; i < of->rank; i++)
        count *= (size_t)of->dims[i];
    return count;
}

bool shape_is_valid(const shape *of) {
    int64_t count = 1;
    for (int i = 0; i < of->rank; i++)
        if (of->dims[i] < 1 || (count *= of->dims[i]) > MAX_ELEMENTS)
            return false;
    return true;
}

bool shape_equal(const shape *a, const shape *b) {
    return a->rank == b->rank && !memcmp(a->dims, b->dims, (size_t)a->rank * sizeof *a->dims);
}

int32_t shape_last(const shape *of) {
    return of->rank ? of->dims[of->rank - 1] : 1;
}

shape shape_without_ones(const shape *of) {
    shape result = {0};
    for (int i = 0; i < of->rank; i++)
        if (of->dims[i] != 1)
            result.dims[result.rank++] = of->dims[i];
    return result;
}

bool is_permutation(const int *order, int rank) {
    unsigned seen = 0;
    for (int i = 0; i < rank; i++)
        seen |= order[i] >= 0 && order[i] < rank ? 1u << order[i] : 0;
    return seen + 1 == 1u << rank;
}

void invert_order(const int *order, int rank, int *back) {
    for (int i = 0; i < rank; i++)
        back[order[i]] = i;
}

shape shape_permuted(const shape *of, const int *order) {
    shape result = {.rank = of->rank};
    for (int i = 0; i < of->rank; i++)
        result.dims[i] = of->dims[order[i]];
    return result;
}

shape shape_extended(const shape *of, int rank) {
    shape result = {.rank = rank};
    for (int i = 0, added = rank - of->rank; i < rank; i++)
        result.dims[i] = i < added ? 1 : of->dims[i - added];
    return result;
}

shape shape_without_axis(const shape *of, int axis) {
    shape result = {.rank = of->rank - 1};
    for (int i = 0; i < result.rank; i++)
        result.dims[i] = of->dims[i + (i >= axis)];
    return result;
}

bool shape_broadcast(shape *into, const shape *other) {
    const shape full = shape_extended(other, MAX(into->rank, other->rank));
    *into = shape_extended(into, full.rank);
    for (int i = 0; i < full.rank; i++) {
        if (into->dims[i] != full.dims[i] && into->dims[i] != 1 && full.dims[i] != 1)
            return false;
        into->dims[i] = full.dims[i] == 1 ? into->dims[i] : full.dims[i];
    }
    return true;
}

void shape_strides(const shape *of, int32_t *strides) {
    for (int32_t i = of->rank - 1, stride = 1; i >= 0; stride *= of->dims[i--])
        strides[i] = stride;
}

short_text shape_text(const shape *of) {
    short_text out = {"1"};
    for (int i = 0, at = 0; i < of->rank; i++)
        at += snprintf(out.text + at, sizeof out.text - (size_t)at, i ? "x%d" : "%d", of->dims[i]);
    return out;
}

static inline void gather(char *to, const char *from, const int32_t *dims, const size_t *steps,
                          size_t size) {
    for (size_t a = 0; a < (size_t)dims[0]; a++)
        for (size_t b = 0; b < (size_t)dims[1]; b++)
            for (size_t c = 0; c < (size_t)dims[2]; c++) {
                const char *row = from + (a * steps[0] + b * steps[1] + c * steps[2]) * size;
                for (size_t d = 0, count = (size_t)dims[3]; d < count; d++, to += size)
                    memcpy(to, row + d * steps[3] * size, size);
            }
}

void permute_array(void *to, const void *from, const shape *of, const int *order, size_t size) {
    int32_t strides[MAX_RANK];
    size_t steps[MAX_RANK] = {0};
    shape_strides(of, strides);
    for (int i = 0; i < of->rank; i++)
        steps[MAX_RANK - of->rank + i] = (size_t)strides[order[i]];
    shape permuted = shape_permuted(of, order), full = shape_extended(&permuted, MAX_RANK);
    if (size == sizeof(float)) /* a constant size turns each memcpy into one move */
        gather(to, from, full.dims, steps, sizeof(float));
    else
        gather(to, from, full.dims, steps, size);
}

#define EACH_TYPE(X)                                       \
    X(TEMPR_FLOAT32, float, "float32", -FLT_MAX, FLT_MAX)  \
    X(TEMPR_INT8, int8_t, "int8", INT8_MIN, INT8_MAX)      \
    X(TEMPR_UINT8, uint8_t, "uint8", 0, UINT8_MAX)         \
    X(TEMPR_INT16, int16_t, "int16", INT16_MIN, INT16_MAX) \
    X(TEMPR_UINT16, uint16_t, "uint16", 0, UINT16_MAX)     \
    X(TEMPR_INT32, int32_t, "int32", INT32_MIN, INT32_MAX) \
    X(TEMPR_INT64, int64_t, "int64", -0x1p62, 0x1p62)      \
    X(TEMPR_FLOAT64, double, "float64", -FLT_MAX, FLT_MAX)

static const struct {
    size_t size;
    const char *name;
    double lowest, highest;
} types[] = {
#define X(code, c_type, name, lowest, highest) [code] = {sizeof(c_type), name, lowest, highest},
    EACH_TYPE(X)
#undef X
};

size_t type_size(tempr_type type) {
    return types[type].size;
}

const char *type_name(tempr_type type) {
    return types[type].name;
}

bool type_is_integer(tempr_type type) {
    return type != TEMPR_FLOAT32 && type != TEMPR_FLOAT64;
}

double type_lowest(tempr_type type) {
    return types[type].lowest;
}

double type_highest(tempr_type type) {
    return types[type].highest;
}

double element_get(const void *array, tempr_type type, size_t index) {
    switch (type) {
#define X(code, c_type, ...) \
    case code:               \
        return (double)((const c_type *)array)[index];
        EACH_TYPE(X)
#undef X
    }
    return 0;
}

void element_set(void *array, tempr_type type, size_t index, double value) {
    switch (type) {
#define X(code, c_type, ...)                      \
    case code:                                    \
        ((c_type *)array)[index] = (c_type)value; \
        break;
        EACH_TYPE(X)
#undef X
    }
}

void elements_to_float(float *restrict to, const void *restrict from, tempr_type type,
                       size_t count) {
    switch (type) {
#define X(code, c_type, ...)                          \
    case code:                                        \
        for (size_t i = 0; i < count; i++)            \
            to[i] = (float)((const c_type *)from)[i]; \
        break;
        EACH_TYPE(X)
#undef X
    }
}

float float_from_half(uint16_t bits) {
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    const float size =
        exponent == 31 ? NAN
                       : ldexpf((float)(fraction + (exponent ? 1024 : 0)), MAX(exponent, 1) - 25);
    return bits >> 15 ? -size : size;
}

uint16_t half_from_float(float value) {
    const unsigned sign = signbit(value) ? 0x8000 : 0;
    if (!(fabsf(value) < 65520))
        return (uint16_t)(sign | 0x7c00);
    const int exponent = fabsf(value) < 0x1p-14f ? -14 : ilogbf(value);
    return (uint16_t)(sign | (((unsigned)(exponent + 14) << 10) +
                              (unsigned)rintf(ldexpf(fabsf(value), 10 - exponent))));
}

void flip_bytes(void *bytes, size_t count) {
    for (size_t i = 0; i < count; i++)
        ((uint8_t *)bytes)[i] ^= 0x80;
}
