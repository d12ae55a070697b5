#include "diff/map_cells.h"

#include "base/text.h"

static bool is_quote(char letter) {
    return letter == '"' || letter == '\'';
}

/* Spreadsheets and web pages leave no-break spaces in what is pasted from them. */
static void make_spaces_plain(char *line) {
    char *kept = line;
    for (const char *at = line; *at; at++) {
        const bool is_no_break = starts_with(at, "\xc2\xa0");
        *kept++ = is_no_break ? ' ' : *at;
        at += is_no_break;
    }
    *kept = '\0';
}

static char *skip_spaces(char *at) {
    return at + strspn(at, " ");
}

static char *trimmed(char *text) {
    text = skip_spaces(text);
    for (size_t size = strlen(text); size && text[size - 1] == ' ';)
        text[--size] = '\0';
    return text;
}

static bool starts_condition(const char *at) {
    return starts_with(at, " if ") || starts_with(at, " if(");
}

/* Unquotes in place, and gives what follows the closing quote; NULL if there is none. */
static char *unquote(char *cell) {
    const char quote = *cell;
    for (char *at = cell + 1; *at; at++) {
        if (*at == quote && *++at != quote) {
            *cell = '\0';
            return at;
        }
        *cell++ = *at;
    }
    return NULL;
}

/* A condition's strings may hold separators, as in shape=="[4,3]". */
static char *end_of_bare_cell(char *at, const char *separators) {
    bool is_in_condition = false;
    for (char quote = '\0'; *at; at++) {
        if (quote && *at != '\t') {
            if (*at == '\\' && at[1])
                at++;
            else if (*at == quote)
                quote = '\0';
        } else if (strchr(separators, *at) || starts_with(at, " #")) {
            break;
        } else if (is_in_condition && is_quote(*at)) {
            quote = *at;
        }
        is_in_condition |= starts_condition(at);
    }
    return at;
}

static void add_cell(struct cells *cells, char *text) {
    if (*text && cells->count++ < MOST_CELLS)
        cells->texts[cells->count - 1] = text;
}

/* Two names with only spaces between them, as a terminal shows a tab. */
static void split_at_spaces(struct cells *cells) {
    char *gap = strchr(cells->texts[0], ' ');
    if (!gap || strchr(skip_spaces(gap), ' '))
        return;
    *gap = '\0';
    add_cell(cells, skip_spaces(gap + 1));
}

bool map_line_split(char *line, struct cells *cells, struct error *error) {
    make_spaces_plain(line);
    line = trimmed(line);
    const char *inner = line + strspn(line, "\t "), *tab = strchr(inner, '\t');
    const bool has_tabs = tab && !strchr("#", tab[strspn(tab, "\t ")]);
    const char *separators = has_tabs ? "\t" : "\t,;";
    *cells = (struct cells){0};
    for (char *at = line; *at && *at != '#'; at = skip_spaces(at)) {
        char *cell = at;
        at = is_quote(*cell) ? unquote(cell) : end_of_bare_cell(cell, separators);
        if (!at)
            return FAIL(error, FAULT_FATAL, "a quote is not closed");
        if (*at)
            *at++ = '\0';
        cell = trimmed(cell);
        if (*cell == '#')
            break;
        add_cell(cells, cell);
    }
    if (cells->count == 1)
        split_at_spaces(cells);
    return true;
}

char *map_cell_cut_condition(char *cell) {
    for (char *at = cell; *at; at++) {
        if (!starts_condition(at))
            continue;
        char *condition = skip_spaces(at + strlen(" if"));
        *at = '\0';
        trimmed(cell);
        return condition;
    }
    return NULL;
}
