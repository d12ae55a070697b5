#include "dump/source_text.h"

#include "base/wire.h"

enum { LONGEST_LINE = 1000 };

static const char *read_line(struct wire wire, struct span span, struct arena *arena) {
    const size_t size = MIN(span.size, LONGEST_LINE);
    const uint8_t *bytes = window_at(wire.window, span.offset, size, wire.error);
    char *line = bytes ? arena_copy(arena, bytes, size, wire.error) : NULL;
    if (!line)
        return NULL;
    for (size_t end = strlen(line); end && strchr(" \t\r\n", line[end - 1]);)
        line[--end] = '\0';
    return line + strspn(line, " \t");
}

static const char *find_line(struct wire file, const struct frame *frame, struct arena *arena) {
    const uint64_t tag = frame->text_form == TEXT_SOURCE_FILE ? BYTES_FIELD(3) : BYTES_FIELD(5);
    int32_t number = frame->line;
    if (frame->text_form == TEXT_OF_LINE)
        return read_line(file, frame->text, arena);
    for (struct wire_field field; wire_next(&file, &field);) {
        if (field.tag == tag && !--number)
            return read_line(file, field.span, arena);
    }
    return NULL;
}

bool source_text(struct dump *dump, const struct frame *frame, struct arena *arena,
                 const char **text, struct error *error) {
    struct member_reader *reader = &dump->workspaces->reader;
    *text = NULL;
    error->fault = FAULT_MISSING;
    if (frame && frame->text.size && frame->line > 0 && member_open(reader, frame->member, error))
        *text = find_line(wire_over(&reader->window, frame->text, error), frame, arena);
    return error->fault != FAULT_FATAL;
}
