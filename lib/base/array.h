/* Growable arrays. A zeroed one is empty; free(array.items) releases it. */
#pragma once

#include <stdlib.h>

#include "base/error.h"

#define ARRAY(type)      \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

/* `items` is the address of the array's pointer. New room is zeroed only if `zeroed`. */
bool array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size, bool zeroed,
                struct error *error);

#define ARRAY_GROW(array, wanted, zeroed, error)                                                 \
    ((wanted) <= (array).capacity ||                                                             \
     array_grow(&(array).items, &(array).capacity, (wanted), sizeof(__typeof__(*(array).items)), \
                zeroed, error))

#define ARRAY_RESERVE(array, wanted, error) ARRAY_GROW(array, wanted, false, error)

#define ARRAY_PUSH(array, item, error)                 \
    (ARRAY_RESERVE(array, (array).count + 1, error) && \
     ((array).items[(array).count++] = (item), true))

/* For a table indexed by id: makes items[id] exist, zeroed if new. `count` is not used. */
#define ARRAY_COVER(array, id, error) ARRAY_GROW(array, (size_t)(id) + 1, true, error)

#define ARRAY_SORT(array, compare)                                                          \
    ((array).count > 1                                                                      \
         ? qsort((array).items, (array).count, sizeof(__typeof__(*(array).items)), compare) \
         : (void)0)
