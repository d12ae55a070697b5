/* Slices, views, and the .npy files that are written of them. */
#include "build.h"
#include "numpy/writer.h"

enum { MOST_AXES = 4, NO_BOUND = 99 };

static struct view view;
static struct values values;

static bool make_view(const char *text, const int64_t *dims, int rank) {
    struct arena arena = {0};
    struct slice slice = {0};
    const bool ok = (!text || slice_parse(text, &slice, &arena, &last_error)) &&
                    view_make(&view, dims, rank, slice, &last_error);
    arena_release(&arena);
    return ok;
}

static void open_values(struct bytes message) {
    struct tensor_proto proto;
    struct window *window = awkward_window(message);
    CHECK_OK(tensor_proto_read(wire_of(window, message.size), &proto));
    values_open(&values, window, &proto.tensor);
}

/* Each element is its own index. */
static void open_counting_values(size_t size) {
    int64_t *numbers = scratch(size * sizeof *numbers);
    for (size_t i = 0; i < size; i++)
        numbers[i] = (int64_t)i;
    open_values(vector_proto(DT_INT64, numbers, size));
}

static bool collect(void *context, struct elements elements, int64_t index, struct error *error) {
    (void)error;
    CHECK(elements.count >= 1 && elements.count <= BLOCK_ELEMENTS);
    CHECK_INT(load_u64(elements.bytes), index);
    put_raw(context, elements.bytes, elements.count * sizeof(int64_t));
    return true;
}

static struct bytes visited(size_t size) {
    struct bytes elements = {0};
    open_counting_values(size);
    CHECK_OK(view_visit(&view, &values, collect, &elements, &last_error));
    values_close(&values);
    return elements;
}

/* A slice as text, and what it picks, worked out one axis at a time. */
struct expectation {
    char text[256];
    struct bytes picked; /* int64 indices into the axes so far */
    int64_t dims[2 * MOST_AXES];
    int rank;
};

static void add_text(struct expectation *wanted, const char *item) {
    const size_t size = strlen(wanted->text);
    snprintf(wanted->text + size, sizeof wanted->text - size, "%s%s", size > 1 ? ", " : "", item);
}

/* Walks as Python's range does, and keeps what lies inside the axis. */
static int64_t pick(struct expectation *wanted, int64_t extent, int64_t start, int64_t stop,
                    int64_t step) {
    const int64_t first = step > 0 ? 0 : extent - 1, beyond = step > 0 ? extent : -1;
    start = start == NO_BOUND ? first : start + (start < 0 ? extent : 0);
    stop = stop == NO_BOUND ? beyond : stop + (stop < 0 ? extent : 0);
    start = step > 0 ? MAX(start, first) : MIN(start, first);
    int64_t along[8], count = 0;
    for (int64_t at = start; at >= 0 && at < extent && (step > 0 ? at < stop : at > stop);
         at += step)
        along[count++] = at;
    const struct bytes outer = wanted->picked;
    wanted->picked = (struct bytes){0};
    for (size_t at = 0; at < outer.size; at += sizeof(int64_t)) {
        for (int64_t i = 0; i < count; i++)
            put_raw(&wanted->picked,
                    &(int64_t){(int64_t)load_u64(outer.data + at) * extent + along[i]},
                    sizeof(int64_t));
    }
    return count;
}

static int64_t random_bound(void) {
    return random_below(2) ? NO_BOUND : random_between(-7, 7);
}

static const char *bound_text(int64_t bound) {
    return bound == NO_BOUND ? "" : scratch_format("%" PRId64, bound);
}

static void add_random_item(struct expectation *wanted, int64_t extent) {
    static const int64_t steps[] = {1, 1, 1, 2, 3, -1, -1, -2, 9};
    if (random_below(6) == 0) {
        add_text(wanted, "None");
        wanted->dims[wanted->rank++] = 1;
    }
    if (extent && random_below(4) == 0) {
        const int64_t index = random_between(-extent, extent - 1);
        add_text(wanted, bound_text(index));
        pick(wanted, extent, index, NO_BOUND, extent);
        return;
    }
    const int64_t start = random_bound(), stop = random_bound(), step = RANDOM_ITEM(steps);
    add_text(wanted, scratch_format("%s:%s%s%s", bound_text(start), bound_text(stop),
                                    step == 1 ? "" : ":", bound_text(step == 1 ? NO_BOUND : step)));
    const int64_t count = pick(wanted, extent, start, stop, step);
    wanted->dims[wanted->rank++] = count;
}

static struct expectation random_slice(const int64_t *dims, int rank) {
    struct expectation wanted = {"[", .picked = bytes_of(&(int64_t){0}, sizeof(int64_t))};
    const int64_t whole_from = random_between(0, rank), whole_to = random_between(whole_from, rank);
    for (int axis = 0; axis <= rank; axis++) {
        if (axis == whole_from && (whole_to < rank || axis == 0))
            add_text(&wanted, "...");
        if (axis >= whole_from && axis < whole_to) {
            pick(&wanted, dims[axis], NO_BOUND, NO_BOUND, 1);
            wanted.dims[wanted.rank++] = dims[axis];
        } else if (axis < rank) {
            add_random_item(&wanted, dims[axis]);
        }
    }
    return wanted;
}

TEST(views_pick_what_numpy_would) {
    static const int64_t extents[] = {0, 1, 1, 2, 2, 3, 3, 4, 5, 5};
    for (int round = 0; round < 4000; round++) {
        int64_t dims[MOST_AXES] = {0}, size = 1;
        const int rank = (int)random_below(MOST_AXES + 1);
        for (int axis = 0; axis < rank; axis++)
            size *= dims[axis] = RANDOM_ITEM(extents);
        const struct expectation wanted = random_slice(dims, rank);
        const char *text = scratch_format("%s]", wanted.text);
        note("round %d: %s", round, text);
        CHECK_OK(make_view(text, dims, rank));
        CHECK_INT(view.rank, wanted.rank);
        CHECK_BYTES(view.dims, wanted.dims, (size_t)view.rank * sizeof *view.dims);
        CHECK_INT(view.size, wanted.picked.size / sizeof(int64_t));
        const struct bytes got = visited((size_t)size);
        CHECK_INT(got.size, wanted.picked.size);
        CHECK_BYTES(got.data, wanted.picked.data, got.size);
    }
}

TEST(a_long_stretch_is_visited_in_blocks) {
    CHECK_OK(make_view("[::-1, 1:]", (int64_t[]){2, 2501}, 2));
    const struct bytes got = visited(5002);
    CHECK_INT(got.size, 5000 * sizeof(int64_t));
    for (size_t i = 0; i < 5000; i++)
        CHECK_INT(load_u64(got.data + i * sizeof(int64_t)), i < 2500 ? 2502 + i : i - 2499);
}

TEST(huge_bounds_and_steps_are_clamped) {
    CHECK_OK(make_view("[-99999999999999999999:99999999999999999999, ::-99999999999999999999]",
                       (int64_t[]){2, 3}, 2));
    CHECK_INT(view.size, 2);
    CHECK_BYTES(visited(6).data, ((int64_t[]){2, 5}), 2 * sizeof(int64_t));
}

TEST(bad_slices_are_refused) {
    static const char *const cases[][2] = {
        {"", "bad slice"},
        {"[]", "bad slice"},
        {"[0", "bad slice"},
        {"[0]x", "at 'x'"},
        {"[0 1]", "at '1]'"},
        {"[1.5]", "at '.5]'"},
        {"[,0]", "bad slice"},
        {"[1:2:3:4]", "at ':4]'"},
        {"[::0]", "cannot be 0"},
        {"[..., ...]", "only one '...'"},
        {"[0, 0, 0]", "too many indices: 3 for a tensor of rank 2"},
        {"[2]", "index 2 is out of range for axis 0, of size 2"},
        {"[..., -4]", "index -4 is out of range for axis 1, of size 3"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        note("%s", cases[i][0]);
        CHECK_REFUSED(make_view(cases[i][0], (int64_t[]){2, 3}, 2), FAULT_FATAL, cases[i][1]);
    }
}

TEST(new_axes_stop_at_the_rank_limit) {
    const char *axes = "";
    for (int i = 0; i < MAX_RANK; i++)
        axes = scratch_format("%sNone,", axes);
    CHECK_OK(make_view(scratch_format("[%s]", axes), NULL, 0));
    CHECK_INT(view.rank, MAX_RANK);
    CHECK_REFUSED(make_view(scratch_format("[%s]", axes), (int64_t[]){2}, 1), FAULT_FATAL,
                  "more than 254 axes");
    CHECK_REFUSED(make_view(scratch_format("[%sNone]", axes), NULL, 0), FAULT_FATAL, "bad slice");
}

/* Writes `view` of the tensor. */
static void check_npy(struct bytes message, const char *descr, const char *shape, const void *data,
                      size_t data_size) {
    char *text;
    size_t size;
    FILE *file = open_memstream(&text, &size);
    open_values(message);
    CHECK_OK(npy_write(file, kernels_for(cpu_level()), &view, &values, &last_error));
    values_close(&values);
    fclose(file);
    const uint8_t *npy = scratch_copy(text, size);
    free(text);

    CHECK_BYTES(npy, "\x93NUMPY\x01\x00", 8);
    const int header_size = load_u16(npy + 8);
    CHECK_INT((10 + header_size) % 64, 0);
    const char *dict =
        scratch_format("{'descr': '%s', 'fortran_order': False, 'shape': %s, }", descr, shape);
    CHECK_TEXT(scratch_format("%.*s", header_size, (const char *)npy + 10),
               scratch_format("%-*s\n", header_size - 1, dict));
    CHECK_INT(size, 10 + (size_t)header_size + data_size);
    CHECK_BYTES(npy + 10 + header_size, data, data_size);
}

TEST(npy_keeps_the_types_that_numpy_has) {
    static const char *const descrs[DT_UINT4 + 1] = {
        [DT_FLOAT16] = "<f2",   [DT_FLOAT32] = "<f4",     [DT_FLOAT64] = "<f8",
        [DT_INT8] = "|i1",      [DT_INT16] = "<i2",       [DT_INT32] = "<i4",
        [DT_INT64] = "<i8",     [DT_UINT8] = "|u1",       [DT_UINT16] = "<u2",
        [DT_UINT32] = "<u4",    [DT_UINT64] = "<u8",      [DT_BOOL] = "|b1",
        [DT_COMPLEX64] = "<c8", [DT_COMPLEX128] = "<c16", [DT_QINT8] = "|i1",
        [DT_QUINT16] = "<u2",
    };
    static const uint8_t data[3 * MAX_WIDTH] = {1, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9};
    CHECK_OK(make_view(NULL, (int64_t[]){3}, 1));
    for (enum dtype_number number = DT_FLOAT32; number <= DT_UINT4; number++) {
        if (descrs[number])
            check_npy(vector_proto(number, data, 3), descrs[number], "(3,)", data,
                      3 * (size_t)dtype_from_number(number)->width);
    }
}

TEST(npy_widens_the_types_that_numpy_lacks) {
    CHECK_OK(make_view(NULL, (int64_t[]){2}, 1));
    check_npy(vector_proto(DT_BFLOAT16, (uint16_t[]){0x3fc0, 0xff80}, 2), "<f4", "(2,)",
              (float[]){1.5f, -INFINITY}, 8);
    check_npy(vector_proto(DT_FLOAT8_E4M3FN, "\x7e\x81", 2), "<f4", "(2,)",
              (float[]){448, -0x1p-9f}, 8);
    check_npy(vector_proto(DT_INT4, "\x0f\xf7", 2), "|i1", "(2,)", (int8_t[]){-1, 7}, 2);
    check_npy(vector_proto(DT_UINT4, "\x0f\xf7", 2), "|u1", "(2,)", (uint8_t[]){15, 7}, 2);
}

TEST(npy_pads_strings_to_the_longest_in_the_view) {
    struct bytes message = vector_head(DT_STRING, 4);
    put_text(&message, 8, "left out");
    put_text(&message, 8, "x");
    put_text(&message, 8, "xyz");
    put_text(&message, 8, "");
    CHECK_OK(make_view("[:0:-1]", (int64_t[]){4}, 1));
    check_npy(message, "|S3", "(3,)", "\0\0\0xyzx\0\0", 9);
    CHECK_OK(make_view("[3]", (int64_t[]){4}, 1));
    check_npy(message, "|S1", "()", "\0", 1);
}

TEST(npy_headers_are_aligned_at_every_rank) {
    int64_t dims[MAX_RANK] = {0};
    const char *shape = "0";
    for (int rank = 2; rank <= MAX_RANK; rank++) {
        note("rank %d", rank);
        dims[rank - 1] = 1;
        shape = scratch_format("%s, 1", shape);
        CHECK_OK(make_view(NULL, dims, rank));
        check_npy(tensor_head(DT_INT32, dims, rank), "<i4", scratch_format("(%s)", shape), "", 0);
    }
}
