/* --merge-labels. A rule is NEW=a,b,c; or NEW=* for every label that no rule names; or NEW=!a,b,
 * which keeps a and b and takes the rest. */
#ifndef TEMPR_DATA_MERGE_LABELS_H
#define TEMPR_DATA_MERGE_LABELS_H

#include "data/data.h"

/* Replaces `labels` with a copy in scratch memory, and says in `notes` what was joined. `absent`
 * gets the labels that the rules name and the data lacks, in quotes. */
tempr_status merge_labels(tempr_context *ctx, const text_list *rules, size_t rows, category *labels,
                          text_list *absent, text_list *notes);
/* Whether any label that the rules mention, old or new, is a whole number. */
tempr_status merges_name_numbers(tempr_context *ctx, const text_list *rules, bool *any);

#endif
