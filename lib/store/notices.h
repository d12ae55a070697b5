/* The kernel's notices of new names in folders. Any may be lacking, so they are only a shortcut. */
#pragma once

#include <stdalign.h>
#include <stdbool.h>
#include <stddef.h>

/* A zeroed one is subscribed to nothing. */
struct notices {
    bool is_open;
    int queue;
    size_t at, filled;
    alignas(int) char buffer[16 << 10];
};

/* A small number that the folder's notices will bear; negative if there will be none. */
int notices_subscribe(struct notices *notices, const char *folder);

/* False if none is waiting. `*folder` is negative where notices have been dropped. */
bool notices_next(struct notices *notices, int *folder, const char **name);

void notices_release(struct notices *notices);
