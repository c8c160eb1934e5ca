#include "export/export.h"

tempr_status compare_trace(tempr_context *ctx, const tempr_model *model, const char *log,
                           tempr_result *r) {
    (void)model, (void)r;
    return FAIL(ctx, TEMPR_UNSUPPORTED, "%s holds no trace", log);
}
