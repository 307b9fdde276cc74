#include "cmd/open_history.h"

#include <pthread.h>
#include <sched.h>

enum {
    MOST_THREADS = 16,
};

struct queue {
    struct sb_history *history;
    const struct sb_strings *names;
    const struct sb_open_settings *settings;
    pthread_mutex_t lock; /* of the history and of what follows */
    pthread_cond_t progress;
    size_t started, finished;
    bool ok;
    struct sb_error *error;
};

static void read_one(struct queue *queue, size_t index)
{
    struct sb_opened opened;
    struct sb_evidence evidence;
    struct sb_history_input input = {0};
    struct sb_error error;
    bool ok =
        sb_open_evidence(&opened, &evidence, queue->names->items[index], queue->settings, &error) &&
        sb_history_input_read(&input, &evidence, &error) && sb_signals_may_go_on(&error);
    bool is_unfinished = !ok && error.kind == SB_ERROR_EVIDENCE &&
                         opened.verification.integrity == SB_INTEGRITY_UNFINISHED;
    pthread_mutex_lock(&queue->lock);
    while (queue->finished != index)
        pthread_cond_wait(&queue->progress, &queue->lock);
    if (queue->ok && ok)
        sb_history_add(queue->history, &input);
    else if (queue->ok)
        *queue->error = error;
    if (is_unfinished)
        sb_strings_add(&queue->history->unfinished, queue->names->items[index],
                       &queue->history->arena);
    queue->ok = queue->ok && (ok || is_unfinished);
    queue->finished++;
    pthread_cond_broadcast(&queue->progress);
    pthread_mutex_unlock(&queue->lock);
    sb_arena_release(&input.arena);
    sb_evidence_release(&evidence);
    sb_opened_release(&opened);
}

static void *read_all(void *context)
{
    for (struct queue *queue = context;;) {
        pthread_mutex_lock(&queue->lock);
        size_t index = queue->ok ? queue->started++ : queue->names->count;
        pthread_mutex_unlock(&queue->lock);
        if (index >= queue->names->count)
            return NULL;
        read_one(queue, index);
    }
}

/* A download handles signals and prints its retries, which is for one thread. */
static size_t count_threads(const struct sb_strings *names)
{
    cpu_set_t cpus;
    for (size_t i = 0; i < names->count; i++)
        if (sb_url_has_scheme(names->items[i]))
            return 1;
    size_t count =
        sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? (size_t)CPU_COUNT(&cpus) : MOST_THREADS;
    count = count < names->count ? count : names->count;
    return count < MOST_THREADS ? count : MOST_THREADS;
}

bool sb_open_history(struct sb_history *history, const struct sb_strings *names,
                     const struct sb_open_settings *settings, struct sb_error *error)
{
    struct queue queue = {
        history,    names,         settings, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
        .ok = true, .error = error};
    pthread_t helpers[MOST_THREADS];
    size_t wanted = count_threads(names), count = 0;
    sb_own_program(); /* its first call stores the answer */
    while (count + 1 < wanted && pthread_create(&helpers[count], NULL, read_all, &queue) == 0)
        count++;
    read_all(&queue);
    while (count)
        pthread_join(helpers[--count], NULL);
    return queue.ok && history->run_count;
}
