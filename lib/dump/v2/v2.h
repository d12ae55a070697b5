/* The reader of tfdbg2 dumps: sets of six TFRecord files, from enable_dump_debug_info. */
#pragma once

#include "dump/dump.h"

/* Adds a source for each tfdbg2 run in the store. */
bool v2_claim(struct dump *dump, struct error *error);

/* For a followed dump: adds sources as their files appear, and catches up after each look. */
struct v2_finder *v2_follow(struct dump *dump, struct error *error);
bool v2_catch_up(struct v2_finder *finder, struct error *error);
void v2_finder_free(struct v2_finder *finder);
