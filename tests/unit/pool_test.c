#include <unistd.h>

#include "base/pool.h"
#include "harness.h"

enum { JOBS = 300 };

struct counted_job {
    struct job job;
    int runs;
    unsigned thread;
};

static void count_run(struct job *job, unsigned thread) {
    struct counted_job *counted = (struct counted_job *)job;
    counted->runs++;
    counted->thread = thread;
}

static struct counted_job *new_jobs(void) {
    struct counted_job *jobs = scratch(JOBS * sizeof *jobs);
    for (size_t i = 0; i < JOBS; i++)
        jobs[i].job.run = count_run;
    return jobs;
}

static struct pool *new_pool(unsigned threads) {
    note("%u threads", threads);
    struct pool *pool = pool_new(threads, &last_error);
    CHECK_OK(pool);
    return pool;
}

TEST(pool_runs_each_job_once_for_each_submission) {
    for (unsigned threads = 1; threads <= 5; threads++) {
        struct pool *pool = new_pool(threads);
        struct counted_job *jobs = new_jobs();
        pool_wait(pool, &jobs[0].job);
        for (int round = 1; round <= 4; round++) {
            for (size_t i = 0; i < JOBS; i++)
                pool_submit(pool, &jobs[i].job);
            for (size_t i = 0; i < JOBS; i++) {
                struct counted_job *awaited = &jobs[round % 2 ? i : JOBS - 1 - i];
                pool_wait(pool, &awaited->job);
                CHECK_INT(awaited->runs, round);
                CHECK(awaited->thread < threads);
            }
        }
        pool_free(pool);
    }
}

TEST(pool_runs_a_lone_job_on_a_started_thread) {
    struct pool *pool = new_pool(2);
    struct counted_job *jobs = new_jobs();
    pool_start(pool, 3);
    pool_submit(pool, &jobs[0].job);
    for (int waits = 0; jobs[0].job.busy && waits < 10000; waits++)
        usleep(1000);
    pool_wait(pool, &jobs[0].job);
    CHECK_INT(jobs[0].thread, 1);
    pool_free(pool);
}

/* With one thread, nothing starts before the owner waits. */
TEST(pool_never_starts_a_cancelled_job) {
    for (unsigned cancelled = 0; cancelled < 16; cancelled++) {
        struct pool *pool = new_pool(1);
        struct counted_job *jobs = new_jobs();
        note("the set 0x%x of four is cancelled", cancelled);
        for (size_t i = 0; i < 4; i++)
            pool_submit(pool, &jobs[i].job);
        for (size_t i = 0; i < 4; i++) {
            if (cancelled >> i & 1)
                pool_cancel(pool, &jobs[i].job);
        }
        pool_submit(pool, &jobs[4].job);
        for (size_t i = 5; i--;) {
            pool_wait(pool, &jobs[i].job);
            CHECK_INT(jobs[i].runs, !(cancelled >> i & 1));
        }
        pool_free(pool);
    }
}

TEST(pool_leaves_a_job_alone_once_it_is_cancelled) {
    struct pool *pool = new_pool(4);
    struct counted_job *jobs = new_jobs();
    int runs[JOBS];
    for (size_t i = 0; i < JOBS; i++)
        pool_submit(pool, &jobs[i].job);
    for (size_t i = JOBS; i--;) {
        pool_cancel(pool, &jobs[i].job);
        runs[i] = jobs[i].runs;
    }
    pool_free(pool);
    for (size_t i = 0; i < JOBS; i++)
        CHECK_INT(jobs[i].runs, runs[i]);
}
