/* Assertions and printing. Tensors are written as TensorFlow writes them. */
#include <float.h>
#include <math.h>
#include <stdio.h>

#include "base/clock.h"
#include "engine/ops/draft.h"
#include "engine/ops/health.h"
#include "tensor/kernels.h"

enum { USUAL_SUMMARY = 3 };

static void write_escaped(struct draft *draft, struct chars text) {
    static const char plain[] = "\n\r\t\"'\\", letters[] = "nrt\"'\\";
    for (size_t i = 0; i < text.size; i++) {
        const unsigned char byte = (unsigned char)text.start[i];
        const char *special = byte ? strchr(plain, byte) : NULL;
        if (special)
            draft_format(draft, "\\%c", letters[special - plain]);
        else if (byte < ' ' || byte == 0x7f)
            draft_format(draft, "\\%03o", byte);
        else
            draft_repeat(draft, (char)byte, 1);
    }
}

/* With the digits that any number of its type keeps, unless it takes more to tell which it is. */
static void write_real(struct draft *draft, double value, bool is_double) {
    char text[32];
    snprintf(text, sizeof text, "%.*g", is_double ? DBL_DIG : FLT_DIG, value);
    if (is_double ? strtod(text, NULL) == value : strtof(text, NULL) == (float)value)
        draft_text(draft, text);
    else
        draft_format(draft, "%.*g", is_double ? DBL_DECIMAL_DIG : FLT_DECIMAL_DIG, value);
}

static void write_element(struct draft *draft, const struct ndarray *array, int64_t index) {
    const struct dtype *dtype = array->dtype;
    const void *element = ndarray_at(array, index);
    double real;
    if (dtype->class == CLASS_STRING) {
        write_escaped(draft, chars_at(array, index));
    } else if (!dtype_is_numeric(dtype)) {
        const struct object *object = ((const struct cell *)element)->object;
        draft_format(draft, "<%s>", object ? object->type->name : dtype->name);
    } else if (dtype->class == CLASS_COMPLEX) {
        draft_text(draft, "?");
    } else if (dtype->class == CLASS_SIGNED) {
        draft_format(draft, "%" PRId64, (int64_t)dtype_load_integer(dtype, element));
    } else if (dtype->class != CLASS_FLOAT) {
        draft_format(draft, "%" PRIu64, dtype_load_integer(dtype, element));
    } else if (dtype_is_computable(dtype)) {
        convert_elements(DTYPE(FLOAT64), &real, dtype, element, 1);
        write_real(draft, real, ndarray_is(array, DT_FLOAT64));
    } else {
        write_real(draft, dtype_load_rare(dtype, element), false);
    }
}

/* TensorFlow shows no axes of these. */
static bool is_written_flat(const struct ndarray *array) {
    return array->dtype->class == CLASS_COMPLEX || array->dtype->class > CLASS_STRING;
}

/* How many axes after the first begin anew at this element. */
static int axes_starting_at(const struct ndarray *array, int64_t index) {
    int count = 0;
    for (int axis = array->rank - 1; axis > 0 && index % array->dims[axis] == 0; axis--) {
        index /= array->dims[axis];
        count++;
    }
    return is_written_flat(array) ? 0 : count;
}

/* The first elements, on one line. A negative limit is none. */
static void write_start(struct draft *draft, const struct ndarray *array, int64_t limit) {
    const int64_t count = limit < 0 ? array->size : MIN(limit, array->size);
    draft_text(draft, "[");
    for (int64_t i = 0; i < count && !draft->has_failed; i++) {
        const int starting = axes_starting_at(array, i);
        draft_repeat(draft, starting ? ']' : ' ', i ? MAX(starting, 1) : 0);
        draft_repeat(draft, '[', starting);
        write_element(draft, array, i);
    }
    if (count && array->rank > 1 && !is_written_flat(array)) {
        draft_text(draft, axes_starting_at(array, count) ? "" : "...");
        draft_repeat(draft, ']', array->rank - 1);
    }
    draft_text(draft, count < array->size ? "...]" : "]");
}

static void write_gap(struct draft *draft, int axis, int rank) {
    draft_repeat(draft, '\n', rank - axis - 1);
    draft_repeat(draft, ' ', axis + 1 < rank ? axis + 1 : 1);
}

/* So many elements from each end of each axis, in rows. */
static void write_ends(struct draft *draft, const struct ndarray *array, int axis, int64_t first,
                       int64_t limit) {
    if (axis == array->rank) {
        draft_repeat(draft, '"', ndarray_is(array, DT_STRING));
        write_element(draft, array, first);
        draft_repeat(draft, '"', ndarray_is(array, DT_STRING));
        return;
    }
    const int64_t extent = array->dims[axis], step = ndarray_span(array, axis + 1, array->rank);
    draft_text(draft, "[");
    for (int64_t i = 0; i < extent && !draft->has_failed; i++) {
        if (i || !limit)
            write_gap(draft, axis, array->rank);
        if (i == limit && extent - limit > limit) {
            draft_text(draft, "...");
            i = extent - limit - 1;
        } else {
            write_ends(draft, array, axis + 1, first + i * step, limit);
        }
    }
    draft_text(draft, "]");
}

static bool format_string(struct op_call *call) {
    struct chars rest = attr_chars(call, "template", "%s");
    const struct chars placeholder = attr_chars(call, "placeholder", "%s");
    const int64_t limit = attr_int(call, "summarize", USUAL_SUMMARY);
    struct draft draft = {.call = call};
    size_t used = 0, at;
    if (!REQUIRE(call, placeholder.size, "the placeholder is empty"))
        return false;
    for (; (at = chars_find(rest, placeholder)) < rest.size && used < call->input_count; used++) {
        const struct ndarray *input = call->inputs[used];
        draft_add(&draft, (struct chars){rest.start, at});
        if (input->rank && is_written_flat(input))
            write_start(&draft, input, limit);
        else
            write_ends(&draft, input, 0, 0, limit < 0 ? input->size : MIN(limit, input->size));
        rest = chars_after(rest, at + placeholder.size);
    }
    draft_add(&draft, rest);
    return REQUIRE(call, at == rest.size && used == call->input_count,
                   "the template must have a placeholder for each input") &&
           draft_finish(&draft, call_output(call, 0, DTYPE(STRING), 0, NULL), 0);
}

static bool say(const struct draft *draft) {
    const struct runtime *runtime = draft->call->runtime;
    if (!draft->has_failed && runtime->print)
        runtime->print(runtime->print_context, draft_chars(draft).start, draft->size);
    return !draft->has_failed;
}

static bool print_string(struct op_call *call) {
    struct draft draft = {.call = call};
    struct chars text;
    if (!call_chars(call, call->inputs[0], "the text", &text))
        return false;
    draft_add(&draft, text);
    draft_add(&draft, attr_chars(call, "end", "\n"));
    return say(&draft);
}

static bool print_tensors(struct op_call *call) {
    static const struct object_type type = {"count of prints", NULL};
    struct {
        struct object object;
        int64_t count;
    } *printed = call_state(call, &type, sizeof *printed);
    const int64_t most = attr_int(call, "first_n", -1);
    if (!printed || !call_return(call, 0, call->inputs[0]))
        return false;
    if (most >= 0 && printed->count >= most)
        return true;
    printed->count++;
    struct draft draft = {.call = call};
    draft_add(&draft, attr_chars(call, "message", ""));
    for (size_t i = 1; i < call->input_count; i++)
        write_start(&draft, call->inputs[i], attr_int(call, "summarize", USUAL_SUMMARY));
    draft_text(&draft, "\n");
    return say(&draft);
}

static bool assert_true(struct op_call *call) {
    bool holds;
    if (!call_bool(call, call->inputs[0], "the condition", &holds))
        return false;
    if (holds)
        return true;
    struct draft draft = {.call = call};
    for (size_t i = 1; i < call->input_count; i++) {
        draft_text(&draft, " ");
        write_start(&draft, call->inputs[i], attr_int(call, "summarize", USUAL_SUMMARY));
    }
    return REFUSE(call, "assertion failed:%.*s", (int)draft.size, draft_chars(&draft).start);
}

enum { HAS_NEGATIVE_INFINITY = 1, HAS_POSITIVE_INFINITY = 2, HAS_NAN = 4 };

static bool check_numerics(struct op_call *call) {
    static const char *const without_signs[] = {"",    "Inf",         "Inf",         "Inf",
                                                "NaN", "Inf and NaN", "Inf and NaN", "Inf and NaN"};
    static const char *const with_signs[] = {
        "",    "-Inf",         "+Inf",         "-Inf and +Inf",
        "NaN", "-Inf and NaN", "+Inf and NaN", "-Inf, +Inf, and NaN"};
    struct ndarray *input = call->inputs[0];
    if (!kernels_for(cpu_level())->any_special(input->dtype, input->data, ndarray_bytes(input)))
        return call_return(call, 0, input);
    const struct ndarray *reals = call_cast(call, input, DTYPE(FLOAT64));
    int found = 0;
    for (int64_t i = 0; reals && i < reals->size; i++) {
        const double value = ((const double *)reals->data)[i];
        found |= isnan(value)         ? HAS_NAN
                 : value == HUGE_VAL  ? HAS_POSITIVE_INFINITY
                 : value == -HUGE_VAL ? HAS_NEGATIVE_INFINITY
                                      : 0;
    }
    return reals &&
           REQUIRE(call, !found, "%.1000s : Tensor had %s values", attr_text(call, "message", ""),
                   (call->op->form ? with_signs : without_signs)[found]) &&
           call_return(call, 0, input);
}

static bool give_time(struct op_call *call) {
    return call_return(call, 0, call_from_real(call, DTYPE(FLOAT64), (double)wall_ns() / 1e9));
}

#define CHECK_OF_FLOATS \
    .inputs = 1, .outputs = 1, .alike = INPUT(0), .types = TYPES_FLOAT, .has_effect = true

const struct op_family checking_ops = {
    "Checking and printing",
    (const struct op[]){
        {"Assert", assert_true, .inputs = 1, .is_variadic = true, .has_effect = true},
        {"CheckNumerics", check_numerics, CHECK_OF_FLOATS},
        {"CheckNumericsV2", check_numerics, CHECK_OF_FLOATS, .form = 1},
        {"DebugNumericSummaryV2", health_summarize, .inputs = 1, .outputs = 1, .alike = INPUT(0),
         .types = TYPES_REAL | TYPES_BOOL},
        {"Print", print_tensors, .inputs = 1, .outputs = 1, .is_variadic = true,
         .has_effect = true},
        {"PrintV2", print_string, .inputs = 1, .has_effect = true},
        {"StringFormat", format_string, .outputs = 1, .is_variadic = true},
        {"Timestamp", give_time, .outputs = 1},
        {0},
    },
};
