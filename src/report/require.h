/* The "require" option: rules such as 'evasion.robust_accuracy>=0.4' on a result's fields. */
#ifndef TEMPR_REPORT_REQUIRE_H
#define TEMPR_REPORT_REQUIRE_H

#include "report/result.h"

/* Before any work: each rule must parse, and name one of `fields`. */
tempr_status requirements_check(tempr_context *ctx, const text_list *fields);
/* Adds a finding for each rule, and the fields "requirements" and "passed". */
tempr_status requirements_apply(tempr_context *ctx, tempr_result *r, const json_t *fields);

#endif
