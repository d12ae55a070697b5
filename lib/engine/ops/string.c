/* Joining, cutting, changing and hashing strings. */
#include <ctype.h>

#include "engine/ops/pattern.h"
#include "engine/ops/string_hash.h"
#include "engine/strided.h"

static bool join(struct op_call *call) {
    const struct chars separator = attr_chars(call, "separator", "");
    const struct ndarray *shaped = call->inputs[0];
    for (size_t i = 1; i < call->input_count; i++) {
        shaped = shaped->rank ? shaped : call->inputs[i];
        if (call->inputs[i]->rank && !call_check_same_shape(call, shaped, call->inputs[i]))
            return false;
    }
    struct ndarray *joined = call_output(call, 0, DTYPE(STRING), shaped->rank, shaped->dims);
    struct draft draft = {.call = call};
    for (int64_t at = 0; joined && at < joined->size; at++) {
        for (size_t i = 0; i < call->input_count; i++) {
            if (i)
                draft_add(&draft, separator);
            draft_add(&draft, chars_at(call->inputs[i], call->inputs[i]->rank ? at : 0));
        }
        if (!draft_finish(&draft, joined, at))
            return false;
    }
    return joined != NULL;
}

/* Those that are kept come first. Of the others, the first that is named varies fastest. */
static bool order_axes(struct op_call *call, int64_t order[MAX_RANK], struct extents *result) {
    const struct ndarray *input = call->inputs[0];
    const bool keeps_dims = attr_bool(call, "keep_dims", false);
    bool is_joined[MAX_RANK] = {0};
    struct extents axes;
    if (!call_extents(call, call->inputs[1], "the axes", &axes))
        return false;
    for (int i = 0, axis; i < axes.rank; i++) {
        if (!call_axis(call, axes.dims[i], input->rank, &axis) ||
            !REQUIRE(call, !is_joined[axis], "axis %d is named twice", axis))
            return false;
        is_joined[axis] = true;
        order[input->rank - 1 - i] = axis;
    }
    result->rank = 0;
    for (int axis = 0; axis < input->rank; axis++) {
        if (!is_joined[axis])
            *order++ = axis;
        if (!is_joined[axis] || keeps_dims)
            result->dims[result->rank++] = is_joined[axis] ? 1 : input->dims[axis];
    }
    return true;
}

static bool reduce_join(struct op_call *call) {
    const struct chars separator = attr_chars(call, "separator", "");
    int64_t order[MAX_RANK];
    struct extents shape;
    if (!order_axes(call, order, &shape))
        return false;
    const struct ndarray *parts = call_transpose(call, call->inputs[0], order);
    struct ndarray *joined =
        parts ? call_output(call, 0, DTYPE(STRING), shape.rank, shape.dims) : NULL;
    struct draft draft = {.call = call};
    for (int64_t at = 0; joined && at < joined->size; at++) {
        const int64_t count = parts->size / joined->size;
        for (int64_t i = 0; i < count; i++) {
            if (i)
                draft_add(&draft, separator);
            draft_add(&draft, chars_at(parts, at * count + i));
        }
        if (!draft_finish(&draft, joined, at))
            return false;
    }
    return joined != NULL;
}

static bool name_shard(struct op_call *call) {
    struct draft draft = {.call = call};
    struct chars base;
    int64_t shard, count;
    if (!call_chars(call, call->inputs[0], "the name", &base) ||
        !call_integer(call, call->inputs[1], "the shard", &shard) ||
        !call_integer(call, call->inputs[2], "the number of shards", &count))
        return false;
    draft_format(&draft, "%s-%05" PRId64 "-of-%05" PRId64, base.start, shard, count);
    return draft_finish(&draft, call_output(call, 0, DTYPE(STRING), 0, NULL), 0);
}

static bool counts_characters(struct op_call *call) {
    return attr_choice(call, "unit", (const char *[]){"BYTE", "UTF8_CHAR", NULL}) == 1;
}

static bool continues_character(char byte) {
    return (byte & 0xc0) == 0x80;
}

static int64_t length_of(struct chars text, bool in_characters) {
    int64_t length = (int64_t)text.size;
    for (size_t i = 0; in_characters && i < text.size; i++)
        length -= continues_character(text.start[i]);
    return length;
}

/* In bytes, of the first `length` units or all that there are. */
static size_t size_of_start(struct chars text, uint64_t length, bool in_characters) {
    if (!in_characters)
        return MIN(length, text.size);
    size_t size = 0;
    for (; length && size < text.size; length--) {
        do
            size++;
        while (size < text.size && continues_character(text.start[size]));
    }
    return size;
}

static bool measure(struct op_call *call) {
    const bool in_characters = counts_characters(call);
    const struct ndarray *lengths = call_output_for_each(call, DTYPE(INT32));
    for (int64_t i = 0; lengths && i < lengths->size; i++)
        ((int32_t *)lengths->data)[i] =
            (int32_t)length_of(chars_at(call->inputs[0], i), in_characters);
    return lengths != NULL;
}

static const int64_t *spread_integers(struct op_call *call, size_t input,
                                      const struct ndarray *like, const char *what) {
    return call_integers(call, call_broadcast(call, call->inputs[input], like->rank, like->dims),
                         what);
}

static bool substring(struct op_call *call) {
    const bool in_characters = counts_characters(call);
    struct extents shape;
    extents_copy(&shape, call->inputs[0]);
    if (!call_check_same_shape(call, call->inputs[1], call->inputs[2]) ||
        !call_broadcast_shape(call, &shape, call->inputs[1]->rank, call->inputs[1]->dims))
        return false;
    const struct ndarray *texts = call_broadcast(call, call->inputs[0], shape.rank, shape.dims);
    const int64_t *starts = texts ? spread_integers(call, 1, texts, "the positions") : NULL;
    const int64_t *lengths = starts ? spread_integers(call, 2, texts, "the lengths") : NULL;
    struct ndarray *parts =
        lengths ? call_output(call, 0, DTYPE(STRING), shape.rank, shape.dims) : NULL;
    for (int64_t i = 0; parts && i < parts->size; i++) {
        struct chars text = chars_at(texts, i);
        const int64_t whole = length_of(text, in_characters);
        const int64_t start = starts[i] < 0 ? starts[i] + whole : starts[i];
        if (start < 0 || start > whole)
            return REFUSE(call, "'%.*s' has no position %" PRId64, CHARS_SHOWN(text), starts[i]);
        text = chars_after(text, size_of_start(text, (uint64_t)start, in_characters));
        /* In TensorFlow a negative length is all of the bytes, but none of the characters. */
        text.size = size_of_start(text, in_characters && lengths[i] < 0 ? 0 : (uint64_t)lengths[i],
                                  in_characters);
        if (!call_set_string(call, parts, i, text))
            return false;
    }
    return parts != NULL;
}

static bool strip(struct op_call *call) {
    struct ndarray *stripped = call_output_for_each(call, DTYPE(STRING));
    for (int64_t i = 0; stripped && i < stripped->size; i++) {
        if (!call_set_string(call, stripped, i, chars_strip(chars_at(call->inputs[0], i))))
            return false;
    }
    return stripped != NULL;
}

enum { TO_LOWER, TO_UPPER };

/* The same code if it is not among the usual Latin and Cyrillic letters. */
static uint32_t other_case(uint32_t code, int form) {
    static const struct {
        int32_t first, last, step, to_lower;
    } capitals[] = {
        {'A', 'Z', 1, 32},      {0xc0, 0xd6, 1, 32},     {0xd8, 0xde, 1, 32},
        {0x100, 0x12e, 2, 1},   {0x132, 0x136, 2, 1},    {0x139, 0x147, 2, 1},
        {0x14a, 0x176, 2, 1},   {0x178, 0x178, 1, -121}, {0x179, 0x17d, 2, 1},
        {0x1a0, 0x1a4, 2, 1},   {0x1af, 0x1af, 1, 1},    {0x1f8, 0x21e, 2, 1},
        {0x400, 0x40f, 1, 80},  {0x410, 0x42f, 1, 32},   {0x48a, 0x4be, 2, 1},
        {0x1e00, 0x1e94, 2, 1}, {0x1ea0, 0x1efe, 2, 1},
    };
    for (size_t i = 0; i < COUNT_OF(capitals); i++) {
        const int32_t capital = (int32_t)code - (form == TO_UPPER ? capitals[i].to_lower : 0);
        if (capital >= capitals[i].first && capital <= capitals[i].last &&
            (capital - capitals[i].first) % capitals[i].step == 0)
            return (uint32_t)(form == TO_UPPER ? capital : capital + capitals[i].to_lower);
    }
    return code;
}

/* PCRE2 knows which characters change, though not into what. TensorFlow stops at a NUL. */
static bool add_unicode_case(struct draft *draft, struct pattern *changing, struct chars text) {
    struct op_call *call = draft->call;
    while (text.size && *text.start) {
        uint32_t code;
        const struct chars character = {text.start, chars_first(text, &code)};
        if (!character.size)
            return REFUSE(call, "the text is not UTF-8");
        const uint32_t changed = other_case(code, call->op->form);
        bool is_unknown = false;
        if (changed == code && !isascii((int)code) &&
            !pattern_matches_whole(call, changing, character, &is_unknown))
            return false;
        if (is_unknown)
            return REFUSE(call, "changing the case of U+%04" PRIX32 " is not supported", code);
        draft_character(draft, changed);
        text = chars_after(text, character.size);
    }
    return true;
}

static bool change_case(struct op_call *call) {
    const bool is_unicode = attr_choice(call, "encoding", (const char *[]){"", "utf-8", NULL}) == 1;
    const bool to_upper = call->op->form == TO_UPPER;
    const char *property = to_upper ? "\\p{CWU}" : "\\p{CWL}";
    struct pattern *changing =
        is_unicode ? pattern_of_node(call, (struct chars){property, strlen(property)}) : NULL;
    struct ndarray *changed =
        changing || !is_unicode ? call_output_for_each(call, DTYPE(STRING)) : NULL;
    struct draft draft = {.call = call};
    for (int64_t i = 0; changed && i < changed->size; i++) {
        const struct chars text = chars_at(call->inputs[0], i);
        for (size_t at = 0; !is_unicode && at < text.size; at++) {
            const char byte = text.start[at], first = to_upper ? 'a' : 'A';
            draft_repeat(&draft, (char)(byte >= first && byte < first + 26 ? byte ^ 32 : byte), 1);
        }
        if ((is_unicode && !add_unicode_case(&draft, changing, text)) ||
            !draft_finish(&draft, changed, i))
            return false;
    }
    return changed != NULL;
}

/* An op whose name begins with "Static" has attributes where the other has inputs. */
static bool input_or_attr(struct op_call *call, size_t input, const char *key, struct chars *text) {
    if (input < call->input_count)
        return call_chars(call, call->inputs[input], key, text);
    *text = attr_chars(call, key, "");
    return true;
}

static struct pattern *given_pattern(struct op_call *call) {
    struct chars source;
    return input_or_attr(call, 1, "pattern", &source) ? pattern_of_node(call, source) : NULL;
}

static bool match(struct op_call *call) {
    struct pattern *pattern = given_pattern(call);
    const struct ndarray *matches = pattern ? call_output_for_each(call, DTYPE(BOOL)) : NULL;
    for (int64_t i = 0; matches && i < matches->size; i++) {
        if (!pattern_matches_whole(call, pattern, chars_at(call->inputs[0], i),
                                   (bool *)matches->data + i))
            return false;
    }
    return matches != NULL;
}

static bool replace(struct op_call *call) {
    const bool replaces_all = attr_bool(call, "replace_global", true);
    struct pattern *pattern = given_pattern(call);
    struct chars replacement;
    struct ndarray *results = pattern && input_or_attr(call, 2, "rewrite", &replacement)
                                  ? call_output_for_each(call, DTYPE(STRING))
                                  : NULL;
    struct draft draft = {.call = call};
    for (int64_t i = 0; results && i < results->size; i++) {
        if (!pattern_replace(&draft, pattern, chars_at(call->inputs[0], i), replacement,
                             replaces_all) ||
            !draft_finish(&draft, results, i))
            return false;
    }
    return results != NULL;
}

enum { BY_MURMUR, BY_FINGERPRINT, BY_SIPHASH };

static bool hash_to_bucket(struct op_call *call) {
    const int form = call->op->form;
    const int64_t count = attr_int(call, "num_buckets", 0);
    const Pb__AttrList *key = attr_list(call, "key");
    if (!REQUIRE(call, count > 0, "there must be a bucket") ||
        !REQUIRE(call, form != BY_SIPHASH || key->n_i == 2, "the key must be two numbers"))
        return false;
    const struct ndarray *buckets = call_output_for_each(call, DTYPE(INT64));
    for (int64_t i = 0; buckets && i < buckets->size; i++) {
        const struct chars text = chars_at(call->inputs[0], i);
        const uint64_t hash = form == BY_MURMUR        ? string_murmur(text)
                              : form == BY_FINGERPRINT ? string_fingerprint(text)
                                                       : string_siphash(text, key->i);
        ((uint64_t *)buckets->data)[i] = hash % (uint64_t)count;
    }
    return buckets != NULL;
}

const struct op_family string_ops = {
    "Strings",
    (const struct op[]){
        {"ReduceJoin", reduce_join, OF_STRINGS(2, 1)},
        {"RegexFullMatch", match, OF_STRINGS(2, 1)},
        {"RegexReplace", replace, OF_STRINGS(3, 1)},
        {"ShardedFilename", name_shard, OF_STRINGS(3, 1)},
        {"StaticRegexFullMatch", match, OF_STRINGS(1, 1)},
        {"StaticRegexReplace", replace, OF_STRINGS(1, 1)},
        {"StringJoin", join, .inputs = 1, .outputs = 1, .alike = ALL_INPUTS, .types = TYPES_STRING,
         .is_variadic = true},
        {"StringLength", measure, OF_STRINGS(1, 1)},
        {"StringLower", change_case, OF_STRINGS(1, 1), .form = TO_LOWER},
        {"StringStrip", strip, OF_STRINGS(1, 1)},
        {"StringToHashBucket", hash_to_bucket, OF_STRINGS(1, 1), .form = BY_MURMUR},
        {"StringToHashBucketFast", hash_to_bucket, OF_STRINGS(1, 1), .form = BY_FINGERPRINT},
        {"StringToHashBucketStrong", hash_to_bucket, OF_STRINGS(1, 1), .form = BY_SIPHASH},
        {"StringUpper", change_case, OF_STRINGS(1, 1), .form = TO_UPPER},
        {"Substr", substring, OF_STRINGS(3, 1)},
        {0},
    },
};
