#include "dump/v2/audit.h"

#include <inttypes.h>

#include "base/text.h"
#include "dump/v2/sites.h"

enum { DEFAULT_RING_SIZE = 1000 };

struct eager_tensor {
    int64_t id;
    bool made;
};

struct finding {
    const char *kind, *message;
    bool excused; /* by damage that is reported already */
};

static struct finding check_trace(const struct v2_run *run, const struct site *site) {
    if (!site->node)
        return (struct finding){"unknown_node", "it is traced, but no graph has the op",
                                run->graphs_damaged};
    if ((size_t)site->name->slot >= site->node->output_count)
        return (struct finding){"malformed", "a trace is of an output that the op lacks", false};
    return (struct finding){0};
}

static struct finding check_output(const struct v2_run *run, const struct record *record) {
    const struct eager_site *eager = (const struct eager_site *)record->site;
    if (eager->lacks_frames)
        return (struct finding){"unknown_source",
                                "its stack has frames that the dump does not hold",
                                run->frames_damaged};
    if (eager->lacks_device)
        return (struct finding){"unknown_device", "it is on a device that the dump does not name",
                                run->graphs_damaged};
    if (record->slot_unknown)
        return (struct finding){"unchecked",
                                "not every output has a tensor, and nothing tells which do", true};
    return (struct finding){0};
}

static struct eager_tensor *tensor_with_id(struct v2_audit *audit, int64_t id, bool *is_new,
                                           struct error *error) {
    struct eager_tensor *tensor = map_get(&audit->tensors, &id, sizeof id);
    *is_new = !tensor;
    if (tensor)
        return tensor;
    tensor = ARENA_NEW(&audit->arena, struct eager_tensor, error);
    if (!tensor)
        return NULL;
    tensor->id = id;
    return map_put(&audit->tensors, &tensor->id, sizeof id, tensor, error) ? tensor : NULL;
}

static bool check_call(struct v2_audit *audit, const struct entry *entry, struct finding *finding,
                       struct error *error) {
    const struct call *call = entry->detail;
    bool is_new;
    for (size_t i = 0; i < call->input_count; i++) {
        if (!tensor_with_id(audit, call->input_ids[i], &is_new, error))
            return false;
    }
    for (size_t i = 0; i < call->output_count; i++) {
        struct eager_tensor *tensor = tensor_with_id(audit, call->output_ids[i], &is_new, error);
        if (!tensor)
            return false;
        if (!is_new)
            *finding =
                tensor->made
                    ? (struct finding){"malformed", "an earlier op made the same tensor", false}
                    : (struct finding){"causality", "its output was used before it ran", false};
        tensor->made = true;
    }
    return true;
}

void v2_audit_note_call(struct v2_audit *audit, const struct entry *call) {
    const struct eager_site *eager = (const struct eager_site *)call->record.site;
    if (audit->has_made_variable || audit->uses_unmade_variable)
        return;
    audit->has_made_variable = text_is(eager->site.op, "VarHandleOp");
    audit->uses_unmade_variable =
        (eager->work & WORK_WRITES) || text_is(eager->site.op, "ReadVariableOp");
}

bool v2_audit_entry(struct v2_audit *audit, const struct entry *entry, struct problem **problem,
                    struct error *error) {
    const struct record *record = &entry->record;
    const struct site *site = record->site;
    struct finding finding = {0};
    if (entry->kind == ENTRY_CALL) {
        if (!check_call(audit, entry, &finding, error))
            return false;
    } else if (entry->kind == ENTRY_RECORD) {
        if (!ARRAY_COVER(audit->checked, site->id, error))
            return false;
        if (!audit->checked.items[site->id])
            finding = site->kind == KIND_GRAPH ? check_trace(audit->run, site)
                                               : check_output(audit->run, record);
        audit->checked.items[site->id] = true;
    }
    if (!finding.kind)
        return true;
    const char *path =
        store_member_path(audit->run->source.dump->store, record->member, &audit->arena, error);
    *problem = path ? problem_new(&audit->arena, error,
                                  finding.excused ? SEVERITY_DOUBT : SEVERITY_INCONSISTENCY,
                                  finding.excused ? "unchecked" : finding.kind, path,
                                  "record %" PRId64 ": %s", record->index, finding.message)
                    : NULL;
    if (!*problem)
        return false;
    (*problem)->node = site->name->node;
    (*problem)->step = record->step;
    return true;
}

bool v2_audit_history(struct v2_audit *audit, int64_t executions, int64_t traces,
                      struct problem **problem, struct error *error) {
    const struct v2_run *run = audit->run;
    const char *sign = NULL;
    if (executions == DEFAULT_RING_SIZE || traces == DEFAULT_RING_SIZE)
        sign = "a file has exactly the 1000 records of the default ring buffer";
    else if (audit->uses_unmade_variable)
        sign = "variables are used before any is made, so recording began late or a ring buffer "
               "dropped the start";
    else if (!executions && !traces && run->graphs.count)
        sign = "there are graphs but no records, as when a job is killed with its ring buffer on";
    /* tfdump-record uses no ring buffer, and begins late on purpose. */
    if (!sign || run->sets.items[0]->notes != NO_MEMBER)
        return true;
    const char *path = store_path_in(run->source.dump->store, run->sets.items[0]->folder, "",
                                     &audit->arena, error);
    *problem =
        path ? problem_new(&audit->arena, error, SEVERITY_DOUBT, TRUNCATED, path,
                           "history is likely lost: %s; circular_buffer_size=-1 keeps it all", sign)
             : NULL;
    return *problem != NULL;
}

void v2_audit_release(struct v2_audit *audit) {
    free(audit->checked.items);
    map_release(&audit->tensors);
    arena_release(&audit->arena);
}
