#include "dump/v2/loop.h"

#include "base/text.h"
#include "dump/v2/file_stream.h"

enum {
    /* The search ends when training has come round this often, or after this many executions. */
    ENOUGH_TURNS = 4,
    MOST_SAMPLED = 100000,
};

/* How surely a call marks a turn of training. */
enum rank { RANK_OP, RANK_FUNCTION, RANK_WRITE, RANK_GRADIENTS, RANK_UPDATE, RANK_TRAINS };

/* The calls in the sample that share a key or an identity. */
struct group {
    uint64_t key;
    const struct eager_site *site;
    size_t first, last, count;
    size_t turns; /* in how many of the turns looked at it was seen, each in a row */
};

struct sampled_call {
    struct group *by_key, *by_identity;
};

struct sample {
    ARRAY(struct sampled_call) calls;
    struct map by_key, by_identity;
    struct arena arena;
    bool ran_out;
};

static bool trains(unsigned work) {
    return (work & WORK_GRADIENTS) && (work & WORK_WRITES);
}

static enum rank rank_of(const struct eager_site *site) {
    if (trains(site->work))
        return RANK_TRAINS;
    if (site->work & WORK_UPDATES)
        return RANK_UPDATE;
    if (site->work & WORK_GRADIENTS)
        return RANK_GRADIENTS;
    if (site->work & WORK_WRITES)
        return RANK_WRITE;
    return site->is_function ? RANK_FUNCTION : RANK_OP;
}

uint64_t v2_anchor_key(const struct entry *call) {
    const struct eager_site *eager = (const struct eager_site *)call->record.site;
    const struct call *detail = call->detail;
    const char *name = eager->site.graph_name;
    /* A training function is one and the same wherever it is called from. */
    if (trains(eager->work) && name)
        return hash_bytes(name, strlen(name), 0);
    if (!(eager->work & WORK_WRITES))
        return eager->identity;
    /* An optimizer updates each variable from the same line, or by a function traced for it. */
    if (eager->is_function)
        return hash_bytes(eager->site.op, strlen(eager->site.op), 0);
    return hash_bytes(detail->input_ids, detail->input_count ? sizeof *detail->input_ids : 0,
                      eager->identity);
}

static struct group *count_call(struct sample *sample, struct map *groups, uint64_t key,
                                const struct eager_site *site, struct error *error) {
    struct group *group = map_get(groups, &key, sizeof key);
    if (!group) {
        group = ARENA_NEW(&sample->arena, struct group, error);
        if (!group)
            return NULL;
        *group = (struct group){.key = key, .site = site, .first = sample->calls.count};
        if (!map_put(groups, &group->key, sizeof key, group, error))
            return NULL;
    }
    group->last = sample->calls.count;
    group->count++;
    return group;
}

static bool take_sample(struct stream *executions, struct sample *sample, struct error *error) {
    while (sample->calls.count < MOST_SAMPLED) {
        struct entry *entry;
        if (!executions->next(executions, &entry, error))
            return false;
        sample->ran_out = !entry;
        if (!entry)
            break;
        if (entry->kind != ENTRY_CALL)
            continue;
        const struct eager_site *site = (const struct eager_site *)entry->record.site;
        const struct sampled_call call = {
            count_call(sample, &sample->by_key, v2_anchor_key(entry), site, error),
            count_call(sample, &sample->by_identity, site->identity, site, error),
        };
        if (!call.by_key || !call.by_identity || !ARRAY_PUSH(sample->calls, call, error))
            return false;
        if (rank_of(site) >= RANK_UPDATE && call.by_key->count == ENOUGH_TURNS)
            break;
    }
    return true;
}

/* How many executions its turns would cover. A loop in the program's set-up covers few. */
static double reach_of(const struct group *group) {
    const double count = (double)group->count;
    return count < 2 ? 0 : (double)(group->last - group->first) * count / (count - 1);
}

static bool is_better(const struct group *group, const struct group *best) {
    const enum rank rank = rank_of(group->site);
    if (!best || rank != rank_of(best->site))
        return !best || rank > rank_of(best->site);
    /* Of updates, the last of a turn. Where nothing trains, the outermost loop. */
    if (rank >= RANK_GRADIENTS)
        return group->count + 1 >= best->count;
    return group->count < best->count;
}

static const struct group *choose_anchor(const struct sample *sample) {
    double widest = 0;
    for (size_t i = 0; i < sample->calls.count; i++)
        widest = MAX(widest, reach_of(sample->calls.items[i].by_key));
    const struct group *best = NULL;
    for (size_t i = 0; i < sample->calls.count; i++) {
        const struct group *group = sample->calls.items[i].by_key;
        const bool qualifies = rank_of(group->site) >= RANK_GRADIENTS ||
                               (group->count > 1 && 2 * reach_of(group) >= widest);
        if (group->first == i && qualifies && is_better(group, best))
            best = group;
    }
    return best;
}

/* Keras does its own bookkeeping between calls, and fetches the batch inside them. */
static bool is_keras_step(const struct eager_site *site) {
    static const char *const names[] = {"train_function", "multi_step_on_iterator",
                                        "one_step_on_iterator", NULL};
    return site->site.graph_name && is_one_of(site->site.graph_name, names);
}

/* Of the calls that are in every turn, the one that the program came to first. */
static const struct group *choose_head(const struct sample *sample, const struct group *anchor) {
    const struct sampled_call *calls = sample->calls.items;
    const struct group *head = calls[anchor->first].by_identity;
    if (is_keras_step(anchor->site))
        return head;
    size_t turns = 0;
    for (size_t i = anchor->first + 1; i <= anchor->last && turns < ENOUGH_TURNS - 1; i++) {
        calls[i].by_identity->turns += calls[i].by_identity->turns == turns;
        turns += calls[i].by_key == anchor;
    }
    /* A ring buffer starts anywhere in a turn; then the program's text has to tell. */
    const bool starts_inside = calls[0].by_identity->turns == turns;
    for (size_t i = anchor->last + 1; turns && i--;) {
        const struct group *group = calls[i].by_identity;
        if (group->first != i || group->turns != turns)
            continue;
        if (!starts_inside || group->site->position == head->site->position
                ? group->first < head->first
                : group->site->position < head->site->position)
            head = group;
    }
    return head;
}

bool v2_find_loop(const struct v2_run *run, struct v2_loop *loop, struct error *error) {
    const struct request request = {.depth = DEPTH_NONE};
    struct sample sample = {0};
    struct stream *executions = v2_read_files(run, V2_EXECUTION, V2_OLD_AND_NEW, &request, error);
    const bool ok = executions && take_sample(executions, &sample, error);
    stream_close(executions);
    const struct group *anchor = ok ? choose_anchor(&sample) : NULL;
    *loop = (struct v2_loop){0};
    if (anchor)
        *loop =
            (struct v2_loop){anchor->site, anchor->key, choose_head(&sample, anchor)->key, false};
    loop->is_final = !sample.ran_out;
    free(sample.calls.items);
    map_release(&sample.by_key);
    map_release(&sample.by_identity);
    arena_release(&sample.arena);
    return ok;
}
