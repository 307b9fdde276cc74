/* Completion for bash and zsh. What a value completes to follows from its name in the help. */
#include <fnmatch.h>
#include <string.h>

#include "cmd/reference.h"

/* `bash` is a list of words with commas, or one of the @ kinds that the script below knows. */
struct offer {
    const char *bash, *zsh;
};

static const struct offer files = {"@files", "_files"}, folders = {"@folders", "_files -/"},
                          nothing = {"", " "};

static bool is_like(const char *name, const char *patterns)
{
    return fnmatch(patterns, name, FNM_EXTMATCH) == 0;
}

static struct offer offer_words(const char *const *words, struct sb_arena *arena)
{
    struct sb_text bash = {0}, zsh = {0};
    for (; *words; words++) {
        sb_text_printf(&bash, "%s%s", bash.length ? "," : "", *words);
        sb_text_printf(&zsh, "%s%s%s", zsh.length ? " " : "(", *words, words[1] ? "" : ")");
    }
    return (struct offer){sb_text_finish(&bash, arena), sb_text_finish(&zsh, arena)};
}

static struct offer offer_for_value(const struct sb_key *key, struct sb_arena *arena)
{
    const char *name = key->value_name ? key->value_name : "";
    if (key->choices)
        return offer_words(key->choices, arena);
    if (is_like(name, "DEVICE"))
        return offer_words((const char *[]){"cpu", "cuda", "cuda:all", NULL}, arena);
    if (is_like(key->name, "profile"))
        return offer_words((const char *[]){"smoke", "full", "soak", "all", NULL}, arena);
    if (is_like(name, "SIGNAL"))
        return offer_words((const char *[]){"SIGTERM", "SIGINT", "SIGHUP", NULL}, arena);
    if (is_like(name, "@(DIR|FOLDER|ARCHIVE)"))
        return folders;
    return is_like(name, "@(FILE|PATH|*.*)") ? files : nothing;
}

/* Unless its usage line says otherwise, a command takes archives. */
static struct offer offer_for_operands(const struct sb_command *topic)
{
    if (!topic->operands)
        return nothing;
    if (strstr(topic->operands, "WORKLOAD"))
        return (struct offer){"@workloads", "_simbench_workloads"};
    if (strstr(topic->operands, "COMMAND"))
        return (struct offer){"@command", "_normal"};
    return strstr(topic->operands, "FILE") ? files : folders;
}

static const char *option_name(const struct sb_key *key, struct sb_arena *arena)
{
    struct sb_text name = {0};
    sb_key_add_option_name(key, &name);
    return sb_text_finish(&name, arena);
}

/* "stream" for "bench stream". */
static const char *last_word(const char *name)
{
    const char *space = strrchr(name, ' ');
    return space ? space + 1 : name;
}

/* It needs nothing from the bash-completion package, so that it can also be sourced alone. */
static const char bash_script[] =
    "_simbench() {\n"
    "    local i word topic='' options operands commands workloads offer='' words=()\n"
    "    # Bash cuts words at = and :, and replaces only the last piece, which is $2.\n"
    "    for ((i = 1; i <= COMP_CWORD; i++)); do\n"
    "        word=${COMP_WORDS[i]}\n"
    "        if ((i > 1)) && [[ $word == [=:] || ${COMP_WORDS[i - 1]} == [=:] ]]; then\n"
    "            words[-1]+=$word\n"
    "        else\n"
    "            words+=(\"$word\")\n"
    "        fi\n"
    "    done\n"
    "    local last=$((${#words[@]} - 1)) current=${words[-1]} option=''\n"
    "    _simbench_table\n"
    "    for ((i = 0; i < last; i++)); do\n"
    "        word=${words[i]}\n"
    "        if [[ $option ]]; then\n"
    "            option=\n"
    "        elif [[ $word == -- ]]; then\n"
    "            options=\n"
    "            [[ $operands == @command ]] && ((i + 1 < last)) && operands=@files\n"
    "        elif [[ $options == *\" $word=\"* ]]; then\n"
    "            option=$word\n"
    "        elif [[ $word != -* && $operands == @@(commands|workloads) ]]; then\n"
    "            topic+=${topic:+ }$word\n"
    "            _simbench_table\n"
    "        fi\n"
    "    done\n"
    "    if [[ ! $option && $options && $current == --*=* ]]; then\n"
    "        option=${current%%=*} current=${current#*=}\n"
    "    fi\n"
    "    if [[ $option ]]; then\n"
    "        [[ $options == *\" $option=\"* ]] && offer=${options#*\" $option=\"}\n"
    "        offer=${offer%% *}\n"
    "    elif [[ $options && ($current == -* || ! $operands) ]]; then\n"
    "        for word in $options; do offer+=${word%%=*},; done\n"
    "    else\n"
    "        offer=$operands\n"
    "    fi\n"
    "    COMPREPLY=()\n"
    "    case $offer in\n"
    "    @files) compopt -o default; return ;;\n"
    "    @folders) compopt -o dirnames; return ;;\n"
    "    @command) compopt -o default; mapfile -t COMPREPLY < <(compgen -c -- \"$2\"); return ;;\n"
    "    @commands) offer=$commands ;;\n"
    "    @workloads) offer=$workloads ;;\n"
    "    esac\n"
    "    for word in ${offer//,/ }; do\n"
    "        [[ $word != \"$current\"* ]] || COMPREPLY+=(\"${word#\"${current%\"$2\"}\"}\")\n"
    "    done\n"
    "}\n"
    "complete -F _simbench simbench";

void sb_print_bash_completion(const struct sb_topics *topics, struct sb_arena *arena)
{
    fputs("# Completion of simbench for bash, from `simbench reference --format bash`.\n"
          "_simbench_table() {\n    commands=",
          stdout);
    for (size_t i = 0; i < topics->count; i++)
        printf("%s%s,", i == topics->command_count ? "\n    workloads=" : "",
               last_word(topics->items[i].name));
    puts("\n    case $topic in\n"
         "    '') options=' --help --version --manifest=@files' operands=@commands ;;");
    for (size_t i = 0; i < topics->count; i++) {
        printf("    '%s') options=' --help", topics->items[i].name);
        SB_OPTION_EACH (key, &topics->items[i])
            printf(" %s%s%s", option_name(key, arena), key->type == SB_KEY_FLAG ? "" : "=",
                   offer_for_value(key, arena).bash);
        printf("' operands='%s' ;;\n", offer_for_operands(&topics->items[i]).bash);
    }
    printf("    *) options='' operands='' ;;\n    esac\n}\n\n%s\n", bash_script);
}

/* For use inside single quotes. A backslash goes before each of `special`. */
static void print_zsh_text(const char *text, size_t length, const char *special)
{
    for (size_t i = 0; i < length; i++)
        if (text[i] == '\'')
            fputs("'\\''", stdout);
        else
            printf("%s%c", strchr(special, text[i]) ? "\\" : "", text[i]);
}

static void print_zsh_names(const char *kind, const struct sb_command *topics, size_t count)
{
    printf("\n_simbench_%ss() {\n    local -a names=(\n", kind);
    for (size_t i = 0; i < count; i++) {
        printf("        '%s:", last_word(topics[i].name));
        print_zsh_text(topics[i].summary, strlen(topics[i].summary), "\\");
        puts("'");
    }
    printf("    )\n    _describe -t %ss %s names\n}\n", kind, kind);
}

static void print_zsh_option(const struct sb_key *key, struct sb_arena *arena)
{
    const char *stop = strstr(key->help, ". "), *offer = offer_for_value(key, arena).zsh;
    printf(" \\\n            '%s%s%s[", key->type == SB_KEY_TEXTS ? "*" : "",
           option_name(key, arena), key->type == SB_KEY_FLAG ? "" : "=");
    print_zsh_text(key->help, stop ? (size_t)(stop + 1 - key->help) : strlen(key->help), "\\[]:");
    putchar(']');
    if (key->type != SB_KEY_FLAG) {
        printf(":%s:", key->name);
        print_zsh_text(offer, strlen(offer), ":");
    }
    putchar('\'');
}

void sb_print_zsh_completion(const struct sb_topics *topics, struct sb_arena *arena)
{
    puts("#compdef simbench\n"
         "# Completion of simbench for zsh, from `simbench reference --format zsh`.");
    print_zsh_names("command", topics->items, topics->command_count);
    print_zsh_names("workload", topics->items + topics->command_count,
                    topics->count - topics->command_count);
    puts("\n_simbench_topic() {\n"
         "    local topic=$words[1]\n"
         "    if [[ $topic == bench && $words[2] != -* ]] && ((CURRENT > 2)); then\n"
         "        topic+=\" $words[2]\"\n"
         "        shift words\n"
         "        ((CURRENT--))\n"
         "    fi\n"
         "    case $topic in");
    for (size_t i = 0; i < topics->count; i++) {
        const struct sb_command *topic = &topics->items[i];
        printf("    '%s')\n        _arguments -S '--help[Explain this command.]'", topic->name);
        SB_OPTION_EACH (key, topic)
            print_zsh_option(key, arena);
        const char *offer = offer_for_operands(topic).zsh;
        if (topic->operands)
            printf(" \\\n            '*:%sargument:%s'", strcmp(offer, "_normal") ? "" : ":",
                   offer);
        puts(" ;;");
    }
    puts("    esac\n}\n\n"
         "_simbench() {\n"
         "    _arguments '(- *)--help[List the commands.]' \\\n"
         "        '(- *)--version[Name this build.]' \\\n"
         "        '--manifest=[The manifest to use.]:manifest:_files' \\\n"
         "        '(-)1: :_simbench_commands' '(-)*:: :_simbench_topic'\n"
         "}\n\n"
         "if [[ $funcstack[1] == _simbench ]]; then\n"
         "    _simbench \"$@\"\n"
         "else\n"
         "    compdef _simbench simbench\n"
         "fi");
}
