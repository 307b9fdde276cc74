#include <starpu.h>
#include <stdlib.h>

#include "tiles.h"

static starpu_data_handle_t *handles;
static size_t tile_order;
static bool has_failed;

static void run(void *buffers[], void *step)
{
    double *tiles[STEPS] = {0};
    for (size_t i = 0; i <= *(const enum step *)step; i++)
        tiles[i] = (double *)STARPU_VECTOR_GET_PTR(buffers[i]); /* NOLINT(performance-no-int-to-ptr) */
    do_step(*(const enum step *)step, tiles[0], tiles[1], tiles[2], tile_order);
}

size_t start_runtime(const struct matrix *matrix)
{
    const size_t count = matrix->count * matrix->count;
    tile_order = matrix->order;
    if (starpu_init(NULL) != 0 || !(handles = calloc(count, sizeof(starpu_data_handle_t))))
        return 0;
    for (size_t i = 0; i < count; i++)
        starpu_vector_data_register(&handles[i], STARPU_MAIN_RAM, (uintptr_t)tile_at(matrix, i),
                                    (uint32_t)(tile_order * tile_order), sizeof(double));
    return starpu_cpu_worker_get_count();
}

void add_task(const struct matrix *matrix, enum step step, size_t own, size_t first, size_t second)
{
    static enum step steps[] = {FACTOR, SOLVE, UPDATE};
    static struct starpu_codelet codelets[] = {
        {.cpu_funcs = {run}, .nbuffers = 1, .modes = {STARPU_RW}},
        {.cpu_funcs = {run}, .nbuffers = 2, .modes = {STARPU_RW, STARPU_R}},
        {.cpu_funcs = {run}, .nbuffers = 3, .modes = {STARPU_RW, STARPU_R, STARPU_R}}};
    struct starpu_task *task = starpu_task_create();
    (void)matrix;
    task->cl = &codelets[step];
    task->cl_arg = &steps[step];
    task->handles[0] = handles[own];
    task->handles[1] = handles[first];
    task->handles[2] = handles[second];
    has_failed |= starpu_task_submit(task) != 0;
}

bool factorise(const struct matrix *matrix)
{
    list_tasks(matrix);
    return starpu_task_wait_for_all() == 0 && !has_failed;
}

void stop_runtime(const struct matrix *matrix)
{
    for (size_t i = 0; i < matrix->count * matrix->count; i++)
        starpu_data_unregister(handles[i]);
    free((void *)handles);
    starpu_shutdown();
}
