#include "numpy/header.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/text.h"

enum { MAGIC_SIZE = 6, LONGEST_DICTIONARY = 64 << 10, LONGEST_WORD = 31 };

/* What is left of the header's text, which is a Python dictionary. */
struct cursor {
    const char *at, *end;
};

struct dictionary {
    char descr[LONGEST_WORD + 1];
    bool has_descr, has_order, has_shape, is_structured, is_too_deep;
};

bool npy_has_magic(const uint8_t *bytes, size_t size) {
    return size >= MAGIC_SIZE && memcmp(bytes, "\x93NUMPY", MAGIC_SIZE) == 0;
}

static bool find_dictionary(struct window *window, struct span file, struct span *dictionary,
                            struct error *error) {
    const size_t size = MIN(file.size, NPY_PREAMBLE);
    const uint8_t *start = window_at(window, file.offset, size, error);
    if (!start)
        return false;
    if (size >= MAGIC_SIZE && !npy_has_magic(start, size))
        return FAIL(error, FAULT_MALFORMED, "it is not in the .npy format");
    if (size < NPY_PREAMBLE)
        return FAIL(error, FAULT_TORN, "it is cut within its header");
    if (start[6] < 1 || start[6] > 3 || start[7])
        return FAIL(error, FAULT_MALFORMED, ".npy version %d.%d is not known", start[6], start[7]);
    *dictionary = start[6] == 1 ? (struct span){NPY_PREAMBLE - 2, load_u16(start + 8)}
                                : (struct span){NPY_PREAMBLE, load_u32(start + 8)};
    if (dictionary->size > LONGEST_DICTIONARY)
        return FAIL(error, FAULT_MALFORMED, "its header is longer than %d bytes",
                    LONGEST_DICTIONARY);
    return dictionary->size <= file.size - dictionary->offset ||
           FAIL(error, FAULT_TORN, "it is cut within its header");
}

bool npy_header_size(struct window *window, struct span file, uint64_t *size, struct error *error) {
    struct span dictionary;
    if (!find_dictionary(window, file, &dictionary, error))
        return false;
    *size = dictionary.offset + dictionary.size;
    return true;
}

static bool take(struct cursor *cursor, const char *token) {
    while (cursor->at < cursor->end && isspace((unsigned char)*cursor->at))
        cursor->at++;
    const size_t size = strlen(token);
    if ((size_t)(cursor->end - cursor->at) < size || memcmp(cursor->at, token, size) != 0)
        return false;
    cursor->at += size;
    return true;
}

static bool take_word(struct cursor *cursor, char word[LONGEST_WORD + 1]) {
    if (!take(cursor, "'") && !take(cursor, "\""))
        return false;
    const size_t reach = MIN((size_t)(cursor->end - cursor->at), LONGEST_WORD + 1);
    const char *close = memchr(cursor->at, cursor->at[-1], reach);
    if (!close)
        return false;
    *(char *)mempcpy(word, cursor->at, (size_t)(close - cursor->at)) = '\0';
    cursor->at = close + 1;
    return true;
}

static bool take_shape(struct cursor *cursor, struct tensor_proto *proto) {
    if (!take(cursor, "("))
        return false;
    proto->rank = 0;
    while (!take(cursor, ")")) {
        const char *digits = cursor->at;
        while (cursor->at < cursor->end && isdigit((unsigned char)*cursor->at))
            cursor->at++;
        if (proto->rank == MAX_RANK ||
            !parse_digits(digits, cursor->at, &proto->dims[proto->rank++]))
            return false;
        take(cursor, "L"); /* as Python 2 wrote it */
        if (!take(cursor, ","))
            return proto->rank > 1 && take(cursor, ")");
    }
    return true;
}

static bool take_item(struct cursor *cursor, struct dictionary *found, struct npy_header *header) {
    char key[LONGEST_WORD + 1];
    if (!take_word(cursor, key) || !take(cursor, ":"))
        return false;
    if (text_is(key, "descr")) {
        found->is_structured = take(cursor, "[");
        return found->has_descr = !found->is_structured && take_word(cursor, found->descr);
    }
    if (text_is(key, "fortran_order")) {
        header->is_fortran = take(cursor, "True");
        return found->has_order = header->is_fortran || take(cursor, "False");
    }
    if (!text_is(key, "shape"))
        return false;
    found->has_shape = take_shape(cursor, &header->proto);
    found->is_too_deep = !found->has_shape && header->proto.rank == MAX_RANK;
    return found->has_shape;
}

static bool take_dictionary(struct cursor *cursor, struct dictionary *found,
                            struct npy_header *header) {
    if (!take(cursor, "{"))
        return false;
    while (!take(cursor, "}")) {
        if (!take_item(cursor, found, header))
            return false;
        if (take(cursor, ","))
            continue;
        if (!take(cursor, "}"))
            return false;
        break;
    }
    take(cursor, "");
    return cursor->at == cursor->end && found->has_descr && found->has_order && found->has_shape;
}

static const struct dtype *numeric_dtype(const char *code) {
    static const struct {
        const char *code;
        enum dtype_number number;
    } types[] = {
        {"b1", DT_BOOL},      {"i1", DT_INT8},        {"i2", DT_INT16},   {"i4", DT_INT32},
        {"i8", DT_INT64},     {"u1", DT_UINT8},       {"u2", DT_UINT16},  {"u4", DT_UINT32},
        {"u8", DT_UINT64},    {"f2", DT_FLOAT16},     {"f4", DT_FLOAT32}, {"f8", DT_FLOAT64},
        {"c8", DT_COMPLEX64}, {"c16", DT_COMPLEX128},
    };
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (text_is(code, types[i].code))
            return dtype_from_number(types[i].number);
    }
    return NULL;
}

static bool refuse_dtype(const char *descr, const char *code, struct error *error) {
    static const char *const long_doubles[] = {"f12", "f16", "c24", "c32", NULL};
    const char *cause = "is not read; save it as numbers or strings";
    if (*code == 'O')
        cause = "is pickled Python objects, which are never loaded; save numbers or strings";
    else if (*code == 'V' || text_is(code, "f1"))
        cause = "does not say what its bytes mean; that is how numpy saves bfloat16 and 8-bit "
                "floats, so save array.astype('float32')";
    else if (is_one_of(code, long_doubles))
        cause = "is longdouble, whose layout depends on the machine that wrote it; save it as "
                "float64 or complex128";
    return FAIL(error, FAULT_UNREADABLE, "its dtype '%s' %s", descr, cause);
}

static bool read_dtype(const char *descr, struct npy_header *header, struct error *error) {
    const char *code = descr + (*descr && strchr("<>|=", *descr));
    const struct dtype *dtype = numeric_dtype(code);
    int64_t length;
    header->is_unicode = *code == 'U';
    if (dtype) {
        header->item_size = dtype->width;
    } else if ((*code == 'S' || *code == 'U') &&
               parse_digits(code + 1, code + strlen(code), &length) && length > 0 &&
               length <= INT32_MAX) {
        dtype = dtype_from_number(DT_STRING);
        header->item_size = (uint64_t)length * (header->is_unicode ? sizeof(uint32_t) : 1);
    } else {
        return refuse_dtype(descr, code, error);
    }
    header->proto.tensor.dtype = dtype;
    header->proto.dtype_number = dtype->number;
    header->is_big_endian = *descr == '>' && *code != 'S' && header->item_size > 1;
    return true;
}

static bool place_data(struct npy_header *header, uint64_t offset, uint64_t file_size,
                       struct error *error) {
    struct tensor *tensor = &header->proto.tensor;
    if (!count_elements(header->proto.dims, header->proto.rank, &tensor->size, error))
        return false;
    int long_axes = 0;
    for (int axis = 0; axis < header->proto.rank; axis++)
        long_axes += header->proto.dims[axis] > 1;
    header->is_fortran &= long_axes > 1 && tensor->size;
    tensor->encoding = ENCODING_CONTENT;
    tensor->span.offset = offset;
    if (__builtin_mul_overflow((uint64_t)tensor->size, header->item_size, &tensor->span.size))
        return FAIL(error, FAULT_MALFORMED, "a tensor has an impossible shape");
    return tensor->span.size <= file_size - offset ||
           FAIL(error, FAULT_TORN, "it is cut: it has %" PRIu64 " of its %" PRIu64 " bytes of data",
                file_size - offset, tensor->span.size);
}

bool npy_header_read(struct window *window, struct span file, struct npy_header *header,
                     struct error *error) {
    struct span span;
    if (!find_dictionary(window, file, &span, error))
        return false;
    const char *text = (const char *)window_at(window, file.offset + span.offset, span.size, error);
    if (!text)
        return false;
    struct dictionary found = {0};
    if (take_dictionary(&(struct cursor){text, text + span.size}, &found, header))
        return read_dtype(found.descr, header, error) &&
               place_data(header, span.offset + span.size, file.size, error);
    if (found.is_too_deep)
        return FAIL(error, FAULT_MALFORMED, "a tensor has more than %d axes", MAX_RANK);
    if (found.is_structured)
        return FAIL(error, FAULT_UNREADABLE,
                    "its dtype is structured, which is not read; save each field as an array");
    return FAIL(error, FAULT_MALFORMED,
                "its header is not a dictionary of descr, fortran_order and shape");
}
