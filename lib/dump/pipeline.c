#include "dump/pipeline.h"

static void run_batch(struct job *job, unsigned thread) {
    struct batch *batch = (struct batch *)job;
    struct error error;
    batch->out_of_memory = !batch->pipeline->ops->work(batch, thread, &error);
}

static struct batch **slot_of(struct pipeline *pipeline, size_t number) {
    return &pipeline->ring[number % MIN(pipeline->most_batches, MAX_BATCHES)];
}

static bool plan_batch(struct pipeline *pipeline, struct error *error) {
    struct batch **slot = slot_of(pipeline, pipeline->planned);
    if (!*slot)
        *slot = calloc(1, pipeline->ops->batch_size);
    struct batch *batch = *slot;
    if (!batch)
        return out_of_memory(error);
    batch->job.run = run_batch;
    batch->pipeline = pipeline;
    batch->needs_work = false;
    batch->entries.count = batch->taken = 0;
    arena_release(&batch->arena);
    if (!pipeline->ops->plan(pipeline, batch, error))
        return false;
    pipeline->planned++;
    if (batch->needs_work)
        pool_submit(pipeline->pool, &batch->job);
    return true;
}

bool pipeline_peek(struct pipeline *pipeline, size_t ahead, struct batch **batch,
                   struct error *error) {
    /* The lead grows as batches are taken, so the first answer waits for little. */
    const size_t lead = MIN(ahead + 1 + pipeline->popped, MIN(pipeline->most_batches, MAX_BATCHES));
    while (!pipeline->ended && pipeline->planned - pipeline->popped < lead) {
        const size_t wanted = pipeline->popped + ahead;
        if (wanted < pipeline->planned && !(*slot_of(pipeline, wanted))->needs_work)
            break; /* there is no wait to fill */
        if (!plan_batch(pipeline, error))
            return false;
    }
    *batch = NULL;
    if (pipeline->popped + ahead >= pipeline->planned)
        return true;
    *batch = *slot_of(pipeline, pipeline->popped + ahead);
    pool_wait(pipeline->pool, &(*batch)->job);
    return !(*batch)->out_of_memory || out_of_memory(error);
}

void pipeline_pop(struct pipeline *pipeline) {
    pipeline->popped++;
}

bool pipeline_next(struct pipeline *pipeline, struct entry **entry, struct error *error) {
    struct batch *batch = *slot_of(pipeline, pipeline->popped);
    /* A batch that something was taken from is finished. */
    if (pipeline->popped == pipeline->planned || !batch->taken) {
        if (!pipeline_peek(pipeline, 0, &batch, error))
            return false;
    }
    while (batch && batch->taken == batch->entries.count) {
        pipeline_pop(pipeline);
        if (!pipeline_peek(pipeline, 0, &batch, error))
            return false;
    }
    *entry = batch ? &batch->entries.items[batch->taken++] : NULL;
    return true;
}

void pipeline_release(struct pipeline *pipeline) {
    for (size_t i = 0; i < MAX_BATCHES; i++) {
        struct batch *batch = pipeline->ring[i];
        if (!batch)
            continue;
        pool_cancel(pipeline->pool, &batch->job);
        if (pipeline->ops->release)
            pipeline->ops->release(batch);
        free(batch->entries.items);
        arena_release(&batch->arena);
        free(batch);
        pipeline->ring[i] = NULL;
    }
    pipeline->ended = true;
    pipeline->popped = pipeline->planned;
}
