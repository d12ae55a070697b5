/* TensorProto decoding, and the reading of values in any order. */
#include "build.h"
#include "tensor/stats.h"

static struct tensor_proto proto;
static struct values values;

static bool decode(struct bytes message) {
    struct window *window = awkward_window(message);
    if (!tensor_proto_read(wire_of(window, message.size), &proto))
        return false;
    values_open(&values, window, &proto.tensor);
    return true;
}

static const uint8_t *element_at(int64_t index) {
    struct elements elements;
    CHECK_OK(values_get(&values, index, 1, &elements, &last_error));
    CHECK_INT(elements.count, 1);
    return elements.bytes;
}

static bool decode_and_measure(struct bytes message, enum depth depth, struct stats *stats) {
    return decode(message) && stats_measure(kernels_for(cpu_level()), values.window, &proto.tensor,
                                            depth, stats, &last_error);
}

/* As in tensor.proto; not taken from the table under test. */
static unsigned list_field(enum dtype_number number) {
    switch (number) {
    case DT_FLOAT32: return 5;
    case DT_FLOAT64: return 6;
    case DT_COMPLEX64: return 9;
    case DT_INT64: return 10;
    case DT_BOOL: return 11;
    case DT_COMPLEX128: return 12;
    case DT_FLOAT16:
    case DT_BFLOAT16: return 13;
    case DT_UINT32: return 16;
    case DT_UINT64: return 17;
    default: return number >= DT_FLOAT8_E5M2 && number <= DT_FLOAT8_E5M2FNUZ ? 18 : 7;
    }
}

enum packing { PACKED, UNPACKED, SPLIT, PACKING_COUNT };

static enum wire_type item_type(const struct dtype *part) {
    if (part->number == DT_FLOAT32)
        return WIRE_FIXED32;
    return part->number == DT_FLOAT64 ? WIRE_FIXED64 : WIRE_VARINT;
}

static void put_item(struct bytes *out, const struct dtype *part, const uint8_t *item) {
    const int unused = 64 - 8 * part->width;
    uint64_t bits = 0;
    memcpy(&bits, item, part->width);
    if (item_type(part) != WIRE_VARINT || list_field(part->number) == 18)
        put_raw(out, item, part->width);
    else if (part->class == CLASS_SIGNED)
        put_varint(out, (uint64_t)((int64_t)(bits << unused) >> unused));
    else
        put_varint(out, bits);
}

static struct bytes listed_proto(const struct dtype *dtype, int64_t size, struct bytes elements,
                                 enum packing packing) {
    const struct dtype *part = dtype_from_number(dtype->part);
    const unsigned field = list_field(dtype->number);
    struct bytes message = vector_head(dtype->number, size);
    for (size_t at = 0; at < elements.size;) {
        if (field != 18 && (packing == UNPACKED || (packing == SPLIT && random_below(2)))) {
            put_varint(&message, WIRE_TAG(field, item_type(part)));
            put_item(&message, part, elements.data + at);
            at += part->width;
            continue;
        }
        struct bytes packed = {0};
        size_t left = packing == SPLIT ? random_below(300) : SIZE_MAX;
        for (; left && at < elements.size; left--, at += part->width)
            put_item(&packed, part, elements.data + at);
        put_bytes(&message, field, packed);
        put_number(&message, 3, 0); /* version_number: a field to pass over */
    }
    return message;
}

static void check_stretch(struct bytes listed, int64_t index, int64_t most) {
    const size_t width = proto.tensor.dtype->width;
    struct elements got;
    CHECK_OK(values_get(&values, index, most, &got, &last_error));
    CHECK(got.count >= 1 && (int64_t)got.count <= MIN(most, proto.tensor.size - index));
    for (size_t i = 0; i < got.count; i++) {
        const size_t at = MIN(((size_t)index + i) * width, listed.size - width);
        CHECK_BYTES(got.bytes + i * width, listed.data + at, width);
    }
}

static void check_list(const struct dtype *dtype, int64_t size, size_t listed,
                       enum packing packing) {
    note("%zu of %" PRId64 " %s, packing %d", listed, size, dtype->name, packing);
    const struct bytes elements = random_bytes(listed * dtype->width);
    for (size_t i = 0; dtype->class == CLASS_BOOL && i < listed; i++)
        elements.data[i] &= 1;
    CHECK_OK(decode(listed_proto(dtype, size, elements, packing)));
    CHECK_INT(proto.tensor.encoding, ENCODING_LIST);
    CHECK_INT(proto.tensor.size, size);
    if (random_below(2))
        check_stretch(elements, size - 1, 1);
    for (int i = 0; i < 4; i++)
        check_stretch(elements, random_between(0, size - 1), 40);
    for (int64_t block = (size - 1) / BLOCK_ELEMENTS; block >= 0; block--)
        check_stretch(elements, block * BLOCK_ELEMENTS, size);
    values_close(&values);
}

TEST(lists_of_every_dtype_decode_however_they_are_packed) {
    for (enum dtype_number number = DT_FLOAT32; number <= DT_UINT4; number++) {
        const struct dtype *dtype = dtype_from_number(number);
        for (enum packing packing = PACKED; dtype_is_numeric(dtype) && packing < PACKING_COUNT;
             packing++) {
            check_list(dtype, 1, 1, packing);
            check_list(dtype, 2100, 2100, packing);
        }
    }
}

TEST(a_short_list_repeats_its_last_value) {
    static const enum dtype_number numbers[] = {DT_FLOAT32, DT_INT16, DT_COMPLEX128};
    static const size_t lengths[] = {1, 2, 1023, 1024, 1025, 2048, 3072, 4095};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        for (size_t j = 0; j < COUNT_OF(lengths); j++) {
            check_list(dtype_from_number(numbers[i]), 4096, lengths[j], PACKED);
            check_list(dtype_from_number(numbers[i]), 4100, lengths[j], SPLIT);
        }
    }
}

static struct bytes float_list(int64_t size, const float *numbers, size_t count) {
    struct bytes message = vector_head(DT_FLOAT32, size);
    put_bytes(&message, 5, bytes_of(numbers, count * sizeof *numbers));
    return message;
}

TEST(a_short_list_of_four_billion_elements_is_not_expanded) {
    const int64_t size = INT64_C(1) << 32;
    struct stats stats;
    CHECK_OK(decode_and_measure(float_list(size, (float[]){NAN, 0, 2}, 3), DEPTH_HEALTH, &stats));
    CHECK_INT(stats.nan, 1);
    CHECK_INT(stats.zero, 1);
    CHECK_NEAR(stats.moments.mean, 2 - 2 / (0x1p32 - 1), 1e-15);
    CHECK_NEAR(stats.moments.std, 2 * sqrt(0x1p32 - 2) / (0x1p32 - 1), 1e-18);
    CHECK_BYTES(element_at(size - 1), &(float){2}, sizeof(float));
    CHECK_BYTES(element_at(1), &(float){0}, sizeof(float));
    values_close(&values);

    CHECK_OK(decode_and_measure(float_list(size, (float[]){1, -INFINITY}, 2), DEPTH_FULL, &stats));
    CHECK_INT(stats.neg_inf, size - 1);
    CHECK_REFUSED(decode(float_list(size + 1, (float[]){1}, 1)), FAULT_MALFORMED, "more than");
}

TEST(a_list_that_does_not_fit_its_shape_is_refused) {
    static const float zeros[2049];
    static const size_t sizes[] = {1, 1024, 1025, 2048};
    struct stats stats;
    for (enum depth depth = DEPTH_HEALTH; depth <= DEPTH_FULL; depth++) {
        for (size_t i = 0; i < COUNT_OF(sizes); i++) {
            note("size %zu, depth %d", sizes[i], depth);
            const struct bytes too_long = float_list((int64_t)sizes[i], zeros, sizes[i] + 1);
            CHECK_REFUSED(decode_and_measure(too_long, depth, &stats), FAULT_MALFORMED, "not fit");
        }
        struct bytes half_a_complex = vector_head(DT_COMPLEX64, 2);
        put_bytes(&half_a_complex, 9, bytes_of(zeros, 12));
        CHECK_REFUSED(decode_and_measure(half_a_complex, depth, &stats), FAULT_MALFORMED,
                      "not fit");
        struct bytes of_another_type = vector_head(DT_FLOAT32, 2);
        put_number(&of_another_type, 7, 1);
        CHECK_REFUSED(decode_and_measure(of_another_type, depth, &stats), FAULT_MALFORMED,
                      "not fit");
        struct bytes ragged = vector_head(DT_FLOAT32, 2);
        put_bytes(&ragged, 5, bytes_of(zeros, 7));
        CHECK_REFUSED(decode_and_measure(ragged, depth, &stats), FAULT_MALFORMED, "past the end");
    }
}

static void check_strings(struct bytes message, const struct bytes *strings, int64_t count) {
    CHECK_OK(decode(message));
    for (int64_t turn = 0; turn < count + 20; turn++) {
        const int64_t index = turn < count ? count - 1 - turn : random_between(0, count - 1);
        note("encoding %d, string %" PRId64, proto.tensor.encoding, index);
        const struct span span = load_span(element_at(index));
        CHECK_INT(span.size, strings[index].size);
        CHECK_BYTES(message.data + span.offset, strings[index].data, span.size);
    }
    values_close(&values);
}

TEST(strings_decode_in_both_encodings_and_any_order) {
    enum { COUNT = 3 * BLOCK_ELEMENTS + 5 };
    static const size_t sizes[] = {0, 0, 1, 5, 127, 128};
    struct bytes *strings = scratch(COUNT * sizeof *strings);
    struct bytes listed = vector_head(DT_STRING, COUNT), joined = vector_head(DT_STRING, COUNT);
    struct bytes content = {0};
    for (size_t i = 0; i < COUNT; i++) {
        strings[i] = random_bytes(RANDOM_ITEM(sizes));
        put_bytes(&listed, 8, strings[i]);
        put_varint(&content, strings[i].size);
    }
    for (size_t i = 0; i < COUNT; i++)
        put_raw(&content, strings[i].data, strings[i].size);
    put_bytes(&joined, 4, content);
    check_strings(listed, strings, COUNT);
    check_strings(joined, strings, COUNT);
}

TEST(string_lengths_must_add_up) {
    static const char *const contents[] = {
        "\x01\x02xy", "\x01\x02wxyz",
        "\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01\x02x", /* 1, if the sum wraps */
    };
    for (size_t i = 0; i < COUNT_OF(contents); i++) {
        note("content %zu", i);
        struct stats stats;
        struct bytes message = vector_head(DT_STRING, 2);
        put_text(&message, 4, contents[i]);
        CHECK_REFUSED(decode_and_measure(message, DEPTH_HEALTH, &stats), FAULT_MALFORMED,
                      "do not add up");
    }
}

TEST(a_tensor_without_values_is_uninitialized_or_empty) {
    CHECK_OK(decode(tensor_head(DT_FLOAT32 + 100, (int64_t[]){2, 3}, 2)));
    CHECK_TEXT(proto.tensor.dtype->name, "float32");
    CHECK_INT(proto.tensor.encoding, ENCODING_NONE);
    CHECK_INT(proto.tensor.size, 6);
    CHECK_OK(decode(tensor_head(DT_FLOAT32, (int64_t[]){2, 0}, 2)));
    CHECK_INT(proto.tensor.encoding, ENCODING_CONTENT);
    CHECK_INT(proto.tensor.size, 0);
    CHECK_OK(decode(tensor_head(DT_UINT4 + 1, NULL, 0)));
    CHECK(proto.tensor.dtype == NULL);
    CHECK_INT(proto.tensor.size, 1);
    CHECK_OK(decode((struct bytes){0}));
    CHECK_INT(proto.dtype_number, 0);
}

TEST(the_fields_of_a_tensor_may_come_in_any_order) {
    struct bytes message = {0};
    put_number(&message, 7, 42);
    put_bytes(&message, 2, wrap(2, bytes_of("\x08\x03", 2)));
    put_number(&message, 1, DT_UINT8);
    CHECK_OK(decode(message));
    CHECK_INT(proto.tensor.size, 3);
    CHECK_INT(*element_at(2), 42);
    values_close(&values);
}

TEST(impossible_shapes_are_refused) {
    static const int64_t shapes[][3] = {
        {2, -1, 2}, {1, INT64_MAX, 2}, {INT64_C(1) << 32, INT64_C(1) << 32, 1}, {0, INT64_MAX, 2}};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        note("shape %zu", i);
        CHECK_REFUSED(decode(tensor_head(DT_INT8, shapes[i], 3)), FAULT_MALFORMED, "impossible");
    }
}

TEST(content_must_be_the_size_of_the_shape) {
    static const int64_t sizes[] = {0, 1, 3, (INT64_C(1) << 62) + 2 /* 8 bytes, if it wraps */};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        note("size %" PRId64, sizes[i]);
        struct bytes message = vector_head(DT_FLOAT32, sizes[i]);
        put_bytes(&message, 4, random_bytes(8));
        CHECK_REFUSED(decode(message), FAULT_MALFORMED, "float32 elements has 8 bytes");
    }
}

TEST(rank_is_limited_as_in_tensorflow) {
    int64_t dims[255];
    for (size_t axis = 0; axis < COUNT_OF(dims); axis++)
        dims[axis] = 1;
    CHECK_OK(decode(tensor_head(DT_BOOL, dims, 254)));
    CHECK_INT(proto.rank, 254);
    CHECK_REFUSED(decode(tensor_head(DT_BOOL, dims, 255)), FAULT_MALFORMED, "more than 254 axes");
}

TEST(dtypes_are_found_by_number_and_name) {
    for (enum dtype_number number = DT_FLOAT32; number <= DT_UINT4; number++) {
        const struct dtype *dtype = dtype_from_number(number);
        CHECK_INT(dtype->number, number);
        CHECK(dtype_from_name(dtype->name) == dtype);
        CHECK(dtype_from_number(number + 100) == dtype);
    }
    CHECK(!dtype_from_number(0) && !dtype_from_number(100) && !dtype_from_number(201));
    CHECK(!dtype_from_name("float"));
}
