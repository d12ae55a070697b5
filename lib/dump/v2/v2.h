/* The reader of tfdbg2 dumps: sets of six TFRecord files, from enable_dump_debug_info. */
#pragma once

#include "dump/dump.h"

/* Adds a source for each tfdbg2 run in the store. */
bool v2_claim(struct dump *dump, struct error *error);
