/* Every option, once. Flags, help and validation all come from here. */
#include <float.h>

#include "base/options.h"

enum {
    EVERYWHERE = (TEMPR_BENCH << 1) - 1,
    FEEDING = TEMPR_COMPRESS | TEMPR_EVAL | TEMPR_PREDICT | TEMPR_AUDIT,
    READING = FEEDING | TEMPR_TRAIN | TEMPR_INSPECT,
    WRITING = TEMPR_TRAIN | TEMPR_COMPRESS | TEMPR_PREDICT | TEMPR_AUDIT | TEMPR_EXPORT,
};

#define AS(kind, field) OPTION_##kind, offsetof(tempr_options, field), -FLT_MAX, FLT_MAX
#define WITHIN(kind, field, least, most) OPTION_##kind, offsetof(tempr_options, field), least, most

const option_row option_table[] = {
    {{"output", "PATH", WRITING, NULL, "where to write (also -o)"}, AS(TEXT, output)},

    {{"arch", "NAME|SPEC", TEMPR_TRAIN | TEMPR_BENCH, NULL,
      "a preset (cnn, mlp, resnet8, dscnn, vww, fer) or a list of layers"},
     AS(TEXT, arch)},
    {{"method", "standard", TEMPR_TRAIN, "standard", "how to train"}, AS(CHOICE, method)},
    {{"test", "DATA", TEMPR_TRAIN | TEMPR_COMPRESS, NULL,
      "data used only for the final score; repeatable"},
     AS(REPEATED, test)},
    {{"epochs", "N", TEMPR_TRAIN, NULL, "passes over the data (default: 10, more for small sets)"},
     WITHIN(INTEGER, epochs, 1, 1e6)},
    {{"batch", "N", TEMPR_TRAIN | TEMPR_BENCH, NULL, "samples in a step"},
     WITHIN(INTEGER, batch, 1, 1 << 16)},
    {{"optimizer", "adamw|sgd", TEMPR_TRAIN, "adamw", "AdamW, or SGD with momentum"},
     AS(CHOICE, optimizer)},
    {{"lr", "RATE", TEMPR_TRAIN, NULL, "peak learning rate (default: 0.003 adamw, 0.05 sgd)"},
     WITHIN(NUMBER, learning_rate, 1e-12, 1e6)},
    {{"momentum", "M", TEMPR_TRAIN, "0.9", "momentum, or AdamW's first beta"},
     WITHIN(NUMBER, momentum, 0, 0.9999)},
    {{"weight-decay", "D", TEMPR_TRAIN, NULL, "weight decay (default: 0.05 adamw, 0.0005 sgd)"},
     WITHIN(NUMBER, weight_decay, 0, 100)},
    {{"schedule", "cosine|step|constant", TEMPR_TRAIN, "cosine", "how the learning rate falls"},
     AS(CHOICE, schedule)},
    {{"validation", "FRACTION", TEMPR_TRAIN, "0.1", "rows held out to choose the best epoch"},
     WITHIN(NUMBER, validation, 0, 0.5)},

    {{"to", "int8", TEMPR_COMPRESS, "int8", "the number format"}, AS(CHOICE, to)},
    {{"raw", NULL, TEMPR_PREDICT, NULL, "feed the input tensor, and write the output, as they are"},
     AS(SWITCH, raw)},

    {{"checks", "A,B", TEMPR_AUDIT, NULL, "checks to run (default: all of accuracy, evasion)"},
     AS(NAMES, checks)},
    {{"eps", "E", TEMPR_AUDIT, "8/255", "attack budget, as a fraction of each input's range"},
     WITHIN(NUMBER, eps, 0, 1)},
    {{"eps-raw", "E", TEMPR_AUDIT, NULL, "attack budget, in the data's own units"},
     WITHIN(NUMBER, eps_raw, 0, FLT_MAX)},
    {{"range", "LOW,HIGH", TEMPR_AUDIT | TEMPR_COMPRESS, NULL, "the values that raw data can take"},
     AS(NUMBERS, range)},
    {{"attacks", "A,B", TEMPR_AUDIT, "fgsm,pgd", "attacks to run"}, AS(NAMES, attacks)},
    {{"steps", "N", TEMPR_AUDIT, "30", "steps in a PGD run"}, WITHIN(INTEGER, steps, 1, 1e6)},
    {{"restarts", "N", TEMPR_AUDIT, "2", "PGD runs on each sample"},
     WITHIN(INTEGER, restarts, 1, 1e4)},
    {{"require", "EXPR", TEMPR_AUDIT | TEMPR_EVAL, NULL,
      "exit 1 unless it holds: 'evasion.robust_accuracy>=0.4'; repeatable"},
     AS(REPEATED, require)},

    {{"name", "NAME", TEMPR_EXPORT, "net", "prefix of the C files and symbols"}, AS(TEXT, name)},
    {{"mode", "infer|attack|train", TEMPR_BENCH, "infer", "what to time"}, AS(CHOICE, mode)},
    {{"seconds", "S", TEMPR_BENCH, "1", "how long to measure"},
     WITHIN(NUMBER, seconds, 0.001, 3600)},

    {{"scale", "S", FEEDING, NULL, "the model's input is (raw * scale - mean) / std"},
     WITHIN(NUMBER, scale, FLT_MIN, FLT_MAX)},
    {{"mean", "M[,M...]", FEEDING, NULL, "one value, or one for each channel"}, AS(NUMBERS, mean)},
    {{"std", "S[,S...]", FEEDING, NULL, "one value, or one for each channel"},
     WITHIN(NUMBERS, std, FLT_MIN, FLT_MAX)},
    {{"channels", "first|last", FEEDING | TEMPR_TRAIN, NULL,
      "the data's channel axis, where the shapes leave it open"},
     AS(CHOICE, channels)},
    {{"classes", "A,B", FEEDING | TEMPR_TRAIN, NULL, "class names in the order of the outputs"},
     AS(NAMES, classes)},

    {{"label", "COLUMN", READING, NULL, "a table's label column: its name or number, or none"},
     AS(TEXT, label)},
    {{"drop", "A,B", READING, NULL, "columns of a table to leave out"}, AS(NAMES, drop)},
    {{"keep", "A,B", READING, NULL, "columns to learn from, although they look like ids or times"},
     AS(NAMES, keep)},
    {{"header", "yes|no", READING, NULL,
      "whether a table names its columns, where that is unclear"},
     AS(CHOICE, header)},
    {{"separator", "comma|semicolon|tab|space|bar", READING, NULL,
      "what parts a table's cells, where that is unclear"},
     AS(CHOICE, separator)},
    {{"decimal", "point|comma", READING, NULL, "a table's decimal mark, where that is unclear"},
     AS(CHOICE, decimal)},
    {{"column-scaling", "auto|minmax|zscore|log", TEMPR_TRAIN, "auto",
      "how to scale a table's columns"},
     AS(CHOICE, column_scaling)},

    {{"limit", "N", EVERYWHERE, NULL, "use a seeded sample of N rows"},
     WITHIN(INTEGER, limit, 1, 1e15)},
    {{"seed", "N", EVERYWHERE, "0", "seed of every random choice"}, WITHIN(INTEGER, seed, 0, 9e15)},
    {{"threads", "N", EVERYWHERE, NULL, "threads to use (default: all cores)"},
     WITHIN(INTEGER, threads, 0, MAX_THREADS)},
    {{"isa", "NAME", EVERYWHERE, NULL,
      "avx512, avx2, neondot, neon or plain (default: the best that runs here)"},
     AS(TEXT, isa)},
    {{"json", NULL, EVERYWHERE, NULL, "print the result as JSON"}, AS(SWITCH, json)},
};

const size_t option_count = COUNT_OF(option_table);
