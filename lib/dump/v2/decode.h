/* Turns the records of an execution or trace file into entries. Runs on any thread. */
#pragma once

#include "dump/pipeline.h"
#include "dump/v2/model.h"

/* The detail of an ENTRY_PRIVATE: an execution. An entry for each output follows it in memory. */
struct v2_call {
    const int64_t *input_ids, *output_ids;
    size_t input_count, output_count;
    /* Fewer than the outputs where some have none; the entries then hold them in order. */
    size_t proto_count;
};

struct v2_decoder {
    const struct v2_run *run;
    const struct request *request;
    uint32_t set;
    enum v2_file file;
};

#define NO_ENTRY UINT32_MAX

/* What is put in order of time. A healthy trace that is not wanted whole has only this. */
struct v2_mark {
    int64_t time_us;
    const struct site *site;
    uint32_t record; /* its place in the chunk */
    uint32_t entry;
};

struct v2_batch {
    struct batch batch;
    ARRAY(struct v2_mark) marks;
    int64_t first_index;
};

/* Decodes the workspace's chunk, problems included. Fails only for lack of memory. */
bool v2_decode_chunk(const struct v2_decoder *decoder, struct workspace *workspace,
                     struct v2_batch *decoded, struct error *error);
