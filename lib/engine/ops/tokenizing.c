/* Cutting strings into words or characters, and putting those together again. */
#include "base/text.h"
#include "base/utf8.h"
#include "engine/ops/draft.h"
#include "engine/ops/ragged.h"

/* A first pass only counts. */
struct splitter {
    struct op_call *call;
    struct chars separator;
    bool is_separator[UINT8_MAX + 1], skips_empty, has_failed;
    int64_t most_cuts; /* negative for any number */
    int64_t row, column, total;
    struct ndarray *indices, *values;
};

static void emit(struct splitter *splitter, const char *start, size_t size) {
    if (splitter->values && !splitter->has_failed) {
        int64_t *index = (int64_t *)splitter->indices->data + 2 * splitter->total;
        index[0] = splitter->row;
        index[1] = splitter->column;
        splitter->has_failed = !call_set_string(splitter->call, splitter->values, splitter->total,
                                                (struct chars){start, size});
    }
    splitter->column++;
    splitter->total++;
}

static void split_into_bytes(struct splitter *splitter, struct chars text) {
    for (size_t i = 0; i < text.size; i++)
        emit(splitter, text.start + i, 1);
}

static void split_at_any_byte(struct splitter *splitter, struct chars text) {
    for (size_t start = 0, end = 0; text.size && end <= text.size; end++) {
        if (end < text.size && !splitter->is_separator[(uint8_t)text.start[end]])
            continue;
        if (end > start || !splitter->skips_empty)
            emit(splitter, text.start + start, end - start);
        start = end + 1;
    }
}

static void split_at_separator(struct splitter *splitter, struct chars text) {
    for (size_t size; splitter->column != splitter->most_cuts &&
                      (size = chars_find(text, splitter->separator)) < text.size;) {
        emit(splitter, text.start, size);
        text = chars_after(text, size + splitter->separator.size);
    }
    emit(splitter, text.start, text.size);
}

static void split_at_spaces(struct splitter *splitter, struct chars text) {
    while (splitter->column != splitter->most_cuts || splitter->column) {
        while (text.size && is_ascii_space(*text.start))
            text = chars_after(text, 1);
        if (splitter->column == splitter->most_cuts)
            break;
        if (!text.size)
            return;
        size_t size = 1;
        while (size < text.size && !is_ascii_space(text.start[size]))
            size++;
        emit(splitter, text.start, size);
        text = chars_after(text, size);
    }
    emit(splitter, text.start, text.size);
}

/* Returns the most tokens that a string has. */
static int64_t split_all(struct splitter *splitter) {
    const struct ndarray *texts = splitter->call->inputs[0];
    void (*const ways[2][2])(struct splitter *, struct chars) = {
        {split_into_bytes, split_at_any_byte}, {split_at_spaces, split_at_separator}};
    int64_t widest = 0;
    for (splitter->row = splitter->total = 0; splitter->row < texts->size; splitter->row++) {
        splitter->column = 0;
        ways[splitter->call->op->form][splitter->separator.size > 0](
            splitter, chars_at(texts, splitter->row));
        widest = MAX(widest, splitter->column);
    }
    return widest;
}

static bool split(struct op_call *call) {
    struct splitter splitter = {call, .skips_empty = attr_bool(call, "skip_empty", true),
                                .most_cuts = attr_int(call, "maxsplit", -1)};
    if (!call_check_rank(call, call->inputs[0], 1, "the strings") ||
        !call_chars(call, call->inputs[1], "the separator", &splitter.separator))
        return false;
    for (size_t i = 0; i < splitter.separator.size; i++)
        splitter.is_separator[(uint8_t)splitter.separator.start[i]] = true;
    const int64_t shape[] = {call->inputs[0]->size, split_all(&splitter)};
    splitter.indices = call_output(call, 0, DTYPE(INT64), 2, (int64_t[]){splitter.total, 2});
    if (!splitter.indices ||
        !(splitter.values = call_output(call, 1, DTYPE(STRING), 1, &splitter.total)))
        return false;
    split_all(&splitter);
    return !splitter.has_failed &&
           call_return(call, 2, call_from_integers(call, DTYPE(INT64), shape, 2));
}

/* Input 1: where each row of input 0 starts, and where the last ends. */
static const int64_t *read_splits(struct op_call *call) {
    return call_check_rank(call, call->inputs[0], 1, "the values")
               ? ragged_splits(call, call->inputs[1], call->inputs[0]->size)
               : NULL;
}

/* Padding that is empty takes time but no memory, so nothing else would bound it. */
enum { WIDEST_NGRAM = 1000 };

struct ngrams {
    struct chars separator, left, right;
    const Pb__AttrList *widths;
    int64_t padding; /* negative for as much as a width can use */
    bool keeps_short;
    struct draft draft;
    struct ndarray *values; /* NULL in the first pass, which only counts */
    int64_t total;
};

static bool add_ngrams(struct ngrams *ngrams, const int64_t row[2], int64_t width) {
    const struct ndarray *tokens = ngrams->draft.call->inputs[0];
    const int64_t padding = ngrams->padding < 0 ? width - 1 : MIN(ngrams->padding, width - 1);
    const int64_t first = row[0] - padding, count = MAX(row[1] + padding - width + 1 - first, 0);
    for (int64_t i = 0; ngrams->values && i < count; i++) {
        for (int64_t at = first + i; at < first + i + width; at++) {
            if (at > first + i)
                draft_add(&ngrams->draft, ngrams->separator);
            draft_add(&ngrams->draft, at < row[0]    ? ngrams->left
                                      : at >= row[1] ? ngrams->right
                                                     : chars_at(tokens, at));
        }
        if (!draft_finish(&ngrams->draft, ngrams->values, ngrams->total + i))
            return false;
    }
    ngrams->total += count;
    return true;
}

static bool add_rows(struct ngrams *ngrams, const int64_t *splits, const struct ndarray *ends) {
    ngrams->total = 0;
    /* With no token in any row, TensorFlow makes nothing of the padding either. */
    for (int64_t row = 0; splits[ends->size - 1] && row < ends->size - 1; row++) {
        const int64_t before = ngrams->total, length = splits[row + 1] - splits[row];
        for (size_t i = 0; i < ngrams->widths->n_i; i++) {
            if (!add_ngrams(ngrams, splits + row, ngrams->widths->i[i]))
                return false;
        }
        if (ngrams->keeps_short && length && ngrams->total == before &&
            !add_ngrams(ngrams, splits + row, length + 2 * ngrams->padding))
            return false;
        ((int64_t *)ends->data)[row + 1] = ngrams->total;
    }
    return true;
}

static bool make_ngrams(struct op_call *call) {
    struct ngrams ngrams = {.separator = attr_chars(call, "separator", ""),
                            .left = attr_chars(call, "left_pad", ""),
                            .right = attr_chars(call, "right_pad", ""),
                            .widths = attr_list(call, "ngram_widths"),
                            .padding = attr_int(call, "pad_width", 0),
                            .keeps_short = attr_bool(call, "preserve_short_sequences", false),
                            .draft.call = call};
    bool fits = ngrams.widths->n_i;
    for (size_t i = 0; fits && i < ngrams.widths->n_i; i++)
        fits = ngrams.widths->i[i] > 0 && ngrams.widths->i[i] <= WIDEST_NGRAM;
    const int64_t *splits = REQUIRE(call, fits, "it needs widths from 1 to %d", WIDEST_NGRAM)
                                ? read_splits(call)
                                : NULL;
    struct ndarray *ends = splits ? call_zeros(call, DTYPE(INT64), 1, call->inputs[1]->dims) : NULL;
    return ends && add_rows(&ngrams, splits, ends) &&
           (ngrams.values = call_output(call, 0, DTYPE(STRING), 1, &ngrams.total)) &&
           add_rows(&ngrams, splits, ends) && call_return_as(call, 1, ends, call->inputs[1]->dtype);
}

enum { REPLACE_ERRORS, REFUSE_ERRORS, IGNORE_ERRORS };
enum { UNKNOWN_CHARACTER = 0xfffd, LAST_CHARACTER = 0x10ffff };

struct unicode_rules {
    int errors;
    uint32_t replacement;
};

static bool is_character(int64_t code) {
    return code >= 0 && code <= LAST_CHARACTER && (code < 0xd800 || code > 0xdfff);
}

static bool read_rules(struct op_call *call, const char *key, struct unicode_rules *rules) {
    const char *encoding = attr_text(call, key, "");
    const int64_t replacement = attr_int(call, "replacement_char", UNKNOWN_CHARACTER);
    *rules = (struct unicode_rules){
        attr_choice(call, "errors", (const char *[]){"replace", "strict", "ignore", NULL}),
        (uint32_t)replacement};
    return REQUIRE(call,
                   is_one_of(encoding, (const char *[]){"UTF-8", "utf-8", "UTF8", "utf8", NULL}),
                   "only UTF-8 is supported, not '%.100s'", encoding) &&
           REQUIRE(call, is_character(replacement), "the replacement is no character");
}

/* One error takes in as many bytes as could have begun a character. */
static size_t size_of_error(struct chars text) {
    for (size_t size = MIN(text.size, MAX_UTF8_SIZE - 1); size > 1; size--) {
        uint8_t completed[MAX_UTF8_SIZE] = {0x80, 0x80, 0x80, 0x80};
        memcpy(completed, text.start, size);
        if (utf8_decode(completed, sizeof completed, &(uint32_t){0}) > size)
            return size;
    }
    return 1;
}

struct decoded {
    int32_t *codes;
    int64_t *offsets, count;
};

static bool decode_string(struct op_call *call, const struct unicode_rules *rules,
                          struct chars text, struct decoded *decoded) {
    const bool replaces_controls = attr_bool(call, "replace_control_characters", false);
    for (size_t at = 0, size; at < text.size; at += size) {
        uint32_t code;
        size = chars_first(chars_after(text, at), &code);
        const bool is_bad = !size;
        if (is_bad && rules->errors == REFUSE_ERRORS)
            return REFUSE(call, "byte %zu of a string is not UTF-8", at);
        size = is_bad ? size_of_error(chars_after(text, at)) : size;
        if (is_bad && rules->errors == IGNORE_ERRORS)
            continue;
        code = is_bad || (replaces_controls && code < ' ') ? rules->replacement : code;
        if (decoded->codes) {
            decoded->codes[decoded->count] = (int32_t)code;
            decoded->offsets[decoded->count] = (int64_t)at;
        }
        decoded->count++;
    }
    return true;
}

static bool decode_all(struct op_call *call, const struct unicode_rules *rules, int64_t *splits,
                       struct decoded *decoded) {
    for (int64_t i = 0; i < call->inputs[0]->size; i++) {
        if (!decode_string(call, rules, chars_at(call->inputs[0], i), decoded))
            return false;
        splits[i + 1] = decoded->count;
    }
    return true;
}

static bool decode_unicode(struct op_call *call) {
    struct ndarray *splits =
        call_zeros(call, DTYPE(INT64), 1, &(int64_t){call->inputs[0]->size + 1});
    struct unicode_rules rules;
    struct decoded counted = {0};
    if (!splits || !read_rules(call, "input_encoding", &rules) ||
        !decode_all(call, &rules, splits->data, &counted))
        return false;
    struct ndarray *codes = call_output(call, 1, DTYPE(INT32), 1, &counted.count);
    struct ndarray *offsets = codes ? call_array(call, DTYPE(INT64), 1, &counted.count) : NULL;
    return offsets &&
           decode_all(call, &rules, splits->data,
                      &(struct decoded){codes->data, offsets->data, 0}) &&
           call_return_as(call, 0, splits, attr_dtype(call, "Tsplits", DT_INT64)) &&
           (call->output_count < 3 || call_return(call, 2, offsets));
}

/* A noncharacter is an error too. Ignored, it stays, a surrogate is U+FFFD, and the rest go. */
static bool encode_unicode(struct op_call *call) {
    struct unicode_rules rules;
    const int64_t *splits = read_rules(call, "output_encoding", &rules) ? read_splits(call) : NULL;
    const int64_t *codes = splits ? call_integers(call, call->inputs[0], "the characters") : NULL;
    struct ndarray *texts =
        codes ? call_output(call, 0, DTYPE(STRING), 1, &(int64_t){call->inputs[1]->size - 1})
              : NULL;
    struct draft draft = {.call = call};
    for (int64_t row = 0; texts && row < texts->size; row++) {
        for (int64_t i = splits[row]; i < splits[row + 1]; i++) {
            const bool is_good = is_character(codes[i]) && (codes[i] & 0xfffe) != 0xfffe &&
                                 (codes[i] < 0xfdd0 || codes[i] > 0xfdef);
            if (!is_good && rules.errors == REFUSE_ERRORS)
                return REFUSE(call, "%" PRId64 " is no character", codes[i]);
            if (!is_good && rules.errors == REPLACE_ERRORS)
                draft_character(&draft, rules.replacement);
            else if (codes[i] >= 0 && codes[i] <= LAST_CHARACTER)
                draft_character(&draft,
                                is_character(codes[i]) ? (uint32_t)codes[i] : UNKNOWN_CHARACTER);
        }
        if (!draft_finish(&draft, texts, row))
            return false;
    }
    return texts != NULL;
}

const struct op_family tokenizing_ops = {
    "Words and characters",
    (const struct op[]){
        {"StringNGrams", make_ngrams, OF_STRINGS(2, 2)},
        {"StringSplit", split, OF_STRINGS(2, 3)},
        {"StringSplitV2", split, OF_STRINGS(2, 3), .form = 1},
        {"UnicodeDecode", decode_unicode, OF_STRINGS(1, 2)},
        {"UnicodeDecodeWithOffsets", decode_unicode, OF_STRINGS(1, 3)},
        {"UnicodeEncode", encode_unicode, .inputs = 2, .outputs = 1},
        {0},
    },
};
