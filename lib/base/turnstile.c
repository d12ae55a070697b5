#include "base/turnstile.h"

#include <sched.h>

/* A turn is usually over sooner than a sleeping thread could be woken. */
enum { YIELDS_BEFORE_SLEEP = 200 };

void turnstile_init(struct turnstile *turnstile) {
    pthread_mutex_init(&turnstile->lock, NULL);
    pthread_cond_init(&turnstile->turned, NULL);
    atomic_init(&turnstile->turn, 0);
    atomic_init(&turnstile->closed, false);
}

static bool must_wait(struct turnstile *turnstile, size_t ticket) {
    return turnstile->turn != ticket && !turnstile->closed;
}

bool turnstile_enter(struct turnstile *turnstile, size_t ticket) {
    for (int yields = 0; yields < YIELDS_BEFORE_SLEEP && must_wait(turnstile, ticket); yields++)
        sched_yield();
    pthread_mutex_lock(&turnstile->lock);
    while (must_wait(turnstile, ticket))
        pthread_cond_wait(&turnstile->turned, &turnstile->lock);
    const bool is_open = !turnstile->closed;
    pthread_mutex_unlock(&turnstile->lock);
    return is_open;
}

void turnstile_leave(struct turnstile *turnstile) {
    pthread_mutex_lock(&turnstile->lock);
    turnstile->turn++;
    pthread_cond_broadcast(&turnstile->turned);
    pthread_mutex_unlock(&turnstile->lock);
}

void turnstile_close(struct turnstile *turnstile) {
    pthread_mutex_lock(&turnstile->lock);
    turnstile->closed = true;
    pthread_cond_broadcast(&turnstile->turned);
    pthread_mutex_unlock(&turnstile->lock);
}

void turnstile_release(struct turnstile *turnstile) {
    pthread_cond_destroy(&turnstile->turned);
    pthread_mutex_destroy(&turnstile->lock);
}
