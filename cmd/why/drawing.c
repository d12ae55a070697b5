#include <inttypes.h>

#include "cli/dot.h"
#include "cli/report.h"
#include "why/answer.h"

struct drawing {
    struct dot dot;
    struct map numbers; /* of the nodes, by item */
    struct map edges;
    struct arena arena;
    struct error error;
};

/* Adds a key that is not there yet, and returns the number kept for it. */
static size_t *number_for(struct drawing *drawing, struct map *map, const void *key, size_t size,
                          bool *is_new) {
    size_t *number = map_get(map, key, size);
    *is_new = !number;
    if (number)
        return number;
    number = ARENA_NEW(&drawing->arena, size_t, &drawing->error);
    const char *kept = number ? arena_copy(&drawing->arena, key, size, &drawing->error) : NULL;
    require(kept && map_put(map, kept, size, number, &drawing->error), &drawing->error);
    return number;
}

/* `note` goes under the record's op, step and line. */
static size_t draw_item(struct drawing *drawing, const struct item *item, const char *note) {
    const struct site *site = item->site;
    const uintptr_t key = (uintptr_t)item;
    bool is_new;
    size_t *number = number_for(drawing, &drawing->numbers, &key, sizeof key, &is_new);
    if (!is_new)
        return *number;
    struct arena *arena = &drawing->arena;
    struct error *error = &drawing->error;
    const char *file = site->source ? strrchr(site->source->file, '/') : NULL;
    const char *line = site->source
                           ? arena_format(arena, error, "\n%s:%" PRId32,
                                          file ? file + 1 : site->source->file, site->source->line)
                           : "";
    require(line, error);
    const struct dot_node node = {
        .name = arena_format(arena, error, "%s@%" PRIu32, site->name->text, item->ordinal),
        .detail =
            arena_format(arena, error, "%s, step %" PRIu32 "%s%s%s", site->op ? site->op : "?",
                         item->step, line, note ? "\n" : "", note ? note : ""),
        .tone = item->health != HEALTH_BAD ? DOT_PLAIN
                : item->kinds & SEEK_NAN   ? DOT_NAN
                                           : DOT_INF,
        .is_focus = note != NULL,
    };
    require(node.name && node.detail, error);
    return *number = dot_add_node(&drawing->dot, node);
}

static void draw_edge(struct drawing *drawing, size_t from, size_t to) {
    const size_t key[] = {from, to};
    bool is_new;
    number_for(drawing, &drawing->edges, key, sizeof key, &is_new);
    if (is_new)
        dot_add_edge(&drawing->dot, (struct dot_edge){.from = from, .to = to});
}

static void draw_finding(struct drawing *drawing, const struct finding *finding) {
    const char *note =
        arena_format(&drawing->arena, &drawing->error, "%s: %.*s", verdict_name(finding->verdict),
                     (int)strcspn(finding->reason, ":;"), finding->reason);
    require(note, &drawing->error);
    size_t last = draw_item(drawing, finding->path[0], note);
    for (size_t i = 0; i < finding->input_count; i++) {
        if (finding->inputs[i])
            draw_edge(drawing, draw_item(drawing, finding->inputs[i], NULL), last);
    }
    for (size_t i = 1; i < finding->path_length; i++) {
        const size_t next = draw_item(drawing, finding->path[i], NULL);
        draw_edge(drawing, last, next);
        last = next;
    }
    const struct op_place *write = &finding->stored_by;
    if (write->op && write->node != finding->path[finding->path_length - 1]->site->name->node) {
        const struct dot_node node = {
            .name = write->node, .detail = "stores it in a variable", .tone = DOT_ABSENT};
        draw_edge(drawing, last, dot_add_node(&drawing->dot, node));
    }
}

void print_drawing(const struct why_answer *answer) {
    struct drawing drawing = {0};
    for (size_t i = 0; i < answer->findings.count; i++) {
        if (!answer->has_fault || answer->findings.items[i].verdict != VERDICT_HARMLESS)
            draw_finding(&drawing, &answer->findings.items[i]);
    }
    erase_progress();
    dot_finish(&drawing.dot, stdout);
    map_release(&drawing.numbers);
    map_release(&drawing.edges);
    arena_release(&drawing.arena);
}
