#include "base/link.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    TAIL_BYTES = 1024,
    SPARE_DESCRIPTORS = 64,
    MOST_CHUNKS = 16, /* at a time, so that other links get their turn */
};

static struct rlimit users_limit;
static int highest_descriptor;

size_t sb_link_capacity(size_t others_each)
{
    struct rlimit limit;
    if (!users_limit.rlim_max)
        getrlimit(RLIMIT_NOFILE, &users_limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){users_limit.rlim_max, users_limit.rlim_max});
    getrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur > SPARE_DESCRIPTORS
               ? (limit.rlim_cur - SPARE_DESCRIPTORS) / (SB_LINK_EVENTS + others_each) + 1
               : 1;
}

/* The other links' descriptors alone may exceed the user's limit. */
static void close_as_exec_would(int kept)
{
    for (int fd = STDERR_FILENO + 1; fd <= highest_descriptor; fd++)
        if (fd != kept && fcntl(fd, F_GETFD) == FD_CLOEXEC)
            close(fd);
}

static _Noreturn void become(const struct sb_link_child *child, pid_t parent, int channel,
                             int errors)
{
    setsid();
    /* A program may have something to cancel. A copy of us goes the way that we went. */
    prctl(PR_SET_PDEATHSIG, child->function ? SIGKILL : SIGTERM);
    if (getppid() != parent || dup2(channel, STDIN_FILENO) < 0 ||
        dup2(channel, STDOUT_FILENO) < 0 || dup2(errors, STDERR_FILENO) < 0)
        _exit(126);
    if (users_limit.rlim_max)
        setrlimit(RLIMIT_NOFILE, &users_limit);
    if (child->function) {
        close_as_exec_would(child->kept);
        _exit(child->function(child->context));
    }
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    for (const char *const *setting = child->env; setting && *setting; setting++)
        putenv((char *)*setting);
    execvp(child->argv[0], (char *const *)child->argv);
    dprintf(STDERR_FILENO, "cannot start '%s': %s\n", child->argv[0], strerror(errno));
    _exit(127);
}

static void close_end(int *fd)
{
    if (*fd > 0)
        close(*fd);
    *fd = 0;
}

bool sb_link_start(struct sb_link *link, const struct sb_link_child *child, struct sb_error *error)
{
    int channel[2] = {0}, errors[2] = {0};
    pid_t parent = getpid(), pid = -1;
    signal(SIGCHLD, SIG_DFL); /* an inherited SIG_IGN would hide its status */
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel) == 0 &&
        pipe2(errors, O_CLOEXEC) == 0 && fcntl(errors[0], F_SETFL, O_NONBLOCK) == 0)
        pid = fork();
    if (errors[1] > highest_descriptor)
        highest_descriptor = errors[1];
    if (pid == 0)
        become(child, parent, channel[1], errors[1]);
    if (pid < 0)
        sb_error_set_errno(error, SB_ERROR_SYSTEM, "cannot start a process");
    *link = (struct sb_link){.pid = pid > 0 ? pid : 0, .channel = channel[0], .errors = errors[0]};
    close_end(&channel[1]);
    close_end(&errors[1]);
    if (pid < 0)
        sb_link_release(link);
    return pid > 0;
}

struct sb_text *sb_link_outbox(struct sb_link *link)
{
    return link->file ? &link->after : &link->before;
}

bool sb_link_send_file(struct sb_link *link, int file, off_t size)
{
    if (link->file)
        return false;
    link->file = file;
    link->file_at = 0;
    link->file_end = size;
    return true;
}

void sb_link_hang_up(struct sb_link *link)
{
    link->hanging_up = true;
}

void sb_link_events(const struct sb_link *link, struct pollfd events[SB_LINK_EVENTS])
{
    bool has_news = link->before.length || link->file || link->hanging_up;
    events[0] = (struct pollfd){.fd = link->channel ? link->channel : -1,
                                .events = has_news ? POLLIN | POLLOUT : POLLIN};
    events[1] = (struct pollfd){.fd = link->errors ? link->errors : -1, .events = POLLIN};
}

static void read_errors(struct sb_link *link)
{
    char chunk[4096];
    struct sb_text *tail = &link->error_tail;
    ssize_t got = -1;
    for (int i = 0;
         link->errors && i < MOST_CHUNKS && (got = read(link->errors, chunk, sizeof chunk)) > 0;
         i++) {
        sb_text_add(tail, chunk, (size_t)got);
        if (tail->length > TAIL_BYTES) {
            memmove(tail->data, tail->data + tail->length - TAIL_BYTES, TAIL_BYTES);
            sb_text_truncate(tail, TAIL_BYTES);
        }
    }
    if (got == 0)
        close_end(&link->errors);
}

/* Bytes for a child that no longer reads count as sent. */
static size_t offer(const struct sb_link *link, const char *bytes, size_t length)
{
    ssize_t sent = send(link->channel, bytes, length, MSG_DONTWAIT | MSG_NOSIGNAL);
    return sent >= 0 ? (size_t)sent : errno == EAGAIN ? 0 : length;
}

static size_t send_next(struct sb_link *link)
{
    char chunk[65536];
    if (link->before.length) {
        size_t sent = offer(link, link->before.data + link->sent, link->before.length - link->sent);
        link->sent += sent;
        if (link->sent == link->before.length) {
            sb_text_release(&link->before);
            link->sent = 0;
        }
        return sent;
    }
    size_t left = (size_t)(link->file_end - link->file_at);
    ssize_t got =
        pread(link->file, chunk, left < sizeof chunk ? left : sizeof chunk, link->file_at);
    if (got <= 0 && left) { /* the child would wait for the rest */
        struct sb_error error;
        sb_error_set(&error, SB_ERROR_SYSTEM, "cannot read a file that a host is to get: %s",
                     got ? strerror(errno) : "it has become shorter");
        sb_trouble_raise(&error);
    }
    size_t sent = got > 0 ? offer(link, chunk, (size_t)got) : 0;
    link->file_at += (off_t)sent;
    if (got <= 0 || link->file_at == link->file_end) {
        link->file = 0;
        link->before = link->after;
        link->after = (struct sb_text){0};
    }
    return sent;
}

size_t sb_link_flush(struct sb_link *link)
{
    size_t total = 0, sent = 1;
    read_errors(link);
    if (!link->channel)
        return 0;
    for (int i = 0; sent && i < MOST_CHUNKS && (link->before.length || link->file); i++)
        total += sent = send_next(link);
    if (link->hanging_up && !link->before.length && !link->file) {
        shutdown(link->channel, SHUT_WR);
        link->hanging_up = false;
    }
    return total;
}

size_t sb_link_read(struct sb_link *link, char *bytes, size_t room)
{
    ssize_t got = link->channel ? recv(link->channel, bytes, room, MSG_DONTWAIT) : 0;
    if (got == 0 || (got < 0 && errno != EAGAIN))
        close_end(&link->channel);
    return got > 0 ? (size_t)got : 0;
}

bool sb_link_has_ended(struct sb_link *link)
{
    if (link->pid && waitpid(link->pid, &link->status, WNOHANG) != 0) {
        link->pid = 0;
        read_errors(link);
    }
    return !link->pid;
}

void sb_link_release(struct sb_link *link)
{
    if (link->pid) {
        kill(link->pid, SIGKILL);
        kill(-link->pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(link->pid, NULL, 0));
    }
    close_end(&link->channel);
    close_end(&link->errors);
    sb_text_release(&link->error_tail);
    sb_text_release(&link->before);
    sb_text_release(&link->after);
    *link = (struct sb_link){0};
}

void sb_link_add_last_words(const struct sb_link *link, struct sb_text *text)
{
    const size_t most = 3;
    struct sb_arena arena = {0};
    struct sb_strings lines = {0};
    char *rest = sb_arena_strdup(&arena, sb_text_string(&link->error_tail));
    for (const char *line; (line = strsep(&rest, "\r\n")) != NULL;)
        if (line[strspn(line, " \t")])
            sb_strings_add(&lines, line, &arena);
    size_t first = lines.count > most ? lines.count - most : 0;
    for (size_t i = first; i < lines.count; i++)
        sb_text_printf(text, "%s%s", i == first ? ": " : " | ", sb_excerpt(lines.items[i]).text);
    sb_arena_release(&arena);
}
