/* The support matrix as Markdown: see support.h. */
#include <stdlib.h>
#include <string.h>

#include "base/markdown.h"
#include "support/matrix.h"

enum {
    PLATFORMS_A_TABLE = 6,
    COMMIT_SHOWN = 12,
};

static const struct {
    const char *name, *meaning;
} grades[SB_GRADE_COUNT] = {
    [SB_GRADE_UNSUPPORTED] = {"unsupported", "It cannot run there."},
    [SB_GRADE_EXTERNAL_SETUP] = {"external setup", "Something must be set up first."},
    [SB_GRADE_FAILING] = {"failing",
                          "It failed at this commit, and no later run has cleared that."},
    [SB_GRADE_CONFIGURED] = {"configured",
                             "It is declared ready. Nothing shows that it works at this commit."},
    [SB_GRADE_TESTED] = {"tested", "A verified archive from this commit has recorded it."},
    [SB_GRADE_BENCHMARKED] = {"benchmarked",
                              "A verified archive from a clean checkout of this commit has "
                              "recorded it with metrics. What they cover is in brackets."},
};

/* A case in one table of the grid. */
struct row {
    const struct sb_support_cell *first;
    const char *cells[1 + PLATFORMS_A_TABLE];
};

static int compare_ids(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    int order = strcmp(a->first->id, b->first->id);
    return order ? order : (a->first > b->first) - (a->first < b->first);
}

static int compare_appearance(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    return (a->first > b->first) - (a->first < b->first);
}

/* Takes rows of one cell each, and joins those of a case. */
static void add_rows(struct sb_text *out, struct row *rows, size_t count, size_t columns)
{
    size_t joined = 0;
    qsort(rows, count, sizeof *rows, compare_ids);
    for (size_t i = 0; i < count; i++) {
        if (!joined || strcmp(rows[joined - 1].first->id, rows[i].first->id) != 0)
            rows[joined++] = rows[i];
        for (size_t j = 0; j < columns; j++)
            if (rows[i].cells[j])
                rows[joined - 1].cells[j] = rows[i].cells[j];
    }
    qsort(rows, joined, sizeof *rows, compare_appearance);
    for (size_t i = 0; i < joined; i++) {
        for (size_t j = 0; j < columns; j++)
            rows[i].cells[j] = rows[i].cells[j] ? rows[i].cells[j] : "-";
        sb_markdown_add_row(out, rows[i].cells, columns);
    }
}

/* Adds a table of the next few platforms, and returns the cell at which the next one starts. */
static size_t add_grid(const struct sb_support *support, size_t at, struct sb_text *out,
                       struct sb_arena *arena)
{
    const char *headings[1 + PLATFORMS_A_TABLE] = {"Case"};
    struct row *rows = NULL;
    size_t count = 0, columns = 1;
    for (; at < support->cell_count; at++) {
        const struct sb_support_cell *cell = &support->cells[at];
        if (!count || cell->platform != cell[-1].platform) {
            if (columns == SB_COUNT(headings))
                break;
            headings[columns++] = cell->platform->name;
        }
        const char *grade = grades[cell->grade].name;
        struct row *row = SB_ARENA_PUSH(arena, rows, count);
        *row = (struct row){cell, {cell->id}};
        row->cells[columns - 1] =
            cell->scope ? sb_arena_printf(arena, "%s (%s)", grade, cell->scope) : grade;
    }
    sb_text_puts(out, "\n");
    sb_markdown_add_header(out, headings, columns);
    if (rows)
        add_rows(out, rows, count, columns);
    return at;
}

static void add_legend(const struct sb_support *support, struct sb_text *out)
{
    bool used[SB_GRADE_COUNT] = {0};
    for (size_t i = 0; i < support->cell_count; i++)
        used[support->cells[i].grade] = true;
    sb_text_puts(out, "\n");
    for (int grade = SB_GRADE_COUNT; grade--;)
        if (used[grade])
            sb_text_printf(out, "- **%s**: %s\n", grades[grade].name, grades[grade].meaning);
}

/* A table that appears, under its title, with its first row. */
struct section {
    const char *title;
    const char *headings[6];
    size_t columns;
    bool begun;
};

static void add_to_section(struct sb_text *out, struct section *section, const char *const *cells)
{
    if (!section->begun) {
        sb_text_printf(out, "\n## %s\n\n", section->title);
        sb_markdown_add_header(out, section->headings, section->columns);
    }
    section->begun = true;
    sb_markdown_add_row(out, cells, section->columns);
}

static void add_grounds(const struct sb_support *support, struct sb_text *out)
{
    struct section section = {"Grounds", {"Platform", "Cases", "Grade", "Why"}, 4, false};
    struct sb_text ids = {0};
    for (size_t i = 0; i < support->cell_count; i++) {
        const struct sb_support_cell *cell = &support->cells[i], *next = cell + 1;
        if (!*cell->grounds)
            continue;
        sb_text_separate(&ids, ", ");
        sb_text_puts(&ids, cell->id);
        if (i + 1 < support->cell_count && next->platform == cell->platform &&
            next->grade == cell->grade && strcmp(next->grounds, cell->grounds) == 0)
            continue;
        add_to_section(out, &section,
                       (const char *[]){cell->platform->name, ids.data, grades[cell->grade].name,
                                        cell->grounds});
        sb_text_truncate(&ids, 0);
    }
    sb_text_release(&ids);
}

static void add_history(const struct sb_support *support, struct sb_text *out)
{
    struct section section = {"Historical evidence\n\nThis promotes nothing.",
                              {"Run", "Platform", "Cases", "Status", "Why it does not count"},
                              5,
                              false};
    struct sb_text ids = {0};
    for (size_t i = 0; i < support->result_count; i++) {
        const struct sb_support_result *result = &support->results[i], *next = result + 1;
        if (!result->historical)
            continue;
        sb_text_separate(&ids, ", ");
        sb_text_puts(&ids, result->listed->id);
        if (i + 1 < support->result_count && next->host == result->host &&
            next->historical == result->historical &&
            strcmp(next->listed->status_name, result->listed->status_name) == 0)
            continue;
        add_to_section(out, &section,
                       (const char *[]){result->archive->run_id, result->host->name, ids.data,
                                        result->listed->status_name, result->historical});
        sb_text_truncate(&ids, 0);
    }
    sb_text_release(&ids);
}

static const char *describe_source(const struct sb_listed_host *host, struct sb_arena *arena)
{
    return host->commit ? sb_arena_printf(arena, "%.*s%s", COMMIT_SHOWN, host->commit,
                                          host->clean ? "" : ", not clean")
                        : "unknown";
}

static const char *hardware_of(const struct sb_listed_host *host)
{
    return host->hardware ? host->hardware : "unknown";
}

/* Hosts that are alike share a row. */
static void add_archives(const struct sb_support_list *list, struct sb_text *out,
                         struct sb_arena *arena)
{
    struct section section = {
        "Archives",
        {"Run", "Date", "Platform", "Hardware", "Commit", "SHA-256 of the seal"},
        6,
        false};
    for (const struct sb_listed_archive *archive = list->archives;
         list->count && archive < list->archives + list->count; archive++)
        for (size_t first = 0, end = 0; first < archive->host_count; first = end) {
            const struct sb_listed_host *host = &archive->hosts[first];
            const char *source = describe_source(host, arena), *name = host->name;
            while (end < archive->host_count &&
                   strcmp(hardware_of(&archive->hosts[end]), hardware_of(host)) == 0 &&
                   strcmp(describe_source(&archive->hosts[end], arena), source) == 0)
                end++;
            if (end - first > 1)
                name = sb_arena_printf(arena, "%s and %zu more", name, end - first - 1);
            add_to_section(out, &section,
                           (const char *[]){archive->run_id,
                                            sb_arena_printf(arena, "%.10s", archive->started_at),
                                            name, hardware_of(host), source, archive->seal_sha256});
        }
}

/* After the label, it cannot start a list or a block of code. */
static void add_description(struct sb_text *out, const char *label, const cJSON *root)
{
    const char *description = sb_json_get_string(root, "description");
    if (!description)
        return;
    sb_text_printf(out, "\n%s: ", label);
    sb_markdown_add(out, description);
    sb_text_puts(out, "\n");
}

void sb_support_add_page(const struct sb_support *support, struct sb_text *out)
{
    struct sb_arena arena = {0};
    sb_text_puts(out, "# Support matrix\n\n`simbench matrix` writes this page. ");
    if (support->list->commit)
        sb_text_printf(out, "The grades hold for commit `%s`.", support->list->commit);
    else
        sb_text_puts(out, "No commit is named, so no evidence counts.");
    sb_text_puts(out, "\n");
    add_description(out, "On the manifest", support->manifest->root);
    for (size_t at = 0; at < support->cell_count;)
        at = add_grid(support, at, out, &arena);
    add_legend(support, out);
    add_grounds(support, out);
    add_history(support, out);
    add_archives(support->list, out, &arena);
    add_description(out, "On the evidence", support->list->root);
    sb_arena_release(&arena);
}
