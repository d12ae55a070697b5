#include "checkpoint/bundle.h"

#include <inttypes.h>

#include "base/map.h"
#include "base/text.h"
#include "base/wire.h"

/* The version of the format that this reads, which a writer may say is too old. */
enum { READER_VERSION = 1 };

struct file_name {
    size_t prefix_size;
    bool is_index;
    struct shard shard;
};

static bool parse_file_name(const char *name, struct file_name *parsed) {
    const char *dot = strrchr(name, '.');
    if (!dot)
        return false;
    *parsed =
        (struct file_name){.prefix_size = (size_t)(dot - name), .is_index = text_is(dot, ".index")};
    const char *of = starts_with(dot, ".data-") ? strstr(dot, "-of-") : NULL;
    return parsed->is_index ||
           (of && parse_digits(dot + strlen(".data-"), of, &parsed->shard.number) &&
            parse_digits(of + strlen("-of-"), of + strlen(of), &parsed->shard.count));
}

static struct bundle *bundle_of(struct bundles *bundles, struct map *by_prefix,
                                const struct store *store, const struct member *member,
                                size_t prefix_size, struct error *error) {
    const char *prefix =
        arena_format(&bundles->arena, error, "%s%s%.*s", store->folders.items[member->folder].path,
                     member->folder ? "/" : "", (int)prefix_size, member->name);
    struct bundle *bundle = prefix ? map_get_text(by_prefix, prefix) : NULL;
    if (bundle || !prefix)
        return bundle;
    bundle = ARENA_NEW(&bundles->arena, struct bundle, error);
    if (!bundle || !ARRAY_PUSH(bundles->list, bundle, error) ||
        !map_put_text(by_prefix, prefix, bundle, error))
        return NULL;
    bundle->prefix = prefix;
    bundle->name = prefix + strlen(prefix) - prefix_size;
    bundle->folder = member->folder;
    return bundle;
}

static bool group_files(struct bundles *bundles, const struct store *store, struct error *error) {
    struct file_name named = {0}, file;
    if (store->named_file && !parse_file_name(store->named_file, &named))
        return true;
    struct map by_prefix = {0};
    bool ok = true;
    for (uint32_t i = 0; ok && i < store->members.count; i++) {
        const struct member *member = &store->members.items[i];
        if (!parse_file_name(member->name, &file) ||
            (store->named_file ? file.prefix_size != named.prefix_size ||
                                     memcmp(member->name, store->named_file, file.prefix_size) != 0
                               : store_is_litter(store, i)))
            continue;
        struct bundle *bundle =
            bundle_of(bundles, &by_prefix, store, member, file.prefix_size, error);
        file.shard.member = i;
        ok = bundle && (file.is_index || ARRAY_PUSH(bundle->shards, file.shard, error));
        if (ok && file.is_index) {
            bundle->has_index = true;
            bundle->index_member = i;
        }
    }
    map_release(&by_prefix);
    return ok;
}

static int by_prefix(const void *left, const void *right) {
    return compare_naturally((*(struct bundle *const *)left)->prefix,
                             (*(struct bundle *const *)right)->prefix);
}

bool bundles_find(struct bundles *bundles, struct member_reader *reader, struct error *error) {
    if (!group_files(bundles, reader->store, error))
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < bundles->list.count; i++) {
        struct bundle *bundle = bundles->list.items[i];
        struct error ignored;
        /* Other programs write .index files too. */
        if (bundle->shards.count ||
            (member_open(reader, bundle->index_member, &ignored) && sorted_table_has_magic(reader)))
            bundles->list.items[kept++] = bundle;
    }
    bundles->list.count = kept;
    ARRAY_SORT(bundles->list, by_prefix);
    return true;
}

void bundles_release(struct bundles *bundles) {
    for (size_t i = 0; i < bundles->list.count; i++) {
        free(bundles->list.items[i]->shards.items);
        sorted_table_release(&bundles->list.items[i]->table);
    }
    free(bundles->list.items);
    arena_release(&bundles->arena);
}

static int by_count_and_number(const void *left, const void *right) {
    const struct shard *a = left, *b = right;
    return a->count != b->count ? COMPARE(a->count, b->count) : COMPARE(a->number, b->number);
}

static bool check_version(struct wire version) {
    for (struct wire_field field; wire_next(&version, &field);) {
        if (field.tag == VARINT_FIELD(2) && (int64_t)field.value > READER_VERSION)
            return FAIL(version.error, FAULT_UNREADABLE,
                        "it needs a reader of checkpoint version %" PRIu64, field.value);
    }
    return !version.failed;
}

static bool read_header(struct bundle *bundle, const struct table_row *row, struct error *error) {
    struct window window = table_row_window(row);
    struct wire wire = wire_over(&window, (struct span){0, window.size}, error);
    for (struct wire_field field; wire_next(&wire, &field);) {
        if (field.tag == VARINT_FIELD(1))
            bundle->shard_count = (int64_t)field.value;
        else if (field.tag == VARINT_FIELD(2) && field.value)
            return FAIL(error, FAULT_UNREADABLE, "it is big-endian, which is not read");
        else if (field.tag == BYTES_FIELD(3) && !check_version(wire_enter(&wire, &field)))
            return false;
    }
    return !wire.failed;
}

bool bundle_open(struct bundle *bundle, struct member_reader *reader, crc32c_function *crc32c,
                 struct error *error) {
    bundle->crc32c = crc32c;
    ARRAY_SORT(bundle->shards, by_count_and_number);
    for (size_t i = 0; i < bundle->shards.count; i++) {
        struct shard *shard = &bundle->shards.items[i];
        struct error ignored; /* it is met again when a variable is read */
        shard->is_measured = member_open(reader, shard->member, &ignored) &&
                             member_size(reader, &shard->size, &ignored);
        bundle->shard_count = shard->count; /* stands if the header is lost */
    }
    if (!bundle->has_index)
        return FAIL(error, FAULT_MISSING, "the checkpoint's index is missing");
    const bool whole = member_open(reader, bundle->index_member, error) &&
                       sorted_table_read(&bundle->table, reader, crc32c, error);
    const struct table_row *header = sorted_table_find(&bundle->table, "", 0);
    if (!header && !whole)
        return false;
    if (header ? read_header(bundle, header, error)
               : FAIL(error, FAULT_MALFORMED, "the index has no header"))
        return whole;
    bundle->table.rows.count = 0;
    return false;
}

const struct shard *bundle_shard(const struct bundle *bundle, int64_t number) {
    const struct shard wanted = {.number = number, .count = bundle->shard_count};
    if (!bundle->shards.count)
        return NULL;
    return bsearch(&wanted, bundle->shards.items, bundle->shards.count, sizeof wanted,
                   by_count_and_number);
}

char *bundle_shard_name(const struct bundle *bundle, int64_t number, struct arena *arena,
                        struct error *error) {
    return arena_format(arena, error, "%s.data-%05" PRId64 "-of-%05" PRId64, bundle->name, number,
                        bundle->shard_count);
}
