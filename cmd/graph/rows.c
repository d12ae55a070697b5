#include "graph/rows.h"

#include <inttypes.h>

#include "cli/escape.h"
#include "cli/text_stream.h"
#include "graph/attrs.h"

enum column {
    COLUMN_INPUTS,
    COLUMN_CONTROL_INPUTS,
    COLUMN_CONSUMERS,
    COLUMN_CONTROL_CONSUMERS,
    COLUMN_ATTRS,
    /* The rest are single values. */
    COLUMN_NODE,
    COLUMN_OP,
    COLUMN_DEVICE,
    COLUMN_GRAPH,
    COLUMN_GRAPH_ID,
    COLUMN_SOURCE,
    COLUMN_SENDER,
    COLUMN_DEPTH,
    COLUMN_PARENT,
    COLUMN_EDGE,
    COLUMN_SLOT,
    COLUMN_REPEAT,
    COLUMN_COUNT,
};

#define NODE_COLUMNS                                                                               \
    "inputs", "control_inputs", "consumers", "control_consumers", "attrs", "node", "op", "device", \
        "graph", "graph_id", "source", "sender"

const struct layout node_layout = {
    .own = {NODE_COLUMNS, NULL},
    .json = "node,op,device,graph,graph_id,source,inputs,control_inputs,sender,consumers,"
            "control_consumers,attrs",
    .pipe = "node,op,device,graph,inputs,control_inputs,consumers,attrs",
    .terminal = "node,op,graph,source,inputs",
};

/* With no lists by default: a node with n consumers has n rows. */
const struct layout tree_layout = {
    .own = {NODE_COLUMNS, "depth", "parent", "edge", "slot", "repeat", NULL},
    .json = "node,op,device,graph,graph_id,source,depth,parent,edge,slot,repeat",
    .pipe = "node,op,device,graph,depth,parent,edge,slot,repeat",
    .terminal = "node,op,graph,depth,parent,edge,slot,repeat",
};

bool rows_show_attrs(const struct table *table) {
    for (size_t i = 0; i < table->count; i++) {
        if (table->columns[i] == FIELD_COUNT + COLUMN_ATTRS)
            return true;
    }
    return false;
}

static void set_values(struct value *row, const struct vertex *vertex,
                       const struct branch *branch) {
    static const char *const kinds[] = {
        [LINK_DATA] = "data", [LINK_CONTROL] = "control", [LINK_TRANSFER] = "transfer"};
    const struct node *node = vertex->node;
    row[COLUMN_NODE] = text_value(node->name);
    row[COLUMN_OP] = text_value(node->op);
    row[COLUMN_DEVICE] = text_value(node->device);
    row[COLUMN_GRAPH] = text_value(vertex->part->graph->name);
    row[COLUMN_GRAPH_ID] = text_value(vertex->part->graph->id);
    row[COLUMN_SENDER] = text_value(node->sender ? node->sender->name : NULL);
    if (node->source)
        row[COLUMN_SOURCE] = (struct value){VALUE_SOURCE, .source = node->source};
    if (!branch)
        return;
    row[COLUMN_DEPTH] = count_value(branch->depth);
    row[COLUMN_REPEAT] = (struct value){VALUE_BOOL, .integer = branch->is_repeat};
    if (!branch->link)
        return;
    row[COLUMN_PARENT] = text_value(branch->parent->node->name);
    row[COLUMN_EDGE] = text_value(kinds[branch->link->kind]);
    row[COLUMN_SLOT] = count_value(branch->link->kind == LINK_DATA ? branch->link->slot : UNKNOWN);
}

static bool is_known(const struct vertex *vertex, enum column column) {
    switch (column) {
    case COLUMN_INPUTS: return vertex->node->op;
    case COLUMN_CONSUMERS: return vertex->node->op || vertex->is_missing;
    case COLUMN_ATTRS: return vertex->node->definition;
    default: return vertex->node->op && !vertex->part->is_traced;
    }
}

static void print_names(FILE *out, const struct vertex *vertex, enum column column, bool json) {
    const enum direction direction = column <= COLUMN_CONTROL_INPUTS ? UPSTREAM : DOWNSTREAM;
    const enum link_kind kind =
        column == COLUMN_INPUTS || column == COLUMN_CONSUMERS ? LINK_DATA : LINK_CONTROL;
    const struct vertex *last = NULL;
    for (size_t i = 0; i < vertex->links[direction].count; i++) {
        const struct link *link = vertex->links[direction].items[i];
        const struct vertex *other = link->ends[direction];
        /* The links to one consumer are neighbours. */
        if (link->kind != kind || (direction == DOWNSTREAM && other == last))
            continue;
        fprintf(out, "%s%s", last ? "," : "", json ? "\"" : "");
        if (json)
            print_escaped(out, other->node->name, strlen(other->node->name), ESCAPE_JSON);
        else
            fputs(other->node->name, out);
        if (column == COLUMN_INPUTS)
            fprintf(out, ":%" PRId32, link->slot);
        fputs(json ? "\"" : "", out);
        last = other;
    }
}

static void print_compound(FILE *out, const struct vertex *vertex, enum column column, bool json) {
    if (column == COLUMN_ATTRS) {
        print_attrs(out, vertex->node->definition->attr, vertex->node->definition->n_attr);
        return;
    }
    fputs(json ? "[" : "", out);
    print_names(out, vertex, column, json);
    fputs(json ? "]" : "", out);
}

static char *compound_text(const struct vertex *vertex, enum column column, bool json) {
    char *text;
    size_t size;
    FILE *out = open_text_stream(&text, &size);
    print_compound(out, vertex, column, json);
    fclose(out);
    return text;
}

void print_node_row(struct table *table, const struct vertex *vertex, const struct branch *branch) {
    struct value row[COLUMN_COUNT] = {0};
    set_values(row, vertex, branch);
    const bool json = table->style == STYLE_JSON;
    char *texts[COLUMN_ATTRS + 1] = {0};
    for (size_t i = 0; i < table->count; i++) {
        const enum column column = table->columns[i] - FIELD_COUNT;
        if (column > COLUMN_ATTRS || texts[column] || !is_known(vertex, column))
            continue;
        texts[column] = compound_text(vertex, column, json);
        if (*texts[column])
            row[column] = (struct value){json ? VALUE_VERBATIM : VALUE_TEXT, .text = texts[column]};
    }
    table_row(table, NULL, row, false);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        free(texts[i]);
}
