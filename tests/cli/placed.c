/* Usage: placed WORKERS. After a parallel region, it prints how many CPUs its own thread has, and
 * then the one that each worker runs on. It keeps its engine until its input ends. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <sched.h>
#include <simrt.h>
#include <stdio.h>
#include <stdlib.h>

static void print_cpu(const void *arguments, size_t worker, size_t workers)
{
    (void)arguments, (void)worker, (void)workers;
    printf("%d\n", sched_getcpu());
}

int main(int argc, char **argv)
{
    const struct simrt_engine_options options = {.workers = strtoul(argv[argc - 1], NULL, 10)};
    struct simrt_error error;
    cpu_set_t own;
#pragma omp parallel
    sched_yield();
    struct simrt_engine *engine = simrt_engine_open(&options, &error);
    sched_getaffinity(0, sizeof own, &own);
    printf("%d\n", CPU_COUNT(&own));
    if (!engine || !simrt_engine_run(engine, &(struct simrt_task){.cpu = print_cpu}, &error)) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    fflush(stdout);
    getchar();
    simrt_engine_close(engine);
    return 0;
}
