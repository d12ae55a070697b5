#include "base/file_window.h"

#include "base/file.h"

static bool slide(struct window *window, uint64_t offset, size_t size, struct error *error) {
    struct file_window *reader = (struct file_window *)window;
    window->start = offset;
    return file_read_some(reader->file, (struct span){offset, WINDOW_SIZE}, reader->buffer,
                          &window->size, error) &&
           (window->size >= size || FAIL(error, FAULT_TORN, "the file is shorter than it says"));
}

void file_window_open(struct file_window *reader, int file) {
    reader->window = (struct window){.bytes = reader->buffer, .slide = slide};
    reader->file = file;
}
