/* What users type or pipe in: EXPR and the other arguments, map files, and JSON rows. */
#include "../questions.h"
#include "../seeds.h"
#include "base/json_field.h"
#include "base/text.h"
#include "cli/escape.h"
#include "diff/diff.h"
#include "dump/rows.h"
#include "engine/feed.h"
#include "grpc/address.h"
#include "grpc/gates.h"

/* A dump is read many times over, so it stays open. */
static struct dump *sample(enum side side) {
    static const char *const paths[] = {"tests/data/v1/chain", "tests/data/v1/chain-1.14"};
    static struct dump *dumps[SIDE_COUNT];
    dumps[side] = dumps[side] ? dumps[side] : dump_open(paths[side], 1, &last_error);
    EXPECT(dumps[side]);
    return dumps[side];
}

static void add_texts(const char *const *texts) {
    for (; *texts; texts++)
        add_seed(bytes_of_text(*texts));
}

/* ---- Arguments */

static const struct record *sample_record(void) {
    static struct record record;
    if (!record.site) {
        const struct query query = {&everything, .needs = NEEDS_STATS, .sought = SEEK_NAN};
        struct scan *scan = scan_open(sample(SIDE_A), &query, &last_error);
        struct entry *entry;
        EXPECT(scan && scan_next(scan, &entry, &last_error) && entry);
        record = entry->record;
        scan_close(scan);
    }
    return &record;
}

static void try_expr(const char *text) {
    struct expr *expr = expr_parse(text, &last_error);
    if (!accepts(expr))
        return;
    const enum truth truth = expr_test(expr, sample_record());
    struct expr *opposite = expr_parse(format_text("not (%s)", text), &last_error);
    EXPECT(!opposite || expr_test(opposite, sample_record()) == TRUTH_TRUE - truth);
    expr_free(opposite);
    expr_free(expr);
}

static bool count_visited(void *count, struct elements elements, int64_t index,
                          struct error *error) {
    (void)error;
    for (size_t i = 0; i < elements.count; i++)
        EXPECT(elements.bytes[i] == index + (int64_t)i);
    *(int64_t *)count += (int64_t)elements.count;
    return true;
}

static void try_slice(struct slice slice) {
    static const int64_t dims[] = {2, 3, 4};
    uint8_t bytes[2 * 3 * 4];
    struct window window = {bytes, 0, sizeof bytes, NULL};
    struct values values;
    struct view view;
    int64_t count = 0;
    if (!accepts(view_make(&view, dims, COUNT_OF(dims), slice, &last_error)))
        return;
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (uint8_t)i;
    values_open(
        &values, &window,
        &(struct tensor){
            dtype_from_number(DT_UINT8), sizeof bytes, {0, sizeof bytes}, ENCODING_CONTENT});
    EXPECT(view_visit(&view, &values, count_visited, &count, &last_error) && count == view.size);
    values_close(&values);
}

static void try_rename(const char *text) {
    struct renames renames = {0};
    struct naming naming = {.renames = &renames};
    struct paired_name paired;
    accepts(renames_add(&renames, text, &last_error) &&
            naming_get(&naming, sample_record()->site->name, &paired, &last_error));
    naming_release(&naming);
    renames_release(&renames);
}

static void try_feed(const char *text, const struct dtype *dtype) {
    struct heap heap = {.limit = 1 << 20};
    struct ndarray *given = feed_from_json(&heap, text, dtype, &last_error);
    const struct declaration declared = {dtype, true, {.rank = UNKNOWN}};
    if (accepts(given)) {
        struct ndarray *adapted = feed_adapt(given, &declared, &last_error);
        accepts(adapted);
        drop(adapted);
    }
    drop(given);
    EXPECT(!heap.used);
    heap_release(&heap);
}

static void read_argument(struct bytes input) {
    char *text = text_of(input);
    struct selection selection = {0};
    struct tolerances tolerances = {0};
    struct target target = {0};
    struct watch_key key;
    union address address;
    try_expr(text);
    if (accepts(target_parse(&target, text, &input_arena, &last_error)))
        try_slice(target.slice);
    if (accepts(selection_add_steps(&selection, text, &last_error)))
        selection_has_step(&selection, 1, 3);
    selection_release(&selection);
    if (accepts(tolerances_add_rule(&tolerances, text, &last_error)))
        tolerance_for(&tolerances, tolerances_choose(&tolerances, sample_record()), NULL, NULL);
    tolerances_release(&tolerances);
    try_rename(text);
    try_feed(text, dtype_from_number(input.size % (DT_UINT4 + 1)));
    accepts(watch_key_parse(&key, text, &input_arena, &last_error));
    accepts(address_parse(text, &address, &last_error));
    unescape_field(text);
}

static void seed_expr(void) {
    add_texts((const char *[]){
        "absmean < 1e-7 and not (nan > 0 or -min >= 2 * max / (1 + size) - .5)",
        "node =~ 'a.*b' && op != \"Log\" || !bad", "shape == \"[4,3]\" and step <= 0x10",
        "entropy/log:0@3[0, 1:, ..., None, ::-1]", "x[-1, :2:2]", "-3:-1", "7",
        "rtol=0.05, atol=1e-3 if step>=10", "^(entropy)/(.*)=\\2/$1", "[[1, 2.5], [\"NaN\", -3]]",
        "[\"a\", \"b\"]", "[true, false]", "a/b:0:DebugIdentity", "[::1]:6064", "localhost:0",
        "a\\tb\\x1b\\\\", NULL});
    for (enum field field = FIELD_DUMP; field < FIELD_COUNT; field++)
        add_seed(bytes_of_text(format_text("%s == %s", field_infos[field].name,
                                           field_infos[field].is_text ? "'a'" : "1")));
}

const struct fuzz_target expr_target = {"expr", read_argument, seed_expr};

/* ---- Map files */

static void read_map(struct bytes input) {
    const char *path = format_text("%s/map", scratch_folder());
    struct diff_options options = {0};
    EXPECT(write_file(path, input));
    if (accepts(map_file_read(&options.map, path, &last_error)))
        print_diff(sample(SIDE_A), sample(SIDE_B), &options, false);
    map_file_release(&options.map);
}

static void seed_map(void) {
    add_texts((const char *[]){
        "entropy/log:0\tentropy/terms:0\nshare\tshare:0@0 # note\n",
        "\xef\xbb\xbfsep=;\r\nA;B\r\n\"total\";'counts if shape==\"[4,3]\"'\r\n",
        "old name,new name\nshare if nth == 0 and change > 1, counts\xc2\xa0if(step<1)\n",
        "# comment\n\ntotal   entropy/sum\nentropy/lag , \"a\"\"b\"\n", NULL});
}

const struct fuzz_target map_target = {"map", read_map, seed_map};

/* ---- JSON rows */

/* As the commands read their standard input, but a refusal does not end the process. */
static struct dump *open_rows(const void *text) {
    struct dump *dump = rows_dump_new("-", 1, &last_error);
    char *lines = format_text("%s", (const char *)text);
    bool ok = true;
    EXPECT(dump);
    for (const char *line; ok && (line = strsep(&lines, "\n"));) {
        char *respelled;
        EXPECT(json_respell_integers(line, &respelled, &last_error));
        struct json_object *row = json_tokener_parse(respelled ? respelled : line);
        free(respelled);
        ok = !row_carries_values(row) || rows_dump_add(dump, row, &last_error);
        json_object_put(row);
    }
    if (ok && rows_dump_finish(dump, &last_error))
        return dump;
    dump_close(dump);
    return NULL;
}

/* Only these commands take the rows themselves. */
static void read_rows(struct bytes input) {
    static const enum question questions[] = {ASK_VALUES, ASK_DIFF, ASK_DIFF_OF_STEPS, ASK_MAP};
    choose_style(input.size);
    ask((struct opener){open_rows, text_of(input)}, questions[input.size % COUNT_OF(questions)]);
}

static void seed_rows(void) {
    choose_style(1);
    for (const char *const *path = data_paths("{v1/{dtypes,loop},v2/frozen}"); *path; path++) {
        char *text;
        size_t size;
        FILE *out = open_memstream(&text, &size);
        struct dump *dump = dump_open(*path, 1, &last_error);
        EXPECT(out && dump);
        print_records(dump, out);
        fclose(out);
        const char *previous = "";
        for (char *rest = text, *line; (line = strsep(&rest, "\n")); previous = line)
            add_seed(bytes_of_text(format_text("%s\n%s", previous, line)));
        free(text);
        dump_close(dump);
    }
    for (const char *const *path = data_paths("runs/train/*.jsonl"); *path; path++)
        add_seed(read_file(*path));
}

const struct fuzz_target rows_target = {"rows", read_rows, seed_rows};
