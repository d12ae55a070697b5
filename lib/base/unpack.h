/* protobuf-c's messages in an arena, so that none has to be freed by itself. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "base/arena.h"

/* protobuf-c gives no cause, so bytes that it refuses are FAULT_MALFORMED with the text `cause`. */
void *unpack_message(const ProtobufCMessageDescriptor *type, const uint8_t *bytes, size_t size,
                     const char *cause, struct arena *arena, struct error *error);
