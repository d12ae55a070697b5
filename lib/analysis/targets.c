#include "analysis/targets.h"

#include <inttypes.h>
#include <stdio.h>

#include "analysis/nearest.h"

struct target_name {
    struct target *whole;
    struct map by_ordinal;
};

const char *find_slice(const char *text) {
    const char *start = strrchr(text, '[');
    const bool is_slice =
        start && !strpbrk(start, "'\"@") && (ends_with(start, "]") || !strchr(start, ']'));
    return is_slice ? start : strchr(text, '\0');
}

bool target_parse(struct target *target, const char *text, struct arena *arena,
                  struct error *error) {
    const char *end = find_slice(text);
    if (end == text)
        return FAIL(error, FAULT_FATAL, "a tensor's name is missing");
    if (*end && !slice_parse(end, &target->slice, arena, error))
        return false;
    target->spelled = arena_copy(arena, text, (size_t)(end - text), error);
    const char *at = memrchr(text, '@', (size_t)(end - text));
    target->ordinal = UNKNOWN;
    if (at && parse_digits(at + 1, end, &target->ordinal))
        end = at;
    int32_t slot;
    const size_t node_size = split_slot(text, (size_t)(end - text), &slot);
    if (node_size > MAX_NAME_SIZE)
        return FAIL(error, FAULT_FATAL, "a name is longer than %d bytes", MAX_NAME_SIZE);
    target->name = arena_format(arena, error, "%.*s:%" PRId32, (int)node_size, text, slot);
    return target->spelled && target->name;
}

/* The same record twice with no slice is asked for once; so lists stay as short as typed. */
static bool append(struct target **chain, struct target *target) {
    for (; *chain; chain = &(*chain)->same) {
        if (!(*chain)->slice.count && !target->slice.count)
            return false;
    }
    *chain = target;
    return true;
}

bool targets_add(struct targets *targets, const char *text, struct error *error) {
    return targets_add_timed(targets, text, 0, error);
}

bool targets_add_timed(struct targets *targets, const char *text, int64_t time_us,
                       struct error *error) {
    struct target *target = ARENA_NEW(&targets->arena, struct target, error);
    if (!target || !target_parse(target, text, &targets->arena, error))
        return false;
    struct target_name *named = map_get_text(&targets->by_name, target->name);
    if (!named) {
        named = ARENA_NEW(&targets->arena, struct target_name, error);
        if (!named || !map_put_text(&targets->by_name, target->name, named, error))
            return false;
    }
    const bool is_ref = target->ordinal != UNKNOWN;
    target->time_us = is_ref ? time_us : 0;
    struct target *chain = map_get(&named->by_ordinal, &target->ordinal, sizeof target->ordinal);
    if (!append(is_ref ? &chain : &named->whole, target))
        return true;
    targets->unfound_refs += is_ref;
    targets->has_whole_names |= !is_ref;
    return ARRAY_PUSH(targets->all, target, error) &&
           (!is_ref ||
            map_put(&named->by_ordinal, &chain->ordinal, sizeof chain->ordinal, chain, error));
}

void targets_reset(struct targets *targets) {
    for (size_t i = 0; i < targets->all.count; i++) {
        struct target *target = targets->all.items[i];
        targets->unfound_refs += target->found && target->ordinal != UNKNOWN;
        target->found = target->served = target->refused = false;
    }
}

void targets_release(struct targets *targets) {
    for (size_t i = 0; i < targets->by_name.capacity; i++) {
        struct target_name *named = targets->by_name.slots[i].value;
        if (named)
            map_release(&named->by_ordinal);
    }
    map_release(&targets->by_name);
    free(targets->all.items);
    arena_release(&targets->arena);
    *targets = (struct targets){0};
}

const char *fed_name(const struct tensor_name *name, char buffer[VALUE_TEXT_SIZE]) {
    size_t size;
    const char *node = find_fed_node(name->node, &size);
    if (!node)
        return NULL;
    const char *slot = node + size + 1;
    snprintf(buffer, VALUE_TEXT_SIZE, "%.*s:%.*s", (int)size, node, (int)strcspn(slot, "_"), slot);
    return buffer;
}

static void look_up(const struct targets *targets, const struct tensor_name *name,
                    const struct target_name *named[2]) {
    char buffer[VALUE_TEXT_SIZE];
    const char *fed = fed_name(name, buffer);
    named[0] = map_get_text(&targets->by_name, name->text);
    named[1] = fed ? map_get_text(&targets->by_name, fed) : NULL;
}

bool targets_have_name(const struct targets *targets, const struct tensor_name *name) {
    const struct target_name *named[2];
    look_up(targets, name, named);
    return named[0] || named[1];
}

size_t targets_of(const struct targets *targets, const struct record *record,
                  struct target *chains[TARGET_CHAINS]) {
    const struct target_name *named[2];
    look_up(targets, record->site->name, named);
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(named); i++) {
        if (!named[i])
            continue;
        struct target *exact =
            map_get(&named[i]->by_ordinal, &record->ordinal, sizeof record->ordinal);
        if (named[i]->whole)
            chains[count++] = named[i]->whole;
        if (exact)
            chains[count++] = exact;
    }
    return count;
}

bool targets_mark(struct targets *targets, const struct record *record) {
    struct target *chains[TARGET_CHAINS];
    const size_t count = targets_of(targets, record, chains);
    for (size_t i = 0; i < count; i++) {
        for (struct target *target = chains[i]; target; target = target->same) {
            targets->unfound_refs -= !target->found && target->ordinal != UNKNOWN;
            target->found = true;
            if (target->time_us && record->time_us > 0 && target->time_us != record->time_us)
                targets->outdated = target;
        }
    }
    return count > 0;
}

void target_explain(const struct target *target, const struct catalog *catalog,
                    const int64_t *counts, size_t count_size, struct error *error) {
    struct nearest nearest = {.wanted = target->name, .wanted_size = strlen(target->name)};
    for (size_t id = 0; id < MIN(catalog->names.count, count_size); id++) {
        char buffer[VALUE_TEXT_SIZE];
        const struct tensor_name *name = catalog->names.items[id];
        const char *fed = fed_name(name, buffer);
        if (!counts[id])
            continue;
        const bool is_named =
            text_is(name->text, target->name) || (fed && text_is(fed, target->name));
        if (is_named && target->ordinal < counts[id]) {
            error_set(error, FAULT_FATAL, "no record '%s': only some of that tensor's are here",
                      target->spelled);
            return;
        }
        if (is_named) {
            error_set(error, FAULT_FATAL,
                      "no record '%s': the last of that tensor is %s@%" PRId64
                      "; @ counts its records, and is not the step",
                      target->spelled, name->text, counts[id] - 1);
            return;
        }
        nearest_offer(&nearest, name->text);
    }
    error_set(error, FAULT_FATAL, "no tensor '%.1000s'", target->spelled);
    nearest_explain(&nearest, error);
}
