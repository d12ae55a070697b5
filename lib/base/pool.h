/*
 * Threads that run jobs for one owner. The owner waits for its jobs in the order it wants their
 * results, and runs jobs itself meanwhile, so the number of threads changes nothing but speed.
 */
#pragma once

#include <stdatomic.h>

#include "base/error.h"

enum { MAX_THREADS = 256 };

struct job {
    /* `thread` is below the pool's count of threads; the owner's is 0. */
    void (*run)(struct job *job, unsigned thread);
    struct job *next;
    atomic_bool busy;
};

struct pool *pool_new(unsigned threads, struct error *error);
void pool_submit(struct pool *pool, struct job *job);

/* For jobs that are worth a thread each: has that many threads now, counting the owner's. */
void pool_start(struct pool *pool, unsigned threads);

/* Returns when the job has run; at once if it was never submitted. */
void pool_wait(struct pool *pool, struct job *job);

/* Like pool_wait, but a job that has not started never does. */
void pool_cancel(struct pool *pool, struct job *job);

/* No job may be pending. */
void pool_free(struct pool *pool);
