#include "archive/order.h"

#include <errno.h>
#include <inttypes.h>

#include "base/csv_read.h"
#include "contract/dictionary.h"

enum column {
    PLATFORM,
    ORDINAL,
    CASE,
    REPETITION,
};

static bool order_slice(struct sb_slice *slice, struct sb_csv_reader *csv, struct sb_arena *arena,
                        struct sb_error *error)
{
    struct sb_dictionary numbers = {.arena = arena};
    struct sb_entry *planned = sb_arena_alloc(arena, slice->count, sizeof *planned);
    for (size_t i = 0; i < slice->count; i++) {
        planned[i] = slice->entries[i];
        sb_dictionary_number(&numbers,
                             sb_arena_printf(arena, "%s %s %" PRId64, slice->host->name,
                                             planned[i].variant->id, planned[i].repetition));
    }
    for (size_t i = 0; i < slice->count; i++) {
        if (!sb_csv_read(csv, error))
            return false;
        const struct sb_span *cells = csv->cells;
        const char *key = csv->cell_count <= REPETITION
                              ? ""
                              : sb_arena_printf(arena, "%s %s %s", cells[PLATFORM].text,
                                                cells[CASE].text, cells[REPETITION].text);
        size_t number = sb_dictionary_find(&numbers, key, strlen(key));
        if (number == SB_NOT_FOUND || !planned[number].host)
            return SB_FAIL(error, SB_ERROR_EVIDENCE,
                           "its rows for '%s' are not the cases that the snapshot and the "
                           "selection give",
                           slice->host->name);
        slice->entries[i] = planned[number];
        slice->entries[i].ordinal = i + 1;
        planned[number].host = NULL;
    }
    return true;
}

bool sb_archive_read_order(struct sb_archive *archive, struct sb_error *error)
{
    struct sb_csv_reader csv;
    FILE *stream = fopen(sb_path_join(archive->path, SB_CASES_FILE, &archive->arena), "re");
    if (!stream)
        return SB_FAIL_ERRNO(error, errno == ENOENT ? SB_ERROR_EVIDENCE : SB_ERROR_SYSTEM,
                             SB_CASES_FILE ": cannot be read");
    sb_csv_reader_init(&csv, stream, ',');
    bool ok = sb_csv_read(&csv, error);
    for (size_t i = 0; ok && i < archive->plan.slice_count; i++) {
        struct sb_arena arena = {0};
        ok = order_slice(&archive->plan.slices[i], &csv, &arena, error);
        sb_arena_release(&arena);
    }
    sb_csv_reader_release(&csv);
    fclose(stream);
    if (!ok && error->kind == SB_ERROR_INPUT)
        error->kind = SB_ERROR_EVIDENCE;
    return ok || SB_FAIL_WITHIN(error, SB_CASES_FILE);
}
