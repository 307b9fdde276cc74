#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "runtime/engine.h"

void simrt_error_set(struct simrt_error *error, enum simrt_status status, const char *format, ...)
{
    va_list arguments;
    error->status = status;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}

void *simrt_allocate(size_t bytes, const char *what, struct simrt_error *error)
{
    void *memory = calloc(1, bytes);
    if (!memory)
        simrt_error_set(error, SIMRT_NO_MEMORY, "no memory for %s", what);
    return memory;
}
