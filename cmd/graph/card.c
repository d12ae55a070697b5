#include <inttypes.h>

#include "cli/escape.h"
#include "cli/report.h"
#include "cli/settings.h"
#include "graph/attrs.h"
#include "graph/views.h"

void print_text(const char *text, bool is_bold) {
    const bool marks = is_bold && is_colored();
    fputs(marks ? ANSI_BOLD : "", stdout);
    print_escaped(stdout, text, strlen(text), ESCAPE_MESSAGE);
    fputs(marks ? ANSI_RESET : "", stdout);
}

void print_headline(const struct vertex *vertex, const struct link *link) {
    const struct node *node = vertex->node;
    const bool has_slot = link && link->kind == LINK_DATA && link->slot;
    if (link && link->kind == LINK_CONTROL)
        putchar('^');
    print_text(node->name, !link);
    if (has_slot && vertex == link->ends[UPSTREAM])
        printf(":%" PRId32, link->slot);
    fputs("  ", stdout);
    if (node->op)
        print_text(node->op, false);
    else
        fputs(vertex->is_missing && !vertex->part->is_traced ? "(missing)" : "(not recorded)",
              stdout);
    if (node->source) {
        fputs("  ", stdout);
        print_value(stdout, &(struct value){VALUE_SOURCE, .source = node->source}, STYLE_TERMINAL);
    }
    if (has_slot && vertex != link->ends[UPSTREAM])
        printf("  (reads :%" PRId32 ")", link->slot);
    if (link && link->kind == LINK_TRANSFER && node->device) {
        fputs("  on ", stdout);
        print_text(node->device, false);
    }
}

void print_title(const struct vertex *vertex) {
    print_headline(vertex, NULL);
    if (vertex->part->graph->name) {
        fputs("  in ", stdout);
        print_text(vertex->part->graph->name, false);
    }
    putchar('\n');
}

static void print_label(const char *label, size_t line) {
    printf("  %-11s", line ? "" : label);
}

static void print_links(const struct vertex *vertex, enum direction direction) {
    for (size_t i = 0; i < vertex->links[direction].count; i++) {
        const struct link *link = vertex->links[direction].items[i];
        print_label(direction == UPSTREAM ? "inputs" : "consumers", i);
        print_headline(link->ends[direction], link);
        putchar('\n');
    }
}

static void print_attr_lines(const Pb__NodeDef *definition) {
    const struct attrs attrs = sort_attrs(definition->attr, definition->n_attr);
    for (size_t i = 0; i < attrs.list.count; i++) {
        const Pb__Attr *attr = *attrs.list.items[i];
        print_label("attrs", i);
        print_text(attr->key, false);
        fputs(" = ", stdout);
        print_attr_value(stdout, attr->value);
        putchar('\n');
    }
    free(attrs.list.items);
}

void print_card(const struct vertex *vertex) {
    print_title(vertex);
    if (vertex->node->device) {
        print_label("device", 0);
        print_text(vertex->node->device, false);
        putchar('\n');
    }
    print_links(vertex, UPSTREAM);
    print_links(vertex, DOWNSTREAM);
    if (vertex->node->definition)
        print_attr_lines(vertex->node->definition);
    check_output();
}
