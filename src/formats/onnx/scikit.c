/* Rewrites what skl2onnx puts around a network: scalers, linear models, and the tail of labels. */
#include <math.h>

#include "formats/onnx/reader.h"

static tempr_status add_class(tempr_model *model, const char *name) {
    return name ? text_list_add(&model->memory, &model->classes, name) : TEMPR_NO_MEMORY;
}

static tempr_status add_classes(onnx_reader *r, const ProtobufCBinaryData *texts, size_t count,
                                const constant *numbers, tempr_model *model) {
    for (size_t c = 0; c < count; c++)
        TRY(add_class(model,
                      arena_printf(&r->ctx->scratch, "%.*s", (int)texts[c].len, texts[c].data)));
    for (size_t c = 0; numbers && c < shape_count(&numbers->shape); c++)
        TRY(add_class(model, arena_printf(&r->ctx->scratch, "%.0f",
                                          element_get(numbers->data, numbers->type, c))));
    return TEMPR_OK;
}

static tempr_status read_stored_classes(onnx_reader *r, const char *name, tempr_model *model) {
    for (size_t i = 0; i < r->source->n_initializer; i++) {
        const Onnx__Tensor *t = r->source->initializer[i];
        const constant *numbers = NULL;
        if (strcmp(t->name, name) != 0)
            continue;
        if (t->n_string_data == 0)
            TRY(decode_tensor(r, t, &numbers));
        return add_classes(r, t->string_data, t->n_string_data, numbers, model);
    }
    return TEMPR_OK;
}

static tempr_status read_listed_classes(onnx_reader *r, const Onnx__Node *n, tempr_model *model) {
    const Onnx__Attribute *texts = attribute(n, "classlabels_strings"),
                          *numbers = attribute(n, "classlabels_ints");
    if (texts || !numbers)
        return texts ? add_classes(r, texts->strings, texts->n_strings, NULL, model) : TEMPR_OK;
    const shape count = {1, {(int32_t)MIN(numbers->n_ints, MAX_ELEMENTS)}};
    return add_classes(r, NULL, 0, &(constant){count, TEMPR_INT64, numbers->ints}, model);
}

/* scikit-learn ends a classifier by looking up the label of the highest probability, and by
 * zipping labels with probabilities. The probabilities become the output, and the labels its names.
 */
tempr_status drop_label_tail(onnx_reader *r, Onnx__Graph *g, tempr_model *model) {
    for (size_t i = 0; g->n_output && i < g->n_node; i++) {
        const Onnx__Node *n = g->node[i],
                         *lookup = is_op(n, "ArgMax") ? only_reader(r, n->output[0]) : NULL;
        const bool is_linear = is_op(n, "LinearClassifier");
        if (!is_linear && !is_op(lookup, "ArrayFeatureExtractor"))
            continue;
        const char *last = g->output[g->n_output - 1]->name;
        const Onnx__Node *zip = producer_of(r, last);
        g->output[0]->name = (char *)(is_op(zip, "ZipMap") ? input_name(zip, 0)
                                      : is_linear          ? last
                                                           : input_name(n, 0));
        g->n_output = 1;
        return is_linear ? read_listed_classes(r, n, model)
                         : read_stored_classes(r, input_name(lookup, 0), model);
    }
    return TEMPR_OK;
}

/* An attribute's numbers as a constant: a list, or with `rows` a matrix. "" if it is absent. */
static const char *listed(onnx_builder *b, const Onnx__Node *n, const char *name, size_t rows) {
    const Onnx__Attribute *given = attribute(n, name);
    const int32_t count = given ? (int32_t)MIN(given->n_floats, MAX_ELEMENTS) : 0;
    if (count == 0 || rows > (size_t)count)
        return "";
    const shape of =
        rows ? (shape){2, {(int32_t)rows, count / (int32_t)rows}} : (shape){1, {count}};
    return build_constant(b, of, TEMPR_FLOAT32, given->floats);
}

static bool transforms(const Onnx__Node *n, const char *how) {
    return text_attribute_is(n, "post_transform", how);
}

static bool expand_linear(onnx_builder *b, const Onnx__Node *n) {
    const Onnx__Attribute *intercepts = attribute(n, "intercepts");
    const bool squashes = transforms(n, "SOFTMAX") || transforms(n, "LOGISTIC");
    if (!intercepts || (attribute(n, "post_transform") && !squashes && !transforms(n, "NONE")))
        return false;
    const char *scores =
        BUILD(b, "Gemm", input_name(n, 0), listed(b, n, "coefficients", intercepts->n_floats),
              listed(b, n, "intercepts", 0));
    build_integer_attribute(b, "transB", 1);
    if (squashes)
        BUILD(b, transforms(n, "SOFTMAX") ? "Softmax" : "Sigmoid", scores);
    return true;
}

static bool expand_normalizer(onnx_reader *r, onnx_builder *b, const Onnx__Node *n) {
    const Onnx__Node *before = producer_of(r, input_name(n, 0));
    const bool sums_to_one = text_attribute_is(n, "norm", "L1");
    if (!sums_to_one && !text_attribute_is(n, "norm", "L2"))
        return false;
    /* Leaving a softmax last lets attacks find the logits. */
    BUILD(b,
          sums_to_one && before && transforms(before, "SOFTMAX") ? "Identity" : "LpNormalization",
          input_name(n, 0));
    build_integer_attribute(b, "p", sums_to_one ? 1 : 2);
    return true;
}

bool expand_scikit(onnx_reader *r, onnx_builder *b, const Onnx__Node *n) {
    if (is_op(n, "Scaler")) {
        BUILD(b, "Mul", BUILD(b, "Sub", input_name(n, 0), listed(b, n, "offset", 0)),
              listed(b, n, "scale", 0));
    } else if (is_op(n, "Imputer") && isnan(float_attribute(n, "replaced_value_float", 0))) {
        BUILD(b, "Identity", input_name(n, 0)); /* data with NaN is refused */
    } else if (is_op(n, "ArrayFeatureExtractor")) {
        BUILD(b, "Gather", input_name(n, 0), input_name(n, 1));
        build_integer_attribute(b, "axis", -1);
    } else if (is_op(n, "Normalizer")
                   ? !expand_normalizer(r, b, n)
                   : !(is_op(n, "LinearClassifier") || is_op(n, "LinearRegressor")) ||
                         !expand_linear(b, n)) {
        return false;
    }
    name_last_output(b, n->output[n->n_output - 1]);
    return true;
}
