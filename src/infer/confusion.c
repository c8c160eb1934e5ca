/* Figures of the confusion matrix. Their intervals come from draws of its Dirichlet posterior:
 * unlike a bootstrap's, they still have a width when the model makes no mistake. */
#include <stdlib.h>

#include "infer/metrics.h"

#define MOST_DRAWS 1000
#define LEAST_DRAWS 200
#define CELL_DRAWS 200000

enum { BALANCED, PRECISION, RECALL, F1, MCC, FIGURES };

typedef struct {
    int32_t truth, answer;
    double rows, prior;
} matrix_cell;

typedef struct {
    double right, true_rows, answers;
} class_sums;

typedef struct {
    matrix_cell *cells; /* those that are not empty */
    size_t cell_count, classes;
    int32_t positive;
    class_sums *sums;
    double rarity; /* the sum over classes of one over their rows */
    bool *counted; /* classes that occur, as truth or as an answer */
} matrix;

static int by_cell(const void *left, const void *right) {
    const int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

static tempr_status add_cell(tempr_context *ctx, matrix *m, matrix_cell c) {
    m->counted[c.truth] = m->counted[c.answer] = true;
    APPEND(&ctx->scratch, m->cells, m->cell_count, c);
    return TEMPR_OK;
}

/* The prior is two rows in all, half of them wrong: Jeffreys', for two classes. */
static tempr_status add_prior(tempr_context *ctx, matrix *m, const size_t *rows, size_t present) {
    for (size_t c = 0; c < m->classes; c++) {
        size_t other = (c + 1) % m->classes;
        while (rows[c] && present > 1 && !rows[other])
            other = (other + 1) % m->classes;
        for (int wrong = 0; rows[c] && wrong < 2; wrong++)
            APPEND(
                &ctx->scratch, m->cells, m->cell_count,
                ((matrix_cell){(int32_t)c, (int32_t)(wrong ? other : c), 0, 1 / (double)present}));
    }
    return TEMPR_OK;
}

static tempr_status fill_matrix(tempr_context *ctx, const evaluation *e, matrix *m,
                                size_t *present) {
    const size_t count = e->feed.data->count;
    size_t *rows, *right, wrong = 0;
    int64_t *mistakes;
    TRY(count_classes(ctx, e->classes.truth, count, m->classes, &rows));
    NEW(&ctx->scratch, right, m->classes);
    NEW(&ctx->scratch, mistakes, count - e->correct);
    for (size_t row = 0; row < count; row++)
        if (e->predicted[row] == e->classes.truth[row])
            right[e->predicted[row]]++;
        else
            mistakes[wrong++] = (int64_t)e->classes.truth[row] << 32 | e->predicted[row];
    qsort(mistakes, wrong, sizeof *mistakes, by_cell);
    for (size_t i = 0; i < wrong; i++)
        if (i && mistakes[i] == mistakes[i - 1])
            m->cells[m->cell_count - 1].rows++;
        else
            TRY(add_cell(ctx, m,
                         (matrix_cell){(int32_t)(mistakes[i] >> 32), (int32_t)mistakes[i], 1}));
    for (int32_t c = 0; c < (int32_t)m->classes; c++) {
        *present += rows[c] > 0;
        m->rarity += rows[c] ? 1 / (double)rows[c] : 0;
        if (right[c])
            TRY(add_cell(ctx, m, (matrix_cell){c, c, (double)right[c]}));
    }
    return add_prior(ctx, m, rows, *present);
}

static double ratio(double part, double whole) {
    return whole > 0 ? part / whole : 0;
}

/* Of the matrix as it is, or with `random` of one draw. */
static void measure(const matrix *m, rng *random, double *figures) {
    double total = 0, right = 0, both = 0, truths = 0, answers = 0, present = 0, averaged = 0;
    memset(m->sums, 0, m->classes * sizeof *m->sums);
    memset(figures, 0, FIGURES * sizeof *figures);
    for (const matrix_cell *c = m->cells; c < m->cells + m->cell_count; c++) {
        const double rows = random ? rng_gamma(random, c->rows + c->prior) : c->rows;
        m->sums[c->truth].true_rows += rows;
        m->sums[c->answer].answers += rows;
        m->sums[c->truth].right += c->truth == c->answer ? rows : 0;
    }
    for (size_t c = 0; c < m->classes; c++) {
        const class_sums s = m->sums[c];
        total += s.true_rows, right += s.right, present += s.true_rows > 0;
        both += s.true_rows * s.answers, truths += s.true_rows * s.true_rows,
            answers += s.answers * s.answers;
        figures[BALANCED] += ratio(s.right, s.true_rows);
        if (m->positive == NO_CLASS ? !m->counted[c] : (size_t)m->positive != c)
            continue;
        averaged++;
        figures[PRECISION] += ratio(s.right, s.answers);
        figures[RECALL] += ratio(s.right, s.true_rows);
        figures[F1] += ratio(2 * s.right, s.true_rows + s.answers);
    }
    figures[BALANCED] /= present;
    for (int f = PRECISION; f <= F1; f++)
        figures[f] /= averaged;
    figures[MCC] = ratio(right * total - both,
                         sqrt(fmax((total * total - truths) * (total * total - answers), 0)));
}

tempr_status measure_confusion(tempr_context *ctx, const evaluation *e, int32_t positive,
                               confusion_figures *figures) {
    figure *wanted[FIGURES] = {&figures->balanced_accuracy, &figures->precision, &figures->recall,
                               &figures->f1, &figures->mcc};
    matrix m = {.classes = e->classes.names.count, .positive = positive};
    rng random = rng_for(ctx->options->seed, RANDOM_INTERVALS);
    double values[FIGURES];
    float *drawn;
    figures->present = 0;
    NEW(&ctx->scratch, m.sums, m.classes);
    NEW(&ctx->scratch, m.counted, m.classes);
    TRY(fill_matrix(ctx, e, &m, &figures->present));
    const size_t draws =
                     CLAMP(CELL_DRAWS / (m.cell_count + m.classes + 1), LEAST_DRAWS, MOST_DRAWS),
                 tail = draws / 40;
    NEW(&ctx->scratch, drawn, FIGURES * draws);
    for (size_t draw = 0; draw < draws; draw++) {
        measure(&m, &random, values);
        for (size_t f = 0; f < FIGURES; f++)
            drawn[f * draws + draw] = (float)values[f];
    }
    measure(&m, NULL, values);
    for (size_t f = 0; f < FIGURES; f++, drawn += draws) {
        sort_falling(drawn, draws);
        /* A class of a row or two hardly varies in the draws, so a mean over classes gets at least
         * the interval of a rate measured with the same precision. */
        const interval least =
            positive == NO_CLASS && f != MCC
                ? share_interval(values[f], pow((double)figures->present, 2) / m.rarity)
                : (interval){values[f], values[f]};
        *wanted[f] = (figure){
            values[f], {fmin(drawn[draws - 1 - tail], least.low), fmax(drawn[tail], least.high)}};
    }
    return TEMPR_OK;
}
