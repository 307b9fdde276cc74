#include "tiles.h"

size_t start_runtime(const struct matrix *matrix)
{
    size_t workers = 0;
    (void)matrix;
#pragma omp parallel reduction(+ : workers)
    workers++;
    return workers;
}

void add_task(const struct matrix *matrix, enum step step, size_t own, size_t first, size_t second)
{
    double *out = tile_at(matrix, own), *a = tile_at(matrix, first), *b = tile_at(matrix, second);
    const size_t order = matrix->order;
    if (step == FACTOR) {
#pragma omp task depend(inout : *out)
        do_step(FACTOR, out, NULL, NULL, order);
    } else if (step == SOLVE) {
#pragma omp task depend(inout : *out) depend(in : *a)
        do_step(SOLVE, out, a, NULL, order);
    } else {
#pragma omp task depend(inout : *out) depend(in : *a, *b)
        do_step(UPDATE, out, a, b, order);
    }
}

bool factorise(const struct matrix *matrix)
{
#pragma omp parallel
#pragma omp single
    list_tasks(matrix);
    return true;
}

void stop_runtime(const struct matrix *matrix)
{
    (void)matrix;
}
