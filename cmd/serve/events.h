/* What the server prints: a line for each event, passed on at once. */
#pragma once

#include <signal.h>

#include "grpc/service.h"

extern const struct audience printing_audience;
extern volatile sig_atomic_t is_stopping;

void open_events(void);
void print_listening(const char *address, unsigned port);

/* The answers to a command. */
void print_ok(void);
void print_watches(const struct watch_list *watches);
void print_error(const char *message);
