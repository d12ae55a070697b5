/* The protobuf cursor against a plain reader, and TensorProtos, through windows of both kinds. */
#include <stdio.h>

#include "../seeds.h"
#include "cli/elements.h"
#include "tensor/stats.h"

enum { DEEPEST = 4, MOST_PRINTED = 4096 };

/* It holds just what it was last asked for, in a block of its own, so ASan sees any other read. */
struct narrow_window {
    struct window window;
    struct bytes whole;
    uint8_t *block;
};

static bool slide(struct window *window, uint64_t offset, size_t size, struct error *error) {
    struct narrow_window *narrow = (struct narrow_window *)window;
    if (offset > narrow->whole.size || size > narrow->whole.size - offset)
        return FAIL(error, FAULT_TORN, "it is cut");
    free(narrow->block);
    narrow->block = malloc(MAX(size, 1));
    EXPECT(narrow->block);
    *window = (struct window){memcpy(narrow->block, narrow->whole.data + offset, size), offset,
                              size, slide};
    return true;
}

static void compare_fields(struct wire wire, struct bytes whole, int depth) {
    struct bytes rest = {whole.data + wire.at, wire.end - wire.at};
    struct input_field wanted;
    for (struct wire_field got; wire_next(&wire, &got);) {
        EXPECT(next_field(&rest, &wanted) && got.tag == wanted.tag);
        EXPECT(whole.data + got.span.offset == wanted.bytes.data &&
               got.span.size == wanted.bytes.size);
        if ((got.tag & 7) != WIRE_BYTES)
            EXPECT(got.value == wanted.value);
        else if (depth < DEEPEST)
            compare_fields(wire_enter(&wire, &got), whole, depth + 1);
    }
    EXPECT(wire.failed == (rest.size > 0));
    accepts(!wire.failed);
}

static void walk_cut(struct wire wire) {
    struct wire fields = wire, packed = wire, inner = wire;
    for (struct wire_field field; wire_next_or_rest(&fields, &field);)
        EXPECT(field.span.offset <= wire.end && field.span.size <= wire.end - field.span.offset);
    for (uint64_t value; wire_next_packed(&packed, 0, &value);)
        EXPECT(packed.at <= wire.end);
    while (wire_enter_first(&inner, 1))
        EXPECT(inner.at <= inner.end && inner.end <= wire.end);
}

/* Returns all that it learnt, as text. The caller frees it. */
static char *describe_tensor(struct wire wire, enum cpu_level level) {
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    struct tensor_proto proto;
    struct stats stats, health;
    struct values values;
    struct view view;
    struct element_printer printer = {out, true, .kernels = kernels_for(level), .values = &values};
    const struct tensor *tensor = &proto.tensor;
    EXPECT(out);
    if (accepts(tensor_proto_read(wire, &proto)) && tensor->encoding != ENCODING_NONE &&
        accepts(
            stats_measure(printer.kernels, wire.window, tensor, DEPTH_FULL, &stats, wire.error))) {
        EXPECT(
            stats_measure(printer.kernels, wire.window, tensor, DEPTH_HEALTH, &health, wire.error));
        EXPECT(health.bad == stats.bad);
        fprintf(out, "%ld %ld %ld %ld", stats.nan, stats.pos_inf, stats.neg_inf, stats.zero);
        values_open(&values, wire.window, tensor);
        if (tensor->size <= MOST_PRINTED &&
            accepts(view_make(&view, proto.dims, proto.rank, (struct slice){0}, wire.error)))
            accepts(print_flat(&printer, &view, wire.error));
        values_close(&values);
    }
    fclose(out);
    return text;
}

static void read_message(struct bytes input) {
    struct narrow_window narrow = {{.slide = slide}, input, NULL};
    struct window *windows[] = {&(struct window){input.data, 0, input.size, NULL}, &narrow.window};
    char *texts[COUNT_OF(windows)];
    for (size_t i = 0; i < COUNT_OF(windows); i++) {
        const struct wire wire = wire_over(windows[i], (struct span){0, input.size}, &last_error);
        compare_fields(wire, input, 0);
        walk_cut(wire);
        texts[i] = describe_tensor(wire, i ? CPU_PORTABLE : cpu_level());
    }
    EXPECT(strcmp(texts[0], texts[1]) == 0);
    free(texts[0]);
    free(texts[1]);
    free(narrow.block);
}

static void seed_wire(void) {
    enum { CASE_WANTED = 3, EVENT_SUMMARY = 5, SUMMARY_VALUE = 1, VALUE_TENSOR = 8 };
    for (const char *const *path = data_paths("v1/{dtypes,shapes}/*/*_Debug*"); *path; path++) {
        const struct bytes summary = find_field(read_file(*path), BYTES_FIELD(EVENT_SUMMARY)).bytes;
        const struct bytes value = find_field(summary, BYTES_FIELD(SUMMARY_VALUE)).bytes;
        add_seed(find_field(value, BYTES_FIELD(VALUE_TENSOR)).bytes);
    }
    for (const char *const *path = data_paths("ops/{filling,tensor_list}.pb"); *path; path++) {
        struct bytes cases = read_file(*path);
        for (struct input_field field; next_field(&cases, &field);)
            add_seed(find_field(field.bytes, BYTES_FIELD(CASE_WANTED)).bytes);
    }
    for (unsigned number = DT_FLOAT32; number <= DT_UINT4; number++) {
        const struct bytes shape = wrap_bytes(2, wrap_bytes(2, wrap_number(1, 1500)));
        const struct bytes list =
            wrap_bytes(dtype_from_number(number)->list_field,
                       wrap_bytes(3, join_bytes(wrap_number(1, DT_INT32),
                                                wrap_bytes(7, bytes_of_text("ab")))));
        add_seed(join_bytes(wrap_number(1, number), join_bytes(shape, list)));
    }
}

const struct fuzz_target wire_target = {"wire", read_message, seed_wire};
