/* Shapes and element types. A sample's shape leaves out the batch axis. */
#ifndef TEMPR_BASE_SHAPE_H
#define TEMPR_BASE_SHAPE_H

#include "base/common.h"
#include "tempr/model.h"

#define MAX_RANK TEMPR_MAX_RANK
/* The most elements in one tensor or sample. It keeps offsets within 32 bits. */
#define MAX_ELEMENTS (1 << 26)

typedef struct {
    int rank;
    int32_t dims[MAX_RANK];
} shape;

typedef struct {
    char text[64];
} short_text;

size_t shape_count(const shape *of);
/* Every axis is positive, and the count is within MAX_ELEMENTS. */
bool shape_is_valid(const shape *of);
bool shape_equal(const shape *a, const shape *b);
/* The last axis: channels, for an activation or a weight. */
int32_t shape_last(const shape *of);
shape shape_without_ones(const shape *of);
bool is_permutation(const int *order, int rank);
/* Fills `back` with the order that undoes `order`. */
void invert_order(const int *order, int rank, int *back);
/* Axis i of the result is axis order[i] of `of`. */
shape shape_permuted(const shape *of, const int *order);
shape shape_without_axis(const shape *of, int axis);
/* Widens `into` as NumPy would to hold `other` too. False if they do not match. */
bool shape_broadcast(shape *into, const shape *other);
/* Adds leading axes of length one. */
shape shape_extended(const shape *of, int rank);
void shape_strides(const shape *of, int32_t *strides);
/* Such as "32x32x3". */
short_text shape_text(const shape *of);

/* Copies an array of shape `of` into the layout shape_permuted(of, order). */
void permute_array(void *to, const void *from, const shape *of, const int *order, size_t size);

size_t type_size(tempr_type type);
const char *type_name(tempr_type type);
bool type_is_integer(tempr_type type);
/* The least and greatest values of an integer type, or of float32. */
double type_lowest(tempr_type type);
double type_highest(tempr_type type);

double element_get(const void *array, tempr_type type, size_t index);
/* The value must be one that the type can hold. */
void element_set(void *array, tempr_type type, size_t index, double value);
/* Between uint8, and int8 that is 128 less. */
void flip_bytes(void *bytes, size_t count);
/* NaN for infinities too. */
float float_from_half(uint16_t bits);
/* The nearest, with ties to even; infinity for what is too large. */
uint16_t half_from_float(float value);
void elements_to_float(float *to, const void *from, tempr_type type, size_t count);

#endif
