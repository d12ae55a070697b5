/* A record's fields by name: one table behind EXPR, --fields, JSON and the public header. */
#pragma once

#include "base/text.h"
#include "dump/record.h"

enum field {
    FIELD_DUMP,
    FIELD_REF,
    FIELD_NODE,
    FIELD_SLOT,
    FIELD_OP,
    FIELD_DEVICE,
    FIELD_TIME_US,
    FIELD_RUN,
    FIELD_STEP,
    FIELD_DTYPE,
    FIELD_SHAPE,
    FIELD_RANK,
    FIELD_INITIALIZED,
    FIELD_DEBUG_OP,
    FIELD_KIND,
    FIELD_GRAPH,
    FIELD_GRAPH_ID,
    FIELD_INDEX,
    FIELD_SOURCE,
    FIELD_FILE,
    FIELD_LINE,
    FIELD_BYTES,
    FIELD_SIZE,
    FIELD_NAN,
    FIELD_POS_INF,
    FIELD_NEG_INF,
    FIELD_ZERO,
    FIELD_BAD,
    FIELD_MIN,
    FIELD_MAX,
    FIELD_MEAN,
    FIELD_STD,
    FIELD_ABSMAX,
    FIELD_ABSMEAN,
    FIELD_L2,
    FIELD_CHANGE,
    FIELD_NTH,
    FIELD_COUNT,
};

/* What it takes to know a field. */
enum needs {
    NEEDS_PLACE = 1,  /* its place in the dump: steps and refs */
    NEEDS_TENSOR = 2, /* facts about the tensor, which not every mode records */
    NEEDS_HEALTH = 4,
    NEEDS_STATS = 8,
    NEEDS_CHANGE = 16,
    NEEDS_NTH = 32,
    /* What a dump knows only from its graphs and stacks. */
    NEEDS_OP = 64,
    NEEDS_DEVICE = 128,
    NEEDS_SOURCE = 256,
    NEEDS_ORIGIN = NEEDS_OP | NEEDS_DEVICE | NEEDS_SOURCE,
    /* Only a scan that was told beforehand knows these. */
    NEEDS_EARLIER_RECORDS = NEEDS_CHANGE | NEEDS_NTH,
};

struct field_info {
    const char *name;
    bool is_text;
    unsigned needs;
};

extern const struct field_info field_infos[FIELD_COUNT];

enum value_type {
    VALUE_NULL,
    VALUE_BOOL,
    VALUE_INTEGER,
    VALUE_FLOAT32, /* a real that came from one, and is printed no longer */
    VALUE_REAL,
    VALUE_TEXT,
    VALUE_REF,
    VALUE_SHAPE,
    VALUE_SOURCE,
    VALUE_VERBATIM, /* text that a command has laid out and escaped already */
};

struct value {
    enum value_type type;
    int64_t integer; /* also a bool, and the N of a ref */
    union {
        double real;
        const char *text; /* also the NODE:SLOT of a ref */
        const struct shape *shape;
        const struct frame *source;
    };
};

static inline struct value text_value(const char *text) {
    return (struct value){text ? VALUE_TEXT : VALUE_NULL, .text = text};
}

/* Null if it is UNKNOWN. */
static inline struct value count_value(int64_t count) {
    return (struct value){count == UNKNOWN ? VALUE_NULL : VALUE_INTEGER, .integer = count};
}

/* FIELD_COUNT if there is no such field. */
enum field field_named(const char *name, size_t size);

/* The name most like this one, for a message. */
const char *field_nearest(const char *name, size_t size);

struct value field_get(enum field field, const struct record *record);

static inline enum depth depth_for(unsigned needs) {
    return needs & NEEDS_STATS ? DEPTH_FULL : needs & NEEDS_HEALTH ? DEPTH_HEALTH : DEPTH_NONE;
}

enum { VALUE_TEXT_SIZE = MAX_NAME_SIZE + 64 };

/* A text, ref, shape or source as text, perhaps in `buffer`. NULL for any other value. */
const char *value_as_text(const struct value *value, char buffer[VALUE_TEXT_SIZE]);
