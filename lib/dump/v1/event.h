/* The contents of a v1 dump's files. Each is one Event, with no framing and no checksum. */
#pragma once

#include "dump/v1/layout.h"

/* Opens a file as a message. A file that ends early fails with FAULT_TORN. */
bool v1_event_open(struct member_reader *reader, uint32_t member, struct wire *event,
                   struct error *error);

bool v1_event_is_cut(struct member_reader *reader, uint32_t member);

/* Whether it is a tensor file of a node whose last part starts with "._". */
bool v1_event_names_dot_file(struct member_reader *reader, uint32_t member);

/* A hash of the feeds, fetches and targets in a run's metadata. */
bool v1_event_read_metadata(struct wire event, uint64_t *signature);

/*
 * Fills in a record, whose site is what the file's path says. If the file says otherwise,
 * `*other` is what it says, in `arena`.
 */
bool v1_event_read_tensor(struct dump *dump, struct workspace *workspace, struct wire event,
                          struct record *record, struct arena *arena,
                          const struct v1_watch **other);
