/* Parses command lines, and prints help, from tables of struct sb_key. */
#include <getopt.h>
#include <string.h>

#include "cmd/command.h"
#include "secret/masks.h"

enum {
    FIRST_ROW = 256, /* getopt's value for the first row, above every short option */
    HELP_WIDTH = 80,
    HELP_INDENT = 28,
};

struct row {
    const struct sb_key *key;
    void *values;
    const char *option; /* with its dashes */
};

struct parser {
    struct row *rows;
    size_t count;
    struct option *options;
};

static struct parser build_parser(const struct sb_option_group *groups, size_t count,
                                  struct sb_arena *arena)
{
    struct parser parser = {0};
    for (size_t i = 0; i < count; i++) {
        sb_keys_set_defaults(groups[i].keys, groups[i].values, arena);
        for (const struct sb_key *key = groups[i].keys; key->name; key++) {
            struct sb_text name = {0};
            sb_key_add_option_name(key, &name);
            *SB_ARENA_PUSH(arena, parser.rows, parser.count) =
                (struct row){key, groups[i].values, sb_text_finish(&name, arena)};
        }
    }
    parser.options = sb_arena_alloc(arena, parser.count + 2, sizeof *parser.options);
    for (size_t i = 0; i < parser.count; i++) {
        int argument = parser.rows[i].key->type == SB_KEY_FLAG ? no_argument : required_argument;
        parser.options[i] =
            (struct option){parser.rows[i].option + 2, argument, NULL, FIRST_ROW + (int)i};
    }
    parser.options[parser.count] = (struct option){"help", no_argument, NULL, 'h'};
    return parser;
}

static bool refuse_unknown(const struct parser *parser, const char *word, struct sb_arena *arena,
                           struct sb_error *error)
{
    struct sb_strings known = {0};
    struct sb_text hint = {0};
    for (size_t i = 0; i < parser->count; i++)
        sb_strings_add(&known, parser->rows[i].option, arena);
    sb_strings_add(&known, "--help", arena);
    const char *name = sb_arena_copy(arena, word, strcspn(word, "="));
    if (sb_strings_contain(&known, name))
        return SB_FAIL(error, SB_ERROR_INPUT, "%s takes no value", name);
    sb_text_add_hint(&hint, name, &known);
    return SB_FAIL(error, SB_ERROR_INPUT, "unknown option '%s'; %s", sb_excerpt(name).text,
                   sb_text_finish(&hint, arena));
}

/* getopt accepts abbreviations, which a later option would make ambiguous and so break scripts. */
static bool is_spelled_out(const struct parser *parser, const char *word)
{
    size_t length = strcspn(word, "=");
    for (size_t i = 0; i < parser->count; i++)
        if (strlen(parser->rows[i].option) == length &&
            strncmp(parser->rows[i].option, word, length) == 0)
            return true;
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

static bool store(const struct row *row, struct sb_arguments *arguments, struct sb_arena *arena,
                  struct sb_error *error)
{
    const struct sb_key *key = row->key;
    if (key->type != SB_KEY_TEXTS && key->type != SB_KEY_FLAG &&
        sb_strings_contain(&arguments->given, key->name))
        return SB_FAIL(error, SB_ERROR_INPUT, "%s may be given only once", row->option);
    sb_strings_add(&arguments->given, key->name, arena);
    return sb_key_set(key, key->type == SB_KEY_FLAG ? "true" : optarg, row->values, arena, error) ||
           SB_FAIL_WITHIN(error, "%s", row->option);
}

bool sb_options_parse(const struct sb_option_group *groups, size_t count, int argc, char **argv,
                      struct sb_arguments *arguments, struct sb_arena *arena,
                      struct sb_error *error)
{
    struct parser parser = build_parser(groups, count, arena);
    *arguments = (struct sb_arguments){0};
    optind = 0;
    for (int at = 1, found; (found = getopt_long(argc, argv, "-:h", parser.options, NULL)) != -1;
         at = optind) {
        if (found == 1)
            sb_strings_add(&arguments->operands, optarg, arena);
        else if (found == '?' || !is_spelled_out(&parser, argv[at]))
            return refuse_unknown(&parser, argv[at], arena, error);
        else if (found == 'h')
            arguments->help = true;
        else if (found == ':' || !parser.rows)
            return SB_FAIL(error, SB_ERROR_INPUT, "%s needs a value", argv[at]);
        else if (!store(&parser.rows[found - FIRST_ROW], arguments, arena, error))
            return false;
    }
    for (; optind < argc; optind++)
        sb_strings_add(&arguments->operands, argv[optind], arena);
    for (size_t i = 0; i < parser.count && !arguments->help; i++)
        if (parser.rows[i].key->required &&
            !sb_strings_contain(&arguments->given, parser.rows[i].key->name))
            return SB_FAIL(error, SB_ERROR_INPUT, "%s is required", parser.rows[i].option);
    return true;
}

/* The cursor already stands at column `indent`. */
static void print_wrapped(const char *text, int indent)
{
    for (int column = indent; *text; text += strspn(text, " ")) {
        int length = (int)strcspn(text, " ");
        if (column > indent && column + 1 + length > HELP_WIDTH)
            column = printf("\n%*s", indent, "") - 1;
        column += printf("%s%.*s", column > indent ? " " : "", length, text);
        text += length;
    }
    putchar('\n');
}

void sb_options_print(const struct sb_key *keys)
{
    for (const struct sb_key *key = keys; key->name; key++) {
        struct sb_text usage = {0}, help = {0};
        sb_key_add_option_name(key, &usage);
        sb_text_puts(&usage, " ");
        sb_key_add_value_name(key, &usage);
        sb_text_puts(&help, key->help);
        if (key->fallback)
            sb_text_printf(&help, " Default: %s.", key->fallback);
        if (usage.length + 3 > HELP_INDENT)
            printf("  %s\n%*s", usage.data, HELP_INDENT, "");
        else
            printf("  %-*s", HELP_INDENT - 2, usage.data);
        print_wrapped(help.data, HELP_INDENT);
        sb_text_release(&usage);
        sb_text_release(&help);
    }
}

void sb_command_print_help(const struct sb_command *command)
{
    printf("Usage: simbench %s%s%s%s\n\n", command->name, command->options[0] ? " [OPTION]..." : "",
           command->operands ? " " : "", command->operands ? command->operands : "");
    print_wrapped(command->details, 0);
    if (command->options[0])
        puts("\nOptions:");
    for (size_t i = 0; i < SB_MAX_OPTION_TABLES && command->options[i]; i++)
        sb_options_print(command->options[i]);
    puts("\nExample:");
    for (const char *line = command->example; *line; line += *line == '\n') {
        int length = (int)strcspn(line, "\n");
        printf("  %.*s\n", length, line);
        line += length;
    }
}

bool sb_command_parse_each(const struct sb_command *command, int argc, char **argv,
                           void *const *values, struct sb_arguments *arguments,
                           struct sb_arena *arena, int *status)
{
    struct sb_option_group groups[SB_MAX_OPTION_TABLES];
    struct sb_error error;
    size_t count = 0;
    for (; count < SB_MAX_OPTION_TABLES && command->options[count]; count++)
        groups[count] = (struct sb_option_group){command->options[count], values[count]};
    bool ok = sb_options_parse(groups, count, argc, argv, arguments, arena, &error);
    if (ok && !arguments->help && !command->operands && arguments->operands.count)
        ok = SB_FAIL(&error, SB_ERROR_INPUT, "unexpected argument '%s'",
                     sb_excerpt(arguments->operands.items[0]).text);
    *status = ok ? SB_EXIT_OK : sb_command_fail(&error);
    if (!ok)
        fprintf(stderr, "See 'simbench %s --help'.\n", command->name);
    else if (arguments->help)
        sb_command_print_help(command);
    return ok && !arguments->help;
}

bool sb_command_parse(const struct sb_command *command, int argc, char **argv, void *values,
                      struct sb_arguments *arguments, struct sb_arena *arena, int *status)
{
    void *each[SB_MAX_OPTION_TABLES];
    for (size_t i = 0; i < SB_MAX_OPTION_TABLES; i++)
        each[i] = values;
    return sb_command_parse_each(command, argc, argv, each, arguments, arena, status);
}

void sb_command_print_json(cJSON *document)
{
    struct sb_text text = {0};
    sb_json_print(document, &text);
    fputs(text.data, stdout);
    sb_text_release(&text);
    cJSON_Delete(document);
}

int sb_command_fail(const struct sb_error *error)
{
    struct sb_text message = {0};
    struct sb_arena arena = {0};
    const char *text = sb_masks_hide(NULL, error->message, &arena);
    sb_text_add_printable(&message, text, strlen(text));
    sb_arena_release(&arena);
    fprintf(stderr, "simbench: %s\n", message.data);
    sb_text_release(&message);
    return error->kind == SB_ERROR_INPUT         ? SB_EXIT_USAGE
           : error->kind == SB_ERROR_UNSUPPORTED ? SB_EXIT_UNSUPPORTED
           : error->kind == SB_ERROR_EVIDENCE    ? SB_EXIT_VERDICT
                                                 : SB_EXIT_SYSTEM;
}
