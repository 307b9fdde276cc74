#include "workloads/transfer/course.h"

#define BY(method) (1U << SB_BY_##method)
#define BY_TASK (BY(COPY_ENGINE) | BY(KERNEL))
#define ONE_WAY (BY_TASK | BY(PAGEABLE) | BY(STAGED) | BY(PENDING) | BY(OVERLAPPED))

enum {
    /* A multiprocessor or a worker has so many words of arithmetic. */
    GPU_CHURN_WORDS = 2048,
    CPU_CHURN_WORDS = 8,
};

const char *const sb_transfer_route_names[] = {"host_to_device",
                                               "device_to_host",
                                               "host_both_ways",
                                               "within_device",
                                               "to_peer",
                                               "from_peer",
                                               "peer_both_ways",
                                               "all",
                                               NULL};
const char *const sb_transfer_method_names[] = {"copy_engine", "kernel",  "pageable",
                                                "staged",      "pending", "overlapped",
                                                "publication", "all",     NULL};

enum place {
    HOST,
    DEVICE,
    PEER,
};

static const struct route {
    enum place from, to;
    unsigned methods;
    bool both_ways;
} routes[SB_TRANSFER_ROUTES] = {
    [SB_HOST_TO_DEVICE] = {HOST, DEVICE, ONE_WAY, false},
    [SB_DEVICE_TO_HOST] = {DEVICE, HOST, ONE_WAY, false},
    [SB_HOST_BOTH_WAYS] = {HOST, DEVICE, BY_TASK, true},
    [SB_WITHIN_DEVICE] = {DEVICE, DEVICE, BY(COPY_ENGINE) | BY(PUBLICATION), false},
    [SB_TO_PEER] = {DEVICE, PEER, BY_TASK, false},
    [SB_FROM_PEER] = {PEER, DEVICE, BY_TASK, false},
    [SB_PEER_BOTH_WAYS] = {DEVICE, PEER, BY_TASK, true},
};

bool sb_course_exists(struct sb_course course)
{
    return routes[course.route].methods >> course.method & 1;
}

bool sb_course_has_peer(struct sb_course course)
{
    return routes[course.route].from == PEER || routes[course.route].to == PEER;
}

bool sb_course_goes_both_ways(struct sb_course course)
{
    return routes[course.route].both_ways;
}

bool sb_course_is_concurrent(struct sb_course course)
{
    return sb_course_goes_both_ways(course) || course.method == SB_BY_OVERLAPPED;
}

bool sb_course_is_call(struct sb_course course)
{
    return !((BY_TASK | BY(OVERLAPPED)) >> course.method & 1);
}

static bool check_support(const struct sb_transfer_engines *engines,
                          const struct sb_transfer_setup *setup, size_t bytes,
                          struct sb_error *error)
{
    const struct sb_course course = setup->course;
    const struct simrt_engine_info *info = engines->own[0].info;
    const struct sb_error *lack = sb_course_has_peer(course) && engines->peer_lack.kind
                                      ? &engines->peer_lack
                                  : setup->leg_count > 1 ? &engines->second_lack
                                                         : NULL;
    if (lack && lack->kind) {
        *error = *lack;
        return false;
    }
    if (course.method == SB_BY_KERNEL && !sb_backend_of(info->backend)->is_gpu)
        return SB_FAIL(error, SB_ERROR_UNSUPPORTED,
                       "the method kernel needs a GPU, and the device is the CPU");
    bool has_host = routes[course.route].from == HOST || routes[course.route].to == HOST;
    if (course.method == SB_BY_KERNEL && has_host && info->pinned_is_for_copies)
        return SB_FAIL(error, SB_ERROR_UNSUPPORTED,
                       "this device's kernels cannot use pinned memory");
    double ends = course.method == SB_BY_PUBLICATION ? 3 : 2;
    double on_host = info->uses_host_memory ? ends : has_host;
    return sb_host_check_room(on_host * (1 + sb_course_goes_both_ways(course)) * (double)bytes,
                              error);
}

static bool allocate(struct sb_end *end, struct sb_transfer_engines *engines,
                     const struct sb_leg *leg, enum place place, enum sb_transfer_method method,
                     size_t bytes, struct sb_error *error)
{
    enum simrt_binding binding = place != HOST ? SIMRT_DEVICE
                                 : method == SB_BY_PAGEABLE || method == SB_BY_STAGED
                                     ? SIMRT_PAGEABLE
                                     : leg->device->info->pending_binding;
    return sb_end_allocate(end, place == PEER ? &engines->peer : leg->device, binding, bytes,
                           error);
}

static bool open_copy(struct sb_leg *leg, struct sb_transfer_engines *engines,
                      struct sb_course course, bool back, size_t bytes, struct sb_error *error)
{
    const struct route *route = &routes[course.route];
    if (!allocate(&leg->source, engines, leg, back ? route->to : route->from, course.method, bytes,
                  error) ||
        !allocate(&leg->target, engines, leg, back ? route->from : route->to, course.method, bytes,
                  error))
        return false;
    leg->copy = (struct simrt_copy){leg->target.address, leg->source.address, bytes};
    leg->kernel = (struct sb_copy_job){leg->target.address, leg->source.address, bytes,
                                       .blocks = leg->device->info->multiprocessors};
    leg->task = course.method == SB_BY_KERNEL
                    ? sb_device_task(leg->device, SB_KERNEL_COPY, &leg->kernel)
                    : simrt_copy_task(&leg->copy);
    return sb_end_fill(&leg->source, leg->words, error);
}

static bool open_churn(struct sb_leg *leg, struct sb_error *error)
{
    const struct simrt_engine_info *info = leg->device->info;
    size_t count = sb_device_is_gpu(leg->device) ? (size_t)info->multiprocessors * GPU_CHURN_WORDS
                                                 : info->workers * CPU_CHURN_WORDS;
    if (!sb_end_allocate(&leg->target, leg->device, SIMRT_DEVICE, count * sizeof(uint64_t), error))
        return false;
    leg->churn = (struct sb_churn_job){leg->target.address, count, leg->words, .rounds = 1};
    leg->words = sb_churn_reference(&leg->churn);
    leg->task = sb_device_task(leg->device, SB_KERNEL_CHURN, &leg->churn);
    return true;
}

bool sb_transfer_setup_open(struct sb_transfer_setup *setup, struct sb_transfer_engines *engines,
                            struct sb_course course, size_t bytes, uint64_t seed,
                            struct sb_error *error)
{
    bool has_two = sb_course_is_concurrent(course) || course.method == SB_BY_PUBLICATION;
    *setup = (struct sb_transfer_setup){course, .leg_count = 1 + (size_t)has_two};
    if (!check_support(engines, setup, bytes, error))
        return false;
    struct sb_leg *legs = setup->legs;
    for (size_t i = 0; i < setup->leg_count; i++) {
        legs[i].device = &engines->own[i];
        legs[i].words =
            (struct sb_progression){sb_random_at(seed, 2 * i), sb_random_at(seed, 2 * i + 1) | 1};
    }
    if (!open_copy(&legs[0], engines, course, false, bytes, error))
        return false;
    if (course.method == SB_BY_OVERLAPPED)
        return open_churn(&legs[1], error);
    if (course.method != SB_BY_PUBLICATION)
        return !has_two || open_copy(&legs[1], engines, course, true, bytes, error);
    legs[1].words = legs[0].words;
    return sb_end_allocate(&legs[1].target, legs[1].device, SIMRT_DEVICE, bytes, error);
}

void sb_transfer_setup_join(struct sb_transfer_setup *setup)
{
    setup->legs[0].kernel.back_target = setup->legs[1].kernel.target;
    setup->legs[0].kernel.back_source = setup->legs[1].kernel.source;
}

void sb_transfer_setup_release(struct sb_transfer_setup *setup)
{
    /* After an error, work may still be under way. */
    for (struct sb_leg *leg = setup->legs; leg < setup->legs + 2 && leg->device; leg++) {
        simrt_engine_wait(leg->device->engine, &(struct simrt_error){0});
        simrt_engine_rest(leg->device->engine);
    }
    for (struct sb_leg *leg = setup->legs; leg < setup->legs + 2; leg++) {
        sb_end_release(&leg->source);
        sb_end_release(&leg->target);
    }
}

static const struct simrt_shared *host_of(const struct sb_leg *leg)
{
    return leg->source.host.engine   ? &leg->source.host
           : leg->target.host.engine ? &leg->target.host
                                     : NULL;
}

const struct simrt_shared *sb_transfer_setup_host(const struct sb_transfer_setup *setup)
{
    return host_of(&setup->legs[0]);
}

static int locate(const struct simrt_shared *host)
{
    const void *memory = sb_host_address(host, &(struct simrt_error){0});
    return simrt_engine_locate(host->engine, memory, host->bytes);
}

int sb_transfer_setup_locate(const struct sb_transfer_setup *setup)
{
    const struct simrt_shared *first = host_of(&setup->legs[0]);
    const struct simrt_shared *second = host_of(&setup->legs[1]);
    int node = first ? locate(first) : -1;
    return !second || locate(second) == node ? node : -1;
}
