/* What a pack's index adds to the readers: statistics, and for a partial pack each record's place.
 */
#pragma once

#include "dump/dump.h"

/* Sets the dump's `part` from its store. */
void part_recognize(struct dump *dump);

/* Measures a record from the index, if it is there. */
bool measure_from_index(const struct dump *dump, struct record *record);

/* Whether a member stands only for a ghost, and has no bytes. */
bool is_ghost_file(const struct dump *dump, uint32_t member);

/* The sources' entries, numbered as in the whole dump and without what is hidden. */
struct stream *part_read(struct dump *dump, const struct request *request, struct error *error);

/* Gives a record that has its site, member and locator what the index says of it. */
void part_restore(const struct dump *dump, struct record *record);
