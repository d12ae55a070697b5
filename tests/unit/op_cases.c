#include "op_cases.h"

#include <glob.h>

static const uint8_t *read_file(const char *path, size_t *size) {
    FILE *file = fopen(path, "rb");
    CHECK(file && !fseek(file, 0, SEEK_END));
    *size = (size_t)ftell(file);
    uint8_t *bytes = scratch(*size);
    rewind(file);
    CHECK_INT(fread(bytes, 1, *size, file), *size);
    fclose(file);
    return bytes;
}

static void read_case(struct wire wire, struct op_case *op_case) {
    for (struct wire_field field; wire_next(&wire, &field);) {
        const char *text = (const char *)op_case->bytes + field.span.offset;
        if (field.tag == BYTES_FIELD(1))
            op_case->name = scratch_format("%.*s", (int)field.span.size, text);
        else if (field.tag == BYTES_FIELD(2))
            op_case->graph = field.span;
        else if (field.tag == VARINT_FIELD(4))
            op_case->result_count = field.value;
        else if (field.tag == FIXED64_FIELD(5))
            op_case->rtol = double_from_bits(field.value);
        else if (field.tag == FIXED64_FIELD(6))
            op_case->atol = double_from_bits(field.value);
        else if (field.tag == BYTES_FIELD(7) && field.span.size)
            op_case->refusal = scratch_format("%.*s", (int)field.span.size, text);
    }
    CHECK(!wire.failed && op_case->result_count && op_case->result_count <= MOST_RESULTS);
    for (size_t i = 0; i < op_case->result_count; i++)
        op_case->results[i] = scratch_format("got/%zu", i);
}

bool each_op_case(void (*visit)(const struct op_case *op_case, void *context), void *context) {
    const char *part = getenv("OP_CASES");
    glob_t found;
    CHECK_INT(glob("tests/data/ops/*.pb", 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct window window = {0};
        window.bytes = read_file(found.gl_pathv[i], &window.size);
        struct wire wire = wire_over(&window, (struct span){0, window.size}, &last_error);
        for (struct wire_field field; wire_next(&wire, &field);) {
            struct op_case op_case = {
                .file = found.gl_pathv[i], .name = "", .bytes = window.bytes, .whole = field.span};
            read_case(wire_enter(&wire, &field), &op_case);
            note("%s: %s", op_case.file, op_case.name);
            if (!part || strstr(op_case.file, part) || strstr(op_case.name, part))
                visit(&op_case, context);
        }
        CHECK(!wire.failed);
    }
    globfree(&found);
    return !part;
}

struct engine *op_case_load(const struct op_case *op_case, unsigned threads) {
    struct window window = {op_case->bytes, 0, op_case->graph.offset + op_case->graph.size, NULL};
    struct engine *engine = engine_new(threads, &last_error);
    CHECK_OK(engine);
    engine->runtime.assets = "tests/data/ops/assets";
    CHECK_OK(model_add(&engine->model, wire_over(&window, op_case->graph, &last_error),
                       MODEL_GRAPH_DEF));
    CHECK_OK(engine_finish(engine, &last_error));
    return engine;
}
