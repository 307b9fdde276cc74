/* The man page. It carries no date, so that every build of a release installs the same bytes. */
#include <string.h>

#include "archive/status.h"
#include "base/embedded.h"
#include "cmd/reference.h"

/* Left alone, troff would typeset these, and an example could not be pasted into a shell. */
static void print_text(const char *text)
{
    static const char special[] = "\\-'`\"^~";
    static const char *const escapes[] = {"\\e",   "\\-",   "\\(aq", "\\(ga",
                                          "\\(dq", "\\(ha", "\\(ti"};
    for (const char *at = text; *at; at++) {
        const char *found = strchr(special, *at);
        if (*at == '.' && (at == text || at[-1] == '\n'))
            fputs("\\&", stdout);
        if (found)
            fputs(escapes[found - special], stdout);
        else
            putchar(*at);
    }
}

static void print_line(const char *before, const char *text)
{
    fputs(before, stdout);
    print_text(text);
    putchar('\n');
}

static void print_option(const struct sb_key *key)
{
    struct sb_text name = {0}, value = {0}, help = {0};
    sb_key_add_option_name(key, &name);
    sb_key_add_value_name(key, &value);
    sb_text_puts(&help, key->help);
    if (key->fallback)
        sb_text_printf(&help, " Default: %s.", key->fallback);
    fputs(".TP\n\\fB", stdout);
    print_text(name.data);
    fputs(value.length ? "\\fR \\fI" : "", stdout);
    /* A long list of choices may be broken after any of them. */
    for (char *rest = value.length ? value.data : NULL; rest;) {
        print_text(strsep(&rest, "|"));
        fputs(rest ? "|\\:" : "", stdout);
    }
    print_line("\\fR\n", help.data);
    sb_text_release(&name);
    sb_text_release(&value);
    sb_text_release(&help);
}

static void print_topic(const struct sb_command *topic)
{
    fputs(".SS simbench ", stdout);
    print_text(topic->name);
    fputs(topic->options[0] ? " [OPTION]..." : "", stdout);
    print_line(topic->operands ? " " : "", topic->operands ? topic->operands : "");
    print_line("", topic->details);
    SB_OPTION_EACH (key, topic)
        print_option(key);
    print_line(".PP\nExample:\n.RS 4\n.EX\n", topic->example);
    puts(".EE\n.RE");
}

static void print_statuses(void)
{
    puts(".SH CASE STATUSES");
    for (int i = 0; i < SB_STATUS_COUNT; i++) {
        print_line(".TP\n.B ", sb_statuses[i].name);
        print_line("", sb_statuses[i].help);
    }
    puts(".SH EXIT STATUS");
    for (const struct sb_exit_info *each = sb_exit_statuses; each->status; each++) {
        print_line(".TP\n.B ", each->status);
        print_line("", each->meaning);
    }
}

void sb_print_man_page(const struct sb_topics *topics)
{
    printf(".TH SIMBENCH 1 \"\" \"simbench %s\" \"User Commands\"\n.nr HY 0\n.nh\n.ad l\n",
           sb_version);
    puts(".SH NAME\n"
         "simbench \\- run benchmark and soak campaigns, and keep verifiable results\n"
         ".SH SYNOPSIS\n"
         "\\fBsimbench\\fR [\\fB\\-\\-manifest\\fR \\fIFILE\\fR] \\fICOMMAND\\fR "
         "[\\fIOPTION\\fR]...\n.br\n"
         "\\fBsimbench\\fR [\\fICOMMAND\\fR] \\fB\\-\\-help\\fR\n.br\n"
         "\\fBsimbench \\-\\-version\\fR\n"
         ".SH DESCRIPTION\n"
         "simbench runs the cases of a JSON manifest, judges each by its contract, and leaves a\n"
         "checksummed archive. Results go to standard output, progress and errors to standard\n"
         "error. A size is written as 4KiB or 1GB, and a duration as 500ms, 90s or 12h.");
    for (size_t i = 0; i < topics->command_count; i++) {
        print_line(".TP 12\n.B ", topics->items[i].name);
        print_line("", topics->items[i].summary);
    }
    for (size_t i = 0; i < topics->count; i++) {
        if (i == 0 || i == topics->command_count)
            puts(i ? ".SH WORKLOADS" : ".SH COMMANDS");
        print_topic(&topics->items[i]);
    }
    print_statuses();
    puts(".SH SEE ALSO\n"
         "\\fBsimbench reference\\fR also lists the keys of a manifest, the built\\-in cases and\n"
         "the columns of each workload. The guides are installed in\n"
         "\\fIshare/doc/simbench\\fR, below the same prefix as the program.");
}
