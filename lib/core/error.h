/* Errors that travel up to the user.
 *
 * A fallible function returns false (or NULL) and fills the struct sb_error that it takes last.
 * The origin states the cause, and each caller may put its context in front. */
#ifndef SB_CORE_ERROR_H
#define SB_CORE_ERROR_H

#include <stdbool.h>

#define SB_PRINTF(format_at, arguments_at) __attribute__((format(printf, format_at, arguments_at)))
#define SB_COUNT(array) (sizeof(array) / sizeof((array)[0]))

enum sb_error_kind {
    SB_ERROR_NONE,
    SB_ERROR_INPUT,       /* what the user gave is wrong */
    SB_ERROR_SYSTEM,      /* the host failed us: a full disk, a device fault */
    SB_ERROR_UNSUPPORTED, /* the request is sound, but this host cannot serve it */
    SB_ERROR_EVIDENCE,    /* a result or an archive is not what it claims to be */
};

struct sb_error {
    enum sb_error_kind kind;
    char message[2048];
};

void sb_error_set(struct sb_error *error, enum sb_error_kind kind, const char *format, ...)
    SB_PRINTF(3, 4);

/* Like sb_error_set, and appends ": " and the text of errno, which it preserves. Trouble (below) is
 * an SB_ERROR_SYSTEM, though the caller took it for bad input or evidence. */
void sb_error_set_errno(struct sb_error *error, enum sb_error_kind kind, const char *format, ...)
    SB_PRINTF(3, 4);

/* Puts "CONTEXT: " in front of the message. */
void sb_error_prefix(struct sb_error *error, const char *format, ...) SB_PRINTF(2, 3);

/* The same three as expressions that are false, for `return SB_FAIL(...)`. */
#define SB_FAIL(...) (sb_error_set(__VA_ARGS__), false)
#define SB_FAIL_ERRNO(...) (sb_error_set_errno(__VA_ARGS__), false)
#define SB_FAIL_WITHIN(...) (sb_error_prefix(__VA_ARGS__), false)

/* Trouble is a call that the host failed for want of memory, descriptors, room or a sound disk. It
 * says nothing about a case or an archive. Code that judges turns what it cannot read into
 * "missing" or "unknown", so whoever keeps a verdict takes a mark before it and checks after it. */
bool sb_errno_is_trouble(int cause);

/* Counts errno if it is trouble, as sb_error_set_errno does, where no error is reported. */
void sb_trouble_note(const char *what);

/* Counts this error as trouble, whatever its cause. */
void sb_trouble_raise(const struct sb_error *error);

unsigned sb_trouble_mark(void);

/* The errno of the latest trouble that had one. */
int sb_trouble_errno(void);

/* Fails with this thread's latest trouble, if there was any since the mark. */
bool sb_trouble_check(unsigned mark, struct sb_error *error);

#endif
