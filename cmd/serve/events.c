#include "serve/events.h"

#include <poll.h>
#include <stdio_ext.h>

#include "cli/escape.h"
#include "cli/report.h"
#include "cli/settings.h"
#include "cli/table.h"

volatile sig_atomic_t is_stopping;

#define RUN_COLUMNS "event,run,step,time_us,client,path,global_step,session_run_index"

static const struct layout run_layout = {
    .own = {"event", "run", "step", "time_us", "client", "path", "global_step", "session_run_index",
            NULL},
    .json = RUN_COLUMNS,
    .pipe = RUN_COLUMNS,
};

static const struct layout tensor_layout = {
    .is_of_records = true,
    .own = {"event", "key", NULL},
    .json = "event,key," RECORD_KEYS "," STATS_COLUMNS,
    .pipe = "event," RECORD_COLUMNS ",nan,pos_inf,neg_inf,key,source",
};

/* Of a breakpoint whose tensor could not be stored. */
static const struct layout bare_break_layout = {
    .own = {"event", "key", "ref", "run", "step", "none", NULL},
    .json = "event,key,ref,run,step",
    .pipe = "event,ref,step,none,none,none,none,none,none,key,none",
};

static struct table runs, tensors, bare_breaks;

static void open_table(struct table *table, const struct layout *layout) {
    if (settings.json)
        table_open_json(table, layout, stdout);
    else
        table_open(table, layout, false);
}

void open_events(void) {
    open_table(&runs, &run_layout);
    open_table(&tensors, &tensor_layout);
    open_table(&bare_breaks, &bare_break_layout);
}

/* After a signal, a reader that has stalled must not keep the server from ending. */
static void pass_on(void) {
    struct pollfd output = {fileno(stdout), POLLOUT, 0};
    if (!is_stopping || poll(&output, 1, 0) > 0)
        fflush(stdout);
    if (is_stopping) {
        __fpurge(stdout);
        clearerr(stdout);
    }
    check_output();
}

static void print_run(const char *root, int64_t step, int64_t time_us, const char *client,
                      const struct run_metadata *metadata) {
    const struct value row[] = {
        text_value("run"),
        text_value(root),
        count_value(step),
        count_value(time_us),
        text_value(client),
        text_value(metadata && *metadata->path ? metadata->path : NULL),
        count_value(metadata ? metadata->global_step : UNKNOWN),
        count_value(metadata ? metadata->session_run_index : UNKNOWN),
    };
    table_row(&runs, NULL, row, false);
    pass_on();
}

static void print_tensor(const struct record *record, const char *key) {
    table_row(&tensors, record, (struct value[]){text_value("tensor"), text_value(key)}, false);
    pass_on();
}

static void print_break(const struct record *record, const char *key) {
    const struct value row[] = {
        text_value("break"),           text_value(key),           {VALUE_NULL},
        text_value(record->run->name), count_value(record->step), {VALUE_NULL}};
    table_row(record->ordinal == UNKNOWN ? &bare_breaks : &tensors, record, row, true);
    pass_on();
}

static void print_warning(const char *text) {
    note("%s", text);
}

const struct audience printing_audience = {print_run, print_tensor, print_break, print_warning};

void print_listening(const char *address, unsigned port) {
    if (settings.json)
        printf("{\"event\":\"listening\",\"port\":%u}\n", port);
    else
        printf("listening\tgrpc://%s\n", address);
    pass_on();
}

void print_ok(void) {
    puts(settings.json ? "{\"event\":\"ok\"}" : "ok");
    pass_on();
}

void print_watches(const struct watch_list *watches) {
    static const char *const states[] = {
        [GATE_DISABLED] = "disabled", [GATE_ENABLED] = "enabled", [GATE_BREAK] = "break"};
    fputs(settings.json ? "{\"event\":\"ok\",\"watches\":[" : "", stdout);
    for (size_t i = 0; i < watches->list.count; i++) {
        const struct listed_watch *watch = &watches->list.items[i];
        const char *state = states[watch->state], *is_gated = watch->is_gated ? "true" : "false";
        if (settings.json) {
            fputs(i ? ",{\"key\":" : "{\"key\":", stdout);
            print_json_string(stdout, watch->key);
            printf(",\"state\":\"%s\",\"gated\":%s}", state, is_gated);
        } else {
            fputs("watch\t", stdout);
            print_escaped(stdout, watch->key, strlen(watch->key), ESCAPE_FIELD);
            printf("\t%s\t%s\n", state, is_gated);
        }
    }
    puts(settings.json ? "]}" : "ok");
    pass_on();
}

void print_error(const char *message) {
    if (settings.json) {
        fputs("{\"event\":\"error\",\"message\":", stdout);
        print_json_string(stdout, message);
        puts("}");
    } else {
        fputs("error\t", stdout);
        print_escaped(stdout, message, strlen(message), ESCAPE_FIELD);
        putchar('\n');
    }
    pass_on();
}
