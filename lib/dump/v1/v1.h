/* The reader of tfdbg v1 dumps: folders with a file for each tensor. */
#pragma once

#include "dump/dump.h"

/* Adds one source for all the v1 roots in the store, if there are any. */
bool v1_claim(struct dump *dump, struct error *error);
