/* What tfdump-run prints. */
#pragma once

#include "cli/table.h"
#include "engine/session.h"

void open_fetch_table(struct table *table);
void print_fetches(struct table *table, const struct session *session, int64_t step);

void list_ops(void);
