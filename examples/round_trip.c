/* Uploads a text on one engine, publishes it, and reads it back on another.
 *
 *     cc round_trip.c $(pkg-config --cflags --libs simrt) -o round_trip
 *     ./round_trip [cuda]
 */
#include <math.h>
#include <simrt.h>
#include <stdio.h>
#include <string.h>

static const char text[] = "there and back again";

/* Its engine is gone when it returns. */
static struct simrt_publication *produce(const struct simrt_engine_options *options,
                                         struct simrt_error *error)
{
    struct simrt_publication *publication = NULL;
    struct simrt_transfer upload = {.bytes = sizeof text};
    struct simrt_pending pending;
    struct simrt_engine *engine = simrt_engine_open(options, error);
    if (engine && simrt_buffer_allocate(&upload.buffer, engine, sizeof text, error) &&
        simrt_shared_allocate(&upload.host, engine, simrt_engine_describe(engine)->pending_binding,
                              sizeof text, error)) {
        memcpy(simrt_shared_address(&upload.host, SIMRT_CPU, error), text, sizeof text);
        /* Between these two calls the copy owns both buffers, and this thread is free. */
        if (simrt_upload_begin(&pending, &upload, error) &&
            simrt_pending_wait(&pending, INFINITY, &upload, error))
            publication = simrt_publish(&upload.buffer, error);
    }
    simrt_transfer_release(&upload);
    simrt_engine_close(engine);
    return publication;
}

static bool consume(const struct simrt_engine_options *options,
                    struct simrt_publication **publication, char *found, struct simrt_error *error)
{
    struct simrt_transfer copy = {.bytes = sizeof text};
    struct simrt_pending pending;
    struct simrt_engine *engine = simrt_engine_open(options, error);
    bool ok = engine && simrt_buffer_allocate(&copy.buffer, engine, sizeof text, error) &&
              simrt_consume_begin(&pending, publication, &copy, error) &&
              simrt_pending_wait(&pending, INFINITY, &copy, error) &&
              simrt_buffer_download(&copy.buffer, 0, found, sizeof text, error);
    simrt_transfer_release(&copy);
    simrt_engine_close(engine);
    return ok;
}

int main(int argc, char **argv)
{
    bool on_gpu = argc > 1 && strcmp(argv[1], "cuda") == 0;
    struct simrt_engine_options options = {.backend = on_gpu ? SIMRT_CUDA : SIMRT_CPU};
    struct simrt_error error;
    char found[sizeof text];

    struct simrt_publication *publication = produce(&options, &error);
    bool ok = publication && consume(&options, &publication, found, &error);
    simrt_publication_release(publication);
    if (ok)
        puts(found);
    else
        fprintf(stderr, "%s\n", error.message);
    return ok ? 0 : 1;
}
