/* A CallTraceback: the stack that made each op of a graph, as a client tells a debug server. */
#pragma once

#include "graph/encoder.h"
#include "graph/graph.h"

/* How tfdump-serve names the two messages in a root. A hash of the bytes follows. */
#define TRACEBACKS_PREFIX "_tfdbg_tracebacks_hash"
#define SOURCE_FILES_PREFIX "_tfdbg_source_files_hash"

struct op_stack {
    const struct frame *source;  /* the user's innermost frame, or NULL */
    const struct frame **frames; /* outermost first */
    size_t size;
};

/* Zeroed but for the first field, it is empty. */
struct tracebacks {
    bool keeps_stacks; /* or else only each op's `source` */
    struct map by_op;
    struct map source_files; /* from a path to a frame that has only its text */
    struct arena arena;
};

/* Notes where a DebuggedSourceFiles has each file. It comes before the tracebacks. */
bool tracebacks_read_sources(struct tracebacks *tracebacks, struct wire message, uint32_t member);

/* `member` is where the message lies, for the text that it has of each line. */
bool tracebacks_read(struct tracebacks *tracebacks, struct wire message, uint32_t member);

/* By the name of a node of the graph that ran, in which a feed has another. NULL if not known. */
const struct op_stack *tracebacks_find(const struct tracebacks *tracebacks, const char *node);

void tracebacks_release(struct tracebacks *tracebacks);

/* Writes a CallTraceback with the same files, line numbers and functions, and no line's text. */
bool tracebacks_strip(struct wire message, struct encoder *copy);
