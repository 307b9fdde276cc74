/* The files of timelines and graphs. All flows of a process that name one path share it, each as a
 * part of its own. The file is whole after each. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/clock.h"
#include "runtime/graph/trace.h"

struct simrt_trace_file {
    struct simrt_trace_file *next;
    const struct simrt_trace_format *format;
    pid_t process;
    char *asked, *path; /* they differ if another process had the first */
    long end_at;        /* where the words that end it begin */
    unsigned flows;
    uint64_t origin_ns;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct simrt_trace_file *files;

/* Returns a descriptor, or -1 with EWOULDBLOCK if another process has the file. A mapping keeps the
 * lock until the process ends, and takes none of its descriptors. */
static int claim(const char *path)
{
    struct stat status;
    int descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return -1;
    int cause = fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode)         ? ESPIPE
                : flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK ? EWOULDBLOCK
                                                                                    : 0;
    if (!cause) {
        (void)mmap(NULL, 1, PROT_NONE, MAP_SHARED, descriptor, 0);
        return descriptor;
    }
    close(descriptor);
    errno = cause;
    return -1;
}

/* trace.json becomes trace.1234.json. */
static char *own_path(const char *path)
{
    const char *dot = strrchr(strrchr(path, '/'), '.');
    const int stem = (int)(dot ? (size_t)(dot - path) : strlen(path));
    char *own = NULL;
    return asprintf(&own, "%.*s.%d%s", stem, path, getpid(), path + stem) < 0 ? NULL : own;
}

static bool begin(struct simrt_trace_file *file, const char *path)
{
    int descriptor = claim(path);
    const bool is_taken = descriptor < 0 && errno == EWOULDBLOCK;
    bool ok = (descriptor >= 0 || is_taken) && (file->asked = realpath(path, NULL)) &&
              (file->path = is_taken ? own_path(file->asked) : strdup(file->asked)) &&
              (!is_taken || (descriptor = claim(file->path)) >= 0) &&
              ftruncate(descriptor, 0) == 0 &&
              dprintf(descriptor, "%s%s", file->format->start, file->format->end) > 0;
    file->end_at = (long)strlen(file->format->start);
    file->origin_ns = (uint64_t)(sb_clock_now_s() * 1e9);
    return (descriptor < 0 || close(descriptor) == 0) && ok;
}

/* Takes the mutex locked. A forked child has its parent's list. */
static struct simrt_trace_file *find(const char *path)
{
    char *full = realpath(path, NULL);
    struct simrt_trace_file *file = full ? files : NULL;
    while (file && (file->process != getpid() || strcmp(file->asked, full) != 0))
        file = file->next;
    free(full);
    return file;
}

/* Likewise. */
static struct simrt_trace_file *add(const char *path, const struct simrt_trace_format *format)
{
    struct simrt_trace_file *file = calloc(1, sizeof *file);
    if (!file)
        return NULL;
    *file = (struct simrt_trace_file){files, format, .process = getpid()};
    if (begin(file, path))
        return files = file;
    free(file->asked);
    free(file->path);
    free(file);
    return NULL;
}

bool simrt_trace_file_open(struct simrt_trace_file **file, const char *path,
                           const struct simrt_trace_format *format, struct simrt_error *error)
{
    if (!path || !*path)
        return true;
    pthread_mutex_lock(&mutex);
    if (!(*file = find(path)))
        *file = add(path, format);
    const int cause = errno;
    pthread_mutex_unlock(&mutex);
    if (!*file)
        return SIMRT_FAIL(error, SIMRT_INVALID, "cannot write '%s': %s", path,
                          cause == ESPIPE ? "it is not a regular file" : strerror(cause));
    return (*file)->format == format ||
           SIMRT_FAIL(error, SIMRT_INVALID, "the timeline and the DOT file need two paths");
}

/* A part that does not fit is taken out again. */
static void write_part(struct simrt_trace_file *file, const struct simrt_trace *trace)
{
    FILE *stream = fopen(file->path, "r+e");
    if (!stream)
        return;
    fseek(stream, file->end_at, SEEK_SET);
    file->format->write(trace, file->flows + 1, file->origin_ns, stream);
    const long end_at = ftell(stream);
    fputs(file->format->end, stream);
    const bool was_sound = !ferror(stream);
    if (fclose(stream) == 0 && was_sound) {
        file->flows++;
        file->end_at = end_at;
    } else if (truncate(file->path, file->end_at) == 0 && (stream = fopen(file->path, "ae"))) {
        fputs(file->format->end, stream);
        fclose(stream);
    }
}

void simrt_trace_file_add(struct simrt_trace_file *file, const struct simrt_trace *trace)
{
    if (!file)
        return;
    pthread_mutex_lock(&mutex);
    write_part(file, trace);
    pthread_mutex_unlock(&mutex);
}
