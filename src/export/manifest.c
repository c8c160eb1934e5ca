#include "export/export.h"

tempr_status check_export(tempr_context *ctx, const char *directory, tempr_result *r) {
    (void)r;
    return FAIL(ctx, TEMPR_UNSUPPORTED, "%s has no manifest", directory);
}
