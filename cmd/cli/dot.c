#include "cli/dot.h"

#include "base/bytes.h"
#include "cli/escape.h"
#include "cli/report.h"

/* Graphviz refuses very long strings, and boxes nested deeper than this help nobody. */
enum { LONGEST_LINE = 160, MOST_LINES = 12, DEEPEST_SCOPE = 8 };

struct dot_entry {
    struct dot_node node;
    size_t number;
};

static const char *keep(struct dot *dot, const char *text) {
    struct error error;
    const char *copy = text ? arena_string(&dot->arena, text, &error) : NULL;
    require(copy || !text, &error);
    return copy;
}

size_t dot_add_node(struct dot *dot, struct dot_node node) {
    struct error error;
    node.name = keep(dot, node.name);
    node.detail = keep(dot, node.detail);
    node.group = keep(dot, node.group);
    const struct dot_entry entry = {node, dot->nodes.count};
    require(ARRAY_PUSH(dot->nodes, entry, &error), &error);
    return entry.number;
}

void dot_add_edge(struct dot *dot, struct dot_edge edge) {
    struct error error;
    edge.label = keep(dot, edge.label);
    require(ARRAY_PUSH(dot->edges, edge, &error), &error);
}

/* In a label, Graphviz gives a meaning to backslashes and to HTML's entities. */
static void print_line(FILE *out, const char *text, size_t size) {
    char line[4 * LONGEST_LINE + 1] = "";
    const bool is_cut = size > LONGEST_LINE;
    FILE *stream = fmemopen(line, sizeof line, "w");
    if (!stream)
        die("out of memory");
    print_escaped(stream, text,
                  is_cut ? whole_characters((const uint8_t *)text, LONGEST_LINE) : size,
                  ESCAPE_MESSAGE);
    fclose(stream);
    for (const char *at = line; *at; at++) {
        if (*at == '"' || *at == '\\')
            putc('\\', out);
        putc(*at, out);
        if (*at == '&')
            fputs("amp;", out);
    }
    fputs(is_cut ? "..." : "", out);
}

static void print_node(FILE *out, const struct dot_entry *entry, const char *leaf) {
    static const char *const tones[] = {
        [DOT_PLAIN] = "",
        [DOT_ABSENT] = ", style=\"rounded,dashed\", fontcolor=\"#666666\"",
        [DOT_INF] = ", fillcolor=\"#ffd27f\"",
        [DOT_NAN] = ", fillcolor=\"#ff9c94\"",
    };
    fprintf(out, "  n%zu [label=\"", entry->number);
    print_line(out, leaf, strlen(leaf));
    const char *line = entry->node.detail;
    for (int count = 0; line && *line && count < MOST_LINES; count++) {
        const size_t size = strcspn(line, "\n");
        fputs("\\n", out);
        print_line(out, line, size);
        line += size + (line[size] == '\n');
    }
    fprintf(out, "\"%s%s];\n", tones[entry->node.tone], entry->node.is_focus ? ", penwidth=3" : "");
}

static int compare_groups(const struct dot_node *a, const struct dot_node *b) {
    if (!a->group || !b->group)
        return COMPARE(a->group != NULL, b->group != NULL);
    return a->group_id != b->group_id ? COMPARE(a->group_id, b->group_id)
                                      : strcmp(a->group, b->group);
}

/* In this order, the nodes of a scope are neighbours. */
static int compare_entries(const void *left, const void *right) {
    const struct dot_entry *a = left, *b = right;
    int order = compare_groups(&a->node, &b->node);
    if (!order)
        order = strcmp(a->node.name, b->node.name);
    return order ? order : COMPARE(a->number, b->number);
}

static size_t shared_scopes(const struct dot_node *a, const struct dot_node *b) {
    size_t count = 0;
    for (size_t i = 0; a->name[i] && a->name[i] == b->name[i]; i++)
        count += a->name[i] == '/';
    return MIN(count, DEEPEST_SCOPE);
}

static void open_box(FILE *out, size_t *boxes, const char *title, size_t size, bool is_group) {
    fprintf(out, "  subgraph cluster_%zu { style=\"%s\"; label=\"", (*boxes)++,
            is_group ? "bold" : "rounded,filled");
    print_line(out, title, size);
    fputs("\";\n", out);
}

/* A scope gets a box only if two nodes are in it. */
static void print_group(FILE *out, const struct dot_entry *entries, size_t count, size_t *boxes) {
    const char *title = entries->node.group;
    if (title)
        open_box(out, boxes, title, strlen(title), true);
    for (size_t i = 0, open = 0; i < count; i++) {
        const size_t kept =
            i + 1 < count ? shared_scopes(&entries[i].node, &entries[i + 1].node) : 0;
        const char *leaf = entries[i].node.name;
        for (size_t depth = 0; depth < MAX(open, kept); depth++) {
            const size_t size = strcspn(leaf, "/");
            if (depth >= open)
                open_box(out, boxes, leaf, size, false);
            leaf += size + 1;
        }
        print_node(out, &entries[i], leaf);
        for (; open > kept; open--)
            fputs("  }\n", out);
        open = kept;
    }
    if (title)
        fputs("  }\n", out);
}

static void print_edge(FILE *out, const struct dot_edge *edge) {
    fprintf(out, "  n%zu -> n%zu", edge->from, edge->to);
    if (edge->is_dashed)
        fputs(" [style=dashed]", out);
    if (edge->label) {
        fputs(" [label=\" ", out);
        print_line(out, edge->label, strlen(edge->label));
        fputs("\"]", out);
    }
    fputs(";\n", out);
}

void dot_finish(struct dot *dot, FILE *out) {
    /* Without newrank, Graphviz fails on some graphs whose edges leave and enter a box again. */
    fputs("digraph {\n"
          "  graph [newrank=true, ranksep=0.35, fontname=Helvetica, fontsize=12, labeljust=l,"
          " color=\"#8899aa\", fillcolor=\"#33669912\"];\n"
          "  node [shape=box, style=\"rounded,filled\", fillcolor=white, fontname=Helvetica,"
          " fontsize=11];\n"
          "  edge [color=\"#555555\", arrowsize=0.7, fontname=Helvetica, fontsize=9];\n",
          out);
    ARRAY_SORT(dot->nodes, compare_entries);
    const struct dot_entry *entries = dot->nodes.items;
    for (size_t start = 0, end = 0, boxes = 0; start < dot->nodes.count; start = end) {
        while (end < dot->nodes.count && !compare_groups(&entries[start].node, &entries[end].node))
            end++;
        print_group(out, entries + start, end - start, &boxes);
    }
    for (size_t i = 0; i < dot->edges.count; i++)
        print_edge(out, &dot->edges.items[i]);
    fputs("}\n", out);
    free(dot->nodes.items);
    free(dot->edges.items);
    arena_release(&dot->arena);
    *dot = (struct dot){0};
}
