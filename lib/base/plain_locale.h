/* Numbers are read and written with a point, whatever locale the library's caller has set. */
#pragma once

#include <locale.h>

/* libc keeps this one for good, so it is always there and is never freed. */
static inline locale_t plain_locale(void) {
    return newlocale(LC_ALL_MASK, "C", NULL);
}
