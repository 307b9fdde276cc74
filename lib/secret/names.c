#include "secret/names.h"

#include <ctype.h>
#include <string.h>

enum {
    MOST_WORDS = 16,
    LONGEST_WORD = 31,
};

/* What a value must be like to be a secret under a name. Each asks more than the one before. */
enum need {
    ANYTHING,
    NO_COUNT,  /* such as 512 */
    NO_WORD,   /* such as basic, and no path */
    NO_PHRASE, /* such as bfloat16 or loop-unroll */
    RANDOM,
    NEVER,
};

/* Lists of words, each between two spaces. A word also counts at the end of a longer one, as in
 * PGPASSWORD, if it has a star. */
static const char *const secret_words[NEVER] = {
    [ANYTHING] = " *password *passwd *passphrase passwords passcode sshpass dbpass pgpass "
                 "requirepass masterauth ",
    [NO_COUNT] = " *secret *token *apikey *accesskey *secretkey *privatekey *authkey "
                 "authorization ",
    [NO_WORD] =
        " pass pwd psw auth credential credentials creds cookie webhook jwt bearer secrets ",
    [NO_PHRASE] = " psk ",
    [RANDOM] = " key keys tokens pat pw sig signature ",
};

/* Before "key" or "pass", these make it certain. */
static const char owners[] = " api access secret private license licence auth encryption signing "
                             "master account subscription client app admin root proxy ssh ";

/* These do before "pass". */
static const char logins[] =
    " db database mysql pg postgres mongo redis rabbitmq smtp mail ftp ldap "
    "bmc ipmi idrac ilo redfish registry docker git user login sudo default ";

/* Before the word, these show that it is counted, or is a part of a text. */
static const char counters[] =
    " max min num n per first last next pad eos bos unk sep mask cls "
    "stop start end special public pub eot image batch inter one two multi ";

/* Before "key", these show that it finds a record. */
static const char indexes[] = " sort partition cache primary ";

/* After the word, these show that the value is about the secret. */
static const char attributes[] =
    " file files path dir directory folder name names env var variable cmd command helper sock "
    "socket stdin fd url uri endpoint host port user username type kind mode method format "
    "algorithm hasher policy provider backend store header prefix pattern size length len limit "
    "count budget rate ttl timeout expiry lifetime min max enabled required id ids ";

static const char switches[] = " no ask use with without skip show print prompt require enable "
                               "disable generate ignore allow check ";

static const char non_values[] = " true false yes no on off none null auto default 0 1 ";

struct words {
    char items[MOST_WORDS][LONGEST_WORD + 1];
    size_t count;
};

/* In lower case: API_KEY2, api-key and apiKey all start with "api" and "key". */
static struct words split(struct sb_span name)
{
    struct words words = {0};
    size_t length = 0;
    for (size_t i = 0; i < name.length; i++) {
        unsigned char letter = (unsigned char)name.text[i];
        if (!isalpha(letter) ||
            (length && isupper(letter) && islower((unsigned char)name.text[i - 1])))
            length = 0;
        if (!isalpha(letter) || length == LONGEST_WORD || (!length && words.count == MOST_WORDS))
            continue;
        words.count += !length;
        words.items[words.count - 1][length++] = (char)tolower(letter);
    }
    return words;
}

static bool is_listed(const char *list, const char *word, size_t length)
{
    for (size_t size; *++list; list += size) {
        size = strcspn(list, " ");
        bool ends = *list == '*';
        size_t own = size - ends;
        if ((ends ? length >= own : length == own) &&
            strncasecmp(list + ends, word + length - own, own) == 0)
            return true;
    }
    return false;
}

static bool has(const char *list, const char *word)
{
    return is_listed(list, word, strlen(word));
}

static enum need need_of(const struct words *words, size_t at)
{
    const char *word = words->items[at], *before = at ? words->items[at - 1] : "";
    enum need need = ANYTHING;
    while (need < NEVER && !has(secret_words[need], word))
        need++;
    if (has(" key ", word) && has(owners, before))
        need = NO_COUNT;
    if (has(" pass pwd pw psw ", word) && (has(owners, before) || has(logins, before)))
        need = ANYTHING;
    if ((need != ANYTHING && has(counters, before)) || (need == RANDOM && has(indexes, before)))
        return NEVER;
    /* A webhook's address, and the id of an access key or a secret, are secrets themselves. */
    for (size_t i = at + 1; i < words->count; i++)
        if (has(attributes, words->items[i]) && !has(" webhook ", word) &&
            !(has(" access ", before) && has(" id ", words->items[i])))
            return has(" secret auth ", word) && has(" id header ", words->items[i]) ? RANDOM
                                                                                     : NEVER;
    if (at + 1 == words->count || need > NO_WORD)
        return need;
    return need == ANYTHING ? NO_WORD : NO_PHRASE;
}

static size_t count_of(struct sb_span value, int (*is_kind)(int))
{
    size_t count = 0;
    for (size_t i = 0; i < value.length; i++)
        count += is_kind((unsigned char)value.text[i]) != 0;
    return count;
}

static bool is_path(struct sb_span value)
{
    return strchr("/~", *value.text) ||
           (value.length > 2 && *value.text == '.' && memchr(value.text, '/', 3));
}

/* How often a byte of the second kind follows one of the first. */
static size_t count_steps(struct sb_span value, int (*is_first)(int), int (*is_second)(int))
{
    size_t count = 0;
    for (size_t i = 1; i < value.length; i++)
        count +=
            is_first((unsigned char)value.text[i - 1]) && is_second((unsigned char)value.text[i]);
    return count;
}

static size_t longest_run(struct sb_span value, int (*is_kind)(int))
{
    size_t longest = 0;
    for (size_t i = 0, run = 0; i < value.length; i++) {
        run = is_kind((unsigned char)value.text[i]) ? run + 1 : 0;
        longest = run > longest ? run : longest;
    }
    return longest;
}

/* Words in lower case and short numbers, as people name a mode, a model or a file. */
static bool is_phrase(struct sb_span value)
{
    return !count_of(value, isupper) && longest_run(value, isdigit) < 6 &&
           longest_run(value, isalnum) < 14 &&
           count_steps(value, isalpha, isdigit) + count_steps(value, isdigit, isalpha) < 3;
}

static bool is_file_name(struct sb_span value)
{
    const char *dot = memrchr(value.text, '.', value.length);
    return dot && is_listed(" .json .yaml .yml .toml .ini .txt .pem .key ", dot,
                            (size_t)(value.text + value.length - dot));
}

bool sb_secret_looks_random(struct sb_span value)
{
    bool is_mixed = (count_of(value, isdigit) && count_of(value, isalpha)) ||
                    (longest_run(value, isalpha) >= 24 && count_of(value, islower) &&
                     count_of(value, isupper) >= value.length / 4);
    return value.length >= 16 && is_mixed && !count_of(value, isspace) && !is_path(value) &&
           !is_phrase(value);
}

/* Such as 1e-4, 0.25 or 128,256. Many digits in a row may be a code. */
static bool is_figures(struct sb_span value, size_t most_digits)
{
    for (size_t i = 0; i < value.length; i++)
        if (!strchr("0123456789.,:+- ", value.text[i]) &&
            !(i && tolower((unsigned char)value.text[i]) == 'e' && count_of(value, isalpha) == 1))
            return false;
    return count_of(value, isdigit) < value.length || value.length <= most_digits;
}

bool sb_secret_is_ordinary(struct sb_span value)
{
    return is_figures(value, 7) || is_listed(non_values, value.text, value.length);
}

static bool meets(struct sb_span value, enum need need)
{
    size_t digits = count_of(value, isdigit), letters = count_of(value, isalpha);
    bool is_count =
        isdigit((unsigned char)*value.text) && ((digits < 6 && letters <= 3 && value.length <= 8) ||
                                                (value.length < 16 && is_figures(value, 0)));
    bool is_word = letters == value.length && value.length < 12;
    bool is_marker = *value.text == '<' && value.text[value.length - 1] == '>';
    if (need == NO_WORD || need == NO_PHRASE)
        return !is_count && !is_word && letters && value.length >= 6 && !is_path(value) &&
               !is_file_name(value) && (need == NO_WORD || !is_phrase(value));
    return need == ANYTHING || (need == NO_COUNT && !is_count && !is_marker) ||
           (need == RANDOM && sb_secret_looks_random(value));
}

bool sb_secret_is_named(struct sb_span name, struct sb_span value)
{
    if (!value.length || is_listed(non_values, value.text, value.length))
        return false;
    struct words words = split(name);
    for (size_t i = 0; i < words.count; i++)
        if (meets(value, need_of(&words, i)))
            return true;
    return false;
}

bool sb_secret_is_switch(struct sb_span flag)
{
    struct words words = split(flag);
    return has(switches, words.items[0]);
}
