#include "analysis/fields.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "analysis/nearest.h"

enum {
    HEALTH = NEEDS_TENSOR | NEEDS_HEALTH,
    STATS = NEEDS_TENSOR | NEEDS_STATS,
};

const struct field_info field_infos[FIELD_COUNT] = {
    [FIELD_DUMP] = {"dump", true, 0},
    [FIELD_REF] = {"ref", true, NEEDS_PLACE},
    [FIELD_NODE] = {"node", true, 0},
    [FIELD_SLOT] = {"slot", false, 0},
    [FIELD_OP] = {"op", true, NEEDS_OP},
    [FIELD_DEVICE] = {"device", true, NEEDS_DEVICE},
    [FIELD_TIME_US] = {"time_us", false, 0},
    [FIELD_RUN] = {"run", true, 0},
    [FIELD_STEP] = {"step", false, NEEDS_PLACE},
    [FIELD_DTYPE] = {"dtype", true, NEEDS_TENSOR},
    [FIELD_SHAPE] = {"shape", true, NEEDS_TENSOR},
    [FIELD_RANK] = {"rank", false, NEEDS_TENSOR},
    [FIELD_INITIALIZED] = {"initialized", false, NEEDS_TENSOR},
    [FIELD_DEBUG_OP] = {"debug_op", true, 0},
    [FIELD_KIND] = {"kind", true, 0},
    [FIELD_GRAPH] = {"graph", true, NEEDS_OP},
    [FIELD_GRAPH_ID] = {"graph_id", true, 0},
    [FIELD_INDEX] = {"index", false, 0},
    [FIELD_SOURCE] = {"source", true, NEEDS_SOURCE},
    [FIELD_FILE] = {"file", true, NEEDS_SOURCE},
    [FIELD_LINE] = {"line", false, NEEDS_SOURCE},
    [FIELD_BYTES] = {"bytes", false, 0},
    [FIELD_SIZE] = {"size", false, NEEDS_TENSOR},
    [FIELD_NAN] = {"nan", false, HEALTH},
    [FIELD_POS_INF] = {"pos_inf", false, HEALTH},
    [FIELD_NEG_INF] = {"neg_inf", false, HEALTH},
    [FIELD_ZERO] = {"zero", false, STATS},
    [FIELD_BAD] = {"bad", false, HEALTH},
    [FIELD_MIN] = {"min", false, STATS},
    [FIELD_MAX] = {"max", false, STATS},
    [FIELD_MEAN] = {"mean", false, STATS},
    [FIELD_STD] = {"std", false, STATS},
    [FIELD_ABSMAX] = {"absmax", false, STATS},
    [FIELD_ABSMEAN] = {"absmean", false, STATS},
    [FIELD_L2] = {"l2", false, STATS},
    [FIELD_CHANGE] = {"change", false, HEALTH | NEEDS_CHANGE},
    [FIELD_NTH] = {"nth", false, NEEDS_PLACE | NEEDS_NTH},
};

static const struct value null = {VALUE_NULL};

enum field field_named(const char *name, size_t size) {
    enum field field = FIELD_DUMP;
    while (field < FIELD_COUNT && (strlen(field_infos[field].name) != size ||
                                   memcmp(field_infos[field].name, name, size) != 0))
        field++;
    return field;
}

const char *field_nearest(const char *name, size_t size) {
    struct nearest nearest = {.wanted = name, .wanted_size = size};
    for (size_t i = 0; i < FIELD_COUNT; i++)
        nearest_offer(&nearest, field_infos[i].name);
    return nearest.best[0].name;
}

static struct value truth_value(enum truth truth) {
    return truth == TRUTH_UNKNOWN ? null
                                  : (struct value){VALUE_BOOL, .integer = truth == TRUTH_TRUE};
}

static struct value real_value(double number) {
    return isnan(number) ? null : (struct value){VALUE_REAL, .real = number};
}

/* An element of this type, or a bound on elements, that has been widened. */
static struct value element_value(const struct dtype *dtype, double number) {
    if (dtype && !dtype_is_floating(dtype) && fabs(number) <= 0x1p53 && number == floor(number))
        return (struct value){VALUE_INTEGER, .integer = (int64_t)number};
    const bool narrow = dtype && dtype->class == CLASS_FLOAT && dtype_fits_float32(dtype) &&
                        (double)(float)number == number;
    return (struct value){narrow ? VALUE_FLOAT32 : VALUE_REAL, .real = number};
}

static struct value moment_value(const struct record *record, const double *moment,
                                 bool is_element) {
    if (!record->stats.has_moments || isnan(*moment))
        return null;
    return is_element ? element_value(record->tensor.dtype, *moment) : real_value(*moment);
}

static enum truth is_initialized(const struct record *record) {
    if (record->contents == CONTENTS_UNINITIALIZED)
        return TRUTH_FALSE;
    const bool only_nan_count = record->site->debug_op && record->tensor.size == UNKNOWN;
    return record->contents >= CONTENTS_SUMMARY && !only_nan_count ? TRUTH_TRUE : TRUTH_UNKNOWN;
}

struct value field_get(enum field field, const struct record *record) {
    static const char *const kinds[] = {[KIND_EAGER] = "eager", [KIND_GRAPH] = "graph"};
    const struct site *site = record->site;
    const struct moments *moments = &record->stats.moments;
    switch (field) {
    case FIELD_DUMP: return text_value(record->run->dump);
    case FIELD_REF: return (struct value){VALUE_REF, record->ordinal, .text = site->name->text};
    case FIELD_NODE: return text_value(site->name->node);
    case FIELD_SLOT: return record->slot_unknown ? null : count_value(site->name->slot);
    case FIELD_OP: return text_value(site->op);
    case FIELD_DEVICE: return text_value(site->device);
    case FIELD_TIME_US: return count_value(record->time_us);
    case FIELD_RUN: return text_value(record->run->name);
    case FIELD_STEP: return count_value(record->step);
    case FIELD_DTYPE: return text_value(record->tensor.dtype ? record->tensor.dtype->name : NULL);
    case FIELD_SHAPE:
        return record->shape ? (struct value){VALUE_SHAPE, .shape = record->shape} : null;
    case FIELD_RANK: return count_value(record->rank);
    case FIELD_INITIALIZED: return truth_value(is_initialized(record));
    case FIELD_DEBUG_OP: return text_value(site->debug_op);
    case FIELD_KIND: return text_value(kinds[site->kind]);
    case FIELD_GRAPH: return text_value(site->graph_name);
    case FIELD_GRAPH_ID: return text_value(site->graph_id);
    case FIELD_INDEX: return count_value(record->index);
    case FIELD_SOURCE:
        return site->source ? (struct value){VALUE_SOURCE, .source = site->source} : null;
    case FIELD_FILE: return text_value(site->source ? site->source->file : NULL);
    case FIELD_LINE: return count_value(site->source ? site->source->line : UNKNOWN);
    case FIELD_BYTES: return count_value(record->bytes);
    case FIELD_SIZE: return count_value(record->tensor.size);
    case FIELD_NAN: return count_value(record->stats.nan);
    case FIELD_POS_INF: return count_value(record->stats.pos_inf);
    case FIELD_NEG_INF: return count_value(record->stats.neg_inf);
    case FIELD_ZERO: return count_value(record->stats.zero);
    case FIELD_BAD: return truth_value(record->stats.bad);
    case FIELD_MIN: return moment_value(record, &moments->min, true);
    case FIELD_MAX: return moment_value(record, &moments->max, true);
    case FIELD_MEAN: return moment_value(record, &moments->mean, false);
    case FIELD_STD: return moment_value(record, &moments->std, false);
    case FIELD_ABSMAX: return moment_value(record, &moments->absmax, true);
    case FIELD_ABSMEAN: return moment_value(record, &moments->absmean, false);
    case FIELD_L2: return moment_value(record, &moments->l2, false);
    case FIELD_CHANGE: return real_value(record->change);
    case FIELD_NTH: return count_value(record->nth);
    case FIELD_COUNT: break;
    }
    return null;
}

static const char *shape_as_text(const struct shape *shape, char *buffer) {
    _Static_assert(21 * MAX_RANK + 3 < VALUE_TEXT_SIZE, "the longest shape must fit");
    char *end = stpcpy(buffer, "[");
    for (int axis = 0; axis < shape->rank; axis++) {
        end = stpcpy(end, axis ? "," : "");
        end = shape->dims[axis] == UNKNOWN ? stpcpy(end, "?")
                                           : end + snprintf(end, 21, "%" PRId64, shape->dims[axis]);
    }
    stpcpy(end, "]");
    return buffer;
}

const char *value_as_text(const struct value *value, char buffer[VALUE_TEXT_SIZE]) {
    switch (value->type) {
    case VALUE_TEXT: return value->text;
    case VALUE_REF:
        snprintf(buffer, VALUE_TEXT_SIZE, "%s@%" PRId64, value->text, value->integer);
        return buffer;
    case VALUE_SOURCE:
        snprintf(buffer, VALUE_TEXT_SIZE, "%s:%" PRId32, value->source->file, value->source->line);
        return buffer;
    case VALUE_SHAPE: return shape_as_text(value->shape, buffer);
    default: return NULL;
    }
}
