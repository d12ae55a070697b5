#include "dump/dump.h"

#include <limits.h>
#include <stdio.h>

#include "dump/arrays.h"
#include "dump/checkpoints.h"
#include "dump/follow.h"
#include "dump/foreign.h"
#include "dump/part.h"
#include "dump/scalars.h"
#include "dump/v1/v1.h"
#include "dump/v2/v2.h"
#include "store/archive.h"

static bool debugger_claim(struct dump *dump, struct error *error) {
    return v1_claim(dump, error) && v2_claim(dump, error);
}

/*
 * Each looks through the store's members, and adds a source for whatever is its own. The first to
 * find anything has the store: what lies beside a dump is no part of it.
 */
static bool (*const readers[])(struct dump *dump, struct error *error) = {
    debugger_claim, checkpoints_claim, arrays_claim, scalars_claim};

struct dump *dump_new(const char *path, struct store *store, unsigned threads,
                      struct error *error) {
    struct dump *dump = calloc(1, sizeof *dump);
    if (!dump) {
        store_free(store);
        out_of_memory(error);
        return NULL;
    }
    catalog_init(&dump->catalog);
    dump->store = store;
    dump->kernels = kernels_for(cpu_level());
    dump->crc32c = crc32c_for(cpu_level());
    threads = MIN(threads ? threads : cpu_count(), MAX_THREADS);
    dump->path = arena_string(&dump->arena, path, error);
    dump->pool = pool_new(threads, error);
    dump->workspaces = calloc(threads, sizeof *dump->workspaces);
    if (!dump->path || !dump->pool || !dump->workspaces) {
        dump_close(dump);
        out_of_memory(error);
        return NULL;
    }
    dump->threads = threads;
    for (unsigned i = 0; i < threads; i++)
        dump->workspaces[i].reader.store = dump->workspaces[i].second_reader.store = store;
    return dump;
}

static bool report_unlisted_folders(struct dump *dump, struct error *error) {
    for (uint32_t i = 0; i < dump->store->folders.count; i++) {
        const int failure = dump->store->folders.items[i].failure;
        if (!failure)
            continue;
        const char *path = store_path_in(dump->store, i, "", &dump->arena, error);
        if (!path || !dump_add_problem(dump,
                                       problem_new(&dump->arena, error, SEVERITY_DAMAGE,
                                                   "unreadable", path, "%s", strerror(failure)),
                                       error))
            return false;
    }
    return true;
}

static bool report_passed_over(struct dump *dump, uint32_t member, const char *message,
                               struct error *error) {
    const char *path = store_member_path(dump->store, member, &dump->arena, error);
    return path && dump_add_problem(dump,
                                    problem_new(&dump->arena, error, SEVERITY_DOUBT, PASSED_OVER,
                                                path, "%s", message),
                                    error);
}

/* A link that has one of these names is either litter, or reported by its reader. */
static bool report_hidden_dumps(struct dump *dump, struct error *error) {
    static const char *const files[] = {
        "*_Debug*", "_tfdbg_[!d]*", "tfdbg_events.*", "*.index", "*.data-*", "*.np[yz]",
        "*.log",    "*.txt",        "*.json",         ".*",      NULL};
    const struct store *store = dump->store;
    bool ok = true;
    for (size_t i = 0; ok && i < store->broken_links.count; i++) {
        const uint32_t member = store->broken_links.items[i];
        ok = matches_one_of(store->members.items[member].name, files) ||
             report_passed_over(dump, member,
                                "this link cannot be followed, so any dump behind it is not read",
                                error);
    }
    for (uint32_t member = 0; ok && member < store->members.count; member++) {
        if (ends_with(store->members.items[member].name, ".tar.zst") &&
            !store_is_litter(store, member))
            ok = report_passed_over(dump, member, "a pack in a folder is not read; name it too",
                                    error);
    }
    return ok;
}

bool dump_report_notes(struct dump *dump, struct error *error) {
    static const enum severity severities[] = {[NOTE_DAMAGE] = SEVERITY_DAMAGE,
                                               [NOTE_WARNING] = SEVERITY_TAIL,
                                               [NOTE_NEWER] = SEVERITY_DOUBT};
    for (size_t i = 0; i < dump->store->notes.count; i++) {
        const struct store_note *note = &dump->store->notes.items[i];
        error_set(error, note->fault, "%s", note->text);
        struct problem *problem = problem_from_error(&dump->arena, dump->path, error);
        if (!dump_add_problem(dump, problem, error))
            return false;
        problem->severity = severities[note->level];
        problem->kind = note->level == NOTE_NEWER ? "newer_index" : problem->kind;
    }
    return true;
}

static bool explain_no_dump(const struct dump *dump, struct error *error) {
    if (dump->problems.count)
        return FAIL(error, FAULT_UNREADABLE, "%s: no dump could be read: %s: %s", dump->path,
                    dump->problems.items[0]->file, dump->problems.items[0]->message);
    const char *name, *advice = foreign_advice(&dump->workspaces->reader, &name);
    if (advice && dump->store->named_file)
        return FAIL(error, FAULT_FATAL, "%s: it is %s", dump->path, advice);
    if (advice)
        return FAIL(error, FAULT_FATAL, "%s: no dump in this folder; '%s' is %s", dump->path, name,
                    advice);
    return FAIL(error, FAULT_FATAL,
                "%s: %s; expected the tfdbg_events.* files of enable_dump_debug_info, the "
                "_tfdbg_* files of a file:// debug URL, a checkpoint, or .npy or .npz files",
                dump->path,
                dump->store->named_file   ? "not a file of a dump"
                : dump->store->is_archive ? "no dump in this archive"
                                          : "no dump in this folder");
}

/* A checkpoint goes by its prefix, which is no file. */
static struct store *open_operand(const char *path, struct error *error) {
    struct store *store;
    if (!store_open_archive(path, &store, error) || store)
        return store;
    store = store_open_path(path, error);
    char index[PATH_MAX];
    struct error of_index;
    if (store || error->fault != FAULT_MISSING || !*path ||
        snprintf(index, sizeof index, "%s.index", path) >= PATH_MAX)
        return store;
    store = store_open_path(index, &of_index);
    if (!store && of_index.fault != FAULT_MISSING)
        *error = of_index;
    return store;
}

struct dump *dump_open(const char *path, unsigned threads, struct error *error) {
    struct store *store = open_operand(path, error);
    return store ? dump_open_store(path, store, threads, error) : NULL;
}

struct dump *dump_open_store(const char *path, struct store *store, unsigned threads,
                             struct error *error) {
    struct dump *dump = dump_new(path, store, threads, error);
    if (!dump)
        return NULL;
    bool ok = report_unlisted_folders(dump, error) && dump_report_notes(dump, error);
    const size_t unlisted = dump->problems.count;
    for (size_t i = 0; ok && i < COUNT_OF(readers); i++) {
        ok = readers[i](dump, error);
        if (dump->sources.count || dump->problems.count > unlisted)
            break;
    }
    part_recognize(dump);
    if (ok && (dump->sources.count || explain_no_dump(dump, error)) &&
        (store->named_file || report_hidden_dumps(dump, error)))
        return dump;
    dump_close(dump);
    return NULL;
}

struct stream *dump_read_sources(struct dump *dump, const struct request *request,
                                 struct error *error) {
    struct stream_list list = {0};
    for (size_t i = 0; i < dump->sources.count; i++) {
        struct source *source = dump->sources.items[i];
        if (!source->is_idle &&
            !stream_list_add(&list, source->read(source, request, error), error)) {
            stream_list_release(&list);
            return NULL;
        }
    }
    return stream_list_merge(&list, error);
}

struct stream *dump_read(struct dump *dump, const struct request *request, struct error *error) {
    return (dump->part.is_numbered ? part_read : dump_read_sources)(dump, request, error);
}

bool dump_reload(const struct dump *dump, struct workspace *workspace, struct record *record,
                 struct error *error) {
    struct source *source = record->run->source;
    if (!is_ghost_file(dump, record->member) && !source->reload(source, workspace, record, error))
        return false;
    part_restore(dump, record);
    return true;
}

bool dump_load_model(struct dump *dump, struct model *model, struct dump_graphs *others,
                     struct error *error) {
    bool ok = true;
    for (size_t i = 0; ok && i < dump->sources.count; i++) {
        struct source *source = dump->sources.items[i];
        if (source->add_to_model)
            ok = source->add_to_model(source, model, error);
        else if (source->list_graphs)
            ok = source->list_graphs(source, others, error);
    }
    return ok;
}

void dump_close(struct dump *dump) {
    if (!dump)
        return;
    pool_free(dump->pool);
    following_free(dump->following);
    for (size_t i = 0; i < dump->sources.count; i++)
        dump->sources.items[i]->free(dump->sources.items[i]);
    for (unsigned i = 0; i < dump->threads; i++) {
        member_reader_release(&dump->workspaces[i].reader);
        member_reader_release(&dump->workspaces[i].second_reader);
        tfrecord_chunk_release(&dump->workspaces[i].chunk);
    }
    free(dump->workspaces);
    free(dump->sources.items);
    free(dump->runs.items);
    free(dump->problems.items);
    catalog_release(&dump->catalog);
    arena_release(&dump->arena);
    store_free(dump->store);
    free(dump);
}

bool dump_add_source(struct dump *dump, struct source *source, struct error *error) {
    source->dump = dump;
    if (ARRAY_PUSH(dump->sources, source, error))
        return true;
    source->free(source);
    return false;
}

struct run *dump_add_run(struct dump *dump, struct source *source, const char *format,
                         const char *name, struct error *error) {
    struct run *run = ARENA_NEW(&dump->arena, struct run, error);
    if (!run)
        return NULL;
    *run = (struct run){.dump = dump->path,
                        .source = source,
                        .name = name,
                        .format = format,
                        .id = (uint32_t)dump->runs.count,
                        .is_in_order = true,
                        .step_count = UNKNOWN};
    return ARRAY_PUSH(dump->runs, run, error) ? run : NULL;
}

bool dump_add_problem(struct dump *dump, struct problem *problem, struct error *error) {
    return problem && ARRAY_PUSH(dump->problems, problem, error);
}

struct problem *dump_damage(const struct dump *dump, uint32_t member, struct arena *arena,
                            struct error *error) {
    const char *path = store_member_path(dump->store, member, arena, error);
    if (path && dump->following && error->fault == FAULT_MISSING)
        return problem_new(arena, error, SEVERITY_TAIL, VANISHED, path,
                           "it was removed before it could be read");
    return path ? problem_from_error(arena, path, error) : NULL;
}

struct problem *dump_chunk_damage(const struct dump *dump, uint32_t member,
                                  const struct tfrecord_chunk *chunk, struct arena *arena,
                                  struct error *error) {
    *error = chunk->damage;
    struct problem *problem = dump_damage(dump, member, arena, error);
    if (problem && chunk->damage.fault == FAULT_TORN)
        problem->severity = SEVERITY_TAIL;
    return problem;
}
