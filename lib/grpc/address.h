/* A numeric address and port. A static program can look no name up. */
#pragma once

#include <arpa/inet.h>

#include "base/error.h"

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

/* Where a call comes from. */
struct origin {
    char host[INET6_ADDRSTRLEN];
    char name[INET6_ADDRSTRLEN + 8]; /* HOST:PORT */
    uint64_t connection;             /* from 1 */
};

/* ADDR:PORT, [ADDR]:PORT, localhost:PORT or PORT; the last two mean 127.0.0.1. */
bool address_parse(const char *text, union address *address, struct error *error);

bool address_is_loopback(const union address *address);
unsigned address_port(const union address *address);
struct origin address_describe(const union address *address);
