/* A dump made of JSON rows that carry their own values, as tfdump-cat prints them. */
#pragma once

#include <json-c/json.h>

#include "dump/dump.h"

/* Whether the row has a dtype, a shape and all the values of a numeric or string tensor. */
bool row_carries_values(const struct json_object *row);

/* `path` is what the records give as their dump. */
struct dump *rows_dump_new(const char *path, unsigned threads, struct error *error);

/* Adds a row that carries values. Records keep the order of their rows. */
bool rows_dump_add(struct dump *dump, const struct json_object *row, struct error *error);
