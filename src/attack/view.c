#include "attack/view.h"

view view_of(const shape *stored) {
    const shape of = shape_without_ones(stored);
    const size_t count = shape_count(&of), first = of.rank > 1 ? (size_t)of.dims[0] : 1;
    const size_t rest = count / first;
    if (of.rank != 3)
        return (view){first, rest, 1, rest, 1, 0};
    const size_t middle = (size_t)of.dims[1], last = (size_t)of.dims[2];
    return last <= first || last == 3 ? (view){first, middle, last, rest, last, 1}
                                      : (view){middle, last, first, last, 1, rest};
}

view view_of_feed(const feed *f) {
    const shape input = shape_without_ones(&graph_input(&f->model->graph)->shape);
    return view_of(input.rank > 1 ? &input : &f->data->shape);
}
