/* The reference page, from the tables that the program itself runs on. */
#include "cmd/reference.h"

#include <string.h>

#include "archive/status.h"
#include "cmd/campaign_options.h"
#include "contract/contract.h"
#include "manifest/host_source.h"
#include "manifest/manifest.h"
#include "soak/options.h"

const struct sb_exit_info sb_exit_statuses[] = {
    {"0", "Nothing failed. For `run --execute`, something was recorded too."},
    {"1", "A case, a preflight, a verification or a comparison failed, a required case was "
          "skipped, nothing was recorded, or a checked page is stale."},
    {"2", "Bad usage or invalid input, such as an unknown schema version. Nothing was run."},
    {"3", "simbench could not go on, for example because the disk is full."},
    {"77", "`bench` cannot run the workload on this host; stderr says why."},
    {"128+N", "Signal N stopped the campaign, and the archive is sealed."},
    {0},
};

static void print_cell(const char *text)
{
    fputs("| ", stdout);
    for (; text && *text; text++)
        printf("%s%c", strchr("|*<", *text) ? "\\" : "", *text);
    putchar(' ');
}

static void add_json_type(const struct sb_key *key, struct sb_text *text)
{
    static const char *const names[] = {[SB_KEY_FLAG] = "boolean",
                                        [SB_KEY_INTEGER] = "integer",
                                        [SB_KEY_NUMBER] = "number",
                                        [SB_KEY_SIZE] = "size",
                                        [SB_KEY_DURATION] = "duration",
                                        [SB_KEY_TEXT] = "string",
                                        [SB_KEY_TEXTS] = "list of strings",
                                        [SB_KEY_COMMAND] = "shell command, or list of words",
                                        [SB_KEY_OBJECT] = "object",
                                        [SB_KEY_ARRAY] = "list",
                                        [SB_KEY_ANY] = ""};
    if (key->type == SB_KEY_CHOICE || key->type == SB_KEY_ANY)
        sb_key_add_value_name(key, text);
    else
        sb_text_puts(text, names[key->type]);
}

static void print_rows(const struct sb_key *keys, bool as_options)
{
    for (const struct sb_key *key = keys; key->name; key++) {
        struct sb_text name = {0}, value = {0};
        if (as_options) {
            sb_key_add_option_name(key, &name);
            sb_key_add_value_name(key, &value);
        } else {
            sb_text_puts(&name, key->name);
            add_json_type(key, &value);
        }
        if (key->type == SB_KEY_INTEGER && key->max > 0 && key->max < 0x1p53)
            sb_text_printf(&value, ", %.0f to %.0f", key->min, key->max);
        printf("| `%s` ", name.data);
        print_cell(value.data);
        print_cell(key->required ? "required" : key->fallback);
        print_cell(key->help);
        puts("|");
        sb_text_release(&name);
        sb_text_release(&value);
    }
}

static void print_keys(const char *heading, const struct sb_key *keys)
{
    printf("\n| %s | Value | Default | Meaning |\n|---|---|---|---|\n", heading);
    print_rows(keys, false);
}

static void print_commands(void)
{
    puts("\n## Commands");
    for (const struct sb_command *const *each = sb_commands; *each; each++) {
        const struct sb_command *command = *each;
        printf("\n### `simbench %s%s%s`\n\n%s\n", command->name, command->operands ? " " : "",
               command->operands ? command->operands : "", command->details);
        if (command->options[0])
            puts("\n| Option | Value | Default | Meaning |\n|---|---|---|---|");
        for (size_t i = 0; i < SB_MAX_OPTION_TABLES && command->options[i]; i++)
            print_rows(command->options[i], true);
        printf("\n```sh\n%s\n```\n", command->example);
    }
}

static void print_catalog(const struct sb_manifest *manifest)
{
    puts("\n## The built-in catalog\n\nA manifest gets these with `\"include\": [\"builtin\"]`.\n\n"
         "| Id | Suite | Profiles | Runs | Measures |\n|---|---|---|---|---|");
    for (size_t i = 0; i < manifest->catalog.count; i++) {
        const cJSON *node = manifest->catalog.entries[i].node;
        struct sb_arena arena = {0};
        struct sb_faults none = {0};
        struct sb_text profiles = {0}, runs = {0};
        struct sb_case definition;
        sb_case_read(&definition, node, &arena, &none);
        sb_text_add_list(&profiles, &definition.profiles);
        sb_text_puts(&runs, definition.workload_name ? definition.workload_name : "a command");
        SB_JSON_EACH (member, definition.params)
            sb_text_printf(&runs, " %s=%s", member->string, sb_json_scalar_text(member));
        printf("| `%s` ", node->string);
        print_cell(definition.suite);
        print_cell(definition.in_every_profile ? "every one" : profiles.data);
        print_cell(runs.data);
        print_cell(sb_json_get_string(node, "description"));
        puts("|");
        sb_text_release(&profiles);
        sb_text_release(&runs);
        sb_faults_release(&none);
        sb_arena_release(&arena);
    }
}

static void print_workload(const struct sb_workload *workload)
{
    printf("\n### `%s`\n\n%s.\n", workload->name, workload->summary);
    print_keys("Parameter", workload->params);
    puts("\n| Column | Type | Metric | Meaning |\n|---|---|---|---|");
    for (const struct sb_column *column = workload->columns; column->name; column++) {
        printf("| `%s` | %s%s ", column->name, sb_column_type_name(column),
               column->nullable ? ", or empty" : "");
        if (column->metric)
            printf("| `%s` in %s, %s is better ", column->metric, column->unit, column->better);
        else
            print_cell(column->coordinate ? "a coordinate" : "");
        print_cell(column->help);
        puts("|");
    }
}

static void print_manifest_keys(void)
{
    static const struct {
        const char *title;
        const struct sb_key *keys;
    } objects[] = {
        {"The manifest", sb_manifest_keys},
        {"A platform", sb_platform_keys},
        {"`hosts` as an object", sb_host_source_keys},
        {"`expected_hardware`", sb_expected_hardware_keys},
        {"A case", sb_case_keys},
        {"`server`", sb_server_key_table},
        {"A server's `ready`", sb_ready_key_table},
        {"`group`", sb_group_key_table},
        {"`requires`", sb_requirement_keys},
        {"`performance_metadata`", sb_metadata_keys},
        {"`soak`", sb_soak_keys},
        {"`reader`", sb_reader_keys},
        {"An artifact", sb_artifact_keys},
        {"An artifact's `lines`", sb_lines_keys},
        {"The rule of a column or field", sb_rule_keys},
        {"A metric", sb_metric_keys},
    };
    puts("\n## Manifest keys");
    for (size_t i = 0; i < SB_COUNT(objects); i++) {
        printf("\n### %s\n", objects[i].title);
        print_keys("Key", objects[i].keys);
    }
}

static void print_statuses(void)
{
    puts("\n## Case statuses\n\n| Status | Run again by `--resume` | Meaning |\n|---|---|---|");
    for (int i = 0; i < SB_STATUS_COUNT; i++)
        printf("| `%s` | %s | %s |\n", sb_statuses[i].name, sb_statuses[i].resumed ? "yes" : "no",
               sb_statuses[i].help);
    puts("\n## Exit statuses\n\n| Status | Meaning |\n|---|---|");
    for (const struct sb_exit_info *each = sb_exit_statuses; each->status; each++)
        printf("| %s | %s |\n", each->status, each->meaning);
}

static int print_markdown(void)
{
    struct sb_manifest manifest;
    bool ok = sb_command_load_manifest(&manifest, NULL);
    if (ok) {
        puts("# Reference\n\n`make docs` writes this page from the program's own tables.");
        print_commands();
        print_catalog(&manifest);
        puts("\n## Workloads\n\nOn the command line a parameter such as `max_time` is "
             "`--max-time`.");
        for (const struct sb_workload *const *workload = sb_workloads; *workload; workload++)
            print_workload(*workload);
        print_manifest_keys();
        print_statuses();
    }
    sb_manifest_release(&manifest);
    return ok ? SB_EXIT_OK : SB_EXIT_SYSTEM;
}

static struct sb_topics list_topics(struct sb_arena *arena)
{
    struct sb_topics topics = {0};
    for (const struct sb_command *const *command = sb_commands; *command; command++)
        *SB_ARENA_PUSH(arena, topics.items, topics.count) = **command;
    topics.command_count = topics.count;
    for (const struct sb_workload *const *workload = sb_workloads; *workload; workload++)
        *SB_ARENA_PUSH(arena, topics.items, topics.count) = sb_bench_topic(*workload, arena);
    return topics;
}

enum format {
    MARKDOWN,
    MAN,
    BASH,
    ZSH,
};

static const struct sb_key options[] = {
    {.name = "format",
     .type = SB_KEY_CHOICE,
     .choices = (const char *const[]){"markdown", "man", "bash", "zsh", NULL},
     .fallback = "markdown",
     .help = "The page, the man page, or the script with which a shell completes simbench."},
    {0},
};

static int run(int argc, char **argv, struct sb_arena *arena)
{
    struct sb_arguments arguments;
    int format, status;
    if (!sb_command_parse(&sb_reference_command, argc, argv, &format, &arguments, arena, &status))
        return status;
    if (format == MARKDOWN)
        return print_markdown();
    struct sb_topics topics = list_topics(arena);
    if (format == MAN)
        sb_print_man_page(&topics);
    else if (format == BASH)
        sb_print_bash_completion(&topics, arena);
    else
        sb_print_zsh_completion(&topics, arena);
    return SB_EXIT_OK;
}

const struct sb_command sb_reference_command = {
    .name = "reference",
    .summary = "Print the reference page, the man page or shell completion",
    .details = "Prints every command, built-in case, workload, manifest key and status as "
               "Markdown. 'make install' puts the other formats where man and the shells look.",
    .example = "simbench reference | less\n"
               "simbench reference --format man | man -l -\n"
               "source <(simbench reference --format bash)",
    .options = {options},
    .run = run,
};
