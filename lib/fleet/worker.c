#include "fleet/worker.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/companion.h"
#include "base/exit_status.h"
#include "base/signals.h"
#include "campaign/campaign.h"
#include "campaign/resume.h"
#include "core/clock.h"

#define REPOST_S 2.0 /* each post is answered, which shows that the controller is still there */
#define ENDING_FILE ".ending"
/* Made beforehand, so that a full disk does not leave the worker without a word, as a crash does.
 */
#define BLANK_ENDING_FILE ".ending.blank"

static int blank_ending = -1;
static pid_t worker_pid;

static bool write_ending(enum sb_ending how, const char *why)
{
    char text[sizeof(struct sb_error)] = {(char)('0' + how)};
    snprintf(text + 1, sizeof text - 1, "%s", why);
    return pwrite(blank_ending, text, sizeof text, 0) == sizeof text &&
           fdatasync(blank_ending) == 0;
}

static _Noreturn void end(enum sb_ending how, const char *why)
{
    write_ending(how, why);
    _exit(rename(BLANK_ENDING_FILE, ENDING_FILE) != 0);
}

/* The worker's own children inherit this. */
static void on_exhaustion(void)
{
    if (getpid() != worker_pid)
        _exit(SB_EXIT_SYSTEM);
    end(SB_ENDING_BROKEN, "simbench on the host ran out of memory");
}

static bool prepare_ending(struct sb_error *error)
{
    blank_ending = open(BLANK_ENDING_FILE, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    return (write_ending(SB_ENDING_BROKEN, "simbench on the host could not write why it ended") ||
            SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot write in remote_work_root")) &&
           sb_folder_remove(ENDING_FILE, error);
}

/* Relative, since a socket's path has room for only 107 bytes. */
static const struct sockaddr_un door = {.sun_family = AF_UNIX, .sun_path = ".worker"};

struct attendance {
    int listener;
    int agent; /* or -1 */
    struct sb_rendezvous post;
    double posted_s, heard_s, patience_s;
    bool is_deserted; /* by the controller, when it was last waited for */
};

/* Other children hold copies of the descriptor. */
static void dismiss(struct attendance *attendance)
{
    if (attendance->agent >= 0) {
        shutdown(attendance->agent, SHUT_RDWR);
        close(attendance->agent);
    }
    attendance->agent = -1;
}

/* Returns whether an agent has come. */
static bool admit(struct attendance *attendance)
{
    bool any = false;
    for (int fd; (fd = accept4(attendance->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0; any = true) {
        dismiss(attendance);
        attendance->agent = fd;
    }
    return any;
}

/* An agent gives up on a silent controller, which ends the wait too. */
static void hand_over(struct attendance *attendance)
{
    admit(attendance);
    sb_channel_nudge(attendance->agent);
    while (attendance->agent >= 0 && !sb_signals_stop_request()) {
        char text[2]; /* of an answer that is no longer wanted */
        enum sb_channel_event event = sb_channel_receive(attendance->agent, 0.2, text, sizeof text);
        if (event == SB_CHANNEL_NUDGED && !*text)
            return;
        if (event == SB_CHANNEL_CLOSED)
            dismiss(attendance);
        if (admit(attendance))
            sb_channel_nudge(attendance->agent);
    }
}

static void on_host(void *context, const struct sb_host *host, const struct sb_preflight *preflight)
{
    (void)host, (void)preflight;
    hand_over(context);
}

static void on_tick(void *context, const struct sb_sample *latest)
{
    (void)latest;
    admit(context);
}

static void on_end(void *context, const struct sb_entry *entry, enum sb_status status)
{
    (void)entry, (void)status;
    hand_over(context);
}

static void send_post(struct attendance *attendance)
{
    struct sb_text text = {0};
    sb_rendezvous_write(&attendance->post, &text);
    sb_channel_send(attendance->agent, text.data);
    attendance->posted_s = sb_clock_now_s();
    sb_text_release(&text);
}

/* A controller that has gone is waited for only once. */
static void post(void *context, const struct sb_rendezvous *message)
{
    struct attendance *attendance = context;
    attendance->is_deserted =
        !admit(attendance) && attendance->is_deserted && attendance->agent < 0;
    attendance->post = *message;
    attendance->heard_s = sb_clock_now_s();
    send_post(attendance);
}

static bool hear(void *context, double wait_s, struct sb_rendezvous *answer)
{
    struct attendance *attendance = context;
    char text[SB_RENDEZVOUS_BYTES];
    enum sb_channel_event event;
    if (admit(attendance) || sb_clock_now_s() - attendance->posted_s > REPOST_S)
        send_post(attendance);
    while ((event = sb_channel_receive(attendance->agent, wait_s, text, sizeof text)) ==
           SB_CHANNEL_NUDGED) {
        struct sb_rendezvous heard = sb_rendezvous_read(text);
        if (heard.ordinal == attendance->post.ordinal)
            *answer = heard;
        attendance->heard_s = sb_clock_now_s();
        attendance->is_deserted = false;
        wait_s = 0;
    }
    if (event == SB_CHANNEL_CLOSED)
        dismiss(attendance);
    attendance->is_deserted |= sb_clock_now_s() - attendance->heard_s > attendance->patience_s;
    return !attendance->is_deserted;
}

static bool open_door(struct attendance *attendance, struct sb_error *error)
{
    unlink(door.sun_path);
    attendance->listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    return (attendance->listener >= 0 &&
            bind(attendance->listener, (const struct sockaddr *)&door, sizeof door) == 0 &&
            listen(attendance->listener, SOMAXCONN) == 0) ||
           SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot create a socket in remote_work_root");
}

static enum sb_ending work(struct sb_job *job, struct attendance *attendance,
                           struct sb_error *error)
{
    struct sb_observer observer = sb_observer_quiet(attendance);
    observer.on_host = on_host;
    observer.on_tick = on_tick;
    observer.on_end = on_end;
    observer.post = post;
    observer.listen = hear;
    const struct sb_platform *platform = job->left.host->platform;
    attendance->patience_s = platform->host_timeout_s + platform->reconnect_timeout_s;
    struct sb_slice left;
    if (!sb_resume_slice(&job->archive, &job->left, job->inventory, &left, error))
        return SB_ENDING_BROKEN;
    /* Probes that were stopped say nothing about the host, and no case will start. */
    if (!sb_resume_check_slice(&job->archive, &left, job->programs, error) &&
        !sb_signals_stop_request())
        return error->kind == SB_ERROR_INPUT ? SB_ENDING_REFUSED : SB_ENDING_BROKEN;
    if (!open_door(attendance, error))
        return SB_ENDING_BROKEN;
    hand_over(attendance);
    return sb_campaign_run_slice(&job->archive, &left, &observer, error) ? SB_ENDING_ORDERLY
                                                                         : SB_ENDING_BROKEN;
}

static _Noreturn void become_worker(struct sb_job *job, int agent, bool tied)
{
    struct sb_error error = {0};
    int nowhere = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(nowhere, fd);
    worker_pid = getpid();
    sb_memory_on_exhaustion(on_exhaustion);
    setsid();
    prctl(PR_SET_PDEATHSIG, tied ? SIGTERM : 0);
    enum sb_ending how = work(job, &(struct attendance){-1, .agent = agent}, &error);
    if (how == SB_ENDING_ORDERLY)
        sb_error_set(&error, SB_ERROR_NONE, "simbench on the host was stopped by signal %d",
                     sb_signals_stop_request());
    end(how, error.message);
}

bool sb_worker_start(struct sb_worker *worker, struct sb_job *job, bool tied,
                     struct sb_error *error)
{
    int channel;
    pid_t pid = prepare_ending(error) ? sb_channel_fork(&channel, error) : -1;
    if (pid == 0)
        become_worker(job, channel, tied);
    close(blank_ending);
    if (pid > 0)
        *worker = (struct sb_worker){pid, channel};
    return pid > 0;
}

bool sb_worker_attach(struct sb_worker *worker)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return false;
    if (connect(fd, (const struct sockaddr *)&door, sizeof door) != 0 ||
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || peer.pid <= 0) {
        close(fd);
        return false;
    }
    *worker = (struct sb_worker){peer.pid, fd};
    return true;
}

enum sb_ending sb_worker_ending(struct sb_text *why)
{
    struct sb_text ending = {0};
    struct sb_error error;
    bool known = sb_file_read(ENDING_FILE, 2 * sizeof error.message, &ending, &error) &&
                 ending.length && *ending.data >= '0' && *ending.data <= '0' + SB_ENDING_BROKEN;
    enum sb_ending how = known                         ? (enum sb_ending)(*ending.data - '0')
                         : sb_path_exists(ENDING_FILE) ? SB_ENDING_BROKEN
                                                       : SB_ENDING_SILENT;
    sb_text_puts(why, known ? ending.data + 1
                      : how == SB_ENDING_BROKEN
                          ? "simbench on the host cannot read why it ended"
                          : "simbench on the host ended without a word: it was killed, or the "
                            "host has restarted");
    sb_text_release(&ending);
    return how;
}
