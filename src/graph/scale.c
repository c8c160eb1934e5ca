#include "graph/scale.h"

#include <math.h>

trt_scale scale_from_real(double factor) {
    int shift;
    double fraction = round(ldexp(frexp(fmax(fmin(factor, 0x1p31 - 1), 1 - 0x1p31), &shift), 31));
    if (fraction == 0x1p31) {
        fraction /= 2;
        shift++;
    }
    return shift < -31 ? (trt_scale){0, 0} : (trt_scale){(int32_t)fraction, shift};
}

int8_t quantize_value(number_format format, rounding profile, float value) {
    int32_t steps = trt_round(value / format.scale, profile == ROUNDING_ONNX);
    return trt_clamp_i8(steps + format.zero, INT8_MIN, INT8_MAX);
}

bounds stored_bounds(const graph *g, const node *n) {
    const bounds real = n->clamped ? n->clamp : NO_BOUNDS;
    const tensor *out = output_of(g, n);
    if (!is_int8(out))
        return real;
    return (bounds){quantize_value(out->format, g->rounding, real.low),
                    quantize_value(out->format, g->rounding, real.high)};
}
