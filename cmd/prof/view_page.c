/* Names come last, so that a long one pushes no number off the screen. */
#include <inttypes.h>

#include "cli/report.h"
#include "cli/settings.h"
#include "prof/amounts.h"
#include "prof/views.h"

enum { DEEPEST_INDENT = 16, GUIDES_SIZE = 2 * DEEPEST_INDENT + NUMBER_SIZE };

static const char *const titles[FIGURES] = {"count",     "time", "cpu",      "accel",
                                            "requested", "peak", "residual", "output"};

struct sheet {
    struct page page;
    const struct view *view;
    const struct view_request *request;
    enum figure leading; /* the one with the share and the bar */
    bool shows[FIGURES], shows_device;
    bool goes_on[DEEPEST_INDENT]; /* whether the latest row at each depth has a sibling to come */
    size_t device_prefix;         /* how much of their names all devices have in common */
};

static const char *format_figure(char text[NUMBER_SIZE], enum figure figure, int64_t amount) {
    if (figure >= FIGURE_REQUESTED_BYTES)
        return format_signed_bytes(text, amount);
    if (figure != FIGURE_COUNT)
        return format_micros(text, amount);
    snprintf(text, NUMBER_SIZE, "%" PRId64, amount);
    return text;
}

static void add_figure(struct sheet *sheet, enum figure figure, const struct figures *figures) {
    char text[NUMBER_SIZE];
    page_add(&sheet->page, format_figure(text, figure, figures->of[figure]), true, false);
}

static void compare_devices(struct sheet *sheet) {
    const struct profile *profile = sheet->request->profile;
    const char *first = NULL;
    size_t common = SIZE_MAX;
    for (size_t i = 0; i < profile->devices.count; i++) {
        const char *name = profile->devices.items[i]->lowercase;
        if (profile->devices.items[i]->role != ROLE_HOST)
            continue;
        sheet->shows_device |= first && sheet->request->kind != VIEW_OP;
        first = first ? first : name;
        size_t same = 0;
        for (size_t at = 0; at < common && name[at] && name[at] == first[at]; at++)
            same = name[at] == '/' ? at + 1 : same;
        common = same;
    }
    sheet->device_prefix = common;
}

static void choose_columns(struct sheet *sheet) {
    static const char *const names[] = {
        [VIEW_NODE] = "node", [VIEW_OP] = "op", [VIEW_SCOPE] = "scope", [VIEW_GRAPH] = "node"};
    const struct view_request *request = sheet->request;
    const bool has_kernels = sheet->view->top.total.of[FIGURE_ACCELERATOR_MICROS] > 0;
    struct page *page = &sheet->page;
    compare_devices(sheet);
    add_column(page, titles[sheet->leading]);
    add_share_columns(page);
    if (request->kind == VIEW_GRAPH)
        add_column(page, "own");
    for (enum figure figure = 0; figure < FIGURES; figure++) {
        const bool is_part = figure == FIGURE_CPU_MICROS || figure == FIGURE_ACCELERATOR_MICROS;
        const bool is_usual =
            is_part ? has_kernels : figure <= FIGURE_REQUESTED_BYTES || request->kind == VIEW_OP;
        sheet->shows[figure] =
            figure != sheet->leading && (is_usual || request->minimums.of[figure]);
        if (sheet->shows[figure])
            add_column(page, titles[figure]);
    }
    if (sheet->shows_device)
        add_column(page, "device");
    if (request->kind == VIEW_NODE || request->kind == VIEW_OP)
        add_column(page, request->kind == VIEW_OP ? "nodes" : "op");
    add_column(page, names[request->kind]);
}

/* Without the job, replica or task that all share, and without the words that say nothing. */
static void add_device(struct sheet *sheet, const struct profile_node *node) {
    static const char *const fillers[] = {"job:", "replica:0/", "device:"};
    char name[MAX_NAME_SIZE + 1];
    size_t size = 0;
    const char *part = node && node->device ? node->device->lowercase + sheet->device_prefix : "";
    while (*part) {
        for (size_t i = 0; i < COUNT_OF(fillers); i++)
            part += starts_with(part, fillers[i]) ? strlen(fillers[i]) : 0;
        const size_t length = strcspn(part, "/") + (strchr(part, '/') != NULL);
        memcpy(name + size, part, length);
        size += length;
        part += length;
    }
    add_name(&sheet->page, "", (struct snippet){name, size});
}

static void draw_guides(struct sheet *sheet, const struct view_row *row, char guides[GUIDES_SIZE]) {
    char *at = guides;
    *at = '\0';
    if (row->depth < DEEPEST_INDENT)
        sheet->goes_on[row->depth] = row->next_sibling != NULL;
    for (size_t depth = 1; depth < MIN(row->depth, DEEPEST_INDENT); depth++)
        at = stpcpy(at, sheet->goes_on[depth] ? "| " : "  ");
    if (row->depth > DEEPEST_INDENT)
        snprintf(at, NUMBER_SIZE, "  [%" PRIu32 "] ", row->depth);
    else if (row->depth)
        stpcpy(at, row->next_sibling ? "|-" : "`-");
}

static bool is_named_after(struct snippet name, const char *op) {
    const char *slash = memrchr(name.at, '/', name.size);
    const size_t scope = slash ? (size_t)(slash + 1 - name.at) : 0;
    return snippet_is((struct snippet){name.at + scope, name.size - scope}, op);
}

static void add_branch(struct sheet *sheet, const struct view_row *row) {
    char guides[GUIDES_SIZE], text[2 * MAX_NAME_SIZE + NUMBER_SIZE];
    struct snippet name = row->name;
    if (sheet->request->kind == VIEW_SCOPE && row->depth)
        name = (struct snippet){name.at + row->parent->name.size + 1,
                                name.size - row->parent->name.size - 1};
    char *end = mempcpy(text, name.at, name.size);
    if (!row->op && row->nodes > (row->node != NULL))
        *end++ = '/';
    else if (row->op && !is_named_after(name, row->op))
        end = stpcpy(stpcpy(stpcpy(end, " ("), row->op), ")");
    draw_guides(sheet, row, guides);
    add_name(&sheet->page, guides, (struct snippet){text, (size_t)(end - text)});
}

static void add_row(struct sheet *sheet, const struct view_row *row) {
    const enum view_kind kind = sheet->request->kind;
    const struct figures *figures = view_ranked(kind, row);
    const struct snippet op = snippet_of(row->op ? row->op : "-");
    add_figure(sheet, sheet->leading, figures);
    add_share(&sheet->page, figures->of[sheet->leading], sheet->view->top.total.of[sheet->leading]);
    if (kind == VIEW_GRAPH)
        add_figure(sheet, sheet->leading, &row->own);
    for (enum figure figure = 0; figure < FIGURES; figure++) {
        if (sheet->shows[figure])
            add_figure(sheet, figure, figures);
    }
    if (sheet->shows_device)
        add_device(sheet, row->node);
    if (kind == VIEW_OP)
        add_figure(sheet, FIGURE_COUNT, &(struct figures){{[FIGURE_COUNT] = row->nodes}});
    if (kind == VIEW_OP || kind == VIEW_NODE)
        add_name(&sheet->page, "", op);
    if (kind == VIEW_NODE)
        add_name(&sheet->page, "", row->name);
    else if (kind != VIEW_OP)
        add_branch(sheet, row);
}

static void print_totals(const struct view *view, const struct profile *profile) {
    char time[NUMBER_SIZE], bytes[NUMBER_SIZE];
    printf("%" PRIu32 " node%s took %s and requested %s", view->top.nodes,
           view->top.nodes == 1 ? "" : "s",
           format_micros(time, view->top.total.of[FIGURE_EXEC_MICROS]),
           format_signed_bytes(bytes, view->top.total.of[FIGURE_REQUESTED_BYTES]));
    if (profile->steps > 1)
        printf(", in the mean of %" PRIu32 " steps", profile->steps);
    puts(".");
}

void print_view_page(const struct view *view, const struct view_request *request,
                     struct extent extent) {
    struct sheet sheet = {.page.colored = is_colored(),
                          .view = view,
                          .request = request,
                          .leading = shared_figure(request)};
    erase_progress();
    choose_columns(&sheet);
    for (const struct view_row *row = &view->top;
         extent.rows-- && (row = view_next(row, extent.depth));)
        add_row(&sheet, row);
    page_close(&sheet.page);
    if (!view->top.nodes)
        return;
    puts(view->rows.count ? "" : "No row reaches the minimums.");
    print_totals(view, request->profile);
}
