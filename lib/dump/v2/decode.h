/* Turns the records of an execution or trace file into entries. Runs on any thread. */
#pragma once

#include "dump/pipeline.h"
#include "dump/v2/model.h"

struct v2_decoder {
    const struct v2_run *run;
    const struct request *request;
    uint32_t set;
    enum v2_file file;
};

#define NO_ENTRY UINT32_MAX

/* What is put in order of time. A healthy summary that is not wanted whole has only this. */
struct v2_mark {
    int64_t time_us;
    const struct site *site;
    uint64_t locator;
    uint32_t record; /* its place in the chunk */
    uint32_t entry;
};

struct v2_batch {
    struct batch batch;
    ARRAY(struct v2_mark) marks;
    int64_t first_index;
};

/* For a source's `reload`. */
bool v2_reload(struct source *source, struct workspace *workspace, struct record *record,
               struct error *error);

/*
 * Decodes the workspace's chunk, problems included. The entries of a call's outputs follow its own
 * in memory. Fails only for lack of memory.
 */
bool v2_decode_chunk(const struct v2_decoder *decoder, struct workspace *workspace,
                     struct v2_batch *decoded, struct error *error);
