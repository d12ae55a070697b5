/* Protobuf's text format, laid out as TensorFlow does it. */
#pragma once

#include <protobuf-c/protobuf-c.h>

/* Prints "NAME { ... }". It recurses, which is safe for what message_read made. */
void print_message_field(const char *name, const ProtobufCMessage *message, int depth);

/* Prints the fields alone. */
void print_message_fields(const ProtobufCMessage *message, int depth);
