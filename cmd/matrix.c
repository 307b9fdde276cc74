/* simbench matrix: the support matrix, graded from evidence. */
#include <stdlib.h>
#include <string.h>

#include "cmd/campaign_options.h"
#include "cmd/open_options.h"
#include "support/matrix.h"

enum {
    PAGE_MAX_BYTES = 256 << 20,
};

struct options {
    const char *evidence, *commit, *output, *check;
    bool record, pin_simbench;
    struct sb_open_settings open;
};

static bool check_commit(const char *text, struct sb_error *error)
{
    size_t length = strspn(text, "0123456789abcdefABCDEF");
    return (length >= 7 && length <= 64 && !text[length]) ||
           SB_FAIL(error, SB_ERROR_INPUT,
                   "'%s' is not a commit's hash: give 7 to 64 hexadecimal digits, as from git "
                   "rev-parse HEAD",
                   sb_excerpt(text).text);
}

#define AT(field) .offset = offsetof(struct options, field)
#define FILE_AT(field, test) SB_KEY_TEXT, AT(field), .value_name = "FILE", .check = (test)

static const struct sb_key matrix_options[] = {
    {"evidence", FILE_AT(evidence, sb_key_check_path),
     .help = "An evidence list, which counts beside the archives."},
    {"commit", SB_KEY_TEXT, AT(commit), .value_name = "SHA", .check = check_commit,
     .help = "The commit to grade, in place of the one that the list pins."},
    {"pin_simbench", SB_KEY_FLAG, AT(pin_simbench),
     .help = "Count only runs of a simbench that was itself built from that commit."},
    {"record", SB_KEY_FLAG, AT(record),
     .help = "Keep the archives' results and the two options above in the list, which may be new."},
    {"output", FILE_AT(output, sb_output_check_path),
     .help = "Write the page to this file, in place of standard output."},
    {"check", FILE_AT(check, sb_key_check_path),
     .help = "Write nothing, and fail unless this file is the page."},
    {0},
};

static bool check_options(const struct options *options, struct sb_error *error)
{
    if (options->check && (options->output || options->record))
        return SB_FAIL(error, SB_ERROR_INPUT, "--check writes nothing, so it cannot go with %s",
                       options->output ? "--output" : "--record");
    if (options->record && !options->evidence)
        return SB_FAIL(error, SB_ERROR_INPUT, "--record needs --evidence FILE, the list to write");
    if (options->record && !options->commit && !sb_path_exists(options->evidence))
        return SB_FAIL(error, SB_ERROR_INPUT, "a new list needs --commit SHA, the commit to pin");
    return !options->record || sb_output_check_path(options->evidence, error) ||
           SB_FAIL_WITHIN(error, "--evidence");
}

static bool spares_inputs(const struct options *options, const char *manifest,
                          const struct sb_strings *archives, struct sb_arena *arena,
                          struct sb_error *error)
{
    for (size_t i = 0; i < archives->count; i++)
        if (!sb_output_spares(options->output, archives->items[i], arena, error) ||
            !sb_output_spares(options->record ? options->evidence : NULL, archives->items[i], arena,
                              error))
            return false;
    return sb_output_spares(options->output, options->evidence, arena, error) &&
           sb_output_spares(options->output, manifest, arena, error);
}

static bool gather(struct sb_support_list *list, const struct options *options,
                   const struct sb_strings *archives, struct sb_error *error)
{
    bool ok = !options->evidence || (options->record && !sb_path_exists(options->evidence)) ||
              sb_support_list_read(list, options->evidence, error);
    for (size_t i = 0; ok && i < archives->count; i++) {
        struct sb_opened opened;
        struct sb_evidence evidence;
        ok = sb_open_evidence(&opened, &evidence, archives->items[i], &options->open, error) &&
             sb_support_list_add(list, &evidence, error);
        sb_evidence_release(&evidence);
        sb_opened_release(&opened);
    }
    if (!ok)
        return false;
    sb_support_list_settle(list);
    list->pins_simbench = list->pins_simbench || options->pin_simbench;
    return !options->commit || sb_support_list_pin(list, options->commit, error);
}

static size_t trimmed_length(const char *line)
{
    size_t length = strcspn(line, "\n");
    while (length && strchr(" \t\r", line[length - 1]))
        length--;
    return length;
}

static const char *next_line(const char *line)
{
    line = strchrnul(line, '\n');
    return line + (*line == '\n');
}

/* Or 0. An editor or git may have added a byte-order mark, or changed the white space at the end of
 * a line or of the file. */
static size_t first_different_line(const struct sb_text *file, const char *page)
{
    const char *saved = sb_text_string(file), *end = saved + file->length;
    size_t line = 1;
    saved += sb_string_starts_with(saved, "\xef\xbb\xbf") ? 3 : 0;
    for (; *saved || *page; line++, saved = next_line(saved), page = next_line(page)) {
        size_t length = trimmed_length(page);
        if (trimmed_length(saved) != length || memcmp(saved, page, length) != 0)
            return line;
    }
    return saved == end ? 0 : line;
}

static bool check_page(const char *path, const char *page, struct sb_error *error)
{
    struct sb_text saved = {0};
    bool ok = sb_file_read(path, PAGE_MAX_BYTES, &saved, error);
    size_t line = ok ? first_different_line(&saved, page) : 0;
    sb_text_release(&saved);
    return ok && (!line || SB_FAIL(error, SB_ERROR_EVIDENCE,
                                   "'%s' is stale from line %zu on; write it again with --output "
                                   "in place of --check",
                                   path, line));
}

/* The likely cause is a forgotten option, and the page alone would not make that plain. */
static void warn_if_nothing_counts(const struct sb_support *support)
{
    for (size_t i = 0; i < support->result_count; i++)
        if (!support->results[i].historical)
            return;
    if (!support->result_count)
        return;
    const struct sb_support_result *newest = &support->results[support->result_count - 1];
    fprintf(stderr, "simbench: all the evidence is historical (the newest: %s). ",
            newest->historical);
    if (newest->host->commit)
        fprintf(stderr, "That run needs the --manifest that it ran, and --commit %s\n",
                newest->host->commit);
    else
        fputs("That run can never count: its repo_root was not known to be a git checkout\n",
              stderr);
}

static bool deliver(const struct sb_support *support, const struct options *options,
                    struct sb_error *error)
{
    struct sb_text page = {0};
    bool ok = true;
    sb_support_add_page(support, &page);
    warn_if_nothing_counts(support);
    if (options->check)
        ok = check_page(options->check, page.data, error);
    else if (options->output && strcmp(options->output, "-") != 0)
        ok = sb_file_write(options->output, page.data, page.length, SB_DURABLE, error);
    else
        fputs(page.data, stdout);
    sb_text_release(&page);
    return ok;
}

static int run(int argc, char **argv, struct sb_arena *arena)
{
    struct sb_campaign_options campaign = {0};
    struct options options = {.open = SB_OPEN_SETTINGS};
    struct sb_arguments arguments;
    struct sb_error error;
    int status;
    if (!sb_command_parse_each(&sb_matrix_command, argc, argv,
                               (void *[]){&campaign, &options, &options.open}, &arguments, arena,
                               &status))
        return status;
    if (!check_options(&options, &error) ||
        !spares_inputs(&options, campaign.manifest, &arguments.operands, arena, &error))
        return sb_command_fail(&error);

    struct sb_manifest manifest;
    struct sb_support_list list = {0};
    struct sb_support support = {0};
    if (!sb_command_load_manifest(&manifest, campaign.manifest))
        status = SB_EXIT_USAGE;
    else if (!gather(&list, &options, &arguments.operands, &error) ||
             !sb_support_grade(&support, &manifest, &list, &error) ||
             (options.record && !sb_support_list_write(&list, options.evidence, &error)) ||
             !deliver(&support, &options, &error))
        status = sb_command_fail_or_stop(&error);
    sb_support_release(&support);
    sb_support_list_release(&list);
    sb_manifest_release(&manifest);
    return status;
}

const struct sb_command sb_matrix_command = {
    .name = "matrix",
    .operands = "[ARCHIVE]...",
    .summary = "Grade each case on each platform from evidence",
    .details =
        "Prints the support matrix of a manifest as Markdown. Each case is graded from "
        "verified archives, or from a list of what they showed. Only evidence from the named "
        "commit, and for the case as it is defined now, counts. An ARCHIVE may be a URL.",
    .example = "simbench matrix --manifest lab.json --commit 0a1b2c3 simbench-results/first\n"
               "simbench matrix --manifest lab.json --evidence evidence.json --check support.md",
    .options = {sb_manifest_options, matrix_options, sb_open_options},
    .run = run,
};
