#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_set(struct error *error, enum fault fault, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    error->fault = fault;
    vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
}

void error_prefix(struct error *error, const char *subject) {
    const struct error cause = *error;
    error_set(error, cause.fault, "%s: %s", subject, cause.text);
}

void error_append(struct error *error, const char *format, ...) {
    const size_t size = strlen(error->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->text + size, sizeof error->text - size, format, arguments);
    va_end(arguments);
}
