/* A model whose outputs are amounts, against the amounts in the data. */
#include "infer/metrics.h"

typedef struct {
    figure rmse, mae, r2;
    double baseline; /* the RMSE of always giving the mean */
    bool beats_constant;
} errors;

tempr_status evaluate_amounts(tempr_context *ctx, const tempr_model *model, const tempr_data *data,
                              evaluation *e) {
    const size_t outputs = tensor_size(graph_output(&model->graph));
    if (!data->targets)
        return FAIL(ctx, TEMPR_NOT_APPLICABLE,
                    "the data has no true values: give an .npz with y, or name a table's columns "
                    "with --label");
    TRY(evaluate_outputs(ctx, model, data, e));
    for (size_t i = 0; i < data->count * outputs; i++)
        if (!isfinite(e->outputs[i]))
            return FAIL(ctx, TEMPR_BAD_DATA, "the model overflows on row %zu, counting from 0",
                        source_row(data, i / outputs));
    return TEMPR_OK;
}

static errors measure_output(const evaluation *e, size_t output) {
    const tempr_data *data = e->feed.data;
    const size_t width = data->target_names.count, end = data->count * width;
    moments truth = {0}, sizes = {0}, squares = {0}, unexplained = {0};
    for (size_t i = output; i < end; i += width) {
        const double error = (double)e->outputs[i] - data->targets[i];
        moments_add(&truth, data->targets[i]);
        moments_add(&sizes, fabs(error));
        moments_add(&squares, error * error);
    }
    const double variance = moments_variance(truth);
    const double left = variance > 0 ? squares.mean / variance : 1;
    /* The delta method, for a ratio of two means. */
    for (size_t i = output; variance > 0 && i < end; i += width)
        moments_add(&unexplained, left + (pow((double)e->outputs[i] - data->targets[i], 2) -
                                          left * pow(data->targets[i] - truth.mean, 2)) /
                                             variance);
    const interval share = variance > 0 ? mean_interval(unexplained) : (interval){1, 1};
    const interval square = mean_interval(squares), size = mean_interval(sizes);
    return (errors){{sqrt(squares.mean), {sqrt(fmax(square.low, 0)), sqrt(square.high)}},
                    {sizes.mean, {fmax(size.low, 0), size.high}},
                    {1 - left, {1 - share.high, 1 - fmax(share.low, 0)}},
                    sqrt(variance),
                    share.high < 1};
}

double root_mean_square_error(const evaluation *e) {
    const size_t count = e->feed.data->count * e->feed.data->target_names.count;
    double squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += pow((double)e->outputs[i] - e->feed.data->targets[i], 2);
    return sqrt(squares / (double)count);
}

static json_t *figure_text(figure f) {
    return json_format("%.4g (%.4g to %.4g)", f.value, f.range.low, f.range.high);
}

void report_regression(const evaluation *e, const char *rows, tempr_result *r, json_t *fields) {
    const tempr_data *data = e->feed.data;
    const double width = (double)data->target_names.count;
    const double rmse = root_mean_square_error(e);
    double sizes = 0, r2 = 0, baseline = 0;
    bool all_better = true;
    json_t *outputs = result_set(r, fields, "outputs", json_array());
    json_t *table = result_table(
        r, "Errors", "In the data's units, with 95% intervals. The baseline always gives the mean.",
        json_pack("[sssss]", "Output", "RMSE", "Baseline", "MAE", "R2"));
    for (size_t i = 0; i < data->target_names.count; i++) {
        const char *name = data->target_names.items[i];
        const errors m = measure_output(e, i);
        baseline += pow(m.baseline, 2) / width;
        sizes += m.mae.value / width, r2 += m.r2.value / width;
        all_better &= m.beats_constant;
        result_append(r, outputs,
                      json_pack("{so sf s[ff] sf s[ff] sf s[ff] sf}", "name", json_text(name),
                                "rmse", m.rmse.value, "rmse_interval", m.rmse.range.low,
                                m.rmse.range.high, "mae", m.mae.value, "mae_interval",
                                m.mae.range.low, m.mae.range.high, "r2", m.r2.value, "r2_interval",
                                m.r2.range.low, m.r2.range.high, "baseline_rmse", m.baseline));
        result_append(r, table,
                      json_pack("[ooooo]", json_text(name), figure_text(m.rmse),
                                json_format("%.4g", m.baseline), figure_text(m.mae),
                                figure_text(m.r2)));
        if (!m.beats_constant)
            result_finding(r, FINDING_BAD,
                           "For \"%s\" the model is no better than a constant answer, as far as "
                           "these rows show.",
                           name);
    }
    result_merge(r, fields,
                 json_pack("{sI sf sf sf sf sb}", "samples", (json_int_t)data->count, "rmse", rmse,
                           "mae", sizes, "r2", r2, "baseline_rmse", sqrt(baseline),
                           "beats_constant", all_better));
    result_finding(
        r, all_better ? FINDING_GOOD : FINDING_WARNING,
        "On %s %s the root-mean-square error is %.4g, where always giving the mean makes it %.4g.",
        with_commas(data->count).text, rows, rmse, sqrt(baseline));
}
