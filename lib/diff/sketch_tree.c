#include "diff/sketch_tree.h"

#include <float.h>
#include <math.h>

/* The axes are the size, then the norm and the buckets or moments; or else two counts of signs. */
enum { SIZE_AXIS, NORM_AXIS, FIRST_FIGURE, MOST_AXES = FIRST_FIGURE + SKETCH_BUCKETS };
enum { ALL_ALIKE = -1 };

static int axis_count(enum sketch_detail detail) {
    static const int counts[] = {
        [DETAIL_NONE] = 1, [DETAIL_SIGNS] = 3, [DETAIL_MOMENTS] = 6, [DETAIL_VALUES] = MOST_AXES};
    return counts[detail];
}

/* Always finite, so that points have an order. */
static double coordinate(const struct sketch *sketch, enum sketch_detail detail, int axis) {
    if (axis == SIZE_AXIS)
        return (double)sketch->size;
    if (detail == DETAIL_SIGNS)
        return (double)(axis == NORM_AXIS ? sketch->zero : sketch->negative);
    const double *figures = detail == DETAIL_VALUES ? sketch->buckets : sketch->moments;
    const double figure = axis == NORM_AXIS ? sketch->norm : figures[axis - FIRST_FIGURE];
    return isnan(figure) ? 0 : MAX(MIN(figure, DBL_MAX), -DBL_MAX);
}

/* Sizes are parted first, since a search takes only one. */
static int widest_axis(const struct tree_point *points, size_t count, enum sketch_detail detail) {
    int widest = ALL_ALIKE;
    double width = 0;
    for (int axis = 0; axis < axis_count(detail) && widest != SIZE_AXIS; axis++) {
        double low = DBL_MAX, high = -DBL_MAX;
        for (size_t i = 0; i < count; i++) {
            const double place = coordinate(points[i].sketch, detail, axis);
            low = MIN(place, low);
            high = MAX(place, high);
        }
        if (high - low > width) {
            width = high - low;
            widest = axis;
        }
    }
    return widest;
}

struct ordering {
    enum sketch_detail detail;
    int axis;
};

static int by_coordinate(const void *left, const void *right, void *context) {
    const struct tree_point *a = left, *b = right;
    const struct ordering *ordering = context;
    const double x = coordinate(a->sketch, ordering->detail, ordering->axis);
    const double y = coordinate(b->sketch, ordering->detail, ordering->axis);
    return COMPARE(x, y);
}

/* The middle point of a range is its root. */
static void arrange(struct tree_point *points, size_t count, enum sketch_detail detail) {
    if (!count)
        return;
    const size_t middle = count / 2;
    struct ordering ordering = {detail, widest_axis(points, count, detail)};
    if (ordering.axis != ALL_ALIKE) {
        qsort_r(points, count, sizeof *points, by_coordinate, &ordering);
        arrange(points, middle, detail);
        arrange(points + middle + 1, count - middle - 1, detail);
    }
    points[middle].axis = ordering.axis;
}

void sketch_tree_arrange(struct sketch_tree *tree) {
    arrange(tree->points.items, tree->points.count, tree->detail);
}

struct search {
    enum sketch_detail detail;
    double low[MOST_AXES], high[MOST_AXES];
    struct tree_finds *finds;
};

static bool is_inside(const struct search *search, const struct sketch *sketch) {
    for (int axis = 0; axis < axis_count(search->detail); axis++) {
        const double place = coordinate(sketch, search->detail, axis);
        if (place < search->low[axis] || place > search->high[axis])
            return false;
    }
    return true;
}

static bool take(struct tree_finds *finds, const struct tree_point *points, size_t count) {
    if (count > finds->room - finds->count)
        return false;
    for (size_t i = 0; i < count; i++)
        finds->items[finds->count++] = points[i].item;
    return true;
}

static bool descend(const struct search *search, const struct tree_point *points, size_t count) {
    if (!count)
        return true;
    const size_t middle = count / 2;
    const struct tree_point *root = &points[middle];
    if (root->axis == ALL_ALIKE)
        return !is_inside(search, root->sketch) || take(search->finds, points, count);
    const double place = coordinate(root->sketch, search->detail, root->axis);
    return (!is_inside(search, root->sketch) || take(search->finds, root, 1)) &&
           (place < search->low[root->axis] || descend(search, points, middle)) &&
           (place > search->high[root->axis] || descend(search, root + 1, count - middle - 1));
}

/* sketch_distance divides by the larger scale of the two, which may be the other's. */
static double reach_on(int axis, const struct sketch *sketch, enum sketch_detail detail,
                       double leeway) {
    if (axis == SIZE_AXIS || detail == DETAIL_SIGNS)
        return 0;
    if (axis == NORM_AXIS)
        return 2 * leeway * sketch->norm;
    const double scale =
        detail == DETAIL_VALUES ? sketch->norm : MAX(-sketch->moments[0], sketch->moments[1]);
    return leeway * scale * (1 + 2 * leeway);
}

bool sketch_tree_search(const struct sketch_tree *tree, const struct sketch *sketch, double leeway,
                        struct tree_finds *finds) {
    struct search search = {.detail = tree->detail, .finds = finds};
    for (int axis = 0; axis < axis_count(tree->detail); axis++) {
        /* A reach that is NaN shuts nothing out. */
        const double reach = reach_on(axis, sketch, tree->detail, leeway);
        search.low[axis] = coordinate(sketch, tree->detail, axis) - reach;
        search.high[axis] = coordinate(sketch, tree->detail, axis) + reach;
    }
    return descend(&search, tree->points.items, tree->points.count);
}
