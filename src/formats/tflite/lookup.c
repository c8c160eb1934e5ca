/* Reads back an int8 function of one value, which export writes as table[(int32)x + 128]. */
#include "formats/tflite/reader.h"

int64_t tflite_lookup_source(tflite_reader *r, const tflite_call *call) {
    integers offset;
    if (!is_named(call, "GATHER") || call->inputs.count != 2 || call->outputs.count != 1)
        return -1;
    const tflite_call sum = tflite_producer(r, input_index(call, 1));
    if (!is_named(&sum, "ADD") || sum.inputs.count != 2 || small_option(&sum, 0) != FUSED_NONE)
        return -1;
    const tflite_call cast = tflite_producer(r, input_index(&sum, 0));
    const bool matches = is_named(&cast, "CAST") && cast.inputs.count == 1 &&
                         tflite_type(r, input_index(&cast, 0)) == TYPE_INT8 &&
                         tflite_integers(r, input_index(&sum, 1), &offset) == TEMPR_OK &&
                         offset.count == 1 && offset.items[0] == -INT8_MIN;
    return matches ? input_index(&cast, 0) : -1;
}

tempr_status tflite_import_lookup(tflite_reader *r, tflite_call *call, int64_t source) {
    const int64_t output = flat_integer_at(call->outputs, 0);
    file_tensor table;
    int value;
    TRY(tflite_describe(r, input_index(call, 0), &table));
    TRY(tflite_describe(r, output, &call->output));
    if (tflite_type(r, input_index(call, 0)) != TYPE_INT8 || tflite_type(r, output) != TYPE_INT8 ||
        table.rank != 1 || table.dims[0] != 256 || table.data.count != 256)
        return refuse_integers(r->ctx);
    TRY(tflite_operand(r, source, &value));
    TRY(graph_add(r->ctx, r->graph,
                  (node){&op_table, {value}, 1, .table = (const int8_t *)flat_data(table.data)},
                  call->output.format, &value));
    memcpy(r->slots[output].dilation, r->slots[source].dilation, sizeof call->dilation);
    return tflite_define(r, output, &call->output, value);
}
