/* One client's socket: HTTP/2 by nghttp2, with a call on each stream. It never blocks. */
#pragma once

#include <poll.h>

#include "grpc/service.h"

enum { MOST_STREAMS = 16 };

/* Takes the socket, also on failure. */
struct connection *connection_new(int socket, const struct origin *origin, struct service *service,
                                  struct error *error);

/* Each of these returns false when the connection is over, after a warning if one is due. */

/* Reads once, so that each client gets its turn. */
bool connection_read(struct connection *connection, uint8_t *buffer, size_t size);

/* Applies time limits and sends what it can. Lowers `*wake_ns` to when it is next needed. */
bool connection_tend(struct connection *connection, int64_t timeout_ns, int64_t *wake_ns);

struct pollfd connection_interest(const struct connection *connection);

/* Since when it has had no call; INT64_MAX if it has one. */
int64_t connection_idle_since(const struct connection *connection);

void connection_free(struct connection *connection);
