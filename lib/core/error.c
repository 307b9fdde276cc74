#include "core/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local struct sb_error latest_trouble;
static _Thread_local unsigned trouble_count;
static _Thread_local int trouble_errno;

bool sb_errno_is_trouble(int cause)
{
    static const int causes[] = {EIO,    EMFILE, ENFILE, ENOMEM,   ENOBUFS,  EAGAIN,
                                 ENOSPC, EDQUOT, ESTALE, ENOTCONN, ETIMEDOUT};
    for (size_t i = 0; i < SB_COUNT(causes); i++)
        if (cause == causes[i])
            return true;
    return false;
}

void sb_trouble_note(const char *what)
{
    sb_error_set_errno(&(struct sb_error){0}, SB_ERROR_SYSTEM, "%s", what);
}

void sb_trouble_raise(const struct sb_error *error)
{
    latest_trouble = *error;
    trouble_count++;
}

int sb_trouble_errno(void)
{
    return trouble_errno;
}

unsigned sb_trouble_mark(void)
{
    return trouble_count;
}

bool sb_trouble_check(unsigned mark, struct sb_error *error)
{
    if (mark != trouble_count)
        *error = latest_trouble;
    return mark == trouble_count;
}

/* Where both do not fit, the context gives way, down to half of the room. */
static void append_cause(struct sb_error *error, const char *cause)
{
    size_t used = strlen(error->message);
    size_t room =
        sizeof error->message - sizeof "...: " - strnlen(cause, sizeof error->message / 2);
    const char *separator = used > room ? "...: " : ": ";
    if (used > room)
        used = room;
    snprintf(error->message + used, sizeof error->message - used, "%s%s", separator, cause);
}

void sb_error_set(struct sb_error *error, enum sb_error_kind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    error->kind = kind;
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}

void sb_error_set_errno(struct sb_error *error, enum sb_error_kind kind, const char *format, ...)
{
    int cause = errno;
    va_list arguments;
    va_start(arguments, format);
    error->kind = kind;
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    append_cause(error, strerror(cause));
    if (kind != SB_ERROR_UNSUPPORTED && sb_errno_is_trouble(cause)) {
        error->kind = SB_ERROR_SYSTEM;
        trouble_errno = cause;
        sb_trouble_raise(error);
    }
    errno = cause;
}

void sb_error_prefix(struct sb_error *error, const char *format, ...)
{
    struct sb_error inner = *error;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    append_cause(error, inner.message);
}
