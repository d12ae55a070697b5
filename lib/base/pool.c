#include "base/pool.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

#include "base/plain_locale.h"

/* Waking a sleeping thread can take longer than a job, so an idle one first yields for a while. */
enum { YIELDS_BEFORE_SLEEP = 200 };

struct worker {
    struct pool *pool;
    pthread_t thread;
};

struct pool {
    pthread_mutex_t lock;
    pthread_cond_t submitted, finished;
    struct job *first, *last;
    atomic_size_t queued;
    unsigned threads, started;
    atomic_bool closing;
    struct worker workers[]; /* [0] stands for the owner */
};

/* Runs the oldest queued job, if there is one. */
static bool run_one(struct pool *pool, unsigned thread) {
    if (!pool->queued)
        return false;
    pthread_mutex_lock(&pool->lock);
    struct job *job = pool->first;
    if (job) {
        pool->first = job->next;
        pool->queued--;
    }
    pthread_mutex_unlock(&pool->lock);
    if (!job)
        return false;
    job->run(job, thread);
    pthread_mutex_lock(&pool->lock);
    job->busy = false;
    pthread_cond_signal(&pool->finished);
    pthread_mutex_unlock(&pool->lock);
    return true;
}

static void *work(void *argument) {
    const struct worker *worker = argument;
    struct pool *pool = worker->pool;
    uselocale(plain_locale());
    for (unsigned idle = 0; !pool->closing;) {
        if (run_one(pool, (unsigned)(worker - pool->workers))) {
            idle = 0;
        } else if (idle++ < YIELDS_BEFORE_SLEEP) {
            sched_yield();
        } else {
            pthread_mutex_lock(&pool->lock);
            while (!pool->first && !pool->closing)
                pthread_cond_wait(&pool->submitted, &pool->lock);
            pthread_mutex_unlock(&pool->lock);
        }
    }
    return NULL;
}

struct pool *pool_new(unsigned threads, struct error *error) {
    struct pool *pool = calloc(1, sizeof *pool + threads * sizeof *pool->workers);
    if (!pool) {
        out_of_memory(error);
        return NULL;
    }
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->submitted, NULL);
    pthread_cond_init(&pool->finished, NULL);
    pool->threads = threads;
    pool->started = 1;
    return pool;
}

static void start_worker(struct pool *pool) {
    struct worker *worker = &pool->workers[pool->started];
    worker->pool = pool;
    if (pthread_create(&worker->thread, NULL, work, worker) == 0)
        pool->started++;
    else
        pool->threads = pool->started; /* the threads there are will do the work */
}

void pool_start(struct pool *pool, unsigned threads) {
    while (pool->started < threads && pool->started < pool->threads)
        start_worker(pool);
}

void pool_submit(struct pool *pool, struct job *job) {
    job->next = NULL;
    job->busy = true;
    pthread_mutex_lock(&pool->lock);
    *(pool->first ? &pool->last->next : &pool->first) = job;
    pool->last = job;
    const size_t queued = ++pool->queued;
    pthread_cond_signal(&pool->submitted);
    pthread_mutex_unlock(&pool->lock);
    /* Threads start only as a backlog grows, so a small dump needs none. */
    if (queued > pool->started && pool->started < pool->threads)
        start_worker(pool);
}

void pool_wait(struct pool *pool, struct job *job) {
    for (unsigned idle = 0; job->busy && idle < YIELDS_BEFORE_SLEEP;) {
        if (!run_one(pool, 0)) {
            idle++;
            sched_yield();
        }
    }
    pthread_mutex_lock(&pool->lock);
    while (job->busy)
        pthread_cond_wait(&pool->finished, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
}

void pool_cancel(struct pool *pool, struct job *job) {
    pthread_mutex_lock(&pool->lock);
    struct job *previous = NULL;
    struct job **link = &pool->first;
    while (*link && *link != job) {
        previous = *link;
        link = &previous->next;
    }
    if (*link) {
        *link = (*link)->next;
        if (pool->last == job)
            pool->last = previous;
        pool->queued--;
        job->busy = false;
    }
    while (job->busy)
        pthread_cond_wait(&pool->finished, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
}

void pool_free(struct pool *pool) {
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->closing = true;
    pthread_cond_broadcast(&pool->submitted);
    pthread_mutex_unlock(&pool->lock);
    for (unsigned i = 1; i < pool->started; i++)
        pthread_join(pool->workers[i].thread, NULL);
    pthread_cond_destroy(&pool->finished);
    pthread_cond_destroy(&pool->submitted);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}
