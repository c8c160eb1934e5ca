/* One optimiser step on a run of parameters, for the compiler to vectorise. */
#include "kernels/simd.h"

INLINE void descend_as(const descent *given, bool adam, bool paced, bool eliminates) {
    const descent d = *given;
    float *restrict values = d.values, *restrict velocity = d.velocity, *restrict energy = d.energy;
    const float *restrict gradient = d.gradient, *restrict pace = d.pace;
    const float knee = d.weight_scale * d.weight_scale, kept = 1 - d.rate * d.decay;
    const float rate = adam ? d.rate * d.first_unbias : d.rate;
    for (size_t i = 0; i < d.count; i++) {
        const float value = values[i], bend = knee + value * value;
        float slope = d.share * gradient[i], step;
        if (eliminates)
            slope += 2 * d.elimination * knee * value / (bend * bend);
        if (adam) {
            velocity[i] = d.momentum * velocity[i] + (1 - d.momentum) * slope;
            energy[i] = ADAM_BETA2 * energy[i] + (1 - ADAM_BETA2) * slope * slope;
            step = velocity[i] / (__builtin_sqrtf(d.second_unbias * energy[i]) + ADAM_EPSILON);
            values[i] = kept * value - rate * (paced ? pace[i] * step : step);
        } else {
            /* A plain gradient shrinks as its weight's scale grows, so the pace counts twice. */
            slope *= paced ? pace[i] * pace[i] : 1;
            velocity[i] = d.momentum * velocity[i] + (slope + d.decay * value);
            values[i] = value - rate * velocity[i];
        }
    }
}

INLINE void descend_by(const descent *d, bool adam) {
    if (d->pace)
        d->elimination ? descend_as(d, adam, true, true) : descend_as(d, adam, true, false);
    else
        d->elimination ? descend_as(d, adam, false, true) : descend_as(d, adam, false, false);
}

void KERNEL(descend)(const descent *d) {
    d->energy ? descend_by(d, true) : descend_by(d, false);
}
