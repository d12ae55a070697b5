/* Tensors that come from a file or a message: a checkpoint, an array, or a constant. */
#pragma once

#include "dump/dump.h"
#include "engine/ndarray.h"

/* A zeroed one is closed. */
struct saved_tensors {
    struct dump *dump;
    ARRAY(struct record *) records;
    struct map by_name;
    const struct problem *damage; /* the first, which may be why a tensor is absent */
    struct arena arena;
};

/* Takes the dump, which may be NULL for a failure. It needs closing either way. */
bool saved_open(struct saved_tensors *saved, struct dump *dump, struct error *error);

/* Verifies its checksum. The caller is the one holder. */
struct ndarray *saved_read(const struct saved_tensors *saved, const struct record *record,
                           struct heap *heap, struct error *error);

void saved_close(struct saved_tensors *saved);

/* The same for a TensorProto. With no values it is all zeros. */
struct ndarray *ndarray_from_proto(struct heap *heap, const void *bytes, size_t size,
                                   struct error *error);
