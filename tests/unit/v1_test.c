/* Synthetic tfdbg v1 dumps. */
#include <unistd.h>

#include "build.h"
#include "reading.h"

enum { STEPS = 4, NODES = 100, STEP_TIME = 1000 };

static const char *node_name(int node) {
    return scratch_format("layer_%d/unit_%d", node % 3, node);
}

static size_t size_of_node(int node) {
    return node % 40 == 7 ? 40000 : 2 + (size_t)node;
}

/* Each tensor starts with a NaN and ends with its number. Gives the files' paths by number. */
static const char **write_training(void) {
    const char **paths = scratch((size_t)STEPS * NODES * sizeof *paths);
    struct bytes graph = {0};
    for (int node = 0; node < NODES; node++)
        put_bytes(&graph, 1, node_def(node_name(node), "Relu", node ? node_name(node - 1) : ""));
    write_v1_graph(0, graph);
    for (int step = 0; step < STEPS; step++) {
        write_v1_metadata(step * STEP_TIME + 1, step + 1);
        for (int node = 0; node < NODES; node++) {
            const size_t size = size_of_node(node);
            float *elements = scratch(size * sizeof *elements);
            elements[0] = NAN;
            elements[size - 1] = (float)(step * NODES + node);
            paths[step * NODES + node] =
                write_v1_tensor(step * STEP_TIME + 2 + node, "", node_name(node),
                                vector_proto(DT_FLOAT32, elements, size));
        }
    }
    return paths;
}

static void check_numbered_record(const struct record *record, int number) {
    const int step = number / NODES, node = number % NODES;
    note("tensor %d", number);
    CHECK_TEXT(field_text(record, FIELD_REF), scratch_format("%s:0@%d", node_name(node), step));
    CHECK_TEXT(record->site->op, "Relu");
    CHECK_TEXT(record->site->device, "/job:localhost/replica:0/task:0/device:CPU:0");
    CHECK_INT(record->step, step);
    CHECK_INT(record->time_us, START_US + step * STEP_TIME + 2 + node);
    CHECK_INT(record->tensor.size, size_of_node(node));
    CHECK_INT(record->stats.nan, 1);
    CHECK_REAL(record->stats.moments.max, number);
}

TEST(v1_records_are_the_same_with_any_threads) {
    write_training();
    struct reading got = read_with_any_threads();
    check_no_problem(&got);
    CHECK_INT(got.records.count, STEPS * NODES);
    for (int i = 0; i < STEPS * NODES; i++) {
        check_numbered_record(&got.records.items[i], i);
        CHECK_REAL(got.records.items[i].change, i < NODES ? NAN : (double)NODES);
    }
    release_reading(&got);
}

TEST(v1_a_cut_file_is_damage_unless_it_is_the_last) {
    enum { LOST = NODES + 7, LAST = STEPS * NODES - 1 };
    const char **paths = write_training();
    CHECK_INT(truncate(paths[LOST], 100000), 0);
    CHECK_INT(truncate(paths[LAST], 0), 0);
    struct reading got = read_with_any_threads();
    CHECK_INT(got.problems.count, 2);
    CHECK_TEXT(got.problems.items[0].file, paths[LOST]);
    CHECK_INT(got.problems.items[0].severity, SEVERITY_DAMAGE);
    CHECK_TEXT(got.problems.items[1].file, paths[LAST]);
    CHECK_INT(got.problems.items[1].severity, SEVERITY_TAIL);
    CHECK_INT(got.records.count, LAST - 1);
    for (int i = 0; i < LAST - 1; i++)
        check_numbered_record(&got.records.items[i], i + (i >= LOST));
    release_reading(&got);
}

TEST(v1_files_of_one_time_are_ordered_by_their_suffix_as_a_number) {
    write_v1_metadata(0, 1);
    for (int32_t i = 0; i < 12; i++)
        write_v1_tensor(1, i ? scratch_format("-%d", i) : "", "i", vector_proto(DT_INT32, &i, 1));
    struct reading got = read_with_any_threads();
    check_no_problem(&got);
    CHECK_INT(got.records.count, 12);
    for (int i = 0; i < 12; i++)
        CHECK_REAL(got.records.items[i].stats.moments.max, i);
    release_reading(&got);
}

TEST(v1_names_come_from_the_files_and_strays_are_passed_over) {
    static const char *const names[] = {"tower//x", "a/./b", "x_0_DebugIdentity_17", "._x"};
    static const char *const strays[] = {".DS_Store", "train.log", "events.out.tfevents.1.host"};
    write_v1_metadata(0, 1);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        write_v1_tensor(1 + (int64_t)i, "", names[i], vector_proto(DT_BOOL, "\1", 1));
    for (size_t i = 0; i < COUNT_OF(strays); i++)
        write_file(scratch_format("%s/%s", test_folder(), strays[i]), random_bytes(50));
    struct reading got = read_with_any_threads();
    check_no_problem(&got);
    CHECK_INT(got.records.count, COUNT_OF(names));
    for (size_t i = 0; i < COUNT_OF(names); i++)
        CHECK_TEXT(got.records.items[i].site->name->node, names[i]);
    release_reading(&got);
}
