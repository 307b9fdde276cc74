/* What a pending copy can be: an upload, a download, or a consumer's copy of a publication. */
#include <math.h>
#include <stdlib.h>

#include "runtime/engine.h"

void simrt_transfer_release(struct simrt_transfer *transfer)
{
    simrt_buffer_release(&transfer->buffer);
    simrt_shared_release(&transfer->host);
    simrt_buffer_release(&transfer->published);
    *transfer = (struct simrt_transfer){0};
}

static bool check_transfer(const struct simrt_transfer *transfer, struct simrt_error *error)
{
    if (transfer->published.data)
        return SIMRT_FAIL(error, SIMRT_INVALID,
                          "the transfer still has a published buffer: take or release it first");
    if (!simrt_check_range(transfer->buffer.data, transfer->buffer.bytes, transfer->offset,
                           transfer->bytes, error))
        return false;
    return !transfer->host.engine || transfer->host.engine == transfer->buffer.engine ||
           SIMRT_FAIL(error, SIMRT_INVALID, "the two sides of a transfer must have one engine");
}

/* From other pages CUDA copies through buffers of its own, and blocks meanwhile. */
static bool check_host(const struct simrt_transfer *transfer, struct simrt_error *error)
{
    const struct simrt_shared *host = &transfer->host;
    bool locked =
        host->registered || host->binding == SIMRT_PINNED || host->binding == SIMRT_WRITE_COMBINED;
    if (host->engine && host->engine->info.backend != SIMRT_CPU && !locked)
        return SIMRT_FAIL(error, SIMRT_UNSUPPORTED,
                          "a pending copy needs pinned or registered memory on the host; pageable "
                          "memory can be staged");
    return simrt_check_range(host->host, host->bytes, transfer->host_offset, transfer->bytes,
                             error);
}

static bool begin(struct simrt_pending *pending, struct simrt_transfer *transfer,
                  struct simrt_publication *publication, struct simrt_copy copy,
                  struct simrt_error *error)
{
    struct simrt_engine *engine = transfer->buffer.engine;
    return simrt_enter(engine, error) &&
           simrt_leave(engine, simrt_slots_begin(pending, transfer, publication, &copy, error));
}

static bool begin_with_host(struct simrt_pending *pending, struct simrt_transfer *transfer,
                            bool uploads, struct simrt_error *error)
{
    *pending = (struct simrt_pending){0};
    if (!check_transfer(transfer, error) || !check_host(transfer, error))
        return false;
    char *device = (char *)transfer->buffer.data + transfer->offset;
    char *host = (char *)transfer->host.host + transfer->host_offset;
    struct simrt_copy copy = {uploads ? device : host, uploads ? host : device, transfer->bytes};
    return begin(pending, transfer, NULL, copy, error);
}

bool simrt_upload_begin(struct simrt_pending *pending, struct simrt_transfer *transfer,
                        struct simrt_error *error)
{
    return begin_with_host(pending, transfer, true, error);
}

bool simrt_download_begin(struct simrt_pending *pending, struct simrt_transfer *transfer,
                          struct simrt_error *error)
{
    return begin_with_host(pending, transfer, false, error);
}

struct simrt_publication *simrt_publish(struct simrt_buffer *buffer, struct simrt_error *error)
{
    if (!buffer->data) {
        simrt_error_set(error, SIMRT_INVALID, "there is no buffer to publish");
        return NULL;
    }
    if (buffer->origin == SIMRT_TEMPORARY) {
        simrt_error_set(error, SIMRT_INVALID, "a temporary cannot be published");
        return NULL;
    }
    struct simrt_event *ready = simrt_event_create(buffer->engine, false, error);
    struct simrt_publication *publication =
        ready && simrt_event_record(ready, error)
            ? simrt_allocate(sizeof *publication, "a publication", error)
            : NULL;
    if (!publication) {
        simrt_event_release(ready);
        return NULL;
    }
    *publication = (struct simrt_publication){*buffer, ready};
    publication->buffer.engine = NULL;
    *buffer = (struct simrt_buffer){0};
    return publication;
}

static bool check_consumer(const struct simrt_publication *publication,
                           const struct simrt_transfer *transfer, struct simrt_error *error)
{
    const struct simrt_engine_info *info = &transfer->buffer.engine->info;
    if (!publication)
        return SIMRT_FAIL(error, SIMRT_INVALID, "there is no publication to consume");
    if (publication->ready->backend != info->backend)
        return SIMRT_FAIL(error, SIMRT_UNSUPPORTED, "the publication is of another back end");
    if (publication->ready->device != info->device)
        return SIMRT_FAIL(error, SIMRT_UNSUPPORTED,
                          "the publication is on device %u, and the consumer on device %u",
                          publication->ready->device, info->device);
    return simrt_check_range(publication->buffer.data, publication->buffer.bytes, 0,
                             transfer->bytes, error);
}

bool simrt_consume_begin(struct simrt_pending *pending, struct simrt_publication **publication,
                         struct simrt_transfer *transfer, struct simrt_error *error)
{
    *pending = (struct simrt_pending){0};
    if (!check_transfer(transfer, error) || !check_consumer(*publication, transfer, error))
        return false;
    struct simrt_copy copy = {(char *)transfer->buffer.data + transfer->offset,
                              (*publication)->buffer.data, transfer->bytes};
    if (!begin(pending, transfer, *publication, copy, error))
        return false;
    *publication = NULL;
    return true;
}

void simrt_publication_release(struct simrt_publication *publication)
{
    struct simrt_error unused;
    if (!publication)
        return;
    if (simrt_event_reach(publication->ready, INFINITY, &unused))
        simrt_buffer_release(&publication->buffer);
    simrt_event_release(publication->ready);
    free(publication);
}
