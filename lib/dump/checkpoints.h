/* The reader of checkpoints, a SavedModel's among them. */
#pragma once

#include "dump/dump.h"

bool checkpoints_claim(struct dump *dump, struct error *error);
