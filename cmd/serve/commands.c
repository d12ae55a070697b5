#include "serve/commands.h"

#include <errno.h>
#include <unistd.h>

#include "cli/report.h"
#include "serve/events.h"

#define BLANKS " \t\r"

static bool set_gate(struct service *service, const char *key, enum gate_state state,
                     struct error *error) {
    bool is_offered;
    if (!service_set(service, key, state, &is_offered, error))
        return false;
    if (!is_offered)
        note("%s: warning: no graph so far has this watch; 'list' shows those that are gated", key);
    print_ok();
    return true;
}

static bool list_watches(const struct service *service, struct error *error) {
    struct watch_list watches = {0};
    const bool ok = service_list(service, &watches, error);
    if (ok)
        print_watches(&watches);
    free(watches.list.items);
    arena_release(&watches.arena);
    return ok;
}

static bool obey(struct service *service, char *line, struct error *error) {
    static const char *const setters[] = {
        [GATE_DISABLED] = "disable", [GATE_ENABLED] = "enable", [GATE_BREAK] = "break"};
    for (size_t end = strlen(line); end && strchr(BLANKS, line[end - 1]);)
        line[--end] = '\0';
    char *word = line + strspn(line, BLANKS), *end = word + strcspn(word, BLANKS);
    const char *key = end + strspn(end, BLANKS);
    const bool has_key = *key;
    *end = '\0';
    for (enum gate_state state = GATE_DISABLED; state <= GATE_BREAK; state++) {
        if (text_is(word, setters[state]))
            return set_gate(service, key, state, error);
    }
    if (text_is(word, "list") && !has_key)
        return list_watches(service, error);
    if (text_is(word, "continue") && !has_key) {
        if (!service_continue(service, error))
            return false;
        print_ok();
        return true;
    }
    return !*word || FAIL(error, FAULT_MALFORMED,
                          "the commands are enable KEY, disable KEY, break KEY, continue and list");
}

static void end_line(struct command_reader *reader) {
    struct error error;
    if (reader->size == sizeof reader->line) {
        print_error("the line is too long");
    } else {
        reader->line[reader->size] = '\0';
        if (!obey(reader->service, reader->line, &error))
            print_error(error.text);
    }
    reader->size = 0;
}

bool read_commands(struct command_reader *reader, bool *has_more, struct error *error) {
    char bytes[4096];
    const ssize_t count = read(STDIN_FILENO, bytes, sizeof bytes);
    for (ssize_t i = 0; i < count; i++) {
        if (bytes[i] == '\n')
            end_line(reader);
        else if (reader->size < sizeof reader->line)
            reader->line[reader->size++] = bytes[i];
    }
    *has_more = count > 0 || (count < 0 && (errno == EINTR || errno == EAGAIN));
    if (*has_more)
        return true;
    end_line(reader);
    return service_stop_holding(reader->service, error);
}
