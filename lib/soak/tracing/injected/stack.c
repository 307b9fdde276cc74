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

/* The program or a library. The address of its name tells it from others; NULL is none. */
struct module {
    const char *name;
    uintptr_t base;
};

struct walk {
    struct sb_stack *stack;
    const char *own, *python; /* the names of those modules */
    uintptr_t python_loop;
    int frames;
};

static char program[512];
static _Atomic int walkers;
static bool is_locked_out;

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

#if __GLIBC_PREREQ(2, 35)
static struct module module_of(uintptr_t address)
{
    struct dl_find_object found;
    if (_dl_find_object((void *)address, &found) != 0) /* NOLINT(performance-no-int-to-ptr) */
        return (struct module){0};
    return (struct module){found.dlfo_link_map->l_name, found.dlfo_link_map->l_addr};
}
#else
/* Until it is found, the module's base is the address that is sought. */
static int take_if_holder(struct dl_phdr_info *info, size_t size, void *argument)
{
    struct module *module = argument;
    (void)size;
    for (const ElfW(Phdr) *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum;
         part++)
        if (part->p_type == PT_LOAD &&
            module->base - info->dlpi_addr - part->p_vaddr < part->p_memsz) {
            *module = (struct module){info->dlpi_name, info->dlpi_addr};
            return 1;
        }
    return 0;
}

/* dladdr would search the module's symbols too, and take so long that little could be sampled. */
static struct module module_of(uintptr_t address)
{
    struct module module = {.base = address};
    dl_iterate_phdr(take_if_holder, &module);
    return module;
}
#endif

/* Under Python, only what lies between the allocator and the innermost Python frame, and is not
 * the interpreter's: the frames of an extension. */
static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *argument)
{
    struct walk *walk = argument;
    uintptr_t call = _Unwind_GetIP(context) - 1;
    struct module module = module_of(call);
    if (module.name == walk->own)
        return _URC_NO_REASON;
    if (!module.name || (walk->python && _Unwind_GetRegionStart(context) == walk->python_loop))
        return _URC_END_OF_STACK;
    if (module.name != walk->python)
        sb_stack_add(walk->stack, "\t@%lx %s", (unsigned long)(call - module.base),
                     *module.name ? module.name : program);
    return ++walk->frames < MOST_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

/* Before glibc 2.35 and GCC 12, a walk holds the loader's lock, which a fork does not release. */
void sb_stack_note_fork(void)
{
    is_locked_out = walkers > 0 && !(__GLIBC_PREREQ(2, 35) && __GNUC__ >= 12);
}

bool sb_stack_can_be_taken(void)
{
    return !is_locked_out;
}

void sb_stack_take(struct sb_stack *stack)
{
    walkers++;
    struct walk walk = {stack, module_of((uintptr_t)program).name, .python_loop = sb_python_loop()};
    walk.python = walk.python_loop ? module_of(walk.python_loop).name : NULL;
    stack->text[stack->length = 0] = '\0';
    _Unwind_Backtrace(add_frame, &walk);
    walkers--;
    if (walk.python_loop)
        sb_python_add_frames(stack);
}
