#include <string.h>

#include "archive/signature.h"
#include "base/rules.h"
#include "cmd/open_options.h"
#include "cmd/summary.h"

enum {
    REPORT_VERSION = 1,
};

struct options {
    bool json;
    struct sb_open_settings open;
};

static const struct sb_key verify_options[] = {
    {.name = "json",
     .type = SB_KEY_FLAG,
     .offset = offsetof(struct options, json),
     .help = "Print one JSON document."},
    {0},
};

/* Of a verified archive. */
static const char *signature_state(const struct sb_opened *opened, const struct options *options)
{
    return options->open.key                        ? "valid"
           : sb_archive_is_signed(&opened->archive) ? "unchecked"
                                                    : "none";
}

static void print_json(const struct sb_opened *opened, const struct options *options)
{
    const struct sb_archive *archive = &opened->archive;
    const struct sb_verification *verification = &opened->verification;
    bool verified = verification->integrity == SB_INTEGRITY_VERIFIED;
    cJSON *root = sb_json_object();
    sb_json_add_integer(root, "schema_version", REPORT_VERSION);
    sb_json_add_string(root, "archive", opened->name);
    sb_json_add_bool(root, "verified", verified);
    sb_json_add_string(root, "integrity", sb_integrity_names[verification->integrity]);
    sb_json_add_integer(root, "problem_count", (int64_t)verification->problems.count);
    sb_json_add_strings(root, "problems", &verification->problems.messages);
    if (verified) {
        sb_json_add_string(root, "signature", signature_state(opened, options));
        sb_json_add_integer(root, "rules", SB_RULES);
        sb_json_add_integer(root, "not_judged_again", (int64_t)verification->not_judged);
        cJSON *campaign = sb_json_add_object(root, "campaign");
        sb_json_add_string(campaign, "run_id", archive->request.run_id);
        sb_json_add_string(campaign, "status", sb_campaign_status_name(verification->tally.status));
        sb_json_add(campaign, "selection",
                    sb_json_copy(sb_json_get(archive->campaign, "selection")));
        sb_json_add(campaign, "counts", sb_tally_counts(&verification->tally));
    }
    sb_command_print_json(root);
}

/* With the selection, so that a filtered campaign is not taken for a full one. */
static void add_campaign(struct sb_text *text, const struct sb_archive *archive,
                         const struct sb_tally *tally)
{
    sb_summary_add_verdict(archive, tally, text);
    sb_text_puts(text, "\nSelection: ");
    sb_selection_describe(&archive->request.selection, text);
    sb_text_puts(text, "\n");
}

static void print_text(const struct sb_opened *opened, const struct options *options)
{
    const struct sb_verification *verification = &opened->verification;
    const struct sb_problems *problems = &verification->problems;
    struct sb_text text = {0};
    sb_text_add_printable(&text, opened->name, strlen(opened->name));
    sb_text_printf(&text, ": %s\n", sb_integrity_names[verification->integrity]);
    for (size_t i = 0; i < problems->messages.count; i++)
        sb_text_printf(&text, "  %s\n", problems->messages.items[i]);
    if (problems->count > problems->messages.count)
        sb_text_printf(&text, "  and %zu more\n", problems->count - problems->messages.count);
    if (verification->integrity == SB_INTEGRITY_VERIFIED) {
        add_campaign(&text, &opened->archive, &verification->tally);
        if (verification->not_judged)
            sb_text_printf(&text,
                           "Not judged again: %zu of %zu records, since other rules judged them. "
                           "Their files are whole, and their verdicts stand as recorded.\n",
                           verification->not_judged, opened->archive.plan.case_count);
        if (sb_archive_is_signed(&opened->archive))
            sb_text_printf(&text, "Signature: %s%s\n", signature_state(opened, options),
                           options->open.key ? "" : "; --key checks it");
    }
    fputs(text.data, stdout);
    sb_text_release(&text);
}

static int run(int argc, char **argv, struct sb_arena *arena)
{
    struct options options = {.open = SB_OPEN_SETTINGS};
    struct sb_arguments arguments;
    struct sb_error error;
    int status;
    if (!sb_command_parse_each(&sb_verify_command, argc, argv, (void *[]){&options, &options.open},
                               &arguments, arena, &status))
        return status;
    if (arguments.operands.count != 1) {
        sb_error_set(&error, SB_ERROR_INPUT,
                     "verify takes one ARCHIVE; see 'simbench verify --help'");
        return sb_command_fail(&error);
    }
    struct sb_opened opened;
    if (sb_open_archive(&opened, arguments.operands.items[0], &options.open, &error)) {
        (options.json ? print_json : print_text)(&opened, &options);
        status =
            opened.verification.integrity == SB_INTEGRITY_VERIFIED ? SB_EXIT_OK : SB_EXIT_VERDICT;
    } else {
        status = sb_command_fail_or_stop(&error);
    }
    sb_opened_release(&opened);
    return status;
}

const struct sb_command sb_verify_command = {
    .name = "verify",
    .operands = "ARCHIVE",
    .summary = "Check that an archive is whole and its verdicts hold",
    .details =
        "Checks the checksums both ways and the schema versions, and judges again every record "
        "that has this build's rules. It needs nothing but the archive, which is a folder or the "
        "URL of a published "
        "one. It exits with 0 if the archive is what it claims to be, even if cases failed, "
        "and with 1 if it is unfinished, altered, or not signed for --key.",
    .example = "simbench verify simbench-results/nightly\n"
               "simbench verify --key lab.pub.pem s3://bench/2026/nightly",
    .options = {verify_options, sb_open_options},
    .run = run,
};
