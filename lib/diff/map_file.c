#include "diff/map_file.h"

#include <errno.h>
#include <stdio.h>

#include "diff/map_cells.h"

enum { MAX_MAP_SIZE = 256 << 20, READ_SIZE = 64 << 10 };

struct file_text {
    ARRAY(char) bytes;
};

/* It may be a pipe, as in --map <(tfdump-diff --suggest-map a b). */
static bool read_text(FILE *file, struct file_text *text, struct error *error) {
    while (!feof(file)) {
        if (!ARRAY_RESERVE(text->bytes, text->bytes.count + READ_SIZE + 1, error))
            return false;
        char *piece = text->bytes.items + text->bytes.count;
        const size_t size = fread(piece, 1, READ_SIZE, file);
        if (ferror(file))
            return FAIL(error, FAULT_FATAL, "%s", strerror(errno));
        if (memchr(piece, '\0', size))
            return FAIL(
                error, FAULT_FATAL,
                "it holds a NUL byte; is it in UTF-16, or a workbook? Save it as UTF-8 CSV");
        piece[size] = '\0';
        text->bytes.count += size;
        if (text->bytes.count > MAX_MAP_SIZE)
            return FAIL(error, FAULT_FATAL, "a map is at most %d MiB", MAX_MAP_SIZE >> 20);
    }
    return true;
}

static bool parse_term(struct map_file *map, enum side side, char *cell, struct map_term *term,
                       struct error *error) {
    term->text = arena_string(&map->arena, cell, error);
    const char *condition = map_cell_cut_condition(cell);
    if (!term->text || !target_parse(&term->target, cell, &map->arena, error))
        return false;
    if (term->target.slice.count)
        return FAIL(error, FAULT_FATAL, "'%.200s': a map pairs whole tensors, not slices", cell);
    if (condition) {
        term->condition = expr_parse(condition, error);
        if (!term->condition)
            return false;
        map->needs[side] |= term->condition->needs;
    }
    term->same_name = map_get_text(&map->terms_by_name[side], term->target.name);
    return map_put_text(&map->terms_by_name[side], term->target.name, term, error);
}

static bool add_line(struct map_file *map, char *text, size_t number, struct error *error) {
    struct cells cells;
    if (number == 1 && starts_with(text, "sep=")) /* Excel's note of its separator */
        return true;
    if (!map_line_split(text, &cells, error))
        return false;
    if (!cells.count)
        return true;
    if (cells.count != SIDE_COUNT)
        return FAIL(error, FAULT_FATAL,
                    "it has %zu column%s; expected A's tensor and B's, with a tab, a comma or a "
                    "semicolon between them, or a comment after #",
                    cells.count, cells.count > 1 ? "s" : "");
    char *key = arena_format(&map->arena, error, "%s\n%s", cells.texts[0], cells.texts[1]);
    if (!key || map_get_text(&map->seen, key))
        return key != NULL;
    struct map_line *line = ARENA_NEW(&map->arena, struct map_line, error);
    if (!line || !ARRAY_PUSH(map->lines, line, error) || !map_put_text(&map->seen, key, key, error))
        return false;
    line->number = number;
    return parse_term(map, SIDE_A, cells.texts[0], &line->terms[SIDE_A], error) &&
           parse_term(map, SIDE_B, cells.texts[1], &line->terms[SIDE_B], error);
}

static bool add_lines(struct map_file *map, char *text, struct error *error) {
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    for (size_t number = 1; *text; number++) {
        while (starts_with(text, byte_order_mark)) /* files that were joined have several */
            text += strlen(byte_order_mark);
        char *line = text, *end = text + strcspn(text, "\r\n");
        text = end + (starts_with(end, "\r\n") ? 2 : *end != '\0');
        *end = '\0';
        if (add_line(map, line, number, error))
            continue;
        char subject[32];
        snprintf(subject, sizeof subject, "line %zu", number);
        error_prefix(error, subject);
        return false;
    }
    return map->lines.count || FAIL(error, FAULT_FATAL, "it names no pair");
}

bool map_file_read(struct map_file *map, const char *path, struct error *error) {
    struct file_text text = {0};
    FILE *file = fopen(path, "rbe");
    const bool ok = (file || FAIL(error, FAULT_FATAL, "%s", strerror(errno))) &&
                    read_text(file, &text, error) && text.bytes.items &&
                    add_lines(map, text.bytes.items, error);
    if (!ok)
        error_prefix(error, path);
    if (file)
        fclose(file);
    free(text.bytes.items);
    return ok;
}

static bool offer_as(struct map_file *map, enum side side, const char *name,
                     const struct record *record, uint32_t item, struct error *error) {
    for (struct map_term *term = map_get_text(&map->terms_by_name[side], name); term;
         term = term->same_name) {
        if (term->target.ordinal != UNKNOWN && term->target.ordinal != record->ordinal)
            continue;
        term->target.found = true;
        if ((!term->condition || expr_test(term->condition, record) == TRUTH_TRUE) &&
            !ARRAY_PUSH(term->items, item, error))
            return false;
        if (!expr_check(term->condition, error))
            return false;
    }
    return true;
}

bool map_file_offer(struct map_file *map, enum side side, struct paired_name name,
                    const struct record *record, uint32_t item, struct error *error) {
    return offer_as(map, side, name.renamed, record, item, error) &&
           (text_is(name.plain, name.renamed) ||
            offer_as(map, side, name.plain, record, item, error));
}

static bool looks_like_title(const struct map_term *term) {
    return !term->condition && (strchr(term->text, ' ') || !strpbrk(term->text, ":/@"));
}

/* Dumps do have tensors named a and b, so that header needs only one side to be no tensor. */
bool map_line_is_header(const struct map_file *map, const struct map_line *line) {
    const struct map_term *a = &line->terms[SIDE_A], *b = &line->terms[SIDE_B];
    if (line != map->lines.items[0] || map->lines.count == 1 || !looks_like_title(a) ||
        !looks_like_title(b))
        return false;
    const bool is_a_and_b = !strcasecmp(a->text, "a") && !strcasecmp(b->text, "b");
    return a->target.found + b->target.found <= is_a_and_b;
}

void map_term_explain(const struct map_term *term, const struct listing *listing,
                      struct error *why) {
    if (term->target.found)
        error_set(why, FAULT_FATAL, "no record meets '%.1000s'", term->text);
    else
        listing_explain(listing, &term->target, why);
}

void map_file_release(struct map_file *map) {
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        for (size_t i = 0; i < map->lines.count; i++) {
            expr_free(map->lines.items[i]->terms[side].condition);
            free(map->lines.items[i]->terms[side].items.items);
        }
        map_release(&map->terms_by_name[side]);
    }
    map_release(&map->seen);
    free(map->lines.items);
    arena_release(&map->arena);
}
