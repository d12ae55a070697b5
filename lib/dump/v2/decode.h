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

/* Adds entries for the chunk, problems included. Fails only for lack of memory. */
bool v2_decode_chunk(const struct v2_decoder *decoder, const struct tfrecord_chunk *chunk,
                     struct workspace *workspace, struct batch *batch, struct error *error);
