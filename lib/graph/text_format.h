/* Turns protobuf's text format into its binary one, so that one reader serves both. */
#pragma once

#include "graph/encoder.h"
#include "graph/message.h"

/* Whether the text begins with a field of such a message. */
bool text_format_begins(const char *text, size_t size, const ProtobufCMessageDescriptor *type);

/*
 * A syntax error is FAULT_MALFORMED, and begins "LINE:COLUMN: ". What came before it is in `out` as
 * a well-formed message, without the node that it is in.
 */
bool text_format_encode(const char *text, size_t size, const ProtobufCMessageDescriptor *type,
                        struct encoder *out);
