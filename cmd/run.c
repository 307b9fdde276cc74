#include "cmd/launch.h"

static const struct sb_key run_options[] = {
    {.name = "resume",
     .type = SB_KEY_TEXT,
     SB_CAMPAIGN_OPTION(resume),
     .value_name = "ARCHIVE",
     .help = "Finish this archive, with its own manifest and selection."},
    {.name = "sign",
     .type = SB_KEY_TEXT,
     SB_CAMPAIGN_OPTION(sign),
     .value_name = "KEY.pem",
     .check = sb_key_check_path,
     .help = "Sign SHA256SUMS with this Ed25519 private key."},
    {.name = "jobs",
     .type = SB_KEY_INTEGER,
     SB_CAMPAIGN_OPTION(jobs),
     .min = 1,
     .max = SB_MAX_CASES,
     .help = "The most hosts at a time: by default all. Platforms on one host never overlap."},
    {0},
};

static bool check_resume(const struct sb_strings *given, struct sb_arena *arena,
                         struct sb_error *error)
{
    const struct sb_key *const fixed[] = {sb_selection_options, sb_repetition_options,
                                          sb_archive_options, sb_source_options};
    for (size_t i = 0; i < SB_COUNT(fixed); i++) {
        for (const struct sb_key *key = fixed[i]; key->name; key++) {
            if (!sb_strings_contain(given, key->name))
                continue;
            struct sb_text name = {0};
            sb_key_add_option_name(key, &name);
            return SB_FAIL(error, SB_ERROR_INPUT,
                           "--resume keeps the archive's own selection and settings; leave out %s",
                           sb_text_finish(&name, arena));
        }
    }
    return true;
}

static int run(int argc, char **argv, struct sb_arena *arena)
{
    struct sb_campaign_options options = {0};
    struct sb_arguments arguments;
    struct sb_error error;
    int status;
    if (!sb_command_parse(&sb_run_command, argc, argv, &options, &arguments, arena, &status))
        return status;
    if (options.sign && !sb_private_key_read(&options.key, options.sign, &error)) {
        sb_error_prefix(&error, "--sign");
        return sb_command_fail(&error);
    }
    if (!options.resume)
        return sb_launch_new(&options, arena);
    if (!check_resume(&arguments.given, arena, &error))
        return sb_command_fail(&error);
    if (options.manifest)
        fputs("simbench: --resume runs the archive's own snapshot; --manifest gives only its "
              "secrets\n",
              stderr);
    return sb_launch_resume(&options);
}

const struct sb_command sb_run_command = {
    .name = "run",
    .summary = "Run a campaign into an archive",
    .details = "Takes each platform's inventory, runs its cases one after another, here or through "
               "ssh or Slurm, judges them by their contracts, and seals the archive. It exits with "
               "0 only if nothing failed, no "
               "required case was skipped, and something was recorded.",
    .example = "simbench run --execute\n"
               "simbench run --manifest lab.json --profile full --note rack=7 --execute\n"
               "simbench run --manifest lab.json --hosts 'gpu[01-04,07]' --execute\n"
               "simbench run --resume simbench-results/nightly --execute",
    .options = {sb_manifest_options, sb_selection_options, sb_repetition_options,
                sb_execute_options, sb_archive_options, sb_source_options, run_options},
    .run = run,
};
