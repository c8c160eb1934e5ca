/* Random graphs of one operator, for op_harness.c. */
#ifndef TEMPR_TESTS_OP_CASES_H
#define TEMPR_TESTS_OP_CASES_H

#include "graph/op.h"

/* Fails when the random attributes do not fit together; the harness then draws again. */
tempr_status make_case(tempr_context *ctx, const op *kind, bool int8, rng *random, graph *g);
void fill_randomly(void *values, tempr_type type, size_t count, rng *random);

#endif
