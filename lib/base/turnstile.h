/* Lets jobs through one part of their work one at a time, in the order of their tickets. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

struct turnstile {
    pthread_mutex_t lock;
    pthread_cond_t turned;
    atomic_size_t turn; /* tickets count from 0 */
    atomic_bool closed;
};

void turnstile_init(struct turnstile *turnstile);

/* Waits for the ticket's turn. False if the turnstile is closed; else turnstile_leave must follow.
 */
bool turnstile_enter(struct turnstile *turnstile, size_t ticket);
void turnstile_leave(struct turnstile *turnstile);

/* Turns away all who wait, and all who come later. */
void turnstile_close(struct turnstile *turnstile);

void turnstile_release(struct turnstile *turnstile);
