#include "dump/stream.h"
#include "harness.h"

/* Its entries have rising random times, its number as their step, and their own as their index. */
struct fake_stream {
    struct stream stream;
    struct entry entry;
    int64_t length;
    bool fails_at_end;
    int closes;
};

static bool next_fake(struct stream *stream, struct entry **entry, struct error *error) {
    struct fake_stream *fake = (struct fake_stream *)stream;
    struct record *record = &fake->entry.record;
    CHECK(record->index < fake->length); /* it is not read after its end */
    record->time_us += random_between(0, 2);
    *entry = ++record->index < fake->length ? &fake->entry : NULL;
    return *entry || !fake->fails_at_end || FAIL(error, FAULT_FATAL, "the fake failed");
}

static void close_fake(struct stream *stream) {
    ((struct fake_stream *)stream)->closes++;
}

static struct stream *merge_fakes(struct fake_stream *fakes, size_t count) {
    struct stream_list list = {0};
    for (size_t i = 0; i < count; i++) {
        fakes[i].stream = (struct stream){next_fake, close_fake};
        fakes[i].entry.record.step = (int64_t)i;
        fakes[i].entry.record.index = -1;
        CHECK_OK(stream_list_add(&list, &fakes[i].stream, &last_error));
    }
    struct stream *merged = stream_list_merge(&list, &last_error);
    CHECK_OK(merged);
    return merged;
}

static bool is_before(const struct record *a, const struct record *b) {
    if (a->time_us != b->time_us)
        return a->time_us < b->time_us;
    return a->step != b->step ? a->step < b->step : a->index < b->index;
}

TEST(streams_merge_by_time_and_then_by_their_order) {
    for (size_t round = 0; round < 200; round++) {
        note("round %zu", round);
        struct fake_stream fakes[9] = {0};
        const size_t count = round % (COUNT_OF(fakes) + 1);
        int64_t total = 0;
        for (size_t i = 0; i < count; i++)
            total += fakes[i].length = random_between(0, 6);
        struct stream *merged = merge_fakes(fakes, count);
        struct record previous = {.time_us = -1};
        struct entry *entry;
        for (int64_t i = 0; i < total; i++) {
            CHECK_OK(merged->next(merged, &entry, &last_error));
            CHECK(entry && is_before(&previous, &entry->record));
            previous = entry->record;
        }
        CHECK_OK(merged->next(merged, &entry, &last_error));
        CHECK(!entry);
        stream_close(merged);
        for (size_t i = 0; i < count; i++)
            CHECK_INT(fakes[i].closes, 1);
    }
}

TEST(a_merge_passes_on_the_failure_of_a_stream) {
    for (int64_t length = 0; length < 3; length++) {
        struct fake_stream fakes[] = {{.length = 5}, {.length = length, .fails_at_end = true}};
        struct stream *merged = merge_fakes(fakes, COUNT_OF(fakes));
        struct entry *entry = NULL;
        bool ok;
        do
            ok = merged->next(merged, &entry, &last_error);
        while (ok && entry);
        CHECK_REFUSED(ok, FAULT_FATAL, "the fake failed");
        stream_close(merged);
        CHECK(fakes[0].closes == 1 && fakes[1].closes == 1);
    }
}
