#include "grpc/address.h"

#include <stdio.h>

#include "base/text.h"

bool address_parse(const char *text, union address *address, struct error *error) {
    const char *colon = strrchr(text, ':'), *digits = colon ? colon + 1 : text;
    const size_t size = colon ? (size_t)(colon - text) : 0;
    const bool is_v6 = size >= 2 && text[0] == '[' && colon[-1] == ']';
    char host[2 * INET6_ADDRSTRLEN];
    int64_t port;
    if (!parse_digits(digits, digits + strlen(digits), &port) || port > UINT16_MAX)
        return FAIL(error, FAULT_FATAL, "'%s' does not end in a port, as 127.0.0.1:6064 does",
                    text);
    snprintf(host, sizeof host, "%.*s", (int)size - 2 * is_v6, text + is_v6);
    const bool is_default = !size || text_is(host, "localhost");
    if (is_v6)
        address->v6 = (struct sockaddr_in6){AF_INET6, .sin6_port = htons((uint16_t)port)};
    else
        address->v4 = (struct sockaddr_in){AF_INET, .sin_port = htons((uint16_t)port)};
    return (is_v6 ? inet_pton(AF_INET6, host, &address->v6.sin6_addr)
                  : inet_pton(AF_INET, is_default ? "127.0.0.1" : host, &address->v4.sin_addr)) ==
               1 ||
           FAIL(error, FAULT_FATAL, "'%.*s' is not a numeric address, like 127.0.0.1 or [::1]",
                (int)size, text);
}

bool address_is_loopback(const union address *address) {
    if (address->any.sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr);
    return ntohl(address->v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
}

unsigned address_port(const union address *address) {
    return ntohs(address->any.sa_family == AF_INET6 ? address->v6.sin6_port : address->v4.sin_port);
}

struct origin address_describe(const union address *address) {
    struct origin origin = {0};
    const bool is_v6 = address->any.sa_family == AF_INET6;
    inet_ntop(address->any.sa_family,
              is_v6 ? (const void *)&address->v6.sin6_addr : &address->v4.sin_addr, origin.host,
              sizeof origin.host);
    snprintf(origin.name, sizeof origin.name, is_v6 ? "[%s]:%hu" : "%s:%hu", origin.host,
             (unsigned short)address_port(address));
    return origin;
}
