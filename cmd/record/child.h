/* Runs the user's command as if nothing stood in between. */
#pragma once

#include "base/error.h"

/* Gives its status as waitpid does. The signals that were passed on stay blocked afterwards. */
bool child_run(char *const *arguments, int *status, struct error *error);
