/* A finished course, as fields and sections of a result. */
#include "train/course.h"

#define MOST_EPOCHS_SHOWN 20

typedef struct {
    const char *key, *title;
    size_t offset;
    bool is_rate, applies;
} measure;

static void report_epochs(const course *c, tempr_result *r, json_t *fields) {
    const bool held = c->validation.count, classes = held && c->learner->task == TASK_CLASSES;
    const measure measures[] = {
        {"loss", "Loss", offsetof(epoch_record, loss), false, true},
        {"validation_loss", "Validation loss", offsetof(epoch_record, grade.loss), false, held},
        {"validation_accuracy", "Accuracy", offsetof(epoch_record, grade.accuracy), true, classes},
        {"robust_accuracy", "Under PGD", offsetof(epoch_record, grade.robust), true,
         classes && c->trainer.plan.threat},
        {"lambda", "Lambda", offsetof(epoch_record, lambda), false, c->method->eliminates}};
    const measure *end = measures + COUNT_OF(measures);
    const size_t done = c->at.epochs_done;
    json_t *columns = json_pack("[s]", "Epoch");
    for (const measure *m = measures; m < end; m++)
        columns = m->applies ? json_appended(columns, json_string(m->title)) : columns;
    json_t *history = result_set(r, fields, "history", json_array());
    json_t *table = result_table(r, c->refines ? "Epochs in int8" : "Epochs", NULL, columns);
    for (size_t epoch = 1; epoch <= done; epoch++) {
        json_t *record = result_append(r, history, json_object());
        json_t *row = (done - epoch) % DIVIDE_UP(done, MOST_EPOCHS_SHOWN)
                          ? NULL
                          : result_append(r, table, json_pack("[I]", (json_int_t)epoch));
        for (const measure *m = measures; m < end; m++) {
            const double value =
                *(const double *)((const char *)&c->at.history[epoch - 1] + m->offset);
            result_set(r, record, m->key, m->applies ? json_real(value) : json_null());
            if (row && m->applies)
                result_append(r, row,
                              m->is_rate ? json_format("%.2f%%", 100 * value)
                                         : json_format("%.4f", value));
        }
    }
}

static void report_class_weights(const course *c, tempr_result *r, json_t *fields) {
    const objective *o = &c->trainer.plan.objective;
    float least = INFINITY, most = 0;
    if (!o->class_weights || c->refines)
        return;
    json_t *weights = result_set(r, fields, "class_weights", json_array());
    for (size_t i = 0; i < MAX(o->outputs, 2); i++) {
        result_append(r, weights, json_real(o->class_weights[i]));
        least = MIN(least, o->class_weights[i]), most = MAX(most, o->class_weights[i]);
    }
    result_finding(r, FINDING_NOTE,
                   "The classes are skewed, so a row of the rarest counts %.3g times as much as "
                   "one of the commonest; --class-weights none stops that.",
                   most / least);
}

void report_course(const course *c, tempr_result *r, json_t *fields) {
    const standing *at = &c->at;
    report_class_weights(c, r, fields);
    report_epochs(c, r, fields);
    result_merge(r, fields,
                 json_pack("{ss sI sI sI sI sI}", "method", c->method->name, "epochs",
                           (json_int_t)at->epochs_done, "best_epoch", (json_int_t)at->best_epoch,
                           "train_samples", (json_int_t)c->rows.count, "validation_samples",
                           (json_int_t)c->validation.count, "resumed_step",
                           (json_int_t)c->resumed_step));
    const double samples =
        (double)(at->step - c->resumed_step) * (double)c->rows.count / (double)c->steps;
    result_set(r, fields, "samples_per_second", json_real(samples / fmax(c->seconds, 1e-9)));
    if (at->best_epoch == 0)
        result_finding(r, FINDING_NOTE,
                       "No epoch in int8 did better on the validation rows than plain "
                       "quantisation, which is kept.");
    else
        result_finding(r, FINDING_NOTE, "%s on %s samples, and kept epoch %zu of %zu%s.",
                       c->refines ? "Trained on in int8" : "Trained",
                       with_commas(c->rows.count).text, at->best_epoch, at->epochs_done,
                       c->validation.count ? ", the best on the validation rows" : "");
    if (at->epochs_done < c->epochs)
        result_finding(r, FINDING_NOTE,
                       "It stopped early, of %zu epochs: nothing improved after epoch %zu.",
                       c->epochs, at->improved_epoch);
    if (!at->fallback_epoch)
        return;
    result_set(r, fields, "fallback_epoch", json_integer((json_int_t)at->fallback_epoch));
    result_finding(r, FINDING_WARNING,
                   "After epoch %zu the model withstood one step of attack far better than several "
                   "(catastrophic overfitting), so later epochs used PGD.",
                   at->fallback_epoch);
}
