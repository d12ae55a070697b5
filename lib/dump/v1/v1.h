/* The reader of tfdbg v1 dumps: folders with a file for each tensor. */
#pragma once

#include "dump/dump.h"

/* Adds one source for all the v1 roots in the store, if there are any. */
bool v1_claim(struct dump *dump, struct error *error);

/* For a followed dump: adds a source with no files, which catches up after each look. */
struct source *v1_follow(struct dump *dump, struct error *error);
bool v1_catch_up(struct source *source, struct error *error);

bool v1_is_device_folder(const char *name);
