#include "workloads/storage/trial.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bench/samples.h"
#include "core/clock.h"

/* Shares of --max-time. */
#define SAMPLE_SHARE 0.125
#define LEAST_SAMPLING_SHARE 0.25
#define RETRY_PAUSE_S 0.05

enum {
    POISON = 0xa5,
    /* A sample fills the queue this often if it can, so that starting and draining weigh little. */
    LEAST_FILLS = 4,
    COLD_TRIES = 10,
    RELAY_BYTES = 2 << 20, /* about what a core's own cache holds */
};

struct sample {
    double seconds;
    struct sb_read_counts counted;
    bool met_cache; /* why it failed */
};

/* Huge pages where there are any: small ones lie scattered, and the kernel splits a large read into
 * them. A GPU copies straight from registered pages. */
static bool allocate_pages(struct sb_storage_trial *trial, size_t bytes)
{
    struct sb_device *device = trial->device;
    struct simrt_shared *pages = &trial->pages;
    if (!simrt_shared_allocate(pages, device->engine, SIMRT_THP, bytes, &device->fault) &&
        !simrt_shared_allocate(pages, device->engine, SIMRT_PAGEABLE, bytes, &device->fault))
        return false;
    trial->relay = sb_host_address(pages, &device->fault);
    trial->memory = trial->relay + RELAY_BYTES;
    return !(sb_backend_of(device->choice.backend)->capabilities & SB_REGISTERS_PAGES) ||
           simrt_shared_register(pages, &device->fault);
}

bool sb_storage_trial_open(struct sb_storage_trial *trial, bool staged, struct sb_error *error)
{
    const struct sb_storage_wishes *wishes = trial->file->wishes;
    struct sb_device *device = trial->device;
    size_t bytes = (size_t)fmin((double)wishes->size_bytes, SB_STORAGE_MAX_SAMPLE_BYTES);
    /* The page cache holds a second copy of a sample. */
    const struct sb_device host = {.info = &(struct simrt_engine_info){.uses_host_memory = true}};
    int copies = 2 + (staged && device->info->uses_host_memory);
    if (!sb_device_check_room(&host, (double)bytes * copies, error))
        return false;
    if (!allocate_pages(trial, RELAY_BYTES + bytes) ||
        (staged && !simrt_buffer_allocate(&trial->target, device->engine, bytes, &device->fault)))
        return sb_device_fail(device, error);
    trial->offsets = sb_memory_resize(NULL, bytes / SB_STORAGE_PAGE_BYTES, sizeof *trial->offsets);
    trial->order = (struct sb_storage_order){wishes->size_bytes, .seed = (uint64_t)wishes->seed};
    return true;
}

void sb_storage_trial_release(struct sb_storage_trial *trial)
{
    simrt_buffer_release(&trial->target);
    simrt_shared_release(&trial->pages);
    free(trial->offsets);
    *trial = (struct sb_storage_trial){0};
}

/* So that bytes from an earlier sample cannot stand in for a read or a copy that never happened. */
static bool poison(struct sb_storage_trial *trial, size_t bytes, struct sb_error *error)
{
    memset(trial->memory, POISON, bytes);
    return !trial->target.data ||
           simrt_buffer_upload(&trial->target, 0, trial->memory, bytes, &trial->device->fault) ||
           sb_device_fail(trial->device, error);
}

static bool verify(struct sb_storage_trial *trial, const struct sb_storage_load *load,
                   struct sb_error *error)
{
    size_t bytes = load->count * load->block_bytes;
    if (load->target) {
        memset(trial->memory, POISON, bytes);
        if (!simrt_buffer_download(load->target, 0, trial->memory, bytes, &trial->device->fault))
            return sb_device_fail(trial->device, error);
    }
    if (getenv(SB_CORRUPT_VARIABLE))
        trial->memory[bytes - 1] ^= 1;
    for (size_t i = 0; i < load->count; i++)
        if (!sb_storage_compare(trial->file->wishes, load->offsets[i],
                                trial->memory + i * load->block_bytes, load->block_bytes, error))
            return false;
    return true;
}

/* Where pages are larger than blocks, random buffered reads take one block of each page, since the
 * cache would serve the others. */
static uint64_t stride_bytes(const struct sb_storage_shape *shape)
{
    uint64_t page = shape->buffered && shape->random ? (uint64_t)sysconf(_SC_PAGESIZE) : 1;
    return (shape->block_bytes + page - 1) / page * page;
}

/* A processor of the hypervisor fills a virtual drive's reads, and is much faster where its cache
 * already holds the memory. With one read in flight, this thread has the time to copy each on. */
static bool uses_relay(const struct sb_storage_trial *trial, const struct sb_storage_shape *shape)
{
    return trial->file->mount.drive.kind == SB_DRIVE_VIRTUAL && !trial->target.data &&
           !shape->buffered && shape->depth == 1 && 2 * shape->block_bytes <= RELAY_BYTES;
}

static bool try_sample(struct sb_storage_trial *trial, const struct sb_storage_shape *shape,
                       size_t blocks, struct sample *sample, struct sb_error *error)
{
    const struct sb_storage_file *file = trial->file;
    const struct sb_drive *drive = &file->mount.drive;
    const struct sb_storage_load load = {
        .fd = shape->buffered ? file->buffered_fd : file->direct_fd,
        .offsets = trial->offsets,
        .count = blocks,
        .block_bytes = shape->block_bytes,
        .depth = shape->depth,
        .memory = trial->memory,
        .target = trial->target.data ? &trial->target : NULL,
        .relay = uses_relay(trial, shape) ? trial->relay : NULL,
    };
    size_t bytes = blocks * shape->block_bytes;
    /* In the counters, read-ahead could make up for pages that stayed cached. */
    bool reads_ahead = shape->buffered && !shape->random;
    sb_storage_order_next(&trial->order, stride_bytes(shape), shape->random, trial->offsets,
                          blocks);
    *sample = (struct sample){0};
    if (load.relay)
        memset(load.relay, POISON, 2 * load.block_bytes);
    /* Each time, and last, so that the page cache refills the memory that it has just left. Other
     * memory a hypervisor may have taken back, and its faults would be timed. */
    if (!poison(trial, bytes, error) || !sb_storage_file_evict(file, error))
        return false;
    if (reads_ahead && !sb_storage_file_check_cold(file, trial->offsets[0], bytes, error)) {
        sample->met_cache = error->kind == SB_ERROR_EVIDENCE;
        return false;
    }
    struct sb_read_counts before = sb_read_counts_take("", drive);
    if (!sb_storage_ring_load(trial->ring, &load, &sample->seconds, error))
        return false;
    sample->counted = sb_read_counts_since("", drive, &before);
    sb_throttle_poll(&trial->device->throttle);
    if (!verify(trial, &load, error))
        return false;
    sample->met_cache = !sb_read_counts_prove(&sample->counted, drive, (double)bytes, error);
    /* What was read ahead may still be arriving, and would be a head start for the next sample. */
    if (reads_ahead && !sample->met_cache)
        trial->order.position_bytes += (uint64_t)sample->counted.process_bytes - bytes;
    return !sample->met_cache;
}

/* Pages that were still being read ahead survive an eviction. A sample that meets them is thrown
 * away; one with a wrong byte never is. */
static bool take_sample(struct sb_storage_trial *trial, const struct sb_storage_shape *shape,
                        size_t blocks, struct sample *sample, struct sb_error *error)
{
    for (int tries = 1; !try_sample(trial, shape, blocks, sample, error); tries++) {
        if (!sample->met_cache || tries == COLD_TRIES)
            return false;
        sb_clock_sleep(RETRY_PAUSE_S);
    }
    return true;
}

/* Warms up, and lengthens the sample to its share of the time. It must seem long enough twice in a
 * row, since one stall would leave it far too short. The size that it ends with has been loaded, so
 * no timed sample is the first to use its memory. */
static bool calibrate(struct sb_storage_trial *trial, const struct sb_storage_shape *shape,
                      size_t *blocks, struct sb_error *error)
{
    size_t most = (trial->pages.bytes - RELAY_BYTES) / stride_bytes(shape);
    if (most < shape->depth)
        return SB_FAIL(error, SB_ERROR_UNSUPPORTED, "with this host's pages, depth %u needs %s",
                       shape->depth, sb_format_size(shape->depth * stride_bytes(shape)).text);
    double wanted_s = trial->sampling->max_time_s * SAMPLE_SHARE;
    *blocks = (size_t)fmin((double)most, shape->depth * LEAST_FILLS);
    for (int long_enough = 0;;) {
        struct sample sample;
        if (!take_sample(trial, shape, *blocks, &sample, error))
            return false;
        double growth = fmax(1, fmin(16, wanted_s / sample.seconds));
        long_enough = growth > 2 ? 0 : long_enough + 1;
        if (long_enough == 2 || *blocks == most)
            return true;
        *blocks = (size_t)fmin((double)most, ceil((double)*blocks * growth));
    }
}

/* Only the time within samples counts, so that a slow check does not shorten the measurement. */
static const char *reason_to_stop(const struct sb_sampling *sampling,
                                  const struct sb_samples *samples, double seconds)
{
    if (samples->count < SB_SAMPLES_FOR_INTERVAL)
        return NULL;
    if (seconds >= sampling->max_time_s * LEAST_SAMPLING_SHARE &&
        sb_samples_are_precise(samples, sampling->precision_percent))
        return "precision";
    return seconds >= sampling->max_time_s ? "max_time" : NULL;
}

static bool sample_until_stop(struct sb_storage_trial *trial, const struct sb_storage_shape *shape,
                              struct sb_storage_outcome *outcome, struct sb_error *error)
{
    struct sb_timing *timing = &outcome->timing;
    struct sb_samples samples = {0};
    size_t blocks = 0;
    if (!calibrate(trial, shape, &blocks, error))
        return false;
    outcome->sample_bytes = blocks * shape->block_bytes;
    while (!timing->stop) {
        struct sample sample;
        if (!take_sample(trial, shape, blocks, &sample, error))
            return false;
        sb_samples_add(&samples, sample.seconds);
        outcome->bytes += outcome->sample_bytes;
        outcome->seconds += sample.seconds;
        outcome->counted.process_bytes += sample.counted.process_bytes;
        outcome->counted.drive_bytes += sample.counted.drive_bytes;
        timing->samples = samples.count;
        timing->stop = reason_to_stop(trial->sampling, &samples, outcome->seconds);
    }
    timing->pass_s = sb_samples_summarize(&samples);
    return true;
}

bool sb_storage_trial_measure(struct sb_storage_trial *trial, const struct sb_storage_shape *shape,
                              struct sb_storage_outcome *outcome, struct sb_error *error)
{
    struct sb_timing *timing = &outcome->timing;
    *outcome = (struct sb_storage_outcome){
        .timing = {.sampling = trial->sampling, .pass_s = {NAN, NAN, NAN, NAN, NAN}}};
    posix_fadvise(trial->file->buffered_fd, 0, 0,
                  shape->random ? POSIX_FADV_RANDOM : POSIX_FADV_SEQUENTIAL);
    sb_throttle_start(&trial->device->throttle);
    timing->passed = sample_until_stop(trial, shape, outcome, error);
    if (timing->passed || error->kind != SB_ERROR_EVIDENCE)
        return timing->passed;
    timing->failure = *error;
    timing->stop = "failed_check";
    outcome->seconds = NAN;
    return true;
}
