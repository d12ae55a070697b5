#include "dump/tracebacks.h"

/* The fields of a CallTraceback, and of the messages in it. */
enum { OP_LOG = 5, ENTRY = 1, STRING = 2, ENTRY_NAME = 1, ENTRY_CODE = 4, TRACE = 1 };
enum { TRACE_FILE = 1, TRACE_LINE = 2, TRACE_FUNCTION = 3 };
enum { TRACE_FILE_ID = 6, TRACE_FUNCTION_ID = 7, TRACE_TEXT_ID = 8 };
enum { SOURCE_FILE = 1, SOURCE_PATH = 2 };

struct numbered_text {
    uint64_t id;
    struct span span;
    const char *name; /* once it is known to be a file's or a function's */
};

/* The key of a frame. An old client spells the names out; they then have a place and no id. */
struct trace {
    uint64_t file_id, function_id, text_id, line;
    struct span file, function;
};

struct parser {
    struct tracebacks *tracebacks;
    struct wire log;
    uint32_t member;
    struct map texts, frames;
    ARRAY(const struct frame *) stack;
    struct arena scratch;
};

bool tracebacks_read_sources(struct tracebacks *tracebacks, struct wire message, uint32_t member) {
    for (struct wire_field field; wire_next(&message, &field);) {
        struct span name = {0};
        if (field.tag != BYTES_FIELD(SOURCE_FILE))
            continue;
        if (!wire_find(wire_enter(&message, &field), BYTES_FIELD(SOURCE_PATH), &name))
            return false;
        const char *path = window_name(message.window, name, &tracebacks->arena, message.error);
        struct frame *file =
            path ? ARENA_NEW(&tracebacks->arena, struct frame, message.error) : NULL;
        if (!file || !map_put_text(&tracebacks->source_files, path, file, message.error))
            return false;
        *file = (struct frame){
            .text_form = TEXT_DEBUGGED_SOURCE_FILE, .member = member, .text = field.span};
    }
    return !message.failed;
}

static bool take_text(struct parser *parser, struct wire pair) {
    struct numbered_text *text = ARENA_NEW(&parser->scratch, struct numbered_text, pair.error);
    for (struct wire_field field; text && wire_next(&pair, &field);) {
        if (field.tag == VARINT_FIELD(1))
            text->id = field.value;
        else if (field.tag == BYTES_FIELD(2))
            text->span = field.span;
    }
    return text && !pair.failed &&
           map_put(&parser->texts, &text->id, sizeof text->id, text, pair.error);
}

/* TensorFlow gives the id 0 to what it does not know, and calls that "none". */
static struct numbered_text *text_with_id(const struct parser *parser, uint64_t id) {
    return id ? map_get(&parser->texts, &id, sizeof id) : NULL;
}

static const char *read_name(struct parser *parser, uint64_t id, struct span spelled) {
    struct numbered_text *text = text_with_id(parser, id);
    if (text && text->name)
        return text->name;
    const char *name = window_name(parser->log.window, text ? text->span : spelled,
                                   &parser->tracebacks->arena, parser->log.error);
    if (text)
        text->name = name;
    return name;
}

static const struct frame *make_frame(struct parser *parser, const struct trace *trace) {
    struct error *error = parser->log.error;
    const char *file = read_name(parser, trace->file_id, trace->file);
    const char *function = file ? read_name(parser, trace->function_id, trace->function) : NULL;
    const void *key = function ? arena_copy(&parser->scratch, trace, sizeof *trace, error) : NULL;
    struct frame *frame = key ? ARENA_NEW(&parser->tracebacks->arena, struct frame, error) : NULL;
    if (!frame)
        return NULL;
    const struct frame *whole = map_get_text(&parser->tracebacks->source_files, file);
    const struct numbered_text *text = text_with_id(parser, trace->text_id);
    if (whole)
        *frame = *whole;
    else if (text)
        *frame =
            (struct frame){.text_form = TEXT_OF_LINE, .member = parser->member, .text = text->span};
    frame->file = file;
    frame->function = function;
    frame->line = trace->line <= INT32_MAX ? (int32_t)trace->line : 0;
    frame->is_users = is_users_path(file);
    return map_put(&parser->frames, key, sizeof *trace, frame, error) ? frame : NULL;
}

static bool take_trace(struct parser *parser, struct wire wire) {
    struct trace trace = {0};
    for (struct wire_field field; wire_next(&wire, &field);) {
        switch (field.tag) {
        case BYTES_FIELD(TRACE_FILE): trace.file = field.span; break;
        case BYTES_FIELD(TRACE_FUNCTION): trace.function = field.span; break;
        case VARINT_FIELD(TRACE_LINE): trace.line = field.value; break;
        case VARINT_FIELD(TRACE_FILE_ID): trace.file_id = field.value; break;
        case VARINT_FIELD(TRACE_FUNCTION_ID): trace.function_id = field.value; break;
        case VARINT_FIELD(TRACE_TEXT_ID): trace.text_id = field.value; break;
        default: break;
        }
    }
    if (wire.failed)
        return false;
    const struct frame *frame = map_get(&parser->frames, &trace, sizeof trace);
    frame = frame ? frame : make_frame(parser, &trace);
    return frame && (!*frame->file || ARRAY_PUSH(parser->stack, frame, wire.error));
}

typedef bool field_taker(struct parser *parser, struct wire field);

static bool take_each(struct parser *parser, struct wire message, uint32_t number,
                      field_taker *take) {
    for (struct wire_field field; wire_next(&message, &field);) {
        if (field.tag == BYTES_FIELD(number) && !take(parser, wire_enter(&message, &field)))
            return false;
    }
    return !message.failed;
}

static bool take_entry(struct parser *parser, struct wire entry) {
    struct tracebacks *tracebacks = parser->tracebacks;
    struct span name = {0}, code = {0};
    parser->stack.count = 0;
    if (!wire_find(entry, BYTES_FIELD(ENTRY_NAME), &name) ||
        !wire_find(entry, BYTES_FIELD(ENTRY_CODE), &code) ||
        !take_each(parser, wire_over(entry.window, code, entry.error), TRACE, take_trace))
        return false;
    const char *op = window_name(entry.window, name, &tracebacks->arena, entry.error);
    struct op_stack *stack =
        op ? ARENA_NEW(&tracebacks->arena, struct op_stack, entry.error) : NULL;
    if (!stack)
        return false;
    for (size_t i = 0; i < parser->stack.count; i++) {
        if (parser->stack.items[i]->is_users)
            stack->source = parser->stack.items[i];
    }
    if (tracebacks->keeps_stacks && parser->stack.count) {
        stack->size = parser->stack.count;
        stack->frames = (void *)arena_copy(&tracebacks->arena, parser->stack.items,
                                           stack->size * sizeof(const struct frame *), entry.error);
    }
    return (stack->frames || !stack->size) &&
           map_put_text(&tracebacks->by_op, op, stack, entry.error);
}

static bool parse(struct parser *parser, struct wire message) {
    struct span log = {0};
    if (!wire_find(message, BYTES_FIELD(OP_LOG), &log))
        return false;
    parser->log = wire_over(message.window, log, message.error);
    return take_each(parser, parser->log, STRING, take_text) &&
           take_each(parser, parser->log, ENTRY, take_entry);
}

static void release_parser(struct parser *parser) {
    map_release(&parser->texts);
    map_release(&parser->frames);
    free(parser->stack.items);
    arena_release(&parser->scratch);
}

bool tracebacks_read(struct tracebacks *tracebacks, struct wire message, uint32_t member) {
    struct parser parser = {.tracebacks = tracebacks, .member = member};
    const bool ok = parse(&parser, message);
    release_parser(&parser);
    return ok;
}

const struct op_stack *tracebacks_find(const struct tracebacks *tracebacks, const char *node) {
    if (!starts_with(node, "_arg_"))
        return map_get_text(&tracebacks->by_op, node);
    size_t size;
    const char *fed = find_fed_node(node, &size);
    return fed ? map_get(&tracebacks->by_op, fed, size) : NULL;
}

void tracebacks_release(struct tracebacks *tracebacks) {
    map_release(&tracebacks->by_op);
    map_release(&tracebacks->source_files);
    arena_release(&tracebacks->arena);
}

/* ---- A copy without text. It has only the fields named here, so no other can carry any. */

enum level { IN_CALL, IN_LOG, IN_ENTRY, IN_CODE, IN_TRACE };

static const struct {
    uint32_t inner;   /* the field that holds the next level */
    uint64_t kept[5]; /* tags */
} levels[] = {
    [IN_CALL] = {OP_LOG, {VARINT_FIELD(1), VARINT_FIELD(6)}},
    [IN_LOG] = {ENTRY, {0}},
    [IN_ENTRY] = {ENTRY_CODE, {BYTES_FIELD(ENTRY_NAME)}},
    [IN_CODE] = {TRACE, {0}},
    [IN_TRACE] = {0,
                  {BYTES_FIELD(TRACE_FILE), VARINT_FIELD(TRACE_LINE), BYTES_FIELD(TRACE_FUNCTION),
                   VARINT_FIELD(TRACE_FILE_ID), VARINT_FIELD(TRACE_FUNCTION_ID)}},
};

static bool is_kept(const struct parser *parser, enum level level, const struct wire *message,
                    const struct wire_field *field) {
    if (level == IN_LOG && field->tag == BYTES_FIELD(STRING)) {
        struct wire pair = wire_enter(message, field);
        const struct numbered_text *text = NULL;
        for (struct wire_field id; wire_next(&pair, &id);)
            text = id.tag == VARINT_FIELD(1) ? text_with_id(parser, id.value) : text;
        return text && text->name;
    }
    for (size_t i = 0; i < COUNT_OF(levels[level].kept); i++) {
        if (field->tag == levels[level].kept[i])
            return true;
    }
    return false;
}

static bool copy_level(const struct parser *parser, enum level level, struct wire message,
                       struct encoder *copy) {
    struct wire_field field;
    for (uint64_t start = message.at; wire_next(&message, &field); start = message.at) {
        size_t inner;
        if (field.tag == BYTES_FIELD(levels[level].inner)) {
            if (!encode_open(copy, levels[level].inner, &inner) ||
                !copy_level(parser, level + 1, wire_enter(&message, &field), copy))
                return false;
            encode_close(copy, inner);
        } else if (is_kept(parser, level, &message, &field) &&
                   !encode_span(copy, message.window, (struct span){start, message.at - start})) {
            return false;
        }
    }
    return !message.failed;
}

bool tracebacks_strip(struct wire message, struct encoder *copy) {
    struct tracebacks tracebacks = {0};
    struct parser parser = {.tracebacks = &tracebacks};
    const bool ok = parse(&parser, message) && copy_level(&parser, IN_CALL, message, copy);
    release_parser(&parser);
    tracebacks_release(&tracebacks);
    return ok;
}
