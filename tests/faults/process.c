/* Decides which calls fail, and looks at what is left when the process ends. */
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/text.h"
#include "fault.h"

enum { DEEPEST_STACK = 40, MOST_FILES = 32, STILL_SECONDS = 1800000000 };

static const struct {
    const char *name;
    int cause;
} kinds[KIND_COUNT] = {{"memory:", ENOMEM},
                       {"container:", ENOMEM},
                       {"write:", ENOSPC},
                       {"read:", EIO},
                       {"thread:", EAGAIN}};

static enum fault_kind chosen = KIND_COUNT;
static unsigned long first;
static bool persists;
static atomic_ulong calls;
static int log_file = STDERR_FILENO;
static const void *stack_bottom;
static _Atomic int64_t slept_ms;
static _Thread_local bool is_logging;

void log_line(const char *format, ...) {
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line - 1, format, arguments);
    va_end(arguments);
    syscall(SYS_write, log_file, line, stpcpy(strchr(line, '\0'), "\n") - line);
}

static void log_stack(void) {
    void *frames[DEEPEST_STACK];
    char text[DEEPEST_STACK * 20] = "", *end = text;
    const int before = errno;
    is_logging = true; /* the unwinder allocates */
    for (int i = 0, count = backtrace(frames, DEEPEST_STACK); i < count; i++)
        end += sprintf(end, " %p", frames[i]);
    is_logging = false;
    log_line("call%s", text);
    errno = before;
}

bool is_chosen(enum fault_kind kind) {
    return kind == chosen;
}

bool strikes(enum fault_kind kind) {
    if (kind != chosen || is_logging)
        return false;
    const unsigned long number = ++calls;
    if (!first)
        log_stack();
    if (!first || number < first || (number > first && !persists))
        return false;
    if (number == first)
        log_line("struck");
    if (number == first && getenv("FAULT_STACK"))
        log_stack();
    errno = kinds[kind].cause;
    return true;
}

bool starts_series(void) {
    return persists && calls == first;
}

static void read_settings(void) {
    const char *fault = getenv("FAULT"), *log = getenv("FAULT_LOG");
    if (log)
        log_file = open(log, O_WRONLY | O_APPEND | O_CLOEXEC);
    for (enum fault_kind kind = 0; fault && kind < KIND_COUNT; kind++) {
        if (!starts_with(fault, kinds[kind].name))
            continue;
        first = strtoul(fault + strlen(kinds[kind].name), NULL, 10);
        persists = ends_with(fault, "+");
        chosen = kind;
    }
}

static int count_open_files(void) {
    int count = 0;
    for (int file = STDERR_FILENO + 1; file < MOST_FILES; file++)
        count += fcntl(file, F_GETFD) >= 0;
    return count;
}

/* The search for leaks allocates too. */
static void stop_failing_memory(void) {
    if (chosen == KIND_MEMORY)
        chosen = KIND_COUNT;
}

/* A command that exits part way still holds what its stack points to. */
WRAP(void, exit, int status) {
    __builtin_unwind_init(); /* puts the registers there */
    const void *top = NULL;
    stop_failing_memory();
    if (stack_bottom)
        log_leaks(&top, stack_bottom);
    real_exit(status);
}

WRAP(int, main, int argc, char **argv) {
    stack_bottom = __builtin_frame_address(0);
    read_settings();
    const int files = count_open_files(), status = real_main(argc, argv);
    stack_bottom = NULL;
    stop_failing_memory();
    log_leaks(NULL, NULL);
    log_line("open %d", count_open_files() - files);
    return status;
}

WRAP(int, clock_gettime, clockid_t clock, struct timespec *time) {
    (void)clock;
    *time = (struct timespec){STILL_SECONDS + slept_ms / 1000, slept_ms % 1000 * 1000000};
    return 0;
}

/* A sleep takes no time, but moves the clocks. */
WRAP(int, poll, struct pollfd *files, nfds_t count, int timeout_ms) {
    if (count)
        return real_poll(files, count, timeout_ms);
    slept_ms += timeout_ms;
    return 0;
}

WRAP(int, isatty, int file) {
    return (file == STDOUT_FILENO && getenv("FAULT_TERMINAL")) || real_isatty(file);
}
