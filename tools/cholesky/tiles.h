/* A tiled Cholesky factorisation, as a benchmark of task runtimes. tiles.c has the arithmetic, the
 * timing and the check, and each other file here hands the same tasks to one runtime:
 *
 *   cc -O3 -march=native -c tools/cholesky/tiles.c
 *   cc -O2 tools/cholesky/simrt.c tiles.o $(pkg-config --cflags --libs simrt) -lm -o cholesky-simrt
 *   gcc -O2 -fopenmp tools/cholesky/openmp.c tiles.o -lm -o cholesky-gomp
 *   clang -O2 -fopenmp=libomp tools/cholesky/openmp.c tiles.o -lm -o cholesky-llvm
 *   cc -O2 tools/cholesky/starpu.c tiles.o $(pkg-config --cflags --libs starpu-1.3) -lm -o cholesky-starpu
 *   ./cholesky-simrt ORDER TILE PASSES
 *
 * It prints the median time of the passes, each from the first task's creation to the end of the wait. */
#ifndef SB_TOOLS_CHOLESKY_TILES_H
#define SB_TOOLS_CHOLESKY_TILES_H

#include <stdbool.h>
#include <stddef.h>

enum step {
    FACTOR, /* its tile */
    SOLVE,  /* its tile, by the diagonal one */
    UPDATE, /* its tile, less the product of two others */
    STEPS,
};

/* Each tile is one block of memory, by columns. Those above the diagonal are not used. */
struct matrix {
    double *tiles;
    size_t count; /* in a row */
    size_t order; /* of a tile */
};

/* A step reads as many other tiles as its number says. */
void do_step(enum step step, double *own, const double *first, const double *second, size_t order);

/* Calls add_task for each, in the order of the serial program. Tiles go by their numbers. */
void list_tasks(const struct matrix *matrix);

/* What a runtime's file defines. The first returns how many workers it has started, or 0. */
size_t start_runtime(const struct matrix *matrix);
bool factorise(const struct matrix *matrix);
void add_task(const struct matrix *matrix, enum step step, size_t own, size_t first, size_t second);
void stop_runtime(const struct matrix *matrix);

static inline double *tile_at(const struct matrix *matrix, size_t number)
{
    return matrix->tiles + number * matrix->order * matrix->order;
}

#endif
