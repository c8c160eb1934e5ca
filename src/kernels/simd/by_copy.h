/* Short int8 loads and stores for instruction sets that have no byte masks. */

INLINE vi vi_load_int8_few(const int8_t *from, size_t count) {
    int8_t bytes[LANES] = {0};
    memcpy(bytes, from, count);
    return vi_load_int8(bytes);
}

INLINE void vi_store_int8_few(int8_t *to, vi value, size_t count) {
    int8_t bytes[LANES];
    vi_store_int8(bytes, value);
    memcpy(to, bytes, count);
}
