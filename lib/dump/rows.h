/* A dump made of JSON rows that carry their own values, as tfdump-cat prints them. */
#pragma once

#include <json-c/json.h>

#include "dump/dump.h"

#define ROWS_FORMAT "JSON rows"

/* Whether the row has a dtype, a shape and all its values. Those of handles are not kept. */
bool row_carries_values(const struct json_object *row);

/* `path` is what the records give as their dump. */
struct dump *rows_dump_new(const char *path, unsigned threads, struct error *error);

/* Adds a row that carries values. */
bool rows_dump_add(struct dump *dump, const struct json_object *row, struct error *error);

/* After the last row. It orders the records by time if all have one, and each tensor's by ref. */
bool rows_dump_finish(struct dump *dump, struct error *error);
