#include "run/feeds.h"

#include <inttypes.h>
#include <unistd.h>

#include "cli/report.h"
#include "engine/feed.h"

struct stepped_feed {
    const char *name;
    struct ndarray *slices;
};

static bool names_file(const char *value) {
    return ends_with(value, ".npy") || ends_with(value, ".npz");
}

/* JSON comes first, so that no file can change what "3" means. */
static struct ndarray *read_json_or_file(struct heap *heap, const char *name,
                                         const struct dtype *dtype, const char *value,
                                         bool *is_file, struct error *error) {
    *is_file = false;
    struct ndarray *array = names_file(value) ? NULL : feed_from_json(heap, value, dtype, error);
    if (array || (!names_file(value) && error->fault != FAULT_MALFORMED))
        return array;
    *is_file = names_file(value) || access(value, F_OK) == 0;
    if (*is_file)
        return feed_from_file(heap, value, name, error);
    const struct error cause = *error;
    error_set(error, FAULT_FATAL, "there is no file '%.100s', and %.200s%s", value, cause.text,
              dtype && dtype->class == CLASS_STRING ? "; put a string in double quotes" : "");
    return NULL;
}

struct ndarray *read_value(struct heap *heap, const char *name, const struct dtype *dtype,
                           const char *value, struct error *error) {
    return read_json_or_file(heap, name, dtype, value, &(bool){false}, error);
}

static struct ndarray *read_feed(struct feeding *feeding, struct session *session,
                                 struct heap *heap, const char *name, const char *value) {
    struct declaration declared;
    struct error error;
    require(session_describe(session, name, &declared, &error), &error);
    bool is_file;
    struct ndarray *array = read_json_or_file(heap, name, declared.dtype, value, &is_file, &error);
    /* JSON has no dtype of its own, so it takes even a guess that the session would not. */
    if (array && !is_file && !declared.is_certain) {
        struct ndarray *numbers = array;
        declared.shape.rank = UNKNOWN;
        array = feed_adapt(numbers, &declared, &error);
        drop(numbers);
    }
    if (!array)
        die("the feed of %s: %s", name, error.text);
    require(!is_file || ARRAY_PUSH(feeding->files, value, &error), &error);
    return array;
}

static const char *split_name(struct feeding *feeding, const char *argument, const char **value) {
    const char *sign = strchr(argument, '=');
    struct error error;
    if (!sign || sign == argument)
        usage_error("a feed is NAME=FILE.npy or NAME=JSON, not '%s'", argument);
    const char *name = arena_copy(&feeding->arena, argument, (size_t)(sign - argument), &error);
    require(name, &error);
    *value = sign + 1;
    return name;
}

static void feed_slice(const struct stepped_feed *feed, struct session *session, int64_t step) {
    struct ndarray *slices = feed->slices;
    struct error error;
    struct ndarray *slice =
        ndarray_view(slices, step % slices->dims[0] * ndarray_span(slices, 1, slices->rank),
                     slices->rank - 1, slices->dims + 1, &error);
    require(slice && session_feed(session, feed->name, slice, &error), &error);
    drop(slice);
}

static void start_series(struct feeding *feeding, struct session *session, struct stepped_feed feed,
                         int64_t steps) {
    const int64_t count = feed.slices->rank ? feed.slices->dims[0] : 0;
    struct error error;
    require(ARRAY_PUSH(feeding->series, feed, &error), &error);
    if (count < MAX(steps, 1))
        die("the feed of %s has the shape %s, which is too few slices for %" PRId64 " steps",
            feed.name, SHAPE_TEXT(feed.slices), MAX(steps, 1));
    if (steps == UNKNOWN && count > 1)
        note("warning: the feed of %s has %" PRId64
             " slices, and without --steps only the first is run",
             feed.name, count);
    feed_slice(&feed, session, 0);
}

void feeding_start(struct feeding *feeding, struct session *session, int64_t steps) {
    struct runtime *runtime = &session->engine->runtime;
    const size_t fixed_count = feeding->fixed.list.count, assets = session->feeds.values.count;
    for (size_t i = 0; i < fixed_count + feeding->stepped.list.count; i++) {
        const char *value,
            *name = split_name(feeding,
                               i < fixed_count ? feeding->fixed.list.items[i]
                                               : feeding->stepped.list.items[i - fixed_count],
                               &value);
        struct ndarray *array = read_feed(
            feeding, session, i < fixed_count ? &runtime->heap : &runtime->spare, name, value);
        struct error error;
        if (i < fixed_count) {
            require(session_feed(session, name, array, &error), &error);
            drop(array);
        } else {
            start_series(feeding, session, (struct stepped_feed){name, array}, steps);
        }
        if (session->feeds.values.count <= assets + i)
            die("%s is fed twice", name);
    }
}

void feeding_advance(const struct feeding *feeding, struct session *session, int64_t step) {
    for (size_t i = 0; i < feeding->series.count; i++)
        feed_slice(&feeding->series.items[i], session, step);
}

void feeding_release(struct feeding *feeding) {
    for (size_t i = 0; i < feeding->series.count; i++)
        drop(feeding->series.items[i].slices);
    free(feeding->series.items);
    free(feeding->files.items);
    free(feeding->fixed.list.items);
    free(feeding->stepped.list.items);
    arena_release(&feeding->arena);
}
