#include "cli/inputs.h"

#include <errno.h>
#include <limits.h>

#include "base/json_field.h"
#include "cli/escape.h"
#include "cli/report.h"
#include "cli/settings.h"
#include "dump/rows.h"

enum { MAX_ROW_NESTING = 128 };

struct lines {
    ARRAY(char) bytes;
    size_t number;
};

static _Noreturn void refuse_line(const struct lines *lines, const char *cause) {
    die("standard input: line %zu: %s", lines->number, cause);
}

/* Not by getline, which would fill memory before a line could be refused. False at the end. */
static bool read_line(struct lines *lines) {
    struct error error;
    int byte;
    lines->number++;
    lines->bytes.count = 0;
    while ((byte = getc_unlocked(stdin)) != EOF && byte != '\n') {
        if (!byte)
            refuse_line(lines, "it holds a NUL byte; is the text in UTF-16? It must be UTF-8");
        if (lines->bytes.count == INT_MAX - 1)
            refuse_line(lines, "it is longer than 2 GiB");
        require(ARRAY_PUSH(lines->bytes, (char)byte, &error), &error);
    }
    if (ferror(stdin))
        die("standard input: %s", strerror(errno));
    require(ARRAY_PUSH(lines->bytes, '\0', &error), &error);
    return byte != EOF || lines->bytes.count > 1;
}

/* The next line that is not blank, without a byte order mark or the spaces around it. */
static char *next_line(struct lines *lines) {
    while (read_line(lines)) {
        char *line = lines->bytes.items;
        size_t size = lines->bytes.count - 1;
        while (size && strchr(" \t\r", line[size - 1]))
            line[--size] = '\0';
        line += starts_with(line, "\xef\xbb\xbf") ? 3 : 0;
        line += strspn(line, " \t");
        if (*line)
            return line;
    }
    free(lines->bytes.items);
    return NULL;
}

static struct json_object *parse_row(const struct lines *lines, const char *line) {
    if (*line != '{')
        refuse_line(lines, "not a JSON row; give the command before this one --json");
    struct json_object *row;
    struct error error;
    const struct json_syntax syntax = STRICT_JSON(MAX_ROW_NESTING + 1); /* a number is a level */
    char *respelled;
    require(json_respell_integers(line, &respelled, &error), &error);
    const char *text = respelled ? respelled : line;
    const bool ok = json_parse(text, strlen(text) + 1, syntax, &row, &error);
    free(respelled);
    require(ok, &error);
    if (!row && json_was_too_deep(&error))
        die("standard input: line %zu: it is nested more than %d deep", lines->number,
            MAX_ROW_NESTING);
    if (!row)
        die("standard input: line %zu: bad JSON: %s; each row must be on one line", lines->number,
            error.text);
    return row;
}

static struct input *add_input(struct inputs *inputs, const char *path) {
    struct error error;
    struct input *input = ARENA_NEW(&inputs->arena, struct input, &error);
    require(input && ARRAY_PUSH(inputs->list, input, &error), &error);
    input->path = arena_string(&inputs->arena, path, &error);
    require(input->path, &error);
    return input;
}

static struct input *piped_input(struct inputs *inputs, struct map *known, const char *path) {
    struct error error;
    struct input *input = map_get_text(known, path);
    if (!input) {
        input = add_input(inputs, path);
        require(map_put_text(known, input->path, input, &error), &error);
    }
    return input;
}

static bool add_row(struct inputs *inputs, const struct json_object *row, struct error *error) {
    const char *path = json_text(row, "dump"), *ref = json_text(row, "ref");
    if (row_carries_values(row)) {
        if (settings.selection.steps.count && !settings.selection.step_at &&
            json_count(row, "step", UNKNOWN) == UNKNOWN)
            return FAIL(error, FAULT_FATAL, "the row has no \"step\", which --step needs");
        struct input *input = piped_input(inputs, &inputs->by_path_with_values, path ? path : "-");
        if (!input->dump)
            input->dump = rows_dump_new(input->path, thread_count(), error);
        return input->dump && rows_dump_add(input->dump, row, error) &&
               (!ref || targets_add_timed(&input->refs, ref, json_count(row, "time_us", 0), error));
    }
    if (!path || !ref || text_is(path, "-"))
        return FAIL(
            error, FAULT_FATAL,
            "the row has neither a \"dump\" and a \"ref\", nor all of a tensor's \"values\"");
    struct input *input = piped_input(inputs, &inputs->by_path, path);
    input->is_piped = true;
    return targets_add(&input->refs, ref, error);
}

/* Where only some rows of a dump carry their values, the dump itself serves for all. */
static void reunite_rows(struct inputs *inputs) {
    struct error error;
    size_t kept = 0;
    for (size_t i = 0; i < inputs->list.count; i++) {
        struct input *input = inputs->list.items[i];
        struct input *whole = input->dump ? map_get_text(&inputs->by_path, input->path) : NULL;
        if (!whole) {
            inputs->list.items[kept++] = input;
            continue;
        }
        for (size_t k = 0; k < input->refs.all.count; k++) {
            const struct target *ref = input->refs.all.items[k];
            require(targets_add_timed(&whole->refs, ref->spelled, ref->time_us, &error), &error);
        }
        input_close(input);
        targets_release(&input->refs);
    }
    inputs->list.count = kept;
}

void inputs_add(struct inputs *inputs, const char *operand) {
    if (!text_is(operand, "-")) {
        add_input(inputs, operand);
        return;
    }
    struct lines lines = {0};
    struct error error;
    for (const char *line; (line = next_line(&lines));) {
        struct json_object *row = parse_row(&lines, line);
        const bool ok = add_row(inputs, row, &error);
        json_object_put(row);
        if (!ok)
            refuse_line(&lines, error.text);
    }
    reunite_rows(inputs);
    for (size_t i = 0; i < inputs->list.count; i++) {
        if (inputs->list.items[i]->dump)
            require(rows_dump_finish(inputs->list.items[i]->dump, &error), &error);
    }
}

void parse_dump_operands(const struct command *command, int argc, char **argv,
                         struct inputs *inputs) {
    struct words operands = {0};
    parse_command_line(command, argc, argv, &operands);
    if (!operands.list.count)
        usage_error("no DUMP is given");
    for (size_t i = 0; i < operands.list.count; i++)
        inputs_add(inputs, operands.list.items[i]);
    free(operands.list.items);
}

bool input_open(struct input *input) {
    struct error error;
    if (!input->dump)
        input->dump = dump_open(input->path, thread_count(), &error);
    if (!input->dump)
        trouble("%s", error.text);
    return input->dump != NULL;
}

bool input_is_current(struct input *input, struct error *error) {
    const struct target *outdated = input->refs.outdated;
    input->refs.outdated = NULL;
    return !outdated ||
           FAIL(error, FAULT_FATAL,
                "it is not the dump that the rows came from: its %.1000s has another time",
                outdated->spelled);
}

void input_close(struct input *input) {
    struct error error;
    if (input->dump && !store_check_reads(input->dump->store, &error))
        trouble("%s: %s", input->path, error.text);
    if (!input_is_current(input, &error))
        trouble("%s: %s", input->path, error.text);
    dump_close(input->dump);
    input->dump = NULL;
}

void inputs_release(struct inputs *inputs) {
    for (size_t i = 0; i < inputs->list.count; i++) {
        input_close(inputs->list.items[i]);
        targets_release(&inputs->list.items[i]->refs);
    }
    free(inputs->list.items);
    map_release(&inputs->by_path);
    map_release(&inputs->by_path_with_values);
    arena_release(&inputs->arena);
}

void read_refs(struct targets *targets) {
    struct lines lines = {0};
    struct error error;
    for (char *line; (line = next_line(&lines));) {
        struct json_object *row = *line == '{' ? parse_row(&lines, line) : NULL;
        if (!row) {
            line[strcspn(line, "\t")] = '\0';
            unescape_field(line);
        }
        const char *ref = row ? json_text(row, "ref") : line;
        const bool ok = ref ? targets_add(targets, ref, &error)
                            : FAIL(&error, FAULT_FATAL, "the row has no \"ref\"");
        json_object_put(row);
        if (!ok)
            refuse_line(&lines, error.text);
    }
}

bool take_dump_and_tensors(const struct words *operands, struct inputs *inputs,
                           struct targets *targets) {
    if (!operands->list.count)
        usage_error("no DUMP is given");
    for (size_t i = 1; i < operands->list.count; i++) {
        struct error error;
        const char *operand = operands->list.items[i];
        if (text_is(operand, "-") && text_is(operands->list.items[0], "-"))
            usage_error("DUMP and TENSOR cannot both be standard input");
        if (text_is(operand, "-"))
            read_refs(targets);
        else if (!targets_add(targets, operand, &error))
            die("%.1000s: %s", operand, error.text);
    }
    if (operands->list.count == 1 || targets->all.count)
        inputs_add(inputs, operands->list.items[0]);
    return operands->list.count > 1;
}
