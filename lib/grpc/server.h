/* The debug server: a listening socket and its connections, served in turn by one thread. */
#pragma once

#include "grpc/connection.h"

struct server_request {
    const char *folder;
    union address address;
    uint64_t limit; /* in bytes; 0 is none */
    int64_t most_connections, timeout_seconds;
    const struct selection *selection;
    const struct audience *audience;
};

struct server {
    struct service service;
    union address address; /* with the port that it got */
    int listener;
    size_t most_connections;
    int64_t timeout_ns;
    int64_t rests_until_ns; /* after a failure to accept */
    uint64_t accepted;
    bool is_refusing;
    ARRAY(struct connection *) connections;
    ARRAY(struct pollfd) polled;
    uint8_t buffer[1 << 20];
};

struct server *server_open(const struct server_request *request, struct error *error);

enum { OTHER_FILES = 2 };

/* Waits, and serves whoever is ready. It also wakes for the caller's files, and sets their
 * `revents`. */
bool server_turn(struct server *server, struct pollfd others[OTHER_FILES], struct error *error);

/* Whatever is unfinished is dropped. */
void server_close(struct server *server);
