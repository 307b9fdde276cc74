#include "secret/masks.h"

#include "tests/support/suite.h"

/* Each is JSON: a command, or variables; and what it becomes, unless it stays. */
static const char *const settings[][2] = {
    {"{'HF_TOKEN':'hf_S3cret','PGPASSWORD':'1234','SECRET_KEY_BASE':'S3cret99','apiKey':'abc'}",
     "{'HF_TOKEN':'***','PGPASSWORD':'***','SECRET_KEY_BASE':'***','apiKey':'***'}"},
    {"{'AWS_SECRET_ACCESS_KEY':'/S3cret','AWS_ACCESS_KEY_ID':'AKIA1234','DB_PASS':'word'}",
     "{'AWS_SECRET_ACCESS_KEY':'***','AWS_ACCESS_KEY_ID':'***','DB_PASS':'***'}"},
    {"{'STRIPE_KEY':'sk_live_51S3cretS3cret','REDISCLI_AUTH':'S3cret','MYSQL_PWD':'x y'}",
     "{'STRIPE_KEY':'***','REDISCLI_AUTH':'***','MYSQL_PWD':'***'}"},
    {"{'URL':'postgres://me:p/ss@S3cret@db:5432/x','DSN':'Server=a;Password=S3cret;Port=1'}",
     "{'URL':'postgres://me:***@db:5432/x','DSN':'Server=a;Password=***;Port=1'}"},
    {"{'A':'redis://:S3cret@h','B':'https://h/x?access_token=S3cret&n=1','C':'--token=S3cret -v'}",
     "{'A':'redis://:***@h','B':'https://h/x?access_token=***&n=1','C':'--token=*** -v'}"},
    {"['x','--password=a b;c','--api-key','S3cret','-Ddb.password=S3cret','-e','TOKEN=S3cret']",
     "['x','--password=***','--api-key','***','-Ddb.password=***','-e','TOKEN=***']"},
    {"['curl','-u','me:S3cret','-H','Authorization: Bearer S3cret','-H','X-Api-Key: S3cret']",
     "['curl','-u','me:***','-H','Authorization: Bearer ***','-H','X-Api-Key: ***']"},
    {"['sshpass','-p','S3cret','ssh','-p','2222']", "['sshpass','-p','***','ssh','-p','2222']"},
    {"['sh','-c','PGPASSWORD=S3cret psql; mysql -pS3cret db; x --token S3cret|y']",
     "['sh','-c','PGPASSWORD=*** psql; mysql -p*** db; x --token ***|y']"},
    {"['x','--export=ALL,TOKEN=S3cret,N=1','{\\'password\\': \\'S3cret\\'}']",
     "['x','--export=ALL,TOKEN=***,N=1','{\\'password\\': \\'***\\'}']"},
    {"['git','https://ghp_S3cretS3cretS3cret@example.org/r','ssh://git@example.org/r']",
     "['git','https://***@example.org/r','ssh://git@example.org/r']"},
    {"['curl','-sSu','a:S3cret','--user=b:S3cret','--proxy-user','c:S3cret','-H','apikey: S3cret']",
     "['curl','-sSu','a:***','--user=b:***','--proxy-user','c:***','-H','apikey: ***']"},
    {"['ipmitool','-U','me','-P','calvin','--use-auth-token','hf_S3cretS3cretS3cret']",
     "['ipmitool','-U','me','-P','***','--use-auth-token','***']"},
    {"['x','--token','-S3cretS3cretS3cret','https://hf_aBcDeFgHiJkLmNoPqRsTuVwXyZ@h/']",
     "['x','--token','***','https://***@h/']"},
    {"['https://me@example.org:S3cret@h/','https://ghp_S3cretS3cretS3cret:x-oauth-basic@h/']",
     "['https://me@example.org:***@h/','https://***:x-oauth-basic@h/']"},
    {"{'BMC_PASS':'calvin','PGPASS':'word','TOKEN_PROD':'S3cret','CACHE_TOKEN':'S3cret'}",
     "{'BMC_PASS':'***','PGPASS':'***','TOKEN_PROD':'***','CACHE_TOKEN':'***'}"},
    {"['x --token \\\\\\n  S3cret; mysql \\\\\\n -pS3cret; T=${TOKEN:-S3cret} PASSWORD=a\\\\;b y']",
     "['x --token \\\\\\n  ***; mysql \\\\\\n -p***; T=${TOKEN:-***} PASSWORD=*** y']"},
    {"['x \\'--password=a b\\' \\'TOKEN=a;b\\' \\'--token\\' \\'S3cret\\'; ssh h \\'TOKEN=a y\\'']",
     "['x \\'--password=***\\' \\'TOKEN=***\\' \\'--token\\' \\'***\\'; ssh h \\'TOKEN=*** y\\'']"},
    {"['password = \\'a\\'; e[\\'TOKEN\\']=\\'b\\'','cat <<E\\n  password: c\\nsecret = d\\nE']",
     "['password = \\'***\\'; e[\\'TOKEN\\']=\\'***\\'','cat <<E\\n  password: ***\\nsecret = "
     "***\\nE']"},
    {"{'TOKEN_DTYPE':'bfloat16','AUTH_PLUGIN':'native_password','MODEL_KEY':'llama-3-70b-instruct'"
     "}"},
    {"{'REDIS_KEY':'list','DB_KEYS':'1000000','MS_TOKEN':'12.34567','MEDIA_TOKEN':'<image>'}"},
    {"['x','--pass-pipeline=builtin.module(cse)','--credentials','creds.json','--two-pass','a.mp4'"
     "]"},
    {"['docker://ubuntu:24.04@sha256:ab12','ssh://first.lastname22@h:22/"
     "','ssh','login','-p','22']"},
    {"['sshpass -e ssh -p 2222 h','mysql -e x && mkdir -pv a','curl h && date -u +%H:%M']"},
    {"['echo Authorization: Bearer S3cret; curl -u me:S3cret x']",
     "['echo Authorization: Bearer ***; curl -u me:*** x']"},
    {"['curl -H \\'Authorization: Bearer \\'$T','read -p \\'Password: \\' a; echo \\'b\\'']"},
    {"['docker','run','-e','PASSWORD=two words']", "['docker','run','-e','PASSWORD=***']"},
    {"{'THREADS':'8','MAX_TOKENS':'512','TOKEN_LIMIT':'4096','TOKENIZERS_PARALLELISM':'false'}"},
    {"{'PAD_TOKEN':'<pad>','SORT_KEY':'name','KEY_SIZE':'2048','PWD':'/home/a1b2','AUTH':'basic'}"},
    {"{'PASSWORD_FILE':'/run/pw','SSH_AUTH_SOCK':'/tmp/a1','USE_AUTH_TOKEN':'true','PASS':'2'}"},
    {"{'GOOGLE_APPLICATION_CREDENTIALS':'/etc/key1.json','TOKEN':'{work}/t','MONKEY':'b4n4n4'}"},
    {"['x','--max-new-tokens','128','--no-password','db','--key','name','--password-stdin','-']"},
    {"['x','http://h:8080/a@b','http://[::1]:80/@x','--pass','1','--token-budget=10k','-p','22']"},
    {"['sh','-c','x --password=$PW --token \\'$(cat t)\\'; echo token: 5 pass: done']"},
};

static cJSON *parse(const char *quoted, struct sb_arena *arena)
{
    struct sb_error error;
    char *text = sb_arena_strdup(arena, quoted);
    for (char *quote = text; (quote = strchr(quote, '\'')) != NULL;)
        *quote = '"';
    cJSON *root = sb_json_parse("the row", text, strlen(text), &error);
    ck_assert_msg(root, "%s", error.message);
    return root;
}

START_TEST(secrets_are_hidden_and_ordinary_settings_are_not)
{
    struct sb_arena arena = {0};
    struct sb_text got = {0};
    cJSON *given = parse(settings[_i][0], &arena);
    cJSON *wanted = parse(settings[_i][settings[_i][1] != NULL], &arena);
    for (int round = 0; round < 2; round++) {
        sb_masks_hide_in_json(NULL, given);
        sb_json_print_compact(given, &got);
        ck_assert_msg(sb_json_equal(given, wanted), "got %s", got.data);
    }
    cJSON_Delete(given);
    cJSON_Delete(wanted);
    sb_text_release(&got);
    sb_arena_release(&arena);
}
END_TEST

static const char *const values[] = {
    "tok-A1b2", "tok-A1b2-longer", "p@ss \"w\"", "postgres", "1234", "ab"};

/* In pieces of at most that many bytes. */
static char *filter(const char *text, size_t most, uint64_t *seed, struct sb_arena *arena)
{
    struct sb_masks shared = {0}, own = {.more = &shared};
    for (size_t i = 0; i < SB_COUNT(values); i++)
        sb_masks_add(i % 2 ? &shared : &own, (struct sb_span){values[i], strlen(values[i])});
    struct sb_mask_filter stream = {.masks = &own};
    struct sb_text out = {0};
    for (size_t left = strlen(text), piece; left; text += piece, left -= piece) {
        piece = seed ? 1 + sb_test_random(seed) % most : most;
        piece = piece < left ? piece : left;
        sb_mask_filter_feed(&stream, text, piece, &out);
    }
    sb_mask_filter_feed(&stream, NULL, 0, &out);
    sb_mask_filter_release(&stream);
    sb_masks_release(&own);
    sb_masks_release(&shared);
    return sb_text_finish(&out, arena);
}

static const char *const outputs[][2] = {
    {"xtok-A1b2y tok-A1b2-longer tok-A1b", "x***y *** tok-A1b"},
    {"p@ss \"w\" p%40ss%20%22w%22 p@ss \\\"w\\\"", "*** *** ***"},
    {"postgres, postgresql ab", "***, postgresql ab"},
    {"1234 51234 0.1234 1234.5 1234.", "*** 51234 0.1234 1234.5 ***."},
    {"at ftp://me:other@h/ and http://h:80/@", "at ftp://me:***@h/ and http://h:80/@"},
};

START_TEST(output_loses_its_secrets_and_keeps_its_figures)
{
    struct sb_arena arena = {0};
    ck_assert_str_eq(filter(outputs[_i][0], SIZE_MAX, NULL, &arena), outputs[_i][1]);
    sb_arena_release(&arena);
}
END_TEST

/* A value as it is given, and as a program may print it. */
static const char *const spellings[][2] = {
    {"S3cret\r\n", "S3cret"},   {"S3/cr+et", "S3/cr%2Bet"},        {"S3 cr/et", "S3+cr%2Fet"},
    {"S3/cret", "S3\\/cret"},   {"S3cr\xc3\xa9t", "S3cr\\u00e9t"}, {"S3&cret", "S3\\u0026cret"},
    {"S3&cret", "S3&amp;cret"}, {"S3\"cret", "S3\"\"cret"},        {"S3'cret", "S3'\\''cret"},
    {"S3'\\''cret", "S3'cret"}, {"S3'\"'\"'cret", "S3'cret"},      {"S3\\$cret", "S3$cret"},
};

START_TEST(a_value_is_found_however_it_is_escaped)
{
    struct sb_arena arena = {0};
    struct sb_masks masks = {0};
    sb_masks_add(&masks, (struct sb_span){spellings[_i][0], strlen(spellings[_i][0])});
    ck_assert_str_eq(sb_masks_hide_values(&masks, spellings[_i][1], &arena), SB_HIDDEN);
    sb_masks_release(&masks);
    sb_arena_release(&arena);
}
END_TEST

START_TEST(where_a_stream_is_cut_makes_no_difference)
{
    static const char *const parts[] = {"tok-A1b2", "-longer", "tok-", "postgres",  "1234", ".",
                                        "5",        " ",       "\n",   "://",       "u:",   "pw",
                                        "@",        "/",       ":",    "p@ss \"w\""};
    uint64_t seed = 14;
    for (int round = 0; round < 3000; round++) {
        struct sb_arena arena = {0};
        struct sb_text text = {0};
        for (int i = 0; i < 12; i++)
            sb_text_puts(&text, parts[sb_test_random(&seed) % SB_COUNT(parts)]);
        const char *whole = filter(text.data, SIZE_MAX, NULL, &arena);
        ck_assert_str_eq(filter(text.data, 5, &seed, &arena), whole);
        ck_assert_msg(!strstr(whole, values[0]), "'%s' gives '%s'", text.data, whole);
        sb_text_release(&text);
        sb_arena_release(&arena);
    }
}
END_TEST

START_TEST(what_is_found_in_any_text_lies_inside_it_in_order)
{
    static const char *const parts[] = {
        "--password", "TOKEN", "=", " ",  "\"",    "'",     "\\",
        ":",          "://",   "@", "a1", "mysql", "-p",    "curl",
        "-u",         ",",     "$", "{",  "}",     "***",   "Authorization",
        "Bearer ",    "\n",    ".", "-",  "]",     "'\\''", "ssh"};
    uint64_t seed = 15;
    size_t total = 0;
    for (int round = 0; round < 20000; round++) {
        struct sb_arena arena = {0};
        struct sb_text built = {0};
        for (uint64_t count = sb_test_random(&seed) % 10; count; count--)
            sb_text_puts(&built, parts[sb_test_random(&seed) % SB_COUNT(parts)]);
        const char *text = sb_text_finish(&built, &arena), *end = text;
        struct sb_secret_context context = {.is_argument = round % 2};
        struct sb_secret_spans found = sb_secrets_find(text, &context, &arena);
        bool is_sound = true;
        for (size_t i = 0; i < found.count; i++, total++) {
            is_sound = is_sound && found.items[i].text >= end && found.items[i].length;
            end = found.items[i].text + found.items[i].length;
        }
        if (!is_sound || end > text + strlen(text))
            ck_abort_msg("in '%s'", text);
        sb_arena_release(&arena);
    }
    ck_assert_uint_gt(total, 100);
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_loop_test(tests, secrets_are_hidden_and_ordinary_settings_are_not, 0,
                        SB_COUNT(settings));
    tcase_add_loop_test(tests, output_loses_its_secrets_and_keeps_its_figures, 0,
                        SB_COUNT(outputs));
    tcase_add_loop_test(tests, a_value_is_found_however_it_is_escaped, 0, SB_COUNT(spellings));
    tcase_add_test(tests, where_a_stream_is_cut_makes_no_difference);
    tcase_add_test(tests, what_is_found_in_any_text_lies_inside_it_in_order);
}
