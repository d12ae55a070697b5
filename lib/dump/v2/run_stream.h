/* One run's executions and traces as a single stream of records, with their steps. */
#pragma once

#include "dump/v2/model.h"

struct stream *v2_read_run(struct source *source, const struct request *request,
                           struct error *error);

/* For the stream of a followed run, since closing that ends only its round. */
void v2_free_stream(struct stream *stream);
