#include "soak/progress.h"

#include <ctype.h>
#include <fts.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "contract/text/pattern.h"
#include "core/clock.h"

#define LOOKING_SHARE 0.0005 /* of a core, since a large folder is dear to walk */

enum {
    ESCAPE = 0x1b,
};

bool sb_progress_check_pattern(const char *text, struct sb_error *error)
{
    struct sb_arena arena = {0};
    struct sb_pattern *pattern = sb_pattern_read(text, &arena, error);
    bool ok = pattern && (pattern->group_count == 1 ||
                          SB_FAIL(error, SB_ERROR_INPUT,
                                  "the pattern needs one group, around the counter, as in "
                                  "'step (\\d+)'; it has %zu",
                                  pattern->group_count));
    sb_arena_release(&arena);
    return ok;
}

/* Entries come and go meanwhile, so those that cannot be read are passed over. */
static struct sb_extent measure(const struct sb_progress_count *count)
{
    struct sb_extent extent = {0};
    FTS *walk = fts_open((char *[]){(char *)count->path, NULL},
                         FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    for (FTSENT *entry; walk && (entry = fts_read(walk)) != NULL;) {
        const struct stat *status = entry->fts_statp;
        if (entry->fts_info == FTS_D && status->st_dev == count->archive.st_dev &&
            status->st_ino == count->archive.st_ino)
            fts_set(walk, entry, FTS_SKIP);
        else if (entry->fts_info == FTS_D || entry->fts_info == FTS_F) {
            extent.entries += entry->fts_info == FTS_F || entry->fts_level;
            extent.bytes += entry->fts_info == FTS_F ? (uint64_t)status->st_size : 0;
            extent.stamps += status->st_ino + (uint64_t)status->st_mtim.tv_sec +
                             (uint64_t)status->st_mtim.tv_nsec;
        }
    }
    if (walk)
        fts_close(walk);
    return extent;
}

bool sb_progress_count_start(struct sb_progress_count *count, const struct sb_soak_options *options,
                             const char *cwd, const char *archive, struct sb_arena *arena,
                             struct sb_error *error)
{
    *count = (struct sb_progress_count){.lowest = NAN};
    if (options->progress) {
        count->path = sb_path_join(cwd, options->progress, arena);
        stat(archive, &count->archive);
        count->extent = measure(count);
    }
    if (!options->progress_pattern)
        return true;
    const struct sb_pattern *pattern = sb_pattern_read(options->progress_pattern, arena, error);
    count->pattern.text = pattern ? pattern->text : NULL;
    count->group = pattern ? pattern->groups->number : 0;
    return pattern;
}

/* Growth counts by the byte and the entry, as long as the path only grows. After that each change
 * counts as one, but no faster than one a second, so that the rate is not that of our looks. */
static void count_change(struct sb_progress_count *count, const struct sb_extent *extent)
{
    const struct sb_extent *before = &count->extent;
    double growth =
        (double)(extent->bytes + extent->entries) - (double)(before->bytes + before->entries);
    double now_s = sb_clock_now_s();
    if (count->is_rewritten) {
        double step = fmin(now_s - count->changed_s, fmax(now_s - count->looked_s, 1));
        count->amount = ceil(1000 * (count->amount + step)) / 1000;
    } else if (growth > 0 || !before->stamps) {
        count->amount += fmax(growth, 1);
    } else {
        count->is_rewritten = true;
        count->amount = count->amount > 0 ? 0 : 1;
    }
    count->changed_s = now_s;
}

void sb_progress_count_look(struct sb_progress_count *count, bool is_urgent)
{
    if (!count->path || (!is_urgent && sb_clock_now_s() < count->look_at_s))
        return;
    double before_s = sb_clock_cpu_s();
    struct sb_extent extent = measure(count);
    if (extent.stamps && memcmp(&extent, &count->extent, sizeof extent) != 0)
        count_change(count, &extent);
    count->extent = extent;
    count->looked_s = sb_clock_now_s();
    count->look_at_s = count->looked_s + (sb_clock_cpu_s() - before_s) / LOOKING_SHARE;
}

/* A group that is more than a number, such as a time or a name, gives a negative hash. */
static double value_of(struct sb_span group)
{
    char digits[32] = "", *end;
    uint32_t hash = 0;
    for (size_t length = 0; group.length; group = sb_span_from(group, 1)) {
        hash = hash * 131 + (unsigned char)*group.text;
        if (*group.text != ',' && length < sizeof digits - 1)
            digits[length++] = *group.text;
    }
    double value = strtod(digits, &end);
    return !*digits ? NAN : *end ? -1.0 - hash : value;
}

/* Workers that hang may take turns to repeat their last steps, so a recent value is no progress
 * unless the counter has started again. */
static void read_counter(struct sb_progress_count *count, const char *line)
{
    if (!sb_regex_find(&count->pattern, sb_span_of(line), 0))
        return;
    double *recent = count->recent, value = value_of(sb_regex_group(&count->pattern, count->group));
    bool restarts = value <= fmax(count->lowest, 1);
    for (size_t i = 0; i < count->recent_count && (i < 2 || !restarts); i++)
        if (value == recent[i])
            return;
    if (!isfinite(value))
        return;
    count->amount +=
        count->recent_count && recent[0] >= 0 && value > recent[0] ? value - recent[0] : 1;
    count->lowest = fmin(count->lowest, value);
    count->recent_count = restarts && count->recent_count ? 1 : count->recent_count;
    count->recent_count += count->recent_count < SB_PROGRESS_RECENT;
    memmove(recent + 1, recent, (count->recent_count - 1) * sizeof *recent);
    recent[0] = value;
}

/* Of its words without digits. "4.2it/s" has none. */
static uint64_t hash_words(const char *line)
{
    uint64_t sum = 1, word = 0;
    for (bool has_digit = false;; line++) {
        if (isalnum((unsigned char)*line) || *line == '/') {
            word = word * 131 + (unsigned char)*line;
            has_digit = has_digit || isdigit((unsigned char)*line);
            continue;
        }
        sum += has_digit ? 0 : word * (word + 7);
        word = 0;
        has_digit = false;
        if (!*line)
            return sum;
    }
}

/* tqdm draws "| 12/500 [" at its own pace, whatever the job's. Zero for any other line. */
static double read_bar(const char *line, double *done)
{
    char *end = strrchr(line, '|');
    *done = end ? strtod(end + 1, &end) : 0;
    double total = end && *end == '/' ? strtod(end + 1, &end) : 0;
    return total >= 1 && total < 0x1p53 && *done <= total && sb_string_starts_with(end, " [")
               ? total
               : 0;
}

/* Lines are of one kind if they differ only in their numbers, and bars if they are as long. */
static void read_kind(struct sb_progress_count *count, const char *line)
{
    struct sb_line_kind *kinds = count->kinds;
    double done, total = read_bar(line, &done);
    uint64_t words = hash_words(line) + (uint64_t)total;
    size_t place = 0, rarest = 1;
    for (; place < SB_PROGRESS_KINDS && kinds[place].words != words; place++)
        rarest = place && kinds[place].count < kinds[rarest].count ? place : rarest;
    if (place == SB_PROGRESS_KINDS)
        kinds[place = rarest] = (struct sb_line_kind){words, 0, 0};
    kinds[place].count++;
    if (!place)
        count->amount += total > 0 ? fmax(done - kinds[0].done, 0) : 1;
    kinds[place].done = total > 0 ? done : 0;
    if (kinds[place].count > 2 * kinds[0].count) {
        struct sb_line_kind former = kinds[0];
        kinds[0] = kinds[place];
        kinds[place] = former;
        count->amount = 0;
    }
}

/* A line is read as a terminal shows it: without colours, and ended by a carriage return too. */
void sb_progress_count_output(struct sb_progress_count *count, enum sb_stream stream,
                              const char *bytes, size_t length)
{
    struct sb_partial_line *line = &count->lines[stream];
    for (const char *end = bytes + length; !count->path && bytes < end; bytes++) {
        if (*bytes == '\n' || *bytes == '\r') {
            line->text[line->length] = '\0';
            if (line->length)
                (count->pattern.text ? read_counter : read_kind)(count, line->text);
            line->length = 0;
            line->in_escape = false;
        } else if (line->in_escape || *bytes == ESCAPE) {
            line->in_escape = !isalpha((unsigned char)*bytes);
        } else if (line->length < sizeof line->text - 1) {
            line->text[line->length++] = *bytes;
        }
    }
}

void sb_progress_count_release(struct sb_progress_count *count)
{
    sb_regex_release(&count->pattern);
    *count = (struct sb_progress_count){0};
}
