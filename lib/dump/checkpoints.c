#include "dump/checkpoints.h"

#include "checkpoint/join.h"
#include "dump/payload.h"
#include "dump/roster.h"

/* A tensor's detail is its row, and its step is the place of its bundle. */
struct checkpoints {
    struct roster_source roster;
    struct bundles bundles;
};

static const struct bundle *bundle_of(const struct source *source, const struct record *record) {
    const struct checkpoints *checkpoints = (const struct checkpoints *)source;
    return checkpoints->bundles.list.items[checkpoints->roster.tensors.items[record->locator].step];
}

/* Turns the error into damage to a shard, or to the index if that is UNKNOWN. Either may be
 * missing. */
static struct problem *damage(const struct dump *dump, const struct bundle *bundle, int64_t shard,
                              struct arena *arena, struct error *error) {
    const char *name = shard == UNKNOWN ? arena_format(arena, error, "%s.index", bundle->name)
                                        : bundle_shard_name(bundle, shard, arena, error);
    const char *path = name ? store_path_in(dump->store, bundle->folder, name, arena, error) : NULL;
    return path ? problem_from_error(arena, path, error) : NULL;
}

static bool describe(struct roster_source *source, struct workspace *workspace,
                     struct member_reader *reader, struct record *record, struct problem **problem,
                     struct arena *arena, struct error *error) {
    (void)reader;
    struct dump *dump = source->source.dump;
    const struct bundle *bundle = bundle_of(&source->source, record);
    struct variable variable;
    bool ok = variable_read(&variable, bundle, roster_detail(&source->source, record), error);
    record->member = bundle->index_member;
    if (ok) {
        if (variable.pieces.count == 1)
            record->member = variable.pieces.items->shard->member;
        record->bytes = variable.bytes;
        variable.proto.tensor.encoding = ENCODING_STAGED;
        ok = payload_describe(dump, workspace, record, &variable.proto, error);
    } else if (error->fault != FAULT_FATAL) {
        error_prefix(error, record->site->name->node);
        *problem = damage(dump, bundle, variable.faulty_shard, arena, error);
        ok = *problem != NULL;
    }
    variable_release(&variable);
    return ok;
}

static bool stage_variable(const struct variable *variable, const struct bundle *bundle,
                           struct member_reader *reader, struct staging *staging,
                           struct error *error) {
    if (!variable_lies_in_place(variable))
        return variable_join(variable, bundle, reader, &staging->tensor, error);
    const struct variable_piece *piece = variable->pieces.items;
    *staging = (struct staging){variable->proto.tensor, true, piece->checksum};
    staging->tensor.encoding = ENCODING_CONTENT;
    staging->tensor.span = piece->span;
    return member_open(reader, piece->shard->member, error);
}

static bool stage(const struct source *source, const struct record *record,
                  struct member_reader *reader, struct staging *staging, struct error *error) {
    const struct bundle *bundle = bundle_of(source, record);
    struct variable variable;
    const bool ok = variable_read(&variable, bundle, roster_detail(source, record), error) &&
                    stage_variable(&variable, bundle, reader, staging, error);
    variable_release(&variable);
    return ok;
}

static void free_checkpoints(struct source *source) {
    struct checkpoints *checkpoints = (struct checkpoints *)source;
    free(checkpoints->roster.tensors.items);
    bundles_release(&checkpoints->bundles);
    free(checkpoints);
}

static bool note_damage(struct dump *dump, const struct bundle *bundle, struct error *error) {
    return dump_add_problem(dump, damage(dump, bundle, UNKNOWN, &dump->arena, error), error);
}

static bool list_variables(struct checkpoints *checkpoints, size_t step, struct error *error) {
    struct source *source = &checkpoints->roster.source;
    struct dump *dump = source->dump;
    struct bundle *bundle = checkpoints->bundles.list.items[step];
    struct run *run = dump_add_run(dump, source, "checkpoint", bundle->prefix, error);
    if (!run || (!bundle_open(bundle, &dump->workspaces->reader, dump->crc32c, error) &&
                 !note_damage(dump, bundle, error)))
        return false;
    run->step_count = (int64_t)checkpoints->bundles.list.count;
    for (size_t i = 0; i < bundle->table.rows.count; i++) {
        const struct table_row *row = &bundle->table.rows.items[i];
        const char *key = (const char *)row->key;
        if (!is_variable_row(row))
            continue;
        const bool added =
            strlen(key) == row->key_size
                ? roster_add(&checkpoints->roster, key, run, (int64_t)step, row, error)
                : FAIL(error, FAULT_MALFORMED, "a name holds a NUL byte");
        if (!added && !note_damage(dump, bundle, error))
            return false;
    }
    return true;
}

bool checkpoints_claim(struct dump *dump, struct error *error) {
    struct checkpoints *checkpoints = calloc(1, sizeof *checkpoints);
    if (!checkpoints)
        return out_of_memory(error);
    struct source *source = &checkpoints->roster.source;
    *source = (struct source){
        .read = roster_read, .reload = roster_reload, .free = free_checkpoints, .stage = stage};
    checkpoints->roster.describe = describe;
    bool ok = bundles_find(&checkpoints->bundles, &dump->workspaces->reader, error);
    if (!ok || !checkpoints->bundles.list.count) {
        free_checkpoints(source);
        return ok;
    }
    ok = dump_add_source(dump, source, error);
    for (size_t step = 0; ok && step < checkpoints->bundles.list.count; step++)
        ok = list_variables(checkpoints, step, error);
    return ok;
}
