#include "tiles.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    MOST_PASSES = 999,
    MOST_ORDER = 1 << 16,
};

/* The column, less `count` columns of `left`, each times an element of that row of `right`. */
static void subtract(double *restrict column, const double *restrict left, const double *right,
                     size_t count, size_t order)
{
    size_t k = 0;
    for (; k + 4 <= count; k += 4) {
        const double *own = left + k * order, *by = right + k * order;
        const double a = by[0], b = by[order], c = by[2 * order], d = by[3 * order];
        for (size_t i = 0; i < order; i++)
            column[i] -= a * own[i] + b * own[order + i] + c * own[2 * order + i] + d * own[3 * order + i];
    }
    for (; k < count; k++) {
        const double by = right[k * order];
        for (size_t i = 0; i < order; i++)
            column[i] -= by * left[k * order + i];
    }
}

void do_step(enum step step, double *own, const double *first, const double *second, size_t order)
{
    for (size_t j = 0; j < order; j++) {
        double *column = own + j * order;
        if (step == UPDATE) {
            subtract(column, first, second + j, order, order);
            continue;
        }
        subtract(column, own, (step == FACTOR ? own : first) + j, j, order);
        const double pivot = step == FACTOR ? sqrt(column[j]) : first[j * order + j];
        for (size_t i = 0; i < order; i++)
            column[i] = step == FACTOR && i < j ? 0 : column[i] / pivot;
    }
}

void list_tasks(const struct matrix *matrix)
{
    const size_t n = matrix->count;
    for (size_t k = 0; k < n; k++) {
        add_task(matrix, FACTOR, k * n + k, 0, 0);
        for (size_t i = k + 1; i < n; i++)
            add_task(matrix, SOLVE, i * n + k, k * n + k, 0);
        for (size_t i = k + 1; i < n; i++)
            for (size_t j = k + 1; j <= i; j++)
                add_task(matrix, UPDATE, i * n + j, i * n + k, j * n + k);
    }
}

static double *element(const struct matrix *matrix, size_t row, size_t column)
{
    const size_t order = matrix->order;
    return tile_at(matrix, row / order * matrix->count + column / order) + column % order * order + row % order;
}

/* The matrix is symmetric, and its diagonal dominates. */
static double given(size_t row, size_t column, size_t size)
{
    return (double)((row + 1) * (column + 1) % 101) / 101 + (row == column ? (double)size : 0);
}

/* Whether the factor and its transpose do to a vector what the matrix does. */
static bool is_right(const struct matrix *matrix, double *half)
{
    const size_t size = matrix->count * matrix->order;
    for (size_t column = 0; column < size; column++) {
        half[column] = 0;
        for (size_t row = column; row < size; row++)
            half[column] += *element(matrix, row, column) * (double)(row % 7 + 1);
    }
    for (size_t row = 0; row < size; row++) {
        double found = 0, wanted = 0;
        for (size_t column = 0; column < size; column++) {
            found += column <= row ? *element(matrix, row, column) * half[column] : 0;
            wanted += given(row, column, size) * (double)(column % 7 + 1);
        }
        if (!(fabs(found - wanted) <= 1e-10 * wanted))
            return false;
    }
    return true;
}

static double now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The first pass is not counted, and the last is checked. `input` has room for one more row. */
static bool measure(const struct matrix *matrix, double *input, size_t passes)
{
    static double times_ms[MOST_PASSES + 1];
    const size_t size = matrix->count * matrix->order, workers = start_runtime(matrix);
    const struct matrix copy = {input, matrix->count, matrix->order};
    bool ok = workers;
    for (size_t column = 0; column < size; column++)
        for (size_t row = 0; row < size; row++)
            *element(&copy, row, column) = given(row, column, size);
    for (size_t pass = 0; ok && pass <= passes; pass++) {
        memcpy(matrix->tiles, input, size * size * sizeof *input);
        double start_ms = now_ms();
        ok = factorise(matrix);
        times_ms[pass] = now_ms() - start_ms;
    }
    if (workers)
        stop_runtime(matrix);
    qsort(times_ms + 1, passes, sizeof *times_ms, compare);
    return ok && is_right(matrix, input + size * size) &&
           printf("%.3f ms with %zu workers\n", times_ms[1 + passes / 2], workers) > 0;
}

int main(int argc, char **argv)
{
    size_t numbers[3] = {0};
    for (int i = 1; i < argc && argc == 4; i++)
        numbers[i - 1] = strtoul(argv[i], NULL, 10);
    const size_t size = numbers[0], order = numbers[1], passes = numbers[2];
    if (!size || size > MOST_ORDER || !order || order % 4 || size % order || !passes || passes > MOST_PASSES) {
        fputs("Usage: cholesky ORDER TILE PASSES, where 4 divides TILE, and TILE divides ORDER\n", stderr);
        return 2;
    }
    const struct matrix matrix = {aligned_alloc(64, size * size * sizeof(double)), size / order, order};
    double *input = malloc(size * (size + 1) * sizeof *input);
    bool ok = matrix.tiles && input && measure(&matrix, input, passes);
    if (!ok)
        fputs("cholesky: the factorisation failed, or its result is wrong\n", stderr);
    free(matrix.tiles);
    free(input);
    return !ok;
}
