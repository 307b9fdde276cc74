/* Samples CPython's small objects, and reads its frames. The calls that give frames allocate them
 * and need the GIL, so this reads the thread's own by their layout, which is fixed in a version. */
#include <stdlib.h>
#include <string.h>

#include "soak/tracing/injected/injected.h"

enum {
    LARGEST_SMALL_BYTES = 512, /* larger ones go on to malloc */
    MOST_WALKED = 48,
    MOST_FRAMES = 8,
    MOST_OF_PACKAGES = 4, /* which leaves room for the program's own */
    FIRST_MINOR = 8,
    TYPE_AT = 8,
};

struct allocator {
    void *context;
    void *(*malloc)(void *, size_t), *(*calloc)(void *, size_t, size_t);
    void *(*realloc)(void *, void *, size_t);
    void (*free)(void *, void *);
};

extern char PyCode_Type SB_WEAK;
void _PyEval_EvalFrameDefault(void) SB_WEAK;
const char *Py_GetVersion(void) SB_WEAK;
int Py_IsInitialized(void) SB_WEAK;
void PyMem_GetAllocator(int domain, struct allocator *allocator) SB_WEAK;
void PyMem_SetAllocator(int domain, struct allocator *allocator) SB_WEAK;
const char *PyGILState_GetThisThreadState(void) SB_WEAK;
int PyCode_Addr2Line(const char *code, int offset) SB_WEAK;
long PyUnicode_GetLength(const char *string) SB_WEAK;
uint32_t PyUnicode_ReadChar(const char *string, long index) SB_WEAK;

/* Offsets in PyThreadState, _PyCFrame (-1 if there is none), a frame, and PyCodeObject. Until 3.10,
 * `instruction` is an index of so many bytes, and later a pointer into `bytecode`. */
static const struct layout {
    int frame, inner_frame, previous, code, instruction, index_bytes, bytecode, file, name;
} layouts[] =
    {
        {24, -1, 24, 32, 104, 1, 0, 104, 112}, /* 3.8 */
        {24, -1, 24, 32, 104, 1, 0, 104, 112}, /* 3.9 */
        {24, -1, 24, 32, 96, 2, 0, 104, 112},  /* 3.10 */
        {56, 8, 48, 32, 56, 0, 184, 112, 120}, /* 3.11 */
        {56, 0, 8, 0, 56, 0, 192, 112, 120},   /* 3.12 */
        {72, -1, 8, 0, 56, 0, 200, 112, 120},  /* 3.13 */
        {72, -1, 8, 0, 56, 0, 208, 112, 120},  /* 3.14 */
},
  *layout;

static struct allocator next;

static void *note(void *block, size_t size)
{
    return size > LARGEST_SMALL_BYTES ? block : sb_note_allocation(block, size);
}

static void *hook_malloc(void *context, size_t size)
{
    if (size > LARGEST_SMALL_BYTES || sb_is_passed_over(size))
        return next.malloc(context, size);
    return note(next.malloc(context, size), size);
}

static void *hook_calloc(void *context, size_t count, size_t size)
{
    return note(next.calloc(context, count, size), count * size);
}

static void *hook_realloc(void *context, void *block, size_t size)
{
    sb_note_release(block);
    return note(next.realloc(context, block, size), size);
}

static void hook_free(void *context, void *block)
{
    sb_note_release(block);
    next.free(context, block);
}

/* Domains 1 and 2, for memory and for objects, both start out with pymalloc. */
void sb_python_hook(void)
{
    const char *version = Py_GetVersion && PyMem_SetAllocator ? Py_GetVersion() : "";
    size_t index = strncmp(version, "3.", 2) ? SIZE_MAX : strtoul(version + 2, 0, 10) - FIRST_MINOR;
    if (index >= sizeof layouts / sizeof *layouts || strstr(version, "free-threading")) {
        if (*version)
            sb_samples_start("its Python is not CPython 3.8 to 3.14 with the GIL");
        return;
    }
    layout = &layouts[index];
    PyMem_GetAllocator(1, &next);
    for (int domain = 1; domain <= 2; domain++)
        PyMem_SetAllocator(domain, &(struct allocator){next.context, hook_malloc, hook_calloc,
                                                       hook_realloc, hook_free});
}

static const char *pointer_at(const char *object, int offset)
{
    return object ? *(const char *const *)(object + offset) : NULL;
}

static const char *innermost_frame(void)
{
    if (!layout || !Py_IsInitialized())
        return NULL;
    const char *frame = pointer_at(PyGILState_GetThisThreadState(), layout->frame);
    return layout->inner_frame < 0 ? frame : pointer_at(frame, layout->inner_frame);
}

uintptr_t sb_python_loop(void)
{
    return innermost_frame() ? (uintptr_t)_PyEval_EvalFrameDefault : 0;
}

struct name {
    char text[256];
};

/* In UTF-8. Of a long one, only the end. */
static struct name read_name(const char *string)
{
    struct name name;
    char *at = name.text;
    long end = PyUnicode_GetLength(string), most = sizeof name.text / 2;
    long i = end > most ? end - most : 0;
    for (; i < end && at < name.text + sizeof name.text - 4; i++) {
        uint32_t point = PyUnicode_ReadChar(string, i);
        int more = (point > 0x7f) + (point > 0x7ff) + (point > 0xffff);
        *at++ = (char)(more ? 0xff80U >> more | point >> 6 * more : point < ' ' ? '?' : point);
        while (more--)
            *at++ = (char)(0x80 | (point >> 6 * more & 0x3f));
    }
    *at = '\0';
    return name;
}

static bool is_standard(const char *path)
{
    return strstr(path, "/lib/python3.") || strstr(path, "/lib64/python3.") ||
           strstr(path, "<frozen ");
}

/* Returns how many it added. */
static int add_frames(struct sb_stack *stack, bool keeps_standard)
{
    const char *frame = innermost_frame();
    int added = 0, of_packages = 0;
    for (int i = 0; frame && i < MOST_WALKED && added < MOST_FRAMES;
         i++, frame = pointer_at(frame, layout->previous)) {
        const char *code = pointer_at(frame, layout->code);
        code -= (uintptr_t)code & 3; /* 3.14 tags it */
        if (pointer_at(code, TYPE_AT) != &PyCode_Type)
            continue;
        int offset = layout->index_bytes
                         ? *(const int *)(frame + layout->instruction) * layout->index_bytes
                         : (int)(pointer_at(frame, layout->instruction) - code) - layout->bytecode;
        struct name file = read_name(pointer_at(code, layout->file));
        bool is_left_out = strstr(file.text, "-packages/")
                               ? of_packages++ >= MOST_OF_PACKAGES
                               : !keeps_standard && is_standard(file.text);
        if (is_left_out || strcmp(file.text, "<shim>") == 0)
            continue;
        sb_stack_add(stack, "\t%s (%s:%d)", read_name(pointer_at(code, layout->name)).text,
                     basename(file.text), PyCode_Addr2Line(code, offset));
        added++;
    }
    return added;
}

void sb_python_add_frames(struct sb_stack *stack)
{
    if (!add_frames(stack, false))
        add_frames(stack, true);
}
