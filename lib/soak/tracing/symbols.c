#include "soak/tracing/symbols.h"

#include <elf.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/process.h"

#define TOOL_TIMEOUT_S 60.0

enum {
    MOST_FRAMES = 10,
    MOST_BEFORE_SOURCE = 2, /* frames without a line, before the first that has one */
};

/* These are left out anywhere in a stack: by a frame's module, source file or function... */
static const char *const standard[] = {
    "*/libc.so*",      "*/libc-2*",       "*/libstdc++*", "*/libc++*",    "*/ld-linux*",
    "*/lib-dynload/*", "*/include/c++/*", "/rustc/*",     "/rust/deps/*", "std::*",
    "__gnu_cxx::*",    "__rust*",         "__rdl_*",      "_start",       NULL};

/* ...by its function, unless the source is not Rust... */
static const char *const standard_in_rust[] = {"alloc::*",  "core::*",  "hashbrown::*",   "<std::*",
                                               "<alloc::*", "<core::*", "<* as alloc::*", NULL};

/* ...and these functions at its start. */
static const char *const wrappers[] = {"*malloc*",   "*calloc",       "*calloc_*", "*realloc",
                                       "*realloc_*", "*strdup*",      "*strndup*", "*memdup*",
                                       "*memalign*", "operator new*", "*palloc*",  "xalloc",
                                       "xzalloc",    "ngx_*alloc*",   NULL};

/* A call at one address: more than one function, if some were inlined. */
struct call {
    const char *frame, *module; /* as in the log; its path */
    unsigned long offset;
    bool is_sought, has_symbol;
    struct function {
        const char *name, *place; /* NULL if not known */
    } * functions;
    size_t function_count;
};

struct calls {
    struct call *of;
    size_t count;
    struct sb_arena *arena;
};

static bool matches(const char *const *patterns, const char *text)
{
    while (text && *patterns && fnmatch(*patterns, text, FNM_CASEFOLD) != 0)
        patterns++;
    return text && *patterns;
}

/* NULL unless the frame is native. */
static struct call *call_of(struct calls *calls, const char *frame)
{
    char *rest;
    unsigned long offset = strtoul(frame + 1, &rest, 16);
    if (*frame != '@' || *rest != ' ')
        return NULL;
    for (size_t i = 0; i < calls->count; i++)
        if (strcmp(calls->of[i].frame, frame) == 0)
            return &calls->of[i];
    struct call *call = SB_ARENA_PUSH(calls->arena, calls->of, calls->count);
    *call = (struct call){frame, rest + 1, .offset = offset};
    return call;
}

/* In a stripped file, addr2line gives the nearest name that is exported, however far away. */
static void find_symbols(struct calls *calls, const char *module)
{
    Elf64_Ehdr header = {0};
    Elf64_Shdr section;
    Elf64_Sym symbols[256];
    int file = open(module, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return;
    bool is_elf = read(file, &header, sizeof header) > 0 && header.e_ident[EI_CLASS] == ELFCLASS64;
    for (size_t i = 0; is_elf && i < header.e_shnum; i++) {
        if (pread(file, &section, sizeof section, (off_t)(header.e_shoff + i * sizeof section)) !=
                sizeof section ||
            (section.sh_type != SHT_SYMTAB && section.sh_type != SHT_DYNSYM))
            continue;
        for (size_t at = 0; at < section.sh_size; at += sizeof symbols) {
            size_t size =
                section.sh_size - at < sizeof symbols ? section.sh_size - at : sizeof symbols;
            if (pread(file, symbols, size, (off_t)(section.sh_offset + at)) != (ssize_t)size)
                break;
            for (struct call *call = calls->of; call < calls->of + calls->count; call++)
                for (size_t n = strcmp(call->module, module) ? 0 : size / sizeof *symbols; n--;)
                    call->has_symbol |= call->offset - symbols[n].st_value < symbols[n].st_size;
        }
    }
    close(file);
}

/* Without a return type, template arguments and parameters. Rust's "<T as Trait>::f" stays. */
static const char *shorten(const char *name, struct sb_arena *arena)
{
    static const char anonymous[] = "(anonymous namespace)::";
    struct sb_text text = {0};
    int depth = 0;
    if (*name == '<')
        return name;
    for (const char *at = name; *at; at++) {
        if (sb_string_starts_with(at, anonymous)) {
            at += strlen(anonymous) - 1;
        } else if (!depth && sb_string_starts_with(at, "operator")) {
            sb_text_add(&text, at, sb_string_starts_with(at, "operator()") ? 10 : strcspn(at, "("));
            break;
        } else if (strchr("<(", *at) || strchr(">)", *at)) {
            depth += strchr("<(", *at) ? 1 : -1;
            if (!depth && *at == ')' && at[1] != ':')
                break;
        } else if (!depth && *at == ' ') {
            sb_text_truncate(&text, 0);
        } else if (!depth) {
            sb_text_add(&text, at, 1);
        }
    }
    const char *shortened = sb_text_finish(&text, arena);
    return *shortened ? shortened : name;
}

static bool on_output(void *context, enum sb_stream stream, const char *bytes, size_t length,
                      struct sb_error *error)
{
    (void)error;
    if (stream == SB_STDOUT)
        sb_text_add(context, bytes, length);
    return true;
}

/* For each address, addr2line prints it, and then a name and a place for each function. */
static bool look_up(struct calls *calls, const char *module)
{
    struct sb_arena *arena = calls->arena;
    struct sb_strings words = {0};
    struct sb_text output = {0};
    struct sb_process_result result;
    sb_strings_add(&words, "addr2line", arena);
    sb_strings_add(&words, "-aCfie", arena);
    sb_strings_add(&words, module, arena);
    for (struct call *call = calls->of; call < calls->of + calls->count; call++)
        if (strcmp(call->module, module) == 0) {
            call->is_sought = true;
            sb_strings_add(&words, sb_arena_printf(arena, "%lx", call->offset), arena);
        }
    if (matches(standard, module))
        return true;
    find_symbols(calls, module);
    struct sb_process tool = {.argv = words.items,
                              .timeout_s = TOOL_TIMEOUT_S,
                              .on_output = on_output,
                              .context = &output};
    sb_strings_add(&tool.env, "DEBUGINFOD_URLS", arena); /* nothing is fetched from the network */
    bool has_run =
        sb_process_run(&tool, &result, &(struct sb_error){0}) && result.end == SB_PROCESS_EXITED;
    struct call *call = NULL;
    char *rest = sb_text_finish(&output, arena);
    for (char *line, *place; (line = strsep(&rest, "\n"));) {
        if (sb_string_starts_with(line, "0x")) {
            call =
                call_of(calls, sb_arena_printf(arena, "@%lx %s", strtoul(line, NULL, 16), module));
        } else if (call && (place = strsep(&rest, "\n"))) {
            char *colon = strrchr(place, ':');
            bool has_line = colon && strtol(colon + 1, &colon, 10) > 0;
            if (has_line)
                *colon = '\0'; /* a discriminator may follow */
            bool has_name = *line != '?' && (has_line || call->has_symbol);
            *SB_ARENA_PUSH(arena, call->functions, call->function_count) =
                (struct function){has_name ? shorten(line, arena) : NULL, has_line ? place : NULL};
        }
    }
    return has_run;
}

static const char *describe(const struct call *call, struct function function,
                            struct sb_arena *arena)
{
    const char *place =
        function.place ? basename(function.place)
                       : sb_arena_printf(arena, "%s+0x%lx", basename(call->module), call->offset);
    return function.name ? sb_arena_printf(arena, "%s (%s)", function.name, place) : place;
}

static bool is_standard(const struct call *call, struct function function)
{
    return matches(standard, call->module) || matches(standard, function.place) ||
           matches(standard, function.name) ||
           ((!function.place || strstr(function.place, ".rs:")) &&
            matches(standard_in_rust, function.name));
}

static struct sb_strings name_stack(struct calls *calls, const struct sb_strings *raw,
                                    bool keeps_all)
{
    struct sb_strings stack = {0};
    for (size_t i = 0; i < raw->count; i++) {
        const struct call *call = call_of(calls, raw->items[i]);
        if (!call)
            sb_strings_add(&stack, raw->items[i], calls->arena);
        for (size_t n = 0; call && (!n || n < call->function_count); n++) {
            struct function each = call->function_count ? call->functions[n] : (struct function){0};
            if (keeps_all ||
                !(is_standard(call, each) || (!stack.count && matches(wrappers, each.name))))
                sb_strings_add(&stack, describe(call, each, calls->arena), calls->arena);
        }
    }
    return stack;
}

bool sb_frame_has_line(const char *frame)
{
    return !strstr(frame, "+0x");
}

/* The depths of a library must not crowd out the program that called it. */
static struct sb_strings trim(struct sb_strings whole, struct sb_arena *arena)
{
    struct sb_strings stack = {0};
    size_t source = 0;
    while (source < whole.count && !sb_frame_has_line(whole.items[source]))
        source++;
    for (size_t i = 0; i < whole.count && stack.count < MOST_FRAMES; i++)
        if (i < MOST_BEFORE_SOURCE || i >= source || source == whole.count)
            sb_strings_add(&stack, whole.items[i], arena);
    return stack;
}

bool sb_sites_name(struct sb_site *sites, size_t count, struct sb_arena *arena)
{
    struct calls calls = {.arena = arena};
    bool has_run = true;
    for (size_t i = 0; i < count; i++)
        for (size_t n = 0; n < sites[i].stack.count; n++)
            call_of(&calls, sites[i].stack.items[n]);
    for (size_t i = 0; i < calls.count; i++)
        if (!calls.of[i].is_sought)
            has_run &= look_up(&calls, calls.of[i].module);
    for (size_t i = 0; i < count; i++) {
        struct sb_strings own = name_stack(&calls, &sites[i].stack, false);
        sites[i].stack = trim(own.count ? own : name_stack(&calls, &sites[i].stack, true), arena);
    }
    return has_run;
}
