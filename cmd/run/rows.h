/* What tfdump-run prints on standard output. */
#pragma once

#include "cli/table.h"
#include "engine/observers/live.h"
#include "engine/session.h"
#include "tensor/view.h"

extern const struct layout fetch_layout, timing_layout, tensor_layout;

/* Prints the rows that it holds back. */
void reopen_table(struct table *table);

void print_fetches(struct table *table, const struct session *session, int64_t step);
void print_timing(struct table *table, int64_t iterations, double seconds, int64_t batch_size,
                  uint64_t peak_bytes);

/* The record's step may be UNKNOWN. A task that has no outputs goes by its own name. */
void print_tensor(struct table *table, const struct live_record *live, bool has_slot);

/* As a fetch, or for a terminal as a grid. The array has data. */
void print_view(const char *name, int64_t step, const struct ndarray *array,
                const struct view *view);

void list_ops(void);
