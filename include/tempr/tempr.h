/* tempr: train, shrink, stress-test and ship tiny neural networks.
 *
 *     tempr_context *ctx = tempr_context_create();
 *     const char *images = "test.npz";
 *     tempr_model *model = NULL;
 *     tempr_data *data = NULL;
 *     tempr_result *result = NULL;
 *     double robust;
 *
 *     if (tempr_model_load(ctx, "model.tflite", &model) ||
 *         tempr_data_load(ctx, &images, 1, NULL, &data) ||
 *         tempr_audit(ctx, model, data, "audit", NULL, &result))
 *         fprintf(stderr, "%s\n", tempr_message(ctx));
 *     else if (tempr_result_number(result, "checks.evasion.robust_accuracy", &robust))
 *         printf("at most %.1f%% withstand the attack\n", 100 * robust);
 *
 *     tempr_result_free(result);
 *     tempr_data_free(data);
 *     tempr_model_free(model);
 *     tempr_context_free(ctx);
 *
 * The library never prints or exits, and keeps no global state. A call that fails sets its
 * output pointers to NULL. Every free function accepts NULL.
 */
#ifndef TEMPR_H
#define TEMPR_H

#include "tempr/context.h"
#include "tempr/data.h"
#include "tempr/model.h"
#include "tempr/options.h"
#include "tempr/result.h"

TEMPR_CHECKED tempr_status tempr_inspect_model(tempr_context *ctx, const tempr_model *model,
                                               const tempr_options *options, tempr_result **result);
TEMPR_CHECKED tempr_status tempr_inspect_data(tempr_context *ctx, const tempr_data *data,
                                              const tempr_options *options, tempr_result **result);

/* Without `test`, the reported score comes from rows held out of `data`.
 * This call and the next two also save the model when the "output" option is set. Training then
 * keeps checkpoints beside it, resumes from them, and when cancelled saves the best so far. */
TEMPR_CHECKED tempr_status tempr_train(tempr_context *ctx, const tempr_data *data,
                                       const tempr_data *test, const tempr_options *options,
                                       tempr_model **trained, tempr_result **result);

/* Fine-tunes `model` against what the "for" option names, and audits it before and after. */
TEMPR_CHECKED tempr_status tempr_harden(tempr_context *ctx, const tempr_model *model,
                                        const tempr_data *data, const tempr_data *test,
                                        const tempr_options *options, tempr_model **hardened,
                                        tempr_result **result);

/* `data` calibrates, and may be NULL for a model that is already int8. `test` may be NULL. */
TEMPR_CHECKED tempr_status tempr_compress(tempr_context *ctx, const tempr_model *model,
                                          const tempr_data *data, const tempr_data *test,
                                          const tempr_options *options, tempr_model **compressed,
                                          tempr_result **result);

TEMPR_CHECKED tempr_status tempr_eval(tempr_context *ctx, const tempr_model *model,
                                      const tempr_data *data, const tempr_options *options,
                                      tempr_result **result);

/* Writes `path` (.npy or .csv). With NULL, the predictions go in the result instead. */
TEMPR_CHECKED tempr_status tempr_predict(tempr_context *ctx, const tempr_model *model,
                                         const tempr_data *data, const char *path,
                                         const tempr_options *options, tempr_result **result);

/* Writes report.html, report.json and each check's files into `directory`. */
TEMPR_CHECKED tempr_status tempr_audit(tempr_context *ctx, const tempr_model *model,
                                       const tempr_data *data, const char *directory,
                                       const tempr_options *options, tempr_result **result);

/* Writes C99 into the directory `path`, or a model when `path` ends in ".onnx" or ".tflite". */
TEMPR_CHECKED tempr_status tempr_export(tempr_context *ctx, const tempr_model *model,
                                        const char *path, const tempr_options *options,
                                        tempr_result **result);

/* Compares exported C with its manifest. tempr_result_passed() gives the verdict. */
TEMPR_CHECKED tempr_status tempr_check(tempr_context *ctx, const char *directory,
                                       const tempr_options *options, tempr_result **result);

/* Finds the first layer at which a device's trace, in the file `log`, differs from the host.
 * tempr_result_passed() is false if there is one. */
TEMPR_CHECKED tempr_status tempr_trace(tempr_context *ctx, const tempr_model *model,
                                       const char *log, const tempr_options *options,
                                       tempr_result **result);

/* With a NULL model, times the preset that the "arch" option names. */
TEMPR_CHECKED tempr_status tempr_bench(tempr_context *ctx, const tempr_model *model,
                                       const tempr_options *options, tempr_result **result);

#endif
