#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

/* A training step is a few loops of well under a millisecond: too short to sleep between. */
#define SPIN_SECONDS 0.002

typedef struct {
    parallel_task run;
    void *job;
    size_t tasks;
    int workers;
    atomic_size_t next;
} loop;

typedef struct {
    struct thread_pool *pool;
    pthread_t thread;
    int index;
    unsigned seen;
} helper;

struct thread_pool {
    pid_t process; /* a child of fork() inherits the pool, but none of its threads */
    pthread_mutex_t lock;
    pthread_cond_t wake;
    atomic_uint generation;
    atomic_int busy;
    loop *current; /* NULL tells the helpers to leave */
    int count;
    helper helpers[MAX_THREADS];
};

/* Sets the floating-point control word, and returns the one it replaces. */
static uint64_t swap_float_mode(uint64_t mode, bool add_flush_to_zero) {
    uint64_t before = 0;
#if defined(__x86_64__)
    before = __builtin_ia32_stmxcsr();
    __builtin_ia32_ldmxcsr((unsigned)(add_flush_to_zero ? before | 0x8040 : mode));
#elif defined(__aarch64__)
    __asm__ volatile("mrs %0, fpcr" : "=r"(before));
    __asm__ volatile("msr fpcr, %0" : : "r"(add_flush_to_zero ? before | 1u << 24 : mode));
#else
    (void)mode, (void)add_flush_to_zero;
#endif
    return before;
}

/* Only the calling thread passes a stage, so the callback never runs on a helper. */
static tempr_status take_tasks(loop *work, int worker, tempr_context *ctx, const char *stage) {
    tempr_status status = TEMPR_OK;
    uint64_t mode = swap_float_mode(0, true);
    for (size_t task; (task = atomic_fetch_add(&work->next, 1)) < work->tasks;) {
        if (stage && (status = report_progress(ctx, stage, task, work->tasks)) != TEMPR_OK) {
            atomic_store(&work->next, work->tasks);
            break;
        }
        work->run(work->job, task, worker);
    }
    swap_float_mode(mode, false);
    return status;
}

static void await_generation(struct thread_pool *pool, unsigned seen) {
    double deadline = seconds_now() + SPIN_SECONDS;
    while (atomic_load(&pool->generation) == seen && seconds_now() < deadline)
        sched_yield();
    if (atomic_load(&pool->generation) != seen)
        return;
    pthread_mutex_lock(&pool->lock);
    while (atomic_load(&pool->generation) == seen)
        pthread_cond_wait(&pool->wake, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
}

static void *helper_main(void *argument) {
    helper *self = argument;
    struct thread_pool *pool = self->pool;
    for (;; self->seen++) {
        await_generation(pool, self->seen);
        if (!pool->current)
            return NULL;
        if (self->index < pool->current->workers)
            take_tasks(pool->current, self->index, NULL, NULL);
        atomic_fetch_sub(&pool->busy, 1);
    }
}

static void publish(struct thread_pool *pool, loop *work) {
    pool->current = work;
    atomic_store(&pool->busy, pool->count);
    pthread_mutex_lock(&pool->lock);
    atomic_fetch_add(&pool->generation, 1);
    pthread_cond_broadcast(&pool->wake);
    pthread_mutex_unlock(&pool->lock);
}

/* Results do not depend on the thread count, so a thread that cannot start only costs time. */
static struct thread_pool *pool_with_helpers(tempr_context *ctx, int helpers) {
    if (ctx->pool && ctx->pool->process != getpid()) {
        thread_pool_free(ctx->pool);
        ctx->pool = NULL;
    }
    if (!ctx->pool && (ctx->pool = calloc(1, sizeof *ctx->pool))) {
        ctx->pool->process = getpid();
        pthread_mutex_init(&ctx->pool->lock, NULL);
        pthread_cond_init(&ctx->pool->wake, NULL);
    }
    struct thread_pool *pool = ctx->pool;
    if (!pool || pool->count >= helpers)
        return pool;
    sigset_t all, before; /* signals belong to the host program's threads */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    for (; pool->count < helpers; pool->count++) {
        helper *next = &pool->helpers[pool->count];
        *next = (helper){.pool = pool, .index = pool->count + 1, .seen = pool->generation};
        if (pthread_create(&next->thread, NULL, helper_main, next) != 0)
            break;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return pool;
}

int parallel_workers(const tempr_context *ctx) {
    if (ctx->options->threads)
        return (int)ctx->options->threads;
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return 1;
    return MIN(CPU_COUNT(&allowed), MAX_THREADS);
}

tempr_status parallel_stage(tempr_context *ctx, const char *stage, int workers, size_t tasks,
                            parallel_task run, void *job) {
    loop work = {.run = run, .job = job, .tasks = tasks, .workers = workers};
    int useful = (int)MIN((size_t)workers, tasks);
    struct thread_pool *pool = useful > 1 ? pool_with_helpers(ctx, useful - 1) : NULL;
    if (pool)
        publish(pool, &work);
    tempr_status status = take_tasks(&work, 0, ctx, stage);
    while (pool && atomic_load(&pool->busy) > 0)
        sched_yield();
    return status;
}

void parallel_for(tempr_context *ctx, int workers, size_t tasks, parallel_task run, void *job) {
    parallel_stage(ctx, NULL, workers, tasks, run, job);
}

void thread_pool_free(struct thread_pool *pool) {
    if (pool && pool->process == getpid()) {
        publish(pool, NULL);
        for (int i = 0; i < pool->count; i++)
            pthread_join(pool->helpers[i].thread, NULL);
        pthread_cond_destroy(&pool->wake);
        pthread_mutex_destroy(&pool->lock);
    }
    free(pool);
}
