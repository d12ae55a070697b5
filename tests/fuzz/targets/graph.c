/* Model files, text and binary, as tfdump-graph reads and shows them. */
#include "../questions.h"
#include "../seeds.h"

static void read_model(struct bytes input) {
    const struct tree *tree = tree_read(input);
    print_graphs(tree_write(tree, scratch_folder()), NULL, tree->question % 2 == 0);
}

/* Each message of a long text that begins with `opening`, between `before` and `after`. */
static void add_pieces(const char *text, const char *opening, const char *before,
                       const char *after) {
    const char *closing = format_text("%.*s}", (int)strspn(opening, "\n "), opening);
    EXPECT(strstr(text, opening));
    for (const char *start = text; (start = strstr(start + 1, opening));) {
        const char *end = strstr(start, closing);
        EXPECT(end);
        const char *piece = format_text("%s%.*s}%s", before, (int)(end - start), start, after);
        add_tree_seeds(tree_of_file("a.pbtxt", FILE_RAW, bytes_of_text(piece)), 1);
    }
}

static void seed_graph(void) {
    const char *text = text_of(read_file(*data_paths("models/ranks-text/saved_model.pbtxt")));
    add_data_seeds("{models/*,v1/*.pb,traces/loop/*.pb,sources/saved-model/saved_model.pb}", 2);
    add_pieces(text, "\n    node {", "", "");
    add_pieces(text, "\n      function {", "node { name: 'a' op: '\\x41\\101\\u00e9' } library <",
               ">");
    add_pieces(text, "\n  signature_def {", "graph_def { node: [{name: 'a'; op: 'b' 'c'}] } # note",
               "");
}

const struct fuzz_target graph_target = {"graph", read_model, seed_graph};
