#include "dump/source_text.h"

#include "base/wire.h"

enum { LONGEST_LINE = 1000 };

static const char *find_line(struct wire file, int32_t number, struct arena *arena) {
    for (struct wire_field field; wire_next(&file, &field);) {
        if (field.tag != BYTES_FIELD(3) || --number)
            continue;
        const size_t size = MIN(field.span.size, LONGEST_LINE);
        const uint8_t *bytes = window_at(file.window, field.span.offset, size, file.error);
        char *line = bytes ? arena_copy(arena, bytes, size, file.error) : NULL;
        if (!line)
            return NULL;
        for (size_t end = strlen(line); end && strchr(" \t\r\n", line[end - 1]);)
            line[--end] = '\0';
        return line + strspn(line, " \t");
    }
    return NULL;
}

bool source_text(struct dump *dump, const struct frame *frame, struct arena *arena,
                 const char **text, struct error *error) {
    struct member_reader *reader = &dump->workspaces->reader;
    *text = NULL;
    error->fault = FAULT_MISSING;
    if (frame && frame->text.size && frame->line > 0 && member_open(reader, frame->member, error))
        *text = find_line(wire_over(&reader->window, frame->text, error), frame->line, arena);
    return error->fault != FAULT_FATAL;
}
