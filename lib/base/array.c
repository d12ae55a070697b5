#include "base/array.h"

#include "base/bytes.h"

bool array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size, bool zeroed,
                struct error *error) {
    const size_t grown = MAX(wanted, *capacity + *capacity / 2 + 8);
    char *memory;
    memcpy(&memory, items, sizeof memory);
    memory = reallocarray(memory, grown, item_size);
    if (!memory)
        return out_of_memory(error);
    if (zeroed)
        memset(memory + *capacity * item_size, 0, (grown - *capacity) * item_size);
    memcpy(items, &memory, sizeof memory);
    *capacity = grown;
    return true;
}
