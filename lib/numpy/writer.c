#include "numpy/writer.h"

#include <inttypes.h>

#include "tensor/stats.h"

enum { HEADER_ALIGNMENT = 64 };

struct npy_writer {
    FILE *file;
    const struct kernels *kernels;
    struct values *values;
    uint64_t item_size;
};

static bool find_longest(void *context, struct elements strings, int64_t index,
                         struct error *error) {
    (void)index, (void)error;
    struct npy_writer *writer = context;
    for (size_t i = 0; i < strings.count; i++)
        writer->item_size =
            MAX(writer->item_size, load_span(strings.bytes + i * sizeof(struct span)).size);
    return true;
}

static bool write_padded(const struct npy_writer *writer, struct span string, struct error *error) {
    for (uint64_t done = 0; done < string.size; done += WINDOW_SIZE) {
        const size_t size = MIN(string.size - done, WINDOW_SIZE);
        const uint8_t *bytes = window_at(writer->values->window, string.offset + done, size, error);
        if (!bytes)
            return false;
        fwrite(bytes, 1, size, writer->file);
    }
    for (uint64_t i = string.size; i < writer->item_size; i++)
        putc('\0', writer->file);
    return true;
}

static bool write_elements(void *context, struct elements elements, int64_t index,
                           struct error *error) {
    (void)index;
    const struct npy_writer *writer = context;
    const struct dtype *dtype = writer->values->tensor.dtype;
    if (dtype->class == CLASS_STRING) {
        for (size_t i = 0; i < elements.count; i++) {
            if (!write_padded(writer, load_span(elements.bytes + i * dtype->width), error))
                return false;
        }
    } else if (writer->item_size != dtype->width) {
        double wide[BLOCK_ELEMENTS];
        float narrow[BLOCK_ELEMENTS];
        elements_widen(writer->kernels, dtype, elements, wide);
        for (size_t i = 0; i < elements.count; i++)
            narrow[i] = (float)wide[i];
        fwrite(narrow, sizeof *narrow, elements.count, writer->file);
    } else if (dtype->number == DT_INT4 || dtype->number == DT_UINT4) {
        for (size_t i = 0; i < elements.count; i++)
            putc((uint8_t)dtype_load_integer(dtype, elements.bytes + i), writer->file);
    } else {
        fwrite(elements.bytes, dtype->width, elements.count, writer->file);
    }
    return true;
}

static void write_header(const struct npy_writer *writer, const struct view *view) {
    static const char magic[] = {'\x93', 'N', 'U', 'M', 'P', 'Y', 1, 0};
    static const char letters[] = {
        [CLASS_FLOAT] = 'f',    [CLASS_COMPLEX] = 'c', [CLASS_SIGNED] = 'i',
        [CLASS_UNSIGNED] = 'u', [CLASS_BOOL] = 'b',    [CLASS_STRING] = 'S'};
    const char letter = letters[writer->values->tensor.dtype->class];
    char text[128 + 22 * MAX_RANK];
    int size = snprintf(
        text, sizeof text, "{'descr': '%c%c%" PRIu64 "', 'fortran_order': False, 'shape': (",
        letter == 'S' || writer->item_size == 1 ? '|' : '<', letter, writer->item_size);
    for (int axis = 0; axis < view->rank; axis++)
        size += snprintf(text + size, sizeof text - (size_t)size, "%s%" PRId64, axis ? ", " : "",
                         view->dims[axis]);
    size += snprintf(text + size, sizeof text - (size_t)size, "%s), }", view->rank == 1 ? "," : "");
    const int before = (int)(sizeof magic + sizeof(uint16_t));
    const uint16_t padded =
        (uint16_t)(((before + size) / HEADER_ALIGNMENT + 1) * HEADER_ALIGNMENT - before);
    fwrite(magic, 1, sizeof magic, writer->file);
    fwrite(&padded, sizeof padded, 1, writer->file);
    fprintf(writer->file, "%-*s\n", padded - 1, text);
}

bool npy_write(FILE *file, const struct kernels *kernels, const struct view *view,
               struct values *values, struct error *error) {
    const struct dtype *dtype = values->tensor.dtype;
    struct npy_writer writer = {file, kernels, values, dtype->width};
    if (dtype->class == CLASS_STRING) {
        writer.item_size = 1;
        if (!view_visit(view, values, find_longest, &writer, error))
            return false;
    } else if (dtype->class == CLASS_FLOAT && dtype->width < 4 && dtype->number != DT_FLOAT16) {
        writer.item_size = sizeof(float);
    }
    write_header(&writer, view);
    return view_visit(view, values, write_elements, &writer, error);
}
