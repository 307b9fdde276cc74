#include "soak/verdict/headings.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

struct unit {
    const char *name;
    double scale;
};

/* Linux and its tools write kB for 1024 bytes. */
static const struct unit sizes[] = {
    {"bytes", 1},    {"byte", 1},     {"b", 1},    {"kib", 0x1p10}, {"kb", 0x1p10},
    {"mib", 0x1p20}, {"gib", 0x1p30}, {"mb", 1e6}, {"gb", 1e9},     {0},
};
static const struct unit times[] = {
    {"s", 1},    {"sec", 1},      {"secs", 1}, {"seconds", 1},  {"ms", 1e-3},
    {"min", 60}, {"minutes", 60}, {"h", 3600}, {"hours", 3600}, {0},
};

static const struct {
    const char *stem;
    enum sb_soak_column column;
} other_names[] = {
    {"mem", SB_SOAK_MEMORY_BYTES},
    {"gpu_memory", SB_SOAK_GPU_BYTES},
    {"gpu_mem", SB_SOAK_GPU_BYTES},
    {"vmrss", SB_SOAK_RSS_BYTES},
    {"fd", SB_SOAK_FDS},
    {"num_fds", SB_SOAK_FDS},
    {"open_fds", SB_SOAK_FDS},
    {"fd_count", SB_SOAK_FDS},
    {"thread", SB_SOAK_THREADS},
    {"num_threads", SB_SOAK_THREADS},
    {"thread_count", SB_SOAK_THREADS},
    {"procs", SB_SOAK_PROCESSES},
};

/* A heading with one of these may well be a resource that its author expects to be judged. */
static const char *const telling_words[] = {
    "memory",   "mem",     "ram",     "rss",  "maxrss",     "pss",     "uss",      "res",
    "resident", "working", "swap",    "heap", "vram",       "fds",     "fd",       "files",
    "sockets",  "handles", "threads", "nlwp", "goroutines", "process", "processes"};
/* Unless it has one of these too. */
static const char *const other_words[] = {"id",          "pid",      "name", "clock",
                                          "limit",       "free",     "temp", "temperature",
                                          "utilization", "available"};
/* So may any size, unless it is of what has passed through. */
static const char *const size_words[] = {"bytes", "kb", "kib", "mb", "mib", "gb", "gib"};
static const char *const flow_words[] = {"s",    "sec",  "per",      "read", "write", "written",
                                         "sent", "recv", "received", "rx",   "tx",    "io"};

/* In lower case, with one underscore between them; "memoryBytes" is two. */
static void join_words(const char *text, struct sb_text *words)
{
    for (bool is_apart = false; *text; text++) {
        char letter = (char)tolower((unsigned char)*text);
        if (isalnum((unsigned char)letter)) {
            sb_text_puts(words, is_apart && words->length ? "_" : "");
            sb_text_add(words, &letter, 1);
        }
        is_apart = !isalnum((unsigned char)letter) ||
                   (islower((unsigned char)*text) && isupper((unsigned char)text[1]) &&
                    !(text[1] == 'B' && strchr("ik", *text)));
    }
}

static bool has_any(const char *words, const char *const *list, size_t count)
{
    for (; *words; words += strcspn(words, "_"), words += *words == '_')
        for (size_t i = 0; i < count; i++)
            if (strcspn(words, "_") == strlen(list[i]) && sb_string_starts_with(words, list[i]))
                return true;
    return false;
}

/* Whether the words are the stem, and then a unit if the column has one. */
static bool spells(const char *words, const char *stem, size_t length, enum sb_soak_column column,
                   struct sb_heading *heading)
{
    const struct unit *unit = sb_soak_is_bytes(column)      ? sizes
                              : column == SB_SOAK_ELAPSED_S ? times
                                                            : NULL;
    if (strncmp(words, stem, length) != 0 || (unit && words[length] != '_') ||
        (!unit && words[length]))
        return false;
    while (unit && unit->name && strcmp(words + length + 1, unit->name) != 0)
        unit++;
    *heading = (struct sb_heading){!unit || unit->name, column, unit ? unit->scale : 1};
    return heading->is_known;
}

static bool look_up(const char *words, struct sb_heading *heading)
{
    SB_SOAK_EACH_COLUMN (column) {
        const char *name = sb_soak_columns[column].name;
        bool has_unit = sb_soak_is_bytes(column) || column == SB_SOAK_ELAPSED_S;
        if (spells(words, name, has_unit ? (size_t)(strrchr(name, '_') - name) : strlen(name),
                   column, heading))
            return true;
    }
    for (size_t i = 0; i < SB_COUNT(other_names); i++)
        if (spells(words, other_names[i].stem, strlen(other_names[i].stem), other_names[i].column,
                   heading))
            return true;
    return false;
}

static bool refuse_if_near(const char *text, const char *words, struct sb_error *error)
{
    struct sb_arena arena = {0};
    struct sb_strings known = {0};
    struct sb_text hint = {0};
    SB_SOAK_EACH_COLUMN (column)
        if (sb_soak_is_resource(column))
            sb_strings_add(&known, sb_soak_columns[column].name, &arena);
    sb_text_add_hint(&hint, words, &known);
    bool is_misspelled = sb_string_starts_with(hint.data, "did you mean") && strlen(words) > 3;
    bool is_size = has_any(words, size_words, SB_COUNT(size_words));
    bool ok =
        has_any(words, other_words, SB_COUNT(other_words)) ||
        (is_size && has_any(words, flow_words, SB_COUNT(flow_words))) ||
        !(is_misspelled || is_size || has_any(words, telling_words, SB_COUNT(telling_words))) ||
        SB_FAIL(error, SB_ERROR_INPUT,
                "the column '%s' looks like a resource, but not which one or in what unit; "
                "%s To leave it out, start its name with x_",
                sb_excerpt(text).text,
                is_misspelled ? hint.data
                              : "name it as in memory_bytes, rss_kb, gpu_mib, fds or threads.");
    sb_text_release(&hint);
    sb_arena_release(&arena);
    return ok;
}

bool sb_heading_read(const char *text, struct sb_heading *heading, struct sb_error *error)
{
    struct sb_text joined = {0};
    *heading = (struct sb_heading){0};
    join_words(text, &joined);
    const char *words = sb_text_string(&joined);
    bool ok = look_up(words, heading) || sb_string_starts_with(words, "x_") ||
              refuse_if_near(text, words, error);
    sb_text_release(&joined);
    return ok;
}
