/* The reader of the scalars in a TensorBoard event file. */
#pragma once

#include "dump/dump.h"

bool scalars_claim(struct dump *dump, struct error *error);

/* By its name, or by its first event, which gives the format's version. */
bool is_event_file(struct member_reader *reader, uint32_t member);
