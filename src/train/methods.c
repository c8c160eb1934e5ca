/* Every way to train, once. The choices of the "method" option are these. */
#include "train/lesson.h"

static double learn_plainly(lesson *l) {
    return lesson_learn_from(l, l->raw);
}

static const training_method methods[] = {
    {"standard", learn_plainly, 1},
    {"rednn", learn_plainly, 1, 0.01, .eliminates = true},
    {"adversarial", learn_adversarially, 1, .attack_steps = 10},
    {"fast", learn_adversarially, 1, .attack_steps = 1},
    {"trades", learn_by_trades, 2, 6, 10},
    {"gradient", learn_smoothly, 2, 1, 1},
};

const training_method *method_named(const char *name) {
    const training_method *method = methods;
    while (name && strcmp(method->name, name) != 0)
        method++;
    return method;
}
