/* Int8 operators that are a table of 256 answers. */
#ifndef TEMPR_GRAPH_OPS_LOOKUP_H
#define TEMPR_GRAPH_OPS_LOOKUP_H

#include "graph/op.h"

/* Takes an input less its zero point. The result is clamped to the node's stored bounds. */
typedef int32_t (*table_rule)(const node *n, int32_t centred, number_format in, number_format out);

tempr_status lower_lookup(arena *memory, const graph *g, const node *n, table_rule rule,
                          step_list *steps);

#endif
