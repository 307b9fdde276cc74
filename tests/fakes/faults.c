/* Preloaded by tools/fault_trials.py, to fail chosen calls of a program and of its forks. The file
 * that FAULTS_PLAN names holds a `struct plan`, which they all share.
 *
 * A seccomp filter hands system calls to a listener process, since no wrapper sees those that libc
 * makes for stdio, opendir or glob. Programs that they execute inherit the filter, and their calls
 * are let through. It needs Linux 5.8. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXIT_BROKEN 125
#define NO_PATH (-1)

/* LIBRARY is an allocation by libcrypto or hwloc, which make most of them. */
enum kind {
    OPEN,
    READ,
    WRITE,
    SYNC,
    RENAME,
    FORK,
    ALLOCATION,
    LIBRARY,
    KINDS
};

struct plan {
    int64_t kind, first, last; /* the calls that fail, counted from 1 */
    _Atomic int64_t fired, counts[KINDS];
    char call[512]; /* the first that failed */
};

static const struct call {
    int number;
    const char *name;
    enum kind kind;
    int cause;
    int path; /* the argument that is a path or a descriptor */
} calls[] = {
#define CALL(name, kind, cause, path)                                                              \
    {                                                                                              \
        SYS_##name, #name, kind, cause, path                                                       \
    }
    CALL(openat, OPEN, EMFILE, 1),
    CALL(openat2, OPEN, EMFILE, 1),
    CALL(mkdirat, OPEN, ENOSPC, 1),
    CALL(pipe2, OPEN, EMFILE, NO_PATH),
    CALL(socketpair, OPEN, EMFILE, NO_PATH),
    CALL(signalfd4, OPEN, EMFILE, NO_PATH),
    CALL(read, READ, EIO, 0),
    CALL(readv, READ, EIO, 0),
    CALL(pread64, READ, EIO, 0),
    CALL(getdents64, READ, EIO, 0),
    CALL(write, WRITE, ENOSPC, 0),
    CALL(writev, WRITE, ENOSPC, 0),
    CALL(pwrite64, WRITE, ENOSPC, 0),
    CALL(sendfile, WRITE, ENOSPC, 0),
    CALL(copy_file_range, WRITE, ENOSPC, 2),
    CALL(fsync, SYNC, EIO, 0),
    CALL(fdatasync, SYNC, EIO, 0),
    CALL(syncfs, SYNC, EIO, 0),
    CALL(renameat, RENAME, EIO, 3),
    CALL(renameat2, RENAME, EIO, 3),
    CALL(clone, FORK, EAGAIN, NO_PATH),
    CALL(clone3, FORK, EAGAIN, NO_PATH),
#ifdef SYS_open /* arm64 has none of these */
    CALL(open, OPEN, EMFILE, 0),
    CALL(mkdir, OPEN, ENOSPC, 0),
    CALL(pipe, OPEN, EMFILE, NO_PATH),
    CALL(rename, RENAME, EIO, 1),
    CALL(fork, FORK, EAGAIN, NO_PATH),
    CALL(vfork, FORK, EAGAIN, NO_PATH),
#endif
};
enum {
    CALLS = sizeof calls / sizeof *calls
};

static struct plan *plan; /* NULL until main is about to start, and in the listener */

/* The code that was loaded before main. */
static struct code {
    uint64_t start, size;
    enum kind allocation;
} codes[64];
static size_t code_count;

/* A sanitizer's runtime is left out, since it does not survive the failure of its own calls. */
static int add_code(struct dl_phdr_info *object, size_t size, void *context)
{
    const char *name = object->dlpi_name;
    const ElfW(Phdr) *parts = object->dlpi_phdr;
    (void)size, (void)context;
    for (int i = 0; i < object->dlpi_phnum && code_count < sizeof codes / sizeof *codes; i++)
        if (parts[i].p_type == PT_LOAD && parts[i].p_flags & PF_X && !strstr(name, "san.so"))
            codes[code_count++] = (struct code){
                object->dlpi_addr + parts[i].p_vaddr, parts[i].p_memsz,
                strstr(name, "libcrypto.") || strstr(name, "libhwloc.") ? LIBRARY : ALLOCATION};
    return 0;
}

static const struct code *find_code(uint64_t address)
{
    for (const struct code *code = codes; code < codes + code_count; code++)
        if (address - code->start < code->size)
            return code;
    return NULL;
}

/* Counts a call. Returns how many have failed with it, or 0 if it is to succeed. */
static int64_t strike(struct plan *shared, enum kind kind)
{
    int64_t number = ++shared->counts[kind];
    bool fails = kind == shared->kind && number >= shared->first && number <= shared->last;
    return fails ? ++shared->fired : 0;
}

static bool refuse(const char *name, const void *caller)
{
    const struct code *code = plan ? find_code((uintptr_t)caller) : NULL;
    int64_t fired = code ? strike(plan, code->allocation) : 0;
    Dl_info from;
    char process[16] = "";
    if (fired == 1 && dladdr(caller, &from) && prctl(PR_GET_NAME, process) == 0)
        snprintf(plan->call, sizeof plan->call, "%s from %s+%#tx in %s", name,
                 basename(from.dli_fname), (const char *)caller - (char *)from.dli_fbase, process);
    if (fired)
        errno = ENOMEM;
    return fired;
}

#define ALLOCATOR(name, parameters, arguments)                                                     \
    void *name parameters                                                                          \
    {                                                                                              \
        static __typeof__(name) *next;                                                             \
        if (!next)                                                                                 \
            *(void **)&next = dlsym(RTLD_NEXT, #name);                                             \
        if (refuse(#name, __builtin_return_address(0)))                                            \
            return NULL;                                                                           \
        return next arguments;                                                                     \
    }
ALLOCATOR(malloc, (size_t size), (size))
ALLOCATOR(calloc, (size_t nmemb, size_t size), (nmemb, size))
ALLOCATOR(realloc, (void *ptr, size_t size), (ptr, size))
ALLOCATOR(aligned_alloc, (size_t alignment, size_t size), (alignment, size))

static void require(bool holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "libfaults: cannot %s: %s\n", what, strerror(errno));
    _exit(EXIT_BROKEN);
}

/* A fork has the listener's program, at the same addresses. */
static bool is_ours(const struct seccomp_notif *request, const struct stat *program)
{
    struct stat other;
    char link[64];
    snprintf(link, sizeof link, "/proc/%u/exe", request->pid);
    return find_code(request->data.instruction_pointer) && stat(link, &other) == 0 &&
           other.st_dev == program->st_dev && other.st_ino == program->st_ino;
}

static void read_proc(unsigned pid, const char *name, uint64_t offset, char *text, size_t size)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%u/%s", pid, name);
    int fd = open(path, O_RDONLY);
    if (pread(fd, text, size - 1, (off_t)offset) > 0)
        text[strcspn(text, "\n")] = '\0';
    close(fd);
}

static void describe(struct plan *shared, const struct call *call,
                     const struct seccomp_notif *request)
{
    char process[32] = "", path[400] = "", link[64];
    uint64_t argument = call->path == NO_PATH ? 0 : request->data.args[call->path];
    snprintf(link, sizeof link, "/proc/%u/fd/%d", request->pid, (int)argument);
    read_proc(request->pid, "comm", 0, process, sizeof process);
    if (call->kind == OPEN || call->kind == RENAME)
        read_proc(request->pid, "mem", argument, path, sizeof path);
    else if (call->kind != FORK && readlink(link, path, sizeof path - 1) < 0)
        *path = '\0';
    snprintf(shared->call, sizeof shared->call, "%s(%s) in %s", call->name, path, process);
}

/* Answers until no process has the filter. */
static void serve(struct plan *shared, int listener, pid_t supervisor)
{
    struct stat program;
    struct pollfd event = {.fd = listener, .events = POLLIN};
    require(stat("/proc/self/exe", &program) == 0, "find the program");
    /* SECCOMP_IOCTL_NOTIF_SET_FLAGS, from Linux 6.6: taking turns on one CPU is much faster. */
    ioctl(listener, SECCOMP_IOW(4, __u64), 1UL);
    while (poll(&event, 1, -1) > 0 && !(event.revents & POLLHUP)) {
        struct seccomp_notif request = {0};
        if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &request) != 0)
            continue;
        const struct call *call = calls;
        while (call->number != request.data.nr)
            call++;
        int fd = (int)request.data.args[0];
        bool prints = call->kind == WRITE && (pid_t)request.pid == supervisor &&
                      (fd == STDOUT_FILENO || fd == STDERR_FILENO);
        int64_t fired = !prints && is_ours(&request, &program) ? strike(shared, call->kind) : 0;
        if (fired == 1)
            describe(shared, call, &request);
        struct seccomp_notif_resp go_on = {request.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
        struct seccomp_notif_resp fail = {request.id, .error = -call->cause};
        ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, fired ? &fail : &go_on);
    }
}

static int install_filter(void)
{
    struct sock_filter code[CALLS + 3] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        [CALLS + 1] = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF)};
    for (int i = 0; i < CALLS; i++)
        code[1 + i] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K,
                                                   (__u32)calls[i].number, (__u8)(CALLS - i), 0);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    long listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
                            &(struct sock_fprog){CALLS + 3, code});
    require(listener >= 0, "install a seccomp filter");
    return (int)listener;
}

/* Sends the descriptor, or receives one if it is negative. */
static int pass(int channel, int fd)
{
    _Alignas(struct cmsghdr) char room[CMSG_SPACE(sizeof fd)] = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){&(char){0}, 1},
                             .msg_iovlen = 1,
                             .msg_control = room,
                             .msg_controllen = sizeof room};
    struct cmsghdr *header = (struct cmsghdr *)room;
    *header = (struct cmsghdr){CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(header), &fd, sizeof fd);
    require((fd < 0 ? recvmsg(channel, &message, 0) : sendmsg(channel, &message, 0)) == 1,
            "pass the filter on");
    memcpy(&fd, CMSG_DATA(header), sizeof fd);
    return fd;
}

static void start(void)
{
    const char *path = getenv("FAULTS_PLAN");
    int pair[2], file = path ? open(path, O_RDWR) : -1;
    struct plan *shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    require(shared != MAP_FAILED, "map FAULTS_PLAN");
    require(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0, "open a channel");
    close(file);
    unsetenv("LD_PRELOAD");
    dl_iterate_phdr(add_code, NULL);

    /* The listener is no child of the program, and holds none of its streams. */
    pid_t supervisor = getpid(), child = fork();
    if (child == 0) {
        if (setsid() > 0 && fork() == 0) {
            prctl(PR_SET_NAME, "faults");
            for (int fd = 0; fd < pair[1]; fd++)
                close(fd);
            serve(shared, pass(pair[1], -1), supervisor);
        }
        _exit(0);
    }
    require(child > 0 && waitpid(child, NULL, 0) == child, "start the listener");
    close(pair[1]);
    close(pass(pair[0], install_filter()));
    close(pair[0]);
    plan = shared;
}

typedef int main_function(int, char **, char **);
static main_function *program_main;

static int start_and_run(int count, char **words, char **environment)
{
    start();
    return program_main(count, words, environment);
}

/* Faults begin with main, since the CUDA runtime's constructors do not survive any. */
int start_main(main_function *first, int count, char **words, void *init, void *fini,
               void *loader_fini, void *stack) __asm__("__libc_start_main");

int start_main(main_function *first, int count, char **words, void *init, void *fini,
               void *loader_fini, void *stack)
{
    __typeof__(start_main) *next;
    *(void **)&next = dlsym(RTLD_NEXT, "__libc_start_main");
    program_main = first;
    return next(start_and_run, count, words, init, fini, loader_fini, stack);
}
