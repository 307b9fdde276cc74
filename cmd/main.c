#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/embedded.h"
#include "cmd/command.h"

const struct sb_command *const sb_commands[] = {
    &sb_init_command,    &sb_validate_command,  &sb_plan_command,   &sb_inventory_command,
    &sb_health_command,  &sb_run_command,       &sb_import_command, &sb_readers_command,
    &sb_verify_command,  &sb_soak_command,      &sb_bench_command,  &sb_ab_command,
    &sb_compare_command, &sb_history_command,   &sb_report_command, &sb_matrix_command,
    &sb_publish_command, &sb_reference_command, &sb_agent_command,  NULL,
};

static void print_usage(FILE *stream)
{
    fputs("Usage: simbench [--manifest FILE] COMMAND [OPTION]...\n\n"
          "Runs the cases of a manifest and leaves a checksummed archive of the results.\n\n"
          "Commands:\n",
          stream);
    for (const struct sb_command *const *command = sb_commands; *command; command++)
        fprintf(stream, "  %-11s%s\n", (*command)->name, (*command)->summary);
    fputs("\nExample:\n"
          "  simbench run --execute      measure this host with the built-in manifest\n\n"
          "'simbench COMMAND --help' explains a command; --version names this build.\n",
          stream);
}

static void on_exhaustion(void)
{
    fputs("simbench: out of memory\n", stderr);
    _exit(SB_EXIT_SYSTEM);
}

/* If one of them is closed, the next file that we open would receive our messages. */
static void fill_standard_descriptors(void)
{
    int fd;
    while ((fd = open("/dev/null", O_RDWR)) >= 0 && fd <= STDERR_FILENO)
        continue;
    if (fd >= 0)
        close(fd);
}

static int refuse_unknown(const char *word, struct sb_arena *arena)
{
    struct sb_strings known = {0};
    struct sb_text hint = {0};
    struct sb_error error;
    for (const struct sb_command *const *command = sb_commands; *command; command++)
        sb_strings_add(&known, (*command)->name, arena);
    sb_text_add_hint(&hint, word, &known);
    sb_error_set(&error, SB_ERROR_INPUT, "unknown command '%s'; %s", sb_excerpt(word).text,
                 sb_text_finish(&hint, arena));
    return sb_command_fail(&error);
}

static int dispatch(int argc, char **argv, struct sb_arena *arena)
{
    int at = 1;
    if (at < argc && strcmp(argv[at], "--manifest") == 0)
        at += 2;
    else if (at < argc && sb_string_starts_with(argv[at], "--manifest="))
        at += 1;
    if (at >= argc) {
        print_usage(stderr);
        return SB_EXIT_USAGE;
    }
    char *name = argv[at];
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        print_usage(stdout);
        return SB_EXIT_OK;
    }
    if (strcmp(name, "--version") == 0) {
        printf("simbench %s%s%s\n", sb_version, *sb_commit ? " " : "", sb_commit);
        return SB_EXIT_OK;
    }
    for (const struct sb_command *const *command = sb_commands; *command; command++) {
        if (strcmp((*command)->name, name) != 0)
            continue;
        /* A leading --manifest moves behind the command, unless that reads no manifest. */
        const struct sb_key *first = (*command)->options[0];
        if (!first || !sb_keys_find(first, "manifest"))
            return (*command)->run(argc - at, argv + at, arena);
        memmove(argv + 2, argv + 1, (size_t)(at - 1) * sizeof *argv);
        argv[1] = name;
        return (*command)->run(argc - 1, argv + 1, arena);
    }
    return refuse_unknown(name, arena);
}

int main(int argc, char **argv)
{
    struct sb_arena arena = {0};
    sb_memory_on_exhaustion(on_exhaustion);
    fill_standard_descriptors();
    int status = dispatch(argc, argv, &arena);
    sb_arena_release(&arena);

    /* A reader that has seen enough, such as `head`, is no failure; a full disk is. */
    if ((fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE) {
        perror("simbench: cannot write to standard output");
        return status == SB_EXIT_OK ? SB_EXIT_SYSTEM : status;
    }
    return status;
}
