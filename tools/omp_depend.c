/* The peer of `dispatch` on the CPU: the same graph as OpenMP tasks with `depend` clauses.
 *
 *   gcc -O2 -fopenmp -I. -Ilib -o omp-depend-gomp tools/omp_depend.c
 *   clang -O2 -fopenmp=libomp -I. -Ilib -o omp-depend-llvm tools/omp_depend.c
 *   ./omp-depend-gomp WIDTH TASKS SECONDS
 *
 * One thread creates the tasks of a pass and waits for them. It prints the median of the passes. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "kernels/dispatch.h"

enum {
    MOST_PASSES = 1 << 16,
};

static double now_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static void run_pass(uint64_t *cells, size_t width, size_t tasks)
{
    for (size_t task = 0; task < tasks; task++) {
        uint64_t *own = &cells[width + task], *first = &cells[task];
        uint64_t *second = &cells[sb_second_input(width, task)];
        if (width == 1) {
#pragma omp task depend(inout : own[0]) depend(in : first[0])
            *own = sb_fold(*own, *first, *first);
        } else {
#pragma omp task depend(inout : own[0]) depend(in : first[0], second[0])
            *own = sb_fold(*own, *first, *second);
        }
    }
#pragma omp taskwait
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv)
{
    static double passes_s[MOST_PASSES];
    size_t width = argc == 4 ? strtoul(argv[1], NULL, 10) : 0, passes = 0;
    size_t tasks = width ? strtoul(argv[2], NULL, 10) : 0;
    uint64_t *cells = tasks ? calloc(2 * (width + tasks), sizeof *cells) : NULL;
    if (!cells) {
        fprintf(stderr, "usage: %s WIDTH TASKS SECONDS\n", argv[0]);
        return 2;
    }
    uint64_t *serial = cells + width + tasks;
    for (size_t i = 0; i < width + tasks; i++)
        cells[i] = serial[i] = sb_random_at(1, i);

#pragma omp parallel
#pragma omp single
    for (double end_s = now_s() + strtod(argv[3], NULL);
         passes < 6 || (passes < MOST_PASSES && now_s() < end_s); passes++) {
        double start_s = now_s();
        run_pass(cells, width, tasks);
        passes_s[passes] = now_s() - start_s;
    }

    for (size_t i = 0; i < passes * tasks; i++) {
        size_t task = i % tasks;
        serial[width + task] =
            sb_fold(serial[width + task], serial[task], serial[sb_second_input(width, task)]);
    }
    bool right = true;
    for (size_t i = 0; i < width + tasks; i++)
        right &= cells[i] == serial[i];
    free(cells);
    if (!right) {
        fputs("the result differs from the serial one\n", stderr);
        return 1;
    }
    qsort(passes_s, passes, sizeof *passes_s, by_value);
    printf("%.2f ns a task\n", passes_s[passes / 2] / (double)tasks * 1e9);
    return 0;
}
