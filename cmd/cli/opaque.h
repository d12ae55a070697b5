/* Resource handles and variants, which are messages, as JSON objects. */
#pragma once

#include "cli/elements.h"

/* What it prints is whole JSON even when it fails. */
bool print_opaque(const struct element_printer *printer, struct span element, struct error *error);
