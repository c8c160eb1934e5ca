/* A model: a graph, and what is known about the data that it expects. */
#ifndef TEMPR_GRAPH_MODEL_H
#define TEMPR_GRAPH_MODEL_H

#include "graph/graph.h"

/* The input is (raw * scale - mean) / std. A zeroed scaling says nothing. */
typedef struct {
    double scale;
    number_list mean, std; /* empty, one value, or one for each channel */
} input_scaling;

typedef enum {
    INPUT_CONTINUOUS,
    INPUT_INTEGER, /* every training value was whole */
    INPUT_BINARY,  /* every training value was 0 or 1 */
    INPUT_ONE_HOT  /* 1 for one category of a text column; an unseen one leaves its group at 0 */
} input_kind;

/* One input value of a model that was trained on a table. The model's `low` and `high` bound it. */
typedef struct {
    const char *column;   /* its name; its number from 1 if the table had no header */
    const char *category; /* for INPUT_ONE_HOT */
    input_kind kind;
    int32_t position; /* of the column in the training table: the same throughout a group */
    bool logged;      /* the network sees sign(x) * log(1 + |x|) of the raw value */
    float fill;       /* stands in for a missing cell */
} table_input;

/* The members of a one-hot group are neighbours. Zeroed for a model that knows no table. */
typedef struct {
    table_input *items; /* one for each input value */
    size_t count;
    bool named;             /* the table had a header */
    int32_t width;          /* its columns, used or not */
    const char *label;      /* NULL if the labels came from elsewhere */
    int32_t label_position; /* with `label` */
} table_inputs;

/* How many inputs from `first` on come from its column: the size of a one-hot group, or 1. */
size_t inputs_of_column(const table_inputs *inputs, size_t first);
const char *input_kind_name(input_kind kind);
/* "column", or "column=category" in a one-hot group. NULL when memory runs out. */
const char *table_input_name(arena *memory, const table_input *input);
tempr_status table_inputs_copy(arena *memory, table_inputs *to, const table_inputs *from);

typedef enum {
    TASK_CLASSES,    /* also a model made elsewhere, whose task is not known */
    TASK_REGRESSION, /* `classes` names the outputs */
    TASK_ANOMALY     /* the one output is a score; over `threshold`, the class is the second */
} model_task;

const char *task_name(model_task task);
/* False if `name` is none. */
bool task_named(const char *name, model_task *task);

struct tempr_model {
    arena memory;
    graph graph;
    model_task task;
    text_list classes;
    text_list label_merges; /* the --merge-labels rules that made the classes */
    const char *normal;     /* the class that is no alarm, if one was named */
    double threshold;       /* 0 unless the task is TASK_ANOMALY */
    double false_alarms;    /* the rate that its threshold was set for, or 0 */
    bool unfinished;        /* its training was interrupted */
    const char *checkpoint; /* in a checkpoint: the state of training, which no copy inherits */
    bool takes_raw;         /* trained here: the scaling is inside the graph */
    input_scaling scaling;
    number_list low, high; /* the range of raw inputs: empty, one value, or one for each input */
    table_inputs columns;
    const char *path; /* of the file last read or written, if any */
    char sha256[65];
};

tempr_status model_create(tempr_model **model);
/* Copies everything but the graph, the path and the hash. */
tempr_status model_copy_notes(tempr_model *to, const tempr_model *from);
tempr_status input_scaling_copy(arena *memory, input_scaling *to, const input_scaling *from);
tempr_status number_list_copy(arena *memory, number_list *to, const number_list *from);

#endif
