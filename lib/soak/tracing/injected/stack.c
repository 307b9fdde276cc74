/* The calling thread's stack, as text. The unwinder is a private copy of libgcc's, which needs no
 * frame pointers and shares no lock with the program's. */
#include <dlfcn.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <unwind.h>

#include "soak/tracing/injected/injected.h"

enum {
    MOST_FRAMES = 20,
};

struct walk {
    struct sb_stack *stack;
    const struct link_map *own, *python;
    uintptr_t python_loop;
    int frames;
};

static char program[512];

__attribute__((constructor)) static void find_program(void)
{
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0)
        *program = '?';
}

void sb_stack_add(struct sb_stack *stack, const char *format, ...)
{
    va_list arguments;
    size_t room = sizeof stack->text - stack->length;
    va_start(arguments, format);
    char *frame = stack->text + stack->length;
    size_t length = (size_t)vsnprintf(frame, room, format, arguments);
    va_end(arguments);
    if (length < room && strstr(stack->text, frame) == frame)
        stack->length += length;
    stack->text[stack->length] = '\0';
}

static const struct link_map *module_of(uintptr_t address)
{
    void *pointer = (void *)address; /* NOLINT(performance-no-int-to-ptr) */
#if __GLIBC_PREREQ(2, 35)
    struct dl_find_object found;
    return _dl_find_object(pointer, &found) == 0 ? found.dlfo_link_map : NULL;
#else
    void *found;
    return dladdr1(pointer, &(Dl_info){0}, &found, RTLD_DL_LINKMAP) ? found : NULL;
#endif
}

/* Under Python, only what lies between the allocator and the innermost Python frame, and is not
 * the interpreter's: the frames of an extension. */
static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *argument)
{
    struct walk *walk = argument;
    uintptr_t call = _Unwind_GetIP(context) - 1;
    const struct link_map *module = module_of(call);
    if (module == walk->own)
        return _URC_NO_REASON;
    if (!module || (walk->python && _Unwind_GetRegionStart(context) == walk->python_loop))
        return _URC_END_OF_STACK;
    if (module != walk->python)
        sb_stack_add(walk->stack, "\t@%lx %s", (unsigned long)(call - module->l_addr),
                     *module->l_name ? module->l_name : program);
    return ++walk->frames < MOST_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

void sb_stack_take(struct sb_stack *stack)
{
    struct walk walk = {stack, module_of((uintptr_t)program), .python_loop = sb_python_loop()};
    walk.python = walk.python_loop ? module_of(walk.python_loop) : NULL;
    stack->text[stack->length = 0] = '\0';
    _Unwind_Backtrace(add_frame, &walk);
    if (walk.python_loop)
        sb_python_add_frames(stack);
}
