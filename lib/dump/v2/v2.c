/* Finds the file sets in a store, and groups them into runs. */
#include "dump/v2/v2.h"

#include "base/text.h"
#include "dump/follow.h"
#include "dump/v2/decode.h"
#include "dump/v2/run_stream.h"
#include "dump/v2/sites.h"
#include "store/lookout.h"

/* What all the files that are read at once may buffer, and how many batches they may hold. */
enum { CHUNK_BUDGET = 4 << 20, BATCH_BUDGET = 32 };

/* For how many looks the records of a followed set wait for its metadata. */
enum { MOST_LOOKS_WAITED = 3 };

static const char *const suffixes[V2_FILE_COUNT] = {
    "metadata", "source_files", "stack_frames", "graphs", "execution", "graph_execution_traces"};

struct v2_finder {
    struct dump *dump;
    ARRAY(struct v2_set *) sets;
    struct map sets_by_path;
    struct map chiefs_by_id; /* the latest set with a program, by run id */
    struct v2_set *named;    /* the set of the file that the user named */
    struct error *error;
};

static enum v2_file file_of(const char *name) {
    if (!starts_with(name, "tfdbg_events."))
        return V2_FILE_COUNT;
    enum v2_file file = V2_METADATA;
    while (file < V2_FILE_COUNT && !text_is(strrchr(name, '.') + 1, suffixes[file]))
        file++;
    return file;
}

static bool is_notes(const char *name) {
    return starts_with(name, "tfdbg_events.") && ends_with(name, "." V2_NOTES_SUFFIX);
}

static struct v2_set *set_of(struct v2_finder *finder, const struct member *member) {
    struct dump *dump = finder->dump;
    const size_t stem_size = (size_t)(strrchr(member->name, '.') + 1 - member->name);
    const char *stem = arena_copy(&dump->arena, member->name, stem_size, finder->error);
    const char *path =
        stem ? store_path_in(dump->store, member->folder, stem, &dump->arena, finder->error) : NULL;
    if (!path)
        return NULL;
    struct v2_set *set = map_get_text(&finder->sets_by_path, path);
    if (set)
        return set;
    set = ARENA_NEW(&dump->arena, struct v2_set, finder->error);
    if (!set)
        return NULL;
    /* The name's whole seconds stand in until the metadata gives the time. */
    *set = (struct v2_set){.folder = member->folder,
                           .notes = NO_MEMBER,
                           .stem = stem,
                           .start_time = (double)strtoll(strchr(stem, '.') + 1, NULL, 10)};
    for (size_t file = 0; file < V2_FILE_COUNT; file++)
        set->members[file] = NO_MEMBER;
    const bool ok = ARRAY_PUSH(finder->sets, set, finder->error) &&
                    map_put_text(&finder->sets_by_path, path, set, finder->error);
    return ok ? set : NULL;
}

static bool find_sets(struct v2_finder *finder) {
    struct following *following = finder->dump->following;
    const struct store *store = finder->dump->store;
    for (uint32_t i = following ? following->first_new_member : 0; i < store->members.count; i++) {
        const struct member *member = &store->members.items[i];
        const enum v2_file file = file_of(member->name);
        if (file == V2_FILE_COUNT && !is_notes(member->name))
            continue;
        struct v2_set *set = set_of(finder, member);
        if (!set)
            return false;
        *(file == V2_FILE_COUNT ? &set->notes : &set->members[file]) = i;
        if (following && file != V2_FILE_COUNT &&
            !lookout_track_size(following->lookout, i, &set->cursors[file].size, finder->error))
            return false;
        if (store->named_file && text_is(member->name, store->named_file))
            finder->named = set;
    }
    return true;
}

static int by_name(const void *left, const void *right) {
    const struct v2_set *a = *(struct v2_set *const *)left, *b = *(struct v2_set *const *)right;
    return a->folder != b->folder ? COMPARE(a->folder, b->folder) : strcmp(a->stem, b->stem);
}

/* A worker's clock may be behind its chief's, so sets with a program go first. */
static int by_role_and_time(const void *left, const void *right) {
    const struct v2_set *a = *(struct v2_set *const *)left, *b = *(struct v2_set *const *)right;
    if (a->has_program != b->has_program)
        return a->has_program ? -1 : 1;
    const int order = COMPARE(a->start_time, b->start_time);
    return order ? order : by_name(left, right);
}

static bool is_empty(struct dump *dump, uint32_t member) {
    struct error ignored; /* it is met again when the file is read */
    uint64_t size;
    return member != NO_MEMBER && member_open(&dump->workspaces->reader, member, &ignored) &&
           member_size(&dump->workspaces->reader, &size, &ignored) && size == 0;
}

static bool is_same_run(const struct v2_set *a, const struct v2_set *b) {
    return a == b || (a->run_id && b->run_id && text_is(a->run_id, b->run_id));
}

/* For a named file, only its own run is the dump, so the damage of others is dropped. */
static bool read_sets(struct v2_finder *finder) {
    struct dump *dump = finder->dump;
    struct v2_set *named = finder->named;
    if (named && !v2_read_metadata(dump, named, finder->error))
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < finder->sets.count; i++) {
        struct v2_set *set = finder->sets.items[i];
        const size_t problems = dump->problems.count;
        if ((!named || set != named) && !v2_read_metadata(dump, set, finder->error))
            return false;
        for (size_t file = 0; file < V2_FILE_COUNT; file++)
            set->is_empty[file] = is_empty(dump, set->members[file]);
        set->has_program = v2_has_bytes(set, V2_GRAPHS) || v2_has_bytes(set, V2_EXECUTION);
        if (!named || is_same_run(set, named))
            finder->sets.items[kept++] = set;
        else
            dump->problems.count = problems;
    }
    finder->sets.count = kept;
    return true;
}

static bool report_missing_files(struct dump *dump, const struct v2_set *set, struct error *error) {
    for (size_t file = 0; file < V2_FILE_COUNT; file++) {
        if (set->members[file] != NO_MEMBER)
            continue;
        const char *name = arena_format(&dump->arena, error, "%s%s", set->stem, suffixes[file]);
        const char *path =
            name ? store_path_in(dump->store, set->folder, name, &dump->arena, error) : NULL;
        if (!path ||
            !dump_add_problem(dump,
                              problem_new(&dump->arena, error, SEVERITY_DAMAGE, "missing_file",
                                          path, "this one of the set's six files is missing"),
                              error))
            return false;
    }
    return true;
}

static bool list_graphs(struct source *source, struct dump_graphs *graphs, struct error *error) {
    const struct v2_run *run = (const struct v2_run *)source;
    for (size_t i = 0; i < run->graphs.count; i++) {
        if (!ARRAY_PUSH(graphs->list, ((struct dump_graph){&run->graphs.items[i]->graph, run->run}),
                        error))
            return false;
    }
    return true;
}

static void free_run(struct source *source) {
    struct v2_run *run = (struct v2_run *)source;
    if (run->stream)
        v2_free_stream(run->stream);
    v2_release_program(run);
    v2_release_notes(&run->notes);
    free(run->sets.items);
    free(run);
}

static struct v2_run *new_run(struct v2_finder *finder, const struct v2_set *first) {
    struct v2_run *run = calloc(1, sizeof *run);
    if (!run) {
        out_of_memory(finder->error);
        return NULL;
    }
    run->source = (struct source){.read = v2_read_run,
                                  .reload = v2_reload,
                                  .list_graphs = list_graphs,
                                  .free = free_run,
                                  .annotate = v2_annotate};
    if (!dump_add_source(finder->dump, &run->source, finder->error))
        return NULL;
    run->run = dump_add_run(finder->dump, &run->source, "tfdbg2", first->run_id, finder->error);
    if (!run->run)
        return NULL;
    run->run->version = first->version;
    run->chunk_size = MAX(MIN(CHUNK_BUDGET / finder->sets.count, LARGEST_CHUNK), SMALLEST_CHUNK);
    run->chunk_size -= run->chunk_size % SMALLEST_CHUNK;
    run->most_batches =
        MAX(MIN(BATCH_BUDGET / finder->sets.count, 2 * (size_t)finder->dump->threads + 2), 2);
    return run;
}

/*
 * A set joins the run with its id, but a copy of a whole run in another folder is a run apart.
 * A worker that has lost its id, or whose chief has, joins the only run in its folder.
 */
static struct v2_run *run_to_join(const struct v2_finder *finder, const struct v2_set *set) {
    const struct v2_set *chief =
        set->run_id ? map_get_text(&finder->chiefs_by_id, set->run_id) : NULL;
    if (chief && (!set->has_program || !chief->has_program || chief->folder == set->folder))
        return chief->run;
    struct v2_run *only = NULL;
    for (size_t i = 0; !set->has_program && i < finder->sets.count; i++) {
        chief = finder->sets.items[i];
        if (!chief->run || !chief->has_program || chief->folder != set->folder ||
            (chief->run_id && set->run_id))
            continue;
        if (only)
            return NULL;
        only = chief->run;
    }
    return only;
}

static bool group_set(struct v2_finder *finder, struct v2_set *set) {
    set->run = run_to_join(finder, set);
    if (!set->run) {
        set->run = new_run(finder, set);
        if (!set->run ||
            (set->run_id && !map_put_text(&finder->chiefs_by_id, set->run_id, set, finder->error)))
            return false;
    }
    return ARRAY_PUSH(set->run->sets, set, finder->error);
}

static void release_finder(struct v2_finder *finder) {
    free(finder->sets.items);
    map_release(&finder->sets_by_path);
    map_release(&finder->chiefs_by_id);
}

bool v2_claim(struct dump *dump, struct error *error) {
    struct v2_finder finder = {.dump = dump, .error = error};
    const size_t first_source = dump->sources.count;
    bool ok = find_sets(&finder);
    if (ok && (finder.named || !dump->store->named_file)) {
        ARRAY_SORT(finder.sets, by_name);
        ok = read_sets(&finder);
        ARRAY_SORT(finder.sets, by_role_and_time);
        for (size_t i = 0; ok && i < finder.sets.count; i++)
            ok = group_set(&finder, finder.sets.items[i]) &&
                 report_missing_files(dump, finder.sets.items[i], error);
    }
    for (size_t i = first_source; ok && i < dump->sources.count; i++)
        ok = v2_load_program((struct v2_run *)dump->sources.items[i], error);
    release_finder(&finder);
    return ok;
}

struct v2_finder *v2_follow(struct dump *dump, struct error *error) {
    struct v2_finder *finder = calloc(1, sizeof *finder);
    if (finder)
        finder->dump = dump;
    else
        out_of_memory(error);
    return finder;
}

void v2_finder_free(struct v2_finder *finder) {
    if (finder)
        release_finder(finder);
    free(finder);
}

static bool is_of_records(size_t file) {
    return file == V2_EXECUTION || file == V2_TRACES;
}

/* A set joins a run once it has ops or records, since only then does it show what it is. */
static bool admit(struct v2_finder *finder, struct v2_set *set) {
    for (size_t file = 0; file < V2_FILE_COUNT; file++)
        set->is_empty[file] = set->members[file] != NO_MEMBER && !set->cursors[file].size;
    set->has_program = v2_has_bytes(set, V2_GRAPHS) || v2_has_bytes(set, V2_EXECUTION);
    if (!v2_read_metadata(finder->dump, set, finder->error))
        return false;
    if (set->run && !set->run->run->name)
        set->run->run->name = set->run_id;
    const bool has_records = set->cursors[V2_GRAPHS].last_size ||
                             set->cursors[V2_EXECUTION].last_size ||
                             set->cursors[V2_TRACES].last_size;
    if (set->run ||
        (dump_may_grow(finder->dump) &&
         (!has_records || (!set->metadata_count && ++set->looks_waited <= MOST_LOOKS_WAITED))))
        return true;
    return group_set(finder, set);
}

static bool report_shrunk(struct dump *dump, uint32_t member, struct error *error) {
    const char *path = store_member_path(dump->store, member, &dump->arena, error);
    return path &&
           dump_add_problem(dump,
                            problem_new(&dump->arena, error, SEVERITY_DAMAGE, "unreadable", path,
                                        "the file shrank while it was being followed"),
                            error);
}

static bool move_cursors(struct dump *dump, struct v2_set *set, struct error *error) {
    for (size_t file = 0; file < V2_FILE_COUNT; file++) {
        struct v2_cursor *cursor = &set->cursors[file];
        if (set->run && is_of_records(file)) {
            set->run->source.is_idle &= cursor->last_size <= cursor->end;
            cursor->end = cursor->last_size;
        } else if (set->run && file != V2_METADATA) {
            set->run->has_unread_program |= cursor->size > cursor->end;
        }
        if (cursor->size < cursor->last_size && !report_shrunk(dump, set->members[file], error))
            return false;
        dump->following->has_grown |= cursor->size > cursor->last_size;
        cursor->last_size = cursor->size;
    }
    return true;
}

static bool load_new_program(struct v2_run *run, struct error *error) {
    /* A step is noted before its records are written, whether or not it has new ops. */
    if (!run->has_unread_program && dump_may_grow(run->source.dump))
        return run->source.is_idle || v2_read_notes(run, error);
    run->has_new_program |= run->has_unread_program;
    run->has_unread_program = false;
    return v2_load_program(run, error) && v2_revise_sites(run, error);
}

bool v2_catch_up(struct v2_finder *finder, struct error *error) {
    struct dump *dump = finder->dump;
    finder->error = error;
    bool ok = find_sets(finder);
    for (size_t i = 0; ok && i < finder->sets.count; i++) {
        struct v2_set *set = finder->sets.items[i];
        ok = admit(finder, set) && (dump_may_grow(dump) || report_missing_files(dump, set, error));
        if (ok && set->run)
            set->run->source.is_idle = dump_may_grow(dump);
    }
    for (size_t i = 0; ok && i < finder->sets.count; i++)
        ok = move_cursors(dump, finder->sets.items[i], error);
    for (size_t i = 0; ok && i < finder->sets.count; i++) {
        struct v2_set *set = finder->sets.items[i];
        if (set->run && set == set->run->sets.items[0])
            ok = load_new_program(set->run, error);
    }
    return ok;
}
