#include "trace/label.h"

struct label label_parse(struct snippet label) {
    const char *close = memrchr(label.at, ')', label.size);
    const char *open = close ? memrchr(label.at, '(', (size_t)(close - label.at)) : NULL;
    for (const char *op = open; op && op - label.at >= 3; op--) {
        if (memcmp(op - 3, " = ", 3) == 0)
            return (struct label){{op, (size_t)(open - op)},
                                  {open + 1, (size_t)(close - open - 1)}};
    }
    return (struct label){{"", 0}, {"", 0}};
}

bool label_next_input(struct snippet *inputs, struct snippet *input) {
    if (!inputs->size)
        return false;
    size_t size = 0;
    while (size < inputs->size &&
           !(inputs->at[size] == ',' && size + 1 < inputs->size && inputs->at[size + 1] == ' '))
        size++;
    *input = (struct snippet){inputs->at, size};
    size = MIN(size + 2, inputs->size);
    *inputs = (struct snippet){inputs->at + size, inputs->size - size};
    return true;
}

struct snippet input_before_partitioning(struct snippet input) {
    for (size_t end = input.size; end > 2; end--) {
        if (memcmp(input.at + end - 2, "/_", 2) == 0)
            return (struct snippet){input.at, end - 2};
    }
    return input;
}

static struct snippet up_to_colon(struct snippet text) {
    const char *colon = memchr(text.at, ':', text.size);
    return (struct snippet){text.at, colon ? (size_t)(colon - text.at) : text.size};
}

struct snippet split_kernel_name(struct snippet name, struct snippet *op) {
    const struct snippet node = up_to_colon(name);
    const size_t skipped = MIN(node.size + 1, name.size);
    *op = up_to_colon((struct snippet){name.at + skipped, name.size - skipped});
    return node;
}

bool is_gpu_activity(const char *device) {
    return strstr(device, "/stream:") || strstr(device, "/memcpy");
}
