/* A data set as a command uses it when no model has a say. */
#include "data/table/view.h"

tempr_status data_open(tempr_context *ctx, const tempr_data *data, label_need need,
                       tempr_data *view, column_roles *roles) {
    if (data->table)
        return table_open(ctx, data, need, view, roles);
    *view = *data;
    view->memory = (arena){0};
    return TEMPR_OK;
}
