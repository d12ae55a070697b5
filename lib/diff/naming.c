#include "diff/naming.h"

#include <inttypes.h>

#include "analysis/targets.h"

/* A lookahead has an equals sign too, so the last one ends the regex. */
bool renames_add(struct renames *renames, const char *text, struct error *error) {
    const char *equals = strrchr(text, '=');
    if (!equals || equals == text)
        return FAIL(error, FAULT_FATAL, "'%.200s' is not REGEX=TEXT", text);
    char *pattern = strndup(text, (size_t)(equals - text));
    if (!pattern)
        return out_of_memory(error);
    const struct rename rename = {regex_compile(pattern, error), equals + 1};
    free(pattern);
    if (rename.regex && ARRAY_PUSH(renames->list, rename, error))
        return true;
    regex_free(rename.regex);
    return false;
}

void renames_release(struct renames *renames) {
    for (size_t i = 0; i < renames->list.count; i++)
        regex_free(renames->list.items[i].regex);
    free(renames->list.items);
}

static const char *rename_node(struct naming *naming, const char *node, struct error *error) {
    char buffers[2][MAX_NAME_SIZE + 1];
    for (size_t i = 0; naming->renames && i < naming->renames->list.count; i++) {
        const struct rename *rename = &naming->renames->list.items[i];
        if (!regex_replace(rename->regex, node, rename->replacement, buffers[i % 2],
                           sizeof buffers[0], error)) {
            error_prefix(error, "--rename");
            return NULL;
        }
        node = buffers[i % 2];
    }
    return arena_string(&naming->arena, node, error);
}

static const char *plain_name(struct naming *naming, const struct tensor_name *name,
                              struct error *error) {
    static const char *const calls[] = {"__inference_*", "__forward_*", "__backward_*", NULL};
    char buffer[VALUE_TEXT_SIZE];
    const char *fed = fed_name(name, buffer), *last = strrchr(name->node, '_');
    int64_t number;
    if (fed)
        return arena_string(&naming->arena, fed, error);
    if (matches_one_of(name->node, calls) && parse_digits(last + 1, strchr(last, '\0'), &number))
        return arena_format(&naming->arena, error, "%.*s:%" PRId32, (int)(last - name->node),
                            name->node, name->slot);
    return name->text;
}

bool naming_get(struct naming *naming, const struct tensor_name *name, struct paired_name *paired,
                struct error *error) {
    if (!ARRAY_COVER(naming->by_id, name->id, error))
        return false;
    struct paired_name *known = &naming->by_id.items[name->id];
    if (!known->plain) {
        struct tensor_name renamed = *name;
        renamed.node = rename_node(naming, name->node, error);
        if (!renamed.node)
            return false;
        renamed.text = known->renamed =
            arena_format(&naming->arena, error, "%s:%" PRId32, renamed.node, name->slot);
        known->plain = renamed.text ? plain_name(naming, &renamed, error) : NULL;
    }
    *paired = *known;
    return known->plain != NULL;
}

void naming_release(struct naming *naming) {
    free(naming->by_id.items);
    arena_release(&naming->arena);
}
