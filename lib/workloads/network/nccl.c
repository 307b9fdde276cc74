#include "workloads/network/nccl.h"

#include <dlfcn.h>
#include <stdlib.h>

/* What is used of nccl.h, as it has been since NCCL 2.13. */
enum {
    SUM = 0,
    FLOAT32 = 7,
};
typedef int reduce_call(const void *input, void *output, size_t count, int type, int operation,
                        void *communicator, void *stream);

static struct {
    int (*get_version)(int *version);
    int (*get_unique_id)(struct sb_nccl_id *id);
    int (*init_rank)(void **communicator, int ranks, struct sb_nccl_id id, int rank);
    int (*get_async_error)(void *communicator, int *status);
    const char *(*get_error_string)(int status);
    const char *(*get_last_error)(void *communicator);
    reduce_call *all_reduce, *reduce_scatter;
    int (*all_gather)(const void *input, void *output, size_t count, int type, void *communicator,
                      void *stream);
    int (*send)(const void *input, size_t count, int type, int peer, void *communicator,
                void *stream);
    int (*receive)(void *output, size_t count, int type, int peer, void *communicator,
                   void *stream);
    int (*group_start)(void);
    int (*group_end)(void);
} nccl;

static const struct {
    const char *name;
    void *pointer;
} functions[] = {
    {"ncclGetVersion", &nccl.get_version},
    {"ncclGetUniqueId", &nccl.get_unique_id},
    {"ncclCommInitRank", &nccl.init_rank},
    {"ncclCommGetAsyncError", &nccl.get_async_error},
    {"ncclGetErrorString", &nccl.get_error_string},
    {"ncclGetLastError", &nccl.get_last_error},
    {"ncclAllReduce", &nccl.all_reduce},
    {"ncclReduceScatter", &nccl.reduce_scatter},
    {"ncclAllGather", &nccl.all_gather},
    {"ncclSend", &nccl.send},
    {"ncclRecv", &nccl.receive},
    {"ncclGroupStart", &nccl.group_start},
    {"ncclGroupEnd", &nccl.group_end},
};

static void *_Atomic communicator;

bool sb_nccl_load(int *version, struct sb_error *error)
{
    const char *path = getenv("SIMBENCH_NCCL");
    const char *blocking = getenv("NCCL_COMM_BLOCKING");
    if (blocking && strcmp(blocking, "0") == 0)
        return SB_FAIL(error, SB_ERROR_UNSUPPORTED,
                       "under NCCL_COMM_BLOCKING=0, NCCL's calls return before they have enqueued "
                       "their work; unset it");
    void *library = dlopen(path && *path ? path : "libnccl.so.2", RTLD_LAZY);
    if (!library)
        return SB_FAIL(error, SB_ERROR_UNSUPPORTED,
                       "cannot load NCCL: %s; put libnccl.so.2 on LD_LIBRARY_PATH, or name the "
                       "file in SIMBENCH_NCCL",
                       dlerror());
    for (size_t i = 0; i < SB_COUNT(functions); i++) {
        void *function = dlsym(library, functions[i].name);
        if (!function)
            return SB_FAIL(error, SB_ERROR_UNSUPPORTED,
                           "it needs NCCL 2.13 or later, but the library lacks %s",
                           functions[i].name);
        memcpy(functions[i].pointer, (const void *)&function, sizeof function);
    }
    int status = nccl.get_version(version);
    return !status || sb_nccl_fail(status, error);
}

int sb_nccl_make_id(struct sb_nccl_id *id)
{
    return nccl.get_unique_id(id);
}

int sb_nccl_join(const struct sb_nccl_id *id, uint32_t rank, uint32_t ranks)
{
    void *joined = NULL;
    int status = nccl.init_rank(&joined, (int)ranks, *id, (int)rank);
    communicator = status ? NULL : joined;
    return status;
}

static int all_to_all(const uint32_t *input, uint32_t *output, size_t count, int ranks,
                      void *stream)
{
    int status = nccl.group_start();
    for (int peer = 0; peer < ranks && !status; peer++, input += count, output += count) {
        status = nccl.send(input, count, FLOAT32, peer, communicator, stream);
        if (!status)
            status = nccl.receive(output, count, FLOAT32, peer, communicator, stream);
    }
    return status ? status : nccl.group_end();
}

int sb_nccl_enqueue(enum sb_collective operation, const struct sb_collective_job *job, size_t slot,
                    void *stream)
{
    const uint32_t *input = job->input + slot * job->input_values;
    uint32_t *output = job->output + slot * job->output_values;
    size_t count = job->block_values;
    if (operation == SB_ALL_TO_ALL)
        return all_to_all(input, output, count, (int)job->ranks, stream);
    if (operation == SB_ALL_GATHER)
        return nccl.all_gather(input, output, count, FLOAT32, communicator, stream);
    reduce_call *reduce = operation == SB_ALL_REDUCE ? nccl.all_reduce : nccl.reduce_scatter;
    return reduce(input, output, count, FLOAT32, SUM, communicator, stream);
}

int sb_nccl_poll(void)
{
    int found = 0, status = communicator ? nccl.get_async_error(communicator, &found) : 0;
    return status ? status : found;
}

bool sb_nccl_fail(int status, struct sb_error *error)
{
    const char *detail = nccl.get_last_error(NULL);
    return SB_FAIL(error, SB_ERROR_SYSTEM, "NCCL failed: %s%s%s", nccl.get_error_string(status),
                   *detail ? ": " : "", detail);
}
