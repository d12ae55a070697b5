#include "engine/ops/pattern.h"

#include <ctype.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/text.h"

enum { FREE_STEPS = 20000000, STEPS_FOR_A_PAIR_OF_BYTES = 8, MOST_KIBIBYTES = 256 << 10 };
enum { NAMEABLE_GROUPS = 10, LONGEST_SOURCE = (1 << 16) - 1 };

struct pattern {
    struct object object;
    struct cell source;
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *context;
    int64_t steps_left;
    size_t position; /* at the last step */
};

static void release_pattern(struct object *object) {
    struct pattern *pattern = (struct pattern *)object;
    drop(pattern->source.object);
    pcre2_code_free(pattern->code);
    pcre2_match_data_free(pattern->match);
    pcre2_match_context_free(pattern->context);
    *pattern = (struct pattern){.object = *object};
}

/* The size of the text up to and with `end`; or all of it. */
static size_t size_through(const char *text, const char *end) {
    const char *found = strstr(text, end);
    return found ? (size_t)(found - text) + strlen(end) : strlen(text);
}

/* PCRE2 would extend a script, such as Han or Yi, by the signs that it shares with others. */
static size_t translate_property(struct draft *draft, const char *at) {
    const size_t start = 3 + (at[3] == '^'), size = size_through(at, "}");
    const bool is_script = size > start + 2 && (at[start] == 'Y' || size > start + 3) &&
                           islower((unsigned char)at[start + 1]) &&
                           !starts_with(at + start, "Any}");
    draft_add(draft, (struct chars){at, start});
    draft_text(draft, is_script ? "sc:" : "");
    draft_add(draft, (struct chars){at + start, size - start});
    return size;
}

/* PCRE2 10.42 forgets that a negated class has these, if a named class follows it in a set. */
#define BEYOND_ASCII "\\P{ASCII}"

/* Returns how much of the source it took. */
static size_t translate_escape(struct draft *draft, const char *at, bool is_in_set) {
    static const struct {
        char letter;
        const char *alone, *in_set;
    } different[] = {
        {'s', "[\\t\\n\\f\\r ]", "\\t\\n\\f\\r "},
        {'S', "[^\\t\\n\\f\\r ]", "\\x00-\\x08\\x0b\\x0e-\\x1f!-\\x{10ffff}"},
        {'D', "\\D", "\\D" BEYOND_ASCII},
        {'W', "\\W", "\\W" BEYOND_ASCII},
        {'v', "\\x0b", "\\x0b"},
        /* Unlike \A and \z, these heed that a search is of only a part of the text. */
        {'A', "(?-m:^)", "\\A"},
        {'z', "(?-m:$)", "\\z"},
    };
    for (size_t i = 0; i < COUNT_OF(different); i++) {
        if (at[1] == different[i].letter) {
            draft_text(draft, is_in_set ? different[i].in_set : different[i].alone);
            return 2;
        }
    }
    if (starts_with(at, "\\p{") || starts_with(at, "\\P{"))
        return translate_property(draft, at);
    const size_t size =
        at[1] == 'Q' ? size_through(at, "\\E") : strnlen(at, at[1] == 'p' || at[1] == 'P' ? 3 : 2);
    draft_add(draft, (struct chars){at, size});
    return size;
}

static size_t translate_set(struct draft *draft, struct chars source) {
    const char *start = source.start;
    size_t at = 1 + (start[1] == '^');
    at += start[at] == ']';
    draft_add(draft, (struct chars){start, at});
    for (bool follows_class = false; at < source.size && start[at] != ']';) {
        const char *next = start + at;
        const bool is_named = starts_with(next, "[:") && strstr(next, ":]");
        const size_t size = is_named ? size_through(next, ":]") : 1;
        if (*next == '\\') {
            at += translate_escape(draft, next, true);
        } else {
            /* PCRE2 takes a set that starts and ends with one of these for POSIX's syntax. */
            draft_repeat(draft, '\\',
                         (follows_class && *next == '-') || (*next && strchr(".:=", *next)));
            draft_add(draft, (struct chars){next, size});
            draft_text(draft, is_named && next[2] == '^' ? BEYOND_ASCII : "");
            at += size;
        }
        follows_class = is_named || (*next == '\\' && next[1] && strchr("dDsSwWpP", next[1]));
    }
    return at;
}

/* A NUL must follow the source. */
static void translate(struct draft *draft, struct chars source) {
    while (source.size) {
        const char *at = source.start;
        size_t size = 1;
        if (*at == '\\') {
            size = translate_escape(draft, at, false);
        } else if (*at == '[') {
            size = translate_set(draft, source);
        } else {
            /* Later versions of PCRE2 take {,2} and { 2} for counts. */
            draft_repeat(draft, '\\', *at == '{' && (at[1] == ',' || at[1] == ' '));
            draft_repeat(draft, *at, 1);
        }
        source = chars_after(source, size);
    }
}

/* PCRE2's own limit starts afresh at each place where it tries a match. */
static int take_step(pcre2_callout_block *block, void *context) {
    struct pattern *pattern = context;
    const size_t from = pattern->position, to = block->current_position;
    pattern->steps_left -= 1 + (to > from ? (int64_t)(to - from) : 0);
    pattern->position = to;
    return pattern->steps_left < 0 ? PCRE2_ERROR_MATCHLIMIT : 0;
}

static bool refuse_for(struct op_call *call, const struct pattern *pattern, int cause) {
    PCRE2_UCHAR message[128];
    pcre2_get_error_message(cause, message, sizeof message);
    return REFUSE(call, "the pattern '%.200s': %s", cell_bytes(pattern->source),
                  cause == PCRE2_ERROR_MATCHLIMIT ? "it backtracks too much" : (char *)message);
}

static bool compile(struct op_call *call, struct pattern *pattern, struct chars source) {
    const uint32_t options = PCRE2_UTF | PCRE2_DOLLAR_ENDONLY | PCRE2_ALT_CIRCUMFLEX |
                             PCRE2_NEVER_BACKSLASH_C | PCRE2_NEVER_UCP | PCRE2_AUTO_CALLOUT;
    struct draft draft = {.call = call};
    release_pattern(&pattern->object);
    if (!REQUIRE(call, source.size <= LONGEST_SOURCE, "the pattern is longer than %d bytes",
                 LONGEST_SOURCE) ||
        !string_new(&call->runtime->heap, source.start, source.size, &pattern->source, call->error))
        return false;
    draft_text(&draft, "(*LF)");
    translate(&draft, (struct chars){cell_bytes(pattern->source), source.size});
    pattern->match = pcre2_match_data_create(NAMEABLE_GROUPS, NULL);
    pattern->context = pcre2_match_context_create(NULL);
    if (draft.has_failed || !pattern->match || !pattern->context)
        return out_of_memory(call->error);
    pcre2_set_callout(pattern->context, take_step, pattern);
    pcre2_set_heap_limit(pattern->context, MOST_KIBIBYTES);
    int cause;
    size_t offset;
    pattern->code =
        pcre2_compile((PCRE2_SPTR)draft.bytes, draft.size, options, &cause, &offset, NULL);
    return pattern->code || refuse_for(call, pattern, cause);
}

struct pattern *pattern_of_node(struct op_call *call, struct chars source) {
    static const struct object_type type = {"pattern", release_pattern};
    struct pattern *pattern = call_state(call, &type, sizeof *pattern);
    if (!pattern)
        return NULL;
    const bool is_ready = pattern->code && pattern->source.size == source.size &&
                          !memcmp(cell_bytes(pattern->source), source.start, source.size);
    if (!is_ready && !compile(call, pattern, source))
        return NULL;
    pattern->steps_left = FREE_STEPS;
    return pattern;
}

/* Nothing matches a byte that is not UTF-8, so the runs between them are searched one by one. */
struct search {
    struct pattern *pattern;
    struct chars text;
    size_t run_start, run_end;
    const size_t *groups; /* the start and end of each, in the run */
    size_t group_count;   /* 0 if nothing was found */
};

static void start_run(struct search *search, size_t start) {
    uint32_t code;
    size_t end = start;
    for (size_t size; (size = chars_first(chars_after(search->text, end), &code));)
        end += size;
    search->run_start = start;
    search->run_end = end;
}

static struct search start_search(struct pattern *pattern, struct chars text) {
    struct search search = {pattern, text, .groups = pcre2_get_ovector_pointer(pattern->match)};
    pattern->steps_left +=
        (int64_t)((text.size + 1) * (pattern->source.size + 1) * STEPS_FOR_A_PAIR_OF_BYTES);
    start_run(&search, 0);
    return search;
}

static bool search_run(struct op_call *call, struct search *search, size_t from, uint32_t options) {
    struct pattern *pattern = search->pattern;
    options |= PCRE2_NO_UTF_CHECK | (search->run_start ? PCRE2_NOTBOL : 0) |
               (search->run_end < search->text.size ? PCRE2_NOTEOL : 0);
    pattern->position = from - search->run_start;
    const int found = pcre2_match(pattern->code, (PCRE2_SPTR)search->text.start + search->run_start,
                                  search->run_end - search->run_start, pattern->position, options,
                                  pattern->match, pattern->context);
    search->group_count = found ? (size_t)MAX(found, 0) : NAMEABLE_GROUPS;
    return found >= PCRE2_ERROR_NOMATCH || refuse_for(call, pattern, found);
}

static bool search_from(struct op_call *call, struct search *search, size_t from) {
    for (;; from = search->run_end + 1) {
        if (from > search->run_end)
            start_run(search, from);
        if (!search_run(call, search, from, 0))
            return false;
        if (search->group_count || search->run_end == search->text.size)
            return true;
    }
}

bool pattern_matches_whole(struct op_call *call, struct pattern *pattern, struct chars text,
                           bool *matches) {
    struct search search = start_search(pattern, text);
    const bool ok = search.run_end < text.size ||
                    search_run(call, &search, 0, PCRE2_ANCHORED | PCRE2_ENDANCHORED);
    *matches = search.group_count;
    return ok;
}

static bool check_replacement(struct op_call *call, const struct pattern *pattern,
                              struct chars replacement) {
    uint32_t groups = 0;
    pcre2_pattern_info(pattern->code, PCRE2_INFO_CAPTURECOUNT, &groups);
    for (size_t i = 0; i < replacement.size; i++) {
        if (replacement.start[i] != '\\')
            continue;
        const int next = ++i < replacement.size ? (unsigned char)replacement.start[i] : 0;
        if (next != '\\' && !(isdigit(next) && (uint32_t)(next - '0') <= groups))
            return REFUSE(call, "in '%.*s', a backslash comes before neither a group nor another",
                          CHARS_SHOWN(replacement));
    }
    return true;
}

static void add_replacement(struct draft *draft, const struct search *search,
                            struct chars replacement) {
    for (size_t i = 0; i < replacement.size; i++) {
        if (replacement.start[i] != '\\' || replacement.start[++i] == '\\') {
            draft_repeat(draft, replacement.start[i], 1);
            continue;
        }
        const size_t group = (size_t)(replacement.start[i] - '0');
        const size_t *bounds = search->groups + 2 * group;
        if (group < search->group_count && bounds[0] < bounds[1])
            draft_add(draft, (struct chars){search->text.start + search->run_start + bounds[0],
                                            bounds[1] - bounds[0]});
    }
}

bool pattern_replace(struct draft *draft, struct pattern *pattern, struct chars text,
                     struct chars replacement, bool replaces_all) {
    struct search search = start_search(pattern, text);
    size_t copied = 0;
    bool has_replaced = false;
    if (!check_replacement(draft->call, pattern, replacement))
        return false;
    for (size_t from = 0; from <= text.size && (replaces_all || !has_replaced);) {
        if (draft->has_failed || !search_from(draft->call, &search, from))
            return false;
        if (!search.group_count)
            break;
        const size_t start = search.run_start + search.groups[0];
        const size_t end = search.run_start + search.groups[1];
        /* An empty match does not count where the last one ended. */
        if (has_replaced && end == copied) {
            const size_t size = chars_first(chars_after(text, from), &(uint32_t){0});
            from += MAX(size, 1);
            continue;
        }
        draft_add(draft, (struct chars){text.start + copied, start - copied});
        add_replacement(draft, &search, replacement);
        from = copied = end;
        has_replaced = true;
    }
    draft_add(draft, chars_after(text, copied));
    return !draft->has_failed;
}
