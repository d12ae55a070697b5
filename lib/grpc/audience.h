/* Whom the server tells what happens. */
#pragma once

#include "dump/record.h"
#include "grpc/event.h"

struct audience {
    /* `metadata` is NULL for a root made for tensors whose run is not known. */
    void (*on_run)(const char *root, int64_t step, int64_t time_us, const char *client,
                   const struct run_metadata *metadata);
    /* Its file is in place. */
    void (*on_tensor)(const struct record *record, const char *key);
    /* A client waits. The record's ordinal is UNKNOWN if the tensor could not be stored. */
    void (*on_break)(const struct record *record, const char *key);
    void (*warn)(const char *text);
};
