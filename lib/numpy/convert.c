#include "numpy/convert.h"

#include "base/utf8.h"
#include "numpy/transpose.h"
#include "tensor/respool.h"

enum { CHUNK_SIZE = 16 << 10, LAST_CODE_POINT = 0x10ffff };

bool npy_needs_converting(const struct npy_header *header) {
    const struct tensor *tensor = &header->proto.tensor;
    return tensor->size &&
           (header->is_fortran || header->is_big_endian || !dtype_is_numeric(tensor->dtype));
}

static void swap_bytes(const uint8_t *from, size_t size, size_t width, uint8_t *to) {
    for (size_t at = 0; width == 2 && at < size; at += 2)
        memcpy(to + at, &(uint16_t){__builtin_bswap16(load_u16(from + at))}, 2);
    for (size_t at = 0; width == 4 && at < size; at += 4)
        memcpy(to + at, &(uint32_t){__builtin_bswap32(load_u32(from + at))}, 4);
    for (size_t at = 0; width == 8 && at < size; at += 8)
        memcpy(to + at, &(uint64_t){__builtin_bswap64(load_u64(from + at))}, 8);
}

static bool write_swapped(struct window *window, struct span data, size_t width,
                          struct store *spool, struct error *error) {
    uint8_t swapped[CHUNK_SIZE];
    for (uint64_t done = 0; done < data.size; done += CHUNK_SIZE) {
        const size_t size = MIN(data.size - done, CHUNK_SIZE);
        const uint8_t *bytes = window_at(window, data.offset + done, size, error);
        if (!bytes)
            return false;
        swap_bytes(bytes, size, width, swapped);
        if (!spool_append(spool, swapped, size, error))
            return false;
    }
    return true;
}

/* numpy pads a string with NULs, and takes none at its end to be part of it. */
static bool trim_padding(struct window *window, struct span *string, struct error *error) {
    while (string->size) {
        size_t size = MIN(string->size, WINDOW_SIZE);
        string->size -= size;
        const uint8_t *bytes = window_at(window, string->offset + string->size, size, error);
        if (!bytes)
            return false;
        while (size && !bytes[size - 1])
            size--;
        string->size += size;
        if (size)
            break;
    }
    return true;
}

/* With no spool, this only measures. A last character may have lost bytes to trim_padding. */
static bool write_utf8(struct window *window, struct span string, struct store *spool,
                       uint64_t *total, struct error *error) {
    *total = 0;
    for (uint64_t done = 0; done < string.size; done += sizeof(uint32_t)) {
        const uint8_t *code = window_at(window, string.offset + done, sizeof(uint32_t), error);
        if (!code)
            return false;
        if (load_u32(code) > LAST_CODE_POINT)
            return FAIL(error, FAULT_MALFORMED, "a string is not Unicode");
        uint8_t bytes[4];
        const size_t size = utf8_encode(load_u32(code), bytes);
        if (spool && !spool_append(spool, bytes, size, error))
            return false;
        *total += size;
    }
    return true;
}

static bool write_strings(struct window *window, struct span data, const struct npy_header *header,
                          struct store *spool, struct error *error) {
    for (uint64_t done = 0; done < data.size; done += header->item_size) {
        struct span string = {data.offset + done, header->item_size};
        if (!trim_padding(window, &string, error))
            return false;
        uint64_t size = string.size;
        if ((header->is_unicode && !write_utf8(window, string, NULL, &size, error)) ||
            !respool_list_head(spool, header->proto.tensor.dtype, size, error) ||
            !(header->is_unicode ? write_utf8(window, string, spool, &size, error)
                                 : respool_copy(spool, window, string, error)))
            return false;
    }
    return true;
}

bool npy_convert(struct member_reader *reader, uint64_t offset, const struct npy_header *header,
                 struct tensor *tensor, struct error *error) {
    *tensor = header->proto.tensor;
    struct span *data = &tensor->span;
    data->offset += offset;
    if (!npy_needs_converting(header))
        return true;
    if (header->is_fortran) {
        struct store *spool = spool_new(error);
        const bool written = spool && npy_transpose(reader, data->offset, header, spool, error);
        if (!respool_finish(spool, written, reader, data, error))
            return false;
    }
    if (header->is_big_endian) {
        const size_t width =
            header->is_unicode ? sizeof(uint32_t) : dtype_from_number(tensor->dtype->part)->width;
        struct store *spool = spool_new(error);
        const bool written = spool && write_swapped(&reader->window, *data, width, spool, error);
        if (!respool_finish(spool, written, reader, data, error))
            return false;
    }
    if (dtype_is_numeric(tensor->dtype))
        return true;
    tensor->encoding = ENCODING_LIST;
    struct store *spool = spool_new(error);
    const bool written = spool && write_strings(&reader->window, *data, header, spool, error);
    return respool_finish(spool, written, reader, data, error);
}
