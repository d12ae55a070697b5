/* Standard error, the exit status, and the health of standard output. */
#pragma once

#include <stdint.h>

#include "dump/problem.h"

enum status { STATUS_YES, STATUS_NO, STATUS_TROUBLE };

void report_start(const char *program);

/* Each prints "PROGRAM: message". Control characters in the message are escaped. */
void note(const char *format, ...) PRINTF_LIKE(1, 2);
void trouble(const char *format, ...) PRINTF_LIKE(1, 2); /* makes the status STATUS_TROUBLE */
_Noreturn void die(const char *format, ...) PRINTF_LIKE(1, 2);

/* For what fails only without memory, or ends the command anyway. */
static inline void require(bool ok, const struct error *error) {
    if (!ok)
        die("%s", error->text);
}

/* Damage is trouble and a torn tail is a warning; the rest concerns only validation. */
void report_problem(const struct problem *problem);

bool had_trouble(void);

/* For a caller that would otherwise put a failure down to its input. */
bool lacked_memory(const struct error *error);

/* Ends the command if a write to stdout has failed. */
void check_output(void);

/*
 * To be called often during long work. It passes on what was printed, ends the command if nobody
 * reads it any more, and after a second shows progress on a terminal.
 */
void report_progress(int64_t records);
void report_bytes(uint64_t done, uint64_t total); /* the same; the total may be 0, for unknown */
void report_steps(int64_t done, int64_t total);
void report_waiting(void); /* the same, but at once and with no progress */
void erase_progress(void);

/* What report_progress and every message call first, to have held-back rows printed. */
void on_flush(void (*flush)(void *context), void *context);

/* Flushes stdout, and gives the exit status. STATUS_NO can come only from here. */
int finish(bool yes);
