#include "data/npy_write.h"

#include <archive.h>
#include <archive_entry.h>
#include <string.h>

#define HEADER_BYTES 128

typedef struct {
    char bytes[HEADER_BYTES];
} header;

char npy_kind(tempr_type type) {
    return (char)(!type_is_integer(type) ? 'f' : type_lowest(type) < 0 ? 'i' : 'u');
}

static size_t item_bytes(const named_array *a) {
    return a->text_bytes ? a->text_bytes : type_size(a->type);
}

static header header_for(const named_array *a) {
    header h = {NPY_SIGNATURE "\x01"};
    char *at = h.bytes + 10, *end = h.bytes + HEADER_BYTES;
    h.bytes[8] = HEADER_BYTES - 10;
    at += snprintf(at, (size_t)(end - at),
                   "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': (%zu,",
                   a->text_bytes || item_bytes(a) == 1 ? '|' : '<',
                   a->text_bytes ? 'S' : npy_kind(a->type), item_bytes(a), a->count);
    for (int i = 0; i < a->shape.rank; i++)
        at += snprintf(at, (size_t)(end - at), " %d,", a->shape.dims[i]);
    at += snprintf(at, (size_t)(end - at), ")}");
    memset(at, ' ', (size_t)(end - at));
    end[-1] = '\n';
    return h;
}

static size_t data_bytes(const named_array *a) {
    return a->count * shape_count(&a->shape) * item_bytes(a);
}

tempr_status write_npy(tempr_context *ctx, FILE *out, const void *one_array) {
    const named_array *a = one_array;
    const header h = header_for(a);
    (void)ctx;
    fwrite(h.bytes, 1, HEADER_BYTES, out);
    fwrite(a->data, 1, data_bytes(a), out);
    return TEMPR_OK;
}

static bool write_member(struct archive *zip, struct archive_entry *entry, const named_array *a) {
    const header h = header_for(a);
    const size_t most = 1 << 30;
    archive_entry_set_pathname(entry, a->name);
    archive_entry_set_mode(entry, AE_IFREG | 0644);
    archive_entry_set_size(entry, (la_int64_t)(HEADER_BYTES + data_bytes(a)));
    bool written = archive_write_header(zip, entry) == ARCHIVE_OK &&
                   archive_write_data(zip, h.bytes, HEADER_BYTES) > 0;
    for (size_t at = 0; written && at < data_bytes(a); at += most)
        written =
            archive_write_data(zip, (const char *)a->data + at, MIN(data_bytes(a) - at, most)) > 0;
    return written;
}

tempr_status write_npz(tempr_context *ctx, FILE *out, const void *arrays) {
    struct archive *zip = archive_write_new();
    struct archive_entry *entry = archive_entry_new();
    tempr_status status = TEMPR_NO_MEMORY;
    if (zip && entry) {
        bool written = archive_write_set_format_zip(zip) == ARCHIVE_OK &&
                       archive_write_zip_set_compression_store(zip) == ARCHIVE_OK &&
                       archive_write_set_bytes_in_last_block(zip, 1) == ARCHIVE_OK &&
                       archive_write_open_FILE(zip, out) == ARCHIVE_OK;
        for (const named_array *a = arrays; written && a->name; a++)
            written = write_member(zip, entry, a);
        status = written && archive_write_close(zip) == ARCHIVE_OK
                     ? TEMPR_OK
                     : FAIL(ctx, TEMPR_IO, "cannot write the .npz file: %s",
                            strerror(archive_errno(zip)));
    }
    archive_entry_free(entry);
    archive_write_free(zip);
    return status;
}
