/* What in a table would flatter a score: repeated rows, and columns that give the label away. */
#ifndef TEMPR_INFER_LEAKS_H
#define TEMPR_INFER_LEAKS_H

#include "data/table/view.h"
#include "report/result.h"

/* Each sets a field of the result, and has a finding if there is anything to say. */
tempr_status report_duplicates(tempr_context *ctx, const tempr_data *view,
                               const column_roles *roles, tempr_result *r);
tempr_status report_giveaways(tempr_context *ctx, const tempr_data *view, const column_roles *roles,
                              tempr_result *r);

#endif
