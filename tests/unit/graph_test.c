/* GraphDefs, and the undoing of what the debugger did to them. */
#include "build.h"
#include "graph/model_file.h"

static void put_attr(struct bytes *node, const char *key, struct bytes value) {
    struct bytes entry = {0};
    put_bytes(&entry, 2, value); /* before its key, which is allowed */
    put_text(&entry, 1, key);
    put_bytes(node, 5, entry);
}

/* `flag` names a bool attribute to set, or is NULL. */
static struct bytes linked_node(const char *name, const char *op, const char *inputs,
                                const char *tensor_name, const char *flag) {
    struct bytes node = node_def(name, op, inputs), text = {0}, yes = {0};
    put_text(&text, 2, tensor_name);
    put_number(&yes, 5, 1);
    put_attr(&node, "an_attribute_with_a_name_of_more_than_32_bytes", yes);
    put_attr(&node, "tensor_name", text);
    if (flag)
        put_attr(&node, flag, yes);
    return node;
}

static struct bytes watched_graph(bool muted) {
    struct bytes graph = {0};
    put_bytes(&graph, 1, node_def("sum", "AddN", "__copy_split_1 split ^__dbg_split:1_0_Op ^init"));
    put_bytes(&graph, 1, node_def("split", "Split", ""));
    put_bytes(&graph, 1, node_def("__copy_split_1", "Copy", "split:1"));
    put_bytes(&graph, 1,
              linked_node("__dbg_split:1_0_Op", "DebugNumericSummary", "__copy_split_1", "split:1",
                          muted ? "mute_if_healthy" : NULL));
    return graph;
}

/* NULL, with the error, if a message is refused. */
static struct graph *build(const struct bytes *messages, size_t count) {
    struct graph_builder builder = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        struct wire wire = wire_of(awkward_window(messages[i]), messages[i].size);
        ok = graph_builder_add(&builder, &wire);
    }
    struct graph *graph = graph_builder_finish(&builder, &last_error);
    if (ok)
        return graph;
    graph_free(graph);
    return NULL;
}

static struct graph *build_one(struct bytes message) {
    return build(&message, 1);
}

static const struct node *node_named(const struct graph *graph, const char *name) {
    const struct node *node = graph_find(graph, name);
    CHECK(node != NULL);
    return node;
}

static const char *edges_text(const struct edge *edges, size_t count) {
    const char *text = "";
    for (size_t i = 0; i < count; i++)
        text = scratch_format("%s%s%s:%d", text, i ? " " : "", edges[i].node, edges[i].slot);
    return text;
}

TEST(debug_nodes_become_watches) {
    for (int muted = 0; muted <= 1; muted++) {
        struct graph *graph = build_one(watched_graph(muted));
        CHECK_OK(graph);
        CHECK_INT(graph->nodes.count, 2);
        const struct node *sum = node_named(graph, "sum"), *split = node_named(graph, "split");
        CHECK_TEXT(sum->op, "AddN");
        CHECK_TEXT(edges_text(sum->inputs, sum->input_count), "split:1 split:0");
        CHECK_TEXT(edges_text(sum->control_inputs, sum->control_count), "init:0");
        CHECK(!sum->watches && split->watches && !split->watches->next);
        CHECK_INT(split->watches->slot, 1);
        CHECK_INT(split->watches->muted, muted);
        graph_free(graph);
    }
}

TEST(partitions_are_joined_at_send_and_recv) {
    struct bytes partitions[2] = {0}, first = node_def("x", "Const", "");
    put_text(&first, 4, "/device:CPU:1");
    put_bytes(&partitions[0], 1, linked_node("x/_1", "_Recv", "", "edge_5_x", NULL));
    put_bytes(&partitions[0], 1, linked_node("feed", "_Recv", "", "x:0", "client_terminated"));
    put_bytes(&partitions[0], 1, first);
    put_bytes(&partitions[1], 1, node_def("x", "Identity", ""));
    put_bytes(&partitions[1], 1, linked_node("x/_0", "_HostSend", "x", "edge_5_x", NULL));
    put_bytes(&partitions[1], 1, linked_node("fetch", "_Send", "x", "x:0", "client_terminated"));
    struct graph *graph = build(partitions, 2);
    CHECK_OK(graph);
    CHECK_INT(graph->nodes.count, 5);
    CHECK(node_named(graph, "x/_1")->sender == node_named(graph, "x/_0"));
    CHECK(node_named(graph, "feed")->sender == NULL);
    CHECK_TEXT(node_named(graph, "x")->op, "Const");
    CHECK_TEXT(node_named(graph, "x")->device, "/device:CPU:1");
    CHECK_TEXT(node_named(graph, "feed")->device, NULL);
    graph_free(graph);
}

static uint64_t fingerprint(struct bytes message) {
    struct graph *graph = build_one(message);
    CHECK_OK(graph);
    const uint64_t result = graph_fingerprint(graph);
    graph_free(graph);
    return result;
}

TEST(a_graph_is_the_same_in_any_wrapper) {
    struct bytes bare = watched_graph(false), event = {0}, run_metadata = wrap(1, random_bytes(20));
    put_number(&bare, 3, 21); /* the old version field has the number of partition_graphs */
    put_double(&event, 1, 1e15);
    put_bytes(&event, 4, bare);
    put_bytes(&run_metadata, 3, bare);
    CHECK_INT(fingerprint(event), fingerprint(bare));
    CHECK_INT(fingerprint(run_metadata), fingerprint(bare));
    CHECK(fingerprint(watched_graph(true)) != fingerprint(bare));
}

TEST(copies_that_form_a_cycle_do_not_hang) {
    struct bytes message = {0};
    put_bytes(&message, 1, node_def("__copy_a", "Copy", "__copy_a"));
    put_bytes(&message, 1, node_def("b", "Neg", "__copy_a"));
    struct graph *graph = build_one(message);
    CHECK_OK(graph);
    CHECK_INT(graph->nodes.count, 1);
    CHECK_INT(node_named(graph, "b")->input_count, 1);
    graph_free(graph);
}

TEST(what_is_no_graph_is_refused) {
    struct bytes event = {0}, cut = watched_graph(false);
    put_double(&event, 1, 1e15);
    cut.size--;
    CHECK_REFUSED(build_one(event), FAULT_MALFORMED, "holds no graph");
    CHECK_REFUSED(build_one(cut), FAULT_MALFORMED, "past the end");
    CHECK_REFUSED(build_one(wrap(1, node_def("a", "", ""))), FAULT_MALFORMED, "no name or no op");
    const char *path = scratch_format("%s/empty.pb", test_folder());
    write_file(path, (struct bytes){0});
    CHECK_REFUSED(graph_load_files(&path, 1, &last_error), FAULT_MALFORMED, "empty.pb: neither");
}

TEST(real_graph_files_load) {
    static const char *const paths[] = {"tests/data/v1/no-graph.graph.pb",
                                        "tests/data/v1/no-graph.run-metadata.pb"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        note("%s", paths[i]);
        struct graph *graph = graph_load_files(&paths[i], 1, &last_error);
        CHECK_OK(graph);
        const struct node *terms = node_named(graph, "entropy/terms");
        CHECK_TEXT(terms->op, "Mul");
        CHECK_TEXT(edges_text(terms->inputs, terms->input_count), "share:0 entropy/surprise:0");
        graph_free(graph);
    }
}
