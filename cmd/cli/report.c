#include "cli/report.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/escape.h"
#include "cli/number.h"

enum { FLUSH_MS = 2, TERMINAL_FLUSH_MS = 200, PROGRESS_AFTER_MS = 1000, PROGRESS_MS = 200 };

static struct {
    const char *program;
    bool trouble, has_finished, progress_shown, stdout_is_terminal, stderr_is_terminal;
    int output_failure; /* an errno */
    int64_t next_flush, next_progress;
    void (*flush)(void *context);
    void *flush_context;
} state;

static int64_t milliseconds(void) {
    return steady_ns() / 1000000;
}

/* Without memory, libarchive and OpenBLAS exit with status 1, which would pass for "no". */
static void guard_status(int status, void *context) {
    (void)context;
    if (status != STATUS_NO || state.has_finished)
        return;
    fflush(NULL);
    _exit(STATUS_TROUBLE);
}

void report_start(const char *program) {
    static char output[64 << 10], messages[BUFSIZ];
    state.program = program;
    state.stdout_is_terminal = isatty(STDOUT_FILENO);
    state.stderr_is_terminal = isatty(STDERR_FILENO);
    state.next_flush = milliseconds() + (state.stdout_is_terminal ? TERMINAL_FLUSH_MS : 0);
    state.next_progress = milliseconds() + PROGRESS_AFTER_MS;
    setvbuf(stdout, output, _IOFBF, sizeof output);
    setvbuf(stderr, messages, _IOLBF, sizeof messages);
    __fsetlocking(stdout, FSETLOCKING_BYCALLER);
    on_exit(guard_status, NULL);
    /* A parent such as Python may have left it ignored. */
    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_IGN); /* so that a limit on size is an error like a full disk */
}

void on_flush(void (*flush)(void *context), void *context) {
    state.flush = flush;
    state.flush_context = context;
}

void erase_progress(void) {
    if (!state.progress_shown)
        return;
    fputs("\r\033[K", stderr);
    fflush(stderr);
    state.progress_shown = false;
}

/* The first failure's cause is kept, since errno may not last until it is reported. */
static bool has_output_failed(void) {
    if (ferror(stdout) && !state.output_failure)
        state.output_failure = errno;
    return ferror(stdout);
}

static void flush_output(void) {
    if (state.flush && !has_output_failed())
        state.flush(state.flush_context);
    fflush(stdout);
    has_output_failed();
}

static void PRINTF_LIKE(1, 0) print_message(const char *format, va_list arguments) {
    char text[16 << 10];
    vsnprintf(text, sizeof text, format, arguments);
    erase_progress();
    fprintf(stderr, "%s: ", state.program);
    print_escaped(stderr, text, strlen(text), ESCAPE_MESSAGE);
    putc('\n', stderr);
}

void note(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    flush_output();
    print_message(format, arguments);
    va_end(arguments);
}

void trouble(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    flush_output();
    print_message(format, arguments);
    va_end(arguments);
    state.trouble = true;
}

void die(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_message(format, arguments);
    va_end(arguments);
    exit(STATUS_TROUBLE);
}

void report_problem(const struct problem *problem) {
    if (problem->severity == SEVERITY_DAMAGE)
        trouble("%s: %s", problem->file, problem->message);
    else if (problem->severity == SEVERITY_TAIL || starts_with(problem->kind, "newer_") ||
             text_is(problem->kind, PASSED_OVER))
        note("%s: warning: %s", problem->file, problem->message);
}

bool lacked_memory(const struct error *error) {
    return error->fault == FAULT_FATAL && strstr(error->text, "out of memory");
}

bool had_trouble(void) {
    return state.trouble;
}

void check_output(void) {
    if (has_output_failed() && state.output_failure == EPIPE)
        exit(STATUS_TROUBLE); /* as quietly as by SIGPIPE, which a command has put off */
    if (has_output_failed())
        die("standard output: %s", strerror(state.output_failure));
}

/* A search may have nothing more to write, and would never learn that its reader has gone. */
static void stop_if_unread(void) {
    struct pollfd output = {.fd = STDOUT_FILENO};
    if (poll(&output, 1, 0) == 1 && (output.revents & POLLERR))
        raise(SIGPIPE);
}

void report_waiting(void) {
    flush_output();
    check_output();
    stop_if_unread();
}

/* Returns whether it is time to show progress. */
static bool tick(void) {
    const int64_t now = milliseconds();
    if (now >= state.next_flush) {
        state.next_flush = now + (state.stdout_is_terminal ? TERMINAL_FLUSH_MS : FLUSH_MS);
        report_waiting();
    }
    if (!state.stderr_is_terminal || now < state.next_progress)
        return false;
    state.next_progress = now + PROGRESS_MS;
    if (state.stdout_is_terminal)
        flush_output();
    return state.progress_shown = true;
}

void report_progress(int64_t records) {
    if (!tick())
        return;
    fprintf(stderr, "\r%s: %" PRId64 " records read\033[K\r", state.program, records);
    fflush(stderr);
}

void report_bytes(uint64_t done, uint64_t total) {
    char texts[2][NUMBER_SIZE];
    if (!tick())
        return;
    fprintf(stderr, "\r%s: %s%s%s\033[K\r", state.program, format_bytes(texts[0], done),
            total ? " of " : "", total ? format_bytes(texts[1], total) : "");
    fflush(stderr);
}

void report_steps(int64_t done, int64_t total) {
    if (!tick())
        return;
    fprintf(stderr, "\r%s: %" PRId64 " of %" PRId64 " steps\033[K\r", state.program, done, total);
    fflush(stderr);
}

int finish(bool yes) {
    erase_progress();
    flush_output();
    check_output();
    state.has_finished = true;
    return state.trouble ? STATUS_TROUBLE : yes ? STATUS_YES : STATUS_NO;
}
