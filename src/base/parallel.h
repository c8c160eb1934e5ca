/* The parallel loop, on a pool of threads that the context owns. */
#ifndef TEMPR_BASE_PARALLEL_H
#define TEMPR_BASE_PARALLEL_H

#include "base/context.h"

/* `worker` picks per-thread scratch space. What a task computes must not depend on it. */
typedef void (*parallel_task)(void *job, size_t task, int worker);

/* How many threads the options ask for, the caller's included. */
int parallel_workers(const tempr_context *ctx);

/* Runs every task on at most `workers` threads, with denormals flushed to zero. */
void parallel_for(tempr_context *ctx, int workers, size_t tasks, parallel_task run, void *job);

/* The same, reporting progress under the name `stage`. The callback can cancel it. */
tempr_status parallel_stage(tempr_context *ctx, const char *stage, int workers, size_t tasks,
                            parallel_task run, void *job);

void thread_pool_free(struct thread_pool *pool);

#endif
