/* A stand-in for NCCL, on the host's memory. Ranks exchange their data through a file in the
 * current folder, and a call returns when its work is done. Each rank writes its process id and
 * NCCL's variables to the file rankN.
 *
 * FAKE_NCCL_FAULT is "KIND RANK". The kinds in `strike` end a run, and do so as the ranks join if
 * FAKE_NCCL_EARLY is set. With stale, skip or misroute the data is wrong, and with lag it is late.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

enum {
    SYSTEM_ERROR = 2,
    INVALID_ARGUMENT = 4,
    REMOTE_ERROR = 6,
    FLOAT32 = 7,
    MOST_RANKS = 8,
    MOST_VALUES = 1 << 16,
    PATIENCE_S = 100,
    POLL_US = 200,
};

struct id {
    char path[128];
};

static struct {
    atomic_uint arrivals;
    atomic_bool is_broken;
    float posted[MOST_RANKS][MOST_VALUES];
} * world;
static size_t rank, ranks;
static unsigned meetings;
static atomic_int async_status;

/* What the calls of a group have asked for. */
static float staged[MOST_VALUES], *targets[MOST_RANKS];
static size_t group_count;

static bool is_faulty(const char *kind)
{
    const char *fault = getenv("FAKE_NCCL_FAULT");
    char own[64];
    snprintf(own, sizeof own, "%s %zu", kind, rank);
    return fault && strcmp(fault, own) == 0;
}

/* The others learn of a death before it has happened, as they may where a GPU is slow to close. */
static int strike(void)
{
    if (is_faulty("die") || is_faulty("fail"))
        world->is_broken = true;
    if (is_faulty("die")) {
        usleep(100000);
        raise(SIGKILL);
    }
    if (is_faulty("stop"))
        raise(SIGSTOP);
    if (is_faulty("cut"))
        async_status = REMOTE_ERROR;
    if (is_faulty("hang") || is_faulty("cut"))
        sleep(PATIENCE_S);
    return is_faulty("fail") ? SYSTEM_ERROR : 0;
}

static int meet(void)
{
    meetings++;
    world->arrivals++;
    for (int polls = 0; world->arrivals < meetings * ranks; polls++) {
        if (world->is_broken || polls > PATIENCE_S * (1000000 / POLL_US))
            return REMOTE_ERROR;
        usleep(POLL_US);
    }
    return 0;
}

static int post(const float *input, size_t count, int type)
{
    static unsigned posts;
    if (type != FLOAT32 || count > MOST_VALUES)
        return INVALID_ARGUMENT;
    int status = count > 1 ? strike() : 0;
    if (count > 1 && !(is_faulty("stale") && posts++))
        memcpy(world->posted[rank], input, count * sizeof *input);
    return status ? status : meet();
}

static int finish(size_t count)
{
    int status = meet();
    if (count > 1 && is_faulty("lag"))
        usleep(20000);
    return status;
}

/* Takes the sum of what the ranks from `first` up to `end` have posted at that offset. */
static void take(float *output, size_t count, size_t first, size_t end, size_t offset)
{
    for (size_t i = is_faulty("skip"); i < count; i++) {
        output[i] = 0;
        for (size_t peer = first; peer < end; peer++)
            output[i] += world->posted[is_faulty("misroute") && peer == 1 ? 0 : peer][offset + i];
    }
}

int ncclGetVersion(int *version)
{
    *version = 21305;
    return 0;
}

int ncclGetUniqueId(struct id *id)
{
    *id = (struct id){"nccl-XXXXXX"};
    int file = mkstemp(id->path);
    return file >= 0 && ftruncate(file, sizeof *world) == 0 && close(file) == 0 ? 0 : SYSTEM_ERROR;
}

static bool introduce(void)
{
    char name[32];
    snprintf(name, sizeof name, "rank%zu", rank);
    FILE *file = fopen(name, "we");
    if (!file)
        return false;
    fprintf(file, "%d\n", (int)getpid());
    for (char **setting = environ; *setting; setting++)
        if (strncmp(*setting, "NCCL_", 5) == 0)
            fprintf(file, "%s\n", *setting);
    return fclose(file) == 0;
}

int ncclCommInitRank(void **communicator, int count, struct id id, int own)
{
    rank = (size_t)own;
    ranks = (size_t)count;
    if (ranks > MOST_RANKS || rank >= ranks)
        return INVALID_ARGUMENT;
    int file = open(id.path, O_RDWR | O_CLOEXEC);
    *communicator = world = mmap(NULL, sizeof *world, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (world == MAP_FAILED || close(file) != 0 || !introduce())
        return SYSTEM_ERROR;
    int status = getenv("FAKE_NCCL_EARLY") ? strike() : 0;
    return status ? status : meet();
}

int ncclCommGetAsyncError(void *communicator, int *status)
{
    *status = async_status;
    return communicator == world ? 0 : INVALID_ARGUMENT;
}

const char *ncclGetErrorString(int status)
{
    return status == REMOTE_ERROR ? "remote error" : "local error";
}

const char *ncclGetLastError(void *communicator)
{
    (void)communicator;
    return "the detail";
}

int ncclAllReduce(const float *input, float *output, size_t count, int type, int operation,
                  void *communicator, void *stream)
{
    (void)communicator, (void)stream;
    int status = operation ? INVALID_ARGUMENT : post(input, count, type);
    if (status)
        return status;
    take(output, count, 0, ranks, 0);
    return finish(count);
}

int ncclReduceScatter(const float *input, float *output, size_t count, int type, int operation,
                      void *communicator, void *stream)
{
    (void)communicator, (void)stream;
    int status = operation ? INVALID_ARGUMENT : post(input, ranks * count, type);
    if (status)
        return status;
    take(output, count, 0, ranks, rank * count);
    return finish(count);
}

int ncclAllGather(const float *input, float *output, size_t count, int type, void *communicator,
                  void *stream)
{
    (void)communicator, (void)stream;
    int status = post(input, count, type);
    if (status)
        return status;
    for (size_t peer = 0; peer < ranks; peer++)
        take(output + peer * count, count, peer, peer + 1, 0);
    return finish(count);
}

int ncclGroupStart(void)
{
    memset((void *)targets, 0, sizeof targets);
    return 0;
}

int ncclSend(const float *input, size_t count, int type, int peer, void *communicator, void *stream)
{
    (void)communicator, (void)stream;
    if (type != FLOAT32 || ranks * count > MOST_VALUES)
        return INVALID_ARGUMENT;
    memcpy(staged + (size_t)peer * count, input, count * sizeof *input);
    return 0;
}

int ncclRecv(float *output, size_t count, int type, int peer, void *communicator, void *stream)
{
    (void)communicator, (void)stream;
    targets[peer] = output;
    group_count = count;
    return type == FLOAT32 ? 0 : INVALID_ARGUMENT;
}

int ncclGroupEnd(void)
{
    int status = post(staged, ranks * group_count, FLOAT32);
    if (status)
        return status;
    for (size_t peer = 0; peer < ranks; peer++)
        if (targets[peer])
            take(targets[peer], group_count, peer, peer + 1, rank * group_count);
    return finish(group_count);
}
