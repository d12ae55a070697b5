#include "tensor/view.h"

#include <inttypes.h>

#include "base/text.h"

static bool skip(const char **at, const char *token) {
    *at += strspn(*at, " \t");
    if (!starts_with(*at, token))
        return false;
    *at += strlen(token);
    return true;
}

/* Numbers too large to hold are clamped, which in a slice changes nothing. */
static bool parse_integer(const char **at, int64_t *value) {
    char *end;
    const long long number = strtoll(*at, &end, 10);
    if (end == *at)
        return false;
    *value = MAX(number, -INT64_MAX);
    *at = end;
    return true;
}

static bool parse_item(const char **at, struct slice_item *item) {
    *item = (struct slice_item){.step = 1};
    if (skip(at, "...")) {
        item->kind = SLICE_ELLIPSIS;
    } else if (skip(at, "None")) {
        item->kind = SLICE_NEW_AXIS;
    } else {
        item->has_start = parse_integer(at, &item->start);
        if (!skip(at, ":"))
            return item->has_start;
        item->kind = SLICE_RANGE;
        item->has_stop = parse_integer(at, &item->stop);
        if (skip(at, ":"))
            parse_integer(at, &item->step);
    }
    return true;
}

bool slice_parse(const char *text, struct slice *slice, struct arena *arena, struct error *error) {
    struct slice_item items[MAX_RANK];
    int count = 0, ellipses = 0;
    const char *at = text;
    bool ok = skip(&at, "[");
    while (ok && count < MAX_RANK && parse_item(&at, &items[count])) {
        if (items[count].step == 0)
            return FAIL(error, FAULT_FATAL, "the step of a slice cannot be 0");
        ellipses += items[count++].kind == SLICE_ELLIPSIS;
        if (!skip(&at, ","))
            break;
    }
    ok = ok && count && skip(&at, "]") && !*at;
    if (!ok)
        return FAIL(error, FAULT_FATAL, "bad slice at '%s'; write one like [0, 2:5, ..., ::-1]",
                    *at ? at : text);
    if (ellipses > 1)
        return FAIL(error, FAULT_FATAL, "a slice can have only one '...'");
    slice->count = count;
    slice->items = (void *)arena_copy(arena, items, (size_t)count * sizeof *items, error);
    return slice->items != NULL;
}

static void add_axis(struct view *view, int64_t extent, int64_t stride) {
    view->dims[view->rank] = extent;
    view->strides[view->rank++] = stride;
    view->size *= extent;
}

static int64_t clamp_bound(int64_t bound, int64_t extent, bool forward) {
    if (bound < 0)
        bound += extent;
    return forward ? MIN(MAX(bound, 0), extent) : MIN(MAX(bound, -1), extent - 1);
}

static void add_range(struct view *view, const struct slice_item *item, int64_t extent,
                      int64_t stride) {
    const bool forward = item->step > 0;
    const int64_t first = forward ? -INT64_MAX : INT64_MAX;
    const int64_t start = clamp_bound(item->has_start ? item->start : first, extent, forward);
    const int64_t stop = clamp_bound(item->has_stop ? item->stop : -first, extent, forward);
    const int64_t length = forward ? stop - start : start - stop;
    const int64_t count = length > 0 ? (length - 1) / imaxabs(item->step) + 1 : 0;
    view->offset += count ? start * stride : 0;
    add_axis(view, count, count > 1 ? item->step * stride : stride);
}

bool view_make(struct view *view, const int64_t *dims, int rank, struct slice slice,
               struct error *error) {
    int indexed = 0, view_rank = rank;
    for (int i = 0; i < slice.count; i++) {
        indexed += slice.items[i].kind <= SLICE_RANGE;
        view_rank += (slice.items[i].kind == SLICE_NEW_AXIS) - (slice.items[i].kind == SLICE_INDEX);
    }
    if (indexed > rank)
        return FAIL(error, FAULT_FATAL, "too many indices: %d for a tensor of rank %d", indexed,
                    rank);
    if (view_rank > MAX_RANK)
        return FAIL(error, FAULT_FATAL, "the slice has more than %d axes", MAX_RANK);

    int64_t strides[MAX_RANK] = {0};
    for (int axis = rank - 1; axis >= 0; axis--)
        strides[axis] = axis == rank - 1 ? 1 : strides[axis + 1] * dims[axis + 1];
    view->rank = 0;
    view->size = 1;
    view->offset = 0;
    int axis = 0;
    for (const struct slice_item *item = slice.items; slice.count--; item++) {
        if (item->kind == SLICE_NEW_AXIS) {
            add_axis(view, 1, 0);
        } else if (item->kind == SLICE_ELLIPSIS) {
            for (const int end = axis + rank - indexed; axis < end; axis++)
                add_axis(view, dims[axis], strides[axis]);
        } else if (item->kind == SLICE_RANGE) {
            add_range(view, item, dims[axis], strides[axis]);
            axis++;
        } else if (item->start < -dims[axis] || item->start >= dims[axis]) {
            return FAIL(error, FAULT_FATAL,
                        "index %" PRId64 " is out of range for axis %d, of size %" PRId64,
                        item->start, axis, dims[axis]);
        } else {
            view->offset += (item->start + (item->start < 0 ? dims[axis] : 0)) * strides[axis];
            axis++;
        }
    }
    for (; axis < rank; axis++)
        add_axis(view, dims[axis], strides[axis]);
    return true;
}

bool view_visit(const struct view *view, struct values *values, element_visitor *visit,
                void *context, struct error *error) {
    /* The innermost axes that lie side by side in the tensor are read as one stretch. */
    int outer = view->rank;
    int64_t stretch = 1;
    while (outer > 0 && (view->strides[outer - 1] == stretch || view->dims[outer - 1] == 1))
        stretch *= view->dims[--outer];

    for (int64_t done = 0; done < view->size; done += stretch) {
        int64_t start = view->offset, rest = done / stretch;
        for (int axis = outer - 1; axis >= 0; rest /= view->dims[axis--])
            start += rest % view->dims[axis] * view->strides[axis];
        struct elements elements;
        for (int64_t at = 0; at < stretch; at += (int64_t)elements.count) {
            if (!values_get(values, start + at, MIN(stretch - at, BLOCK_ELEMENTS), &elements,
                            error) ||
                !visit(context, elements, start + at, error))
                return false;
        }
    }
    return true;
}
