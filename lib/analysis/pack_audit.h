/* Checks the bytes of a pack that its readers never see. */
#pragma once

#include "dump/problem.h"
#include "store/store.h"

/* Whether a reader's problem is a loss that the audit reports as well. */
bool is_pack_audit_finding(const struct problem *problem);

/*
 * Decodes every frame whole, and holds what readers see of each file to what tar would give. The
 * store is a pack. Fails only for lack of memory.
 */
bool pack_audit(const struct store *store, problem_handler *report, void *context,
                struct error *error);
