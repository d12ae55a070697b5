#include "cli/text_stream.h"

#include <string.h>

#include "base/array.h"
#include "cli/report.h"

struct text_stream {
    ARRAY(char) bytes;
    char **text;
    size_t *size;
};

static ssize_t append(void *context, const char *bytes, size_t size) {
    struct text_stream *stream = context;
    struct error error;
    static bool is_dying; /* exit flushes each stream, and so comes here again */
    if (is_dying)
        return 0;
    is_dying = !ARRAY_RESERVE(stream->bytes, stream->bytes.count + size + 1, &error);
    require(!is_dying, &error);
    *(char *)mempcpy(stream->bytes.items + stream->bytes.count, bytes, size) = '\0';
    *stream->text = stream->bytes.items;
    *stream->size = stream->bytes.count += size;
    return (ssize_t)size;
}

static int rewind_stream(void *context, off64_t *offset, int whence) {
    if (*offset || whence != SEEK_SET)
        return -1;
    ((struct text_stream *)context)->bytes.count = 0;
    return (int)append(context, "", 0);
}

static int close_stream(void *context) {
    free(context);
    return 0;
}

FILE *open_text_stream(char **text, size_t *size) {
    const cookie_io_functions_t functions = {NULL, append, rewind_stream, close_stream};
    struct text_stream *stream = calloc(1, sizeof *stream);
    FILE *file = stream ? fopencookie(stream, "w", functions) : NULL;
    if (!file)
        die("out of memory");
    stream->text = text;
    stream->size = size;
    append(stream, "", 0);
    return file;
}
