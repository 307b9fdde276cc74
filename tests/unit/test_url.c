#include "publish/url.h"

#include <stdlib.h>

#include "base/file.h"
#include "tests/support/suite.h"

static struct sb_arena arena;
static struct sb_error error;

static const char *random_text(uint64_t *seed, const char *start, const char *const *parts,
                               size_t part_count)
{
    struct sb_text text = {0};
    sb_text_puts(&text, start);
    for (uint64_t left = sb_test_random(seed) % 8; left; left--)
        sb_text_puts(&text, parts[sb_test_random(seed) % part_count]);
    return sb_text_finish(&text, &arena);
}

START_TEST(hosts_and_ports_are_checked)
{
    static const char *const good[] = {"http://a", "HTTPS://a.b-c:65535/x%20y", "http://[::1]:80/",
                                       "s3://b", "s3://b/a b/é"};
    static const char *const bad[] = {"http://:80",     "http:///a",     "http://a:",  "http://a:0",
                                      "http://a:65536", "http://[::1/a", "http://a:b", "s3://-b",
                                      "s3://b:9000/a",  "s3://b//a",     "s3://b/./a", ""};
    struct sb_url url;
    for (size_t i = 0; i < SB_COUNT(good); i++)
        ck_assert_msg(sb_url_parse(&url, good[i], &arena, &error), "%s", good[i]);
    for (size_t i = 0; i < SB_COUNT(bad); i++)
        ck_assert_msg(!sb_url_parse(&url, bad[i], &arena, &error), "%s", bad[i]);
    ck_assert(!sb_url_has_scheme("./http://a") && !sb_url_has_scheme("results/a:b"));
}
END_TEST

static const char *address(const char *text, const char *endpoint, const char *region, bool in_host)
{
    struct sb_url url;
    ck_assert(sb_url_parse(&url, text, &arena, &error));
    return sb_url_of_bucket(&url, endpoint, region, in_host, &arena);
}

START_TEST(a_bucket_has_the_address_that_its_server_expects)
{
    ck_assert_str_eq(address("s3://b/x=1/", NULL, "eu-west-1", true),
                     "https://b.s3.eu-west-1.amazonaws.com/x%3D1");
    ck_assert_str_eq(address("s3://b.c", NULL, "cn-north-1", false),
                     "https://s3.cn-north-1.amazonaws.com.cn/b.c");
    ck_assert_str_eq(address("s3://b/%41", "http://h:9/p", "r", false), "http://h:9/p/b/%2541");
    ck_assert_str_eq(address("s3://b/a", "http://h:9/p", "r", true), "http://b.h:9/p/a");
    ck_assert(sb_url_can_host_bucket(NULL, "a-1.b") && sb_url_can_host_bucket("http://1.h:9", "b"));
    ck_assert(!sb_url_can_host_bucket(NULL, "Old") && !sb_url_can_host_bucket(NULL, "a_b"));
    ck_assert(!sb_url_can_host_bucket("http://127.0.0.1:9/p", "b") &&
              !sb_url_can_host_bucket("http://[::1]", "b"));
}
END_TEST

START_TEST(a_host_header_leaves_out_only_the_usual_port)
{
    static const char *const hosts[][2] = {{"HTTPS://h:443/a:80", "h"},
                                           {"http://h:443", "h:443"},
                                           {"http://[::1]:80/", "[::1]"},
                                           {"http://[::80]", "[::80]"},
                                           {"http://h:8080/", "h:8080"}};
    for (size_t i = 0; i < SB_COUNT(hosts); i++)
        ck_assert_str_eq(sb_url_host(hosts[i][0], &arena), hosts[i][1]);
}
END_TEST

START_TEST(any_url_is_free_of_credentials_or_is_refused_unseen)
{
    static const char *const starts[] = {"http://", "https://", "s3://", "ftp://", ""};
    static const char *const parts[] = {"h", "/", "/", ":", "@", "hunter2", "?",   "#",
                                        ".", "8", "[", "]", " ", "\n",      "\xeb"};
    uint64_t seed = 11;
    int accepted = 0;
    for (int i = 0; i < 20000; i++) {
        const char *text = random_text(&seed, starts[i % 5], parts, SB_COUNT(parts));
        struct sb_url url, again;
        if (!sb_url_parse(&url, text, &arena, &error)) {
            ck_assert(error.kind == SB_ERROR_INPUT && !strstr(error.message, "hunter2"));
            continue;
        }
        accepted++;
        ck_assert(sb_url_has_scheme(text) && sb_string_starts_with(text, url.text));
        ck_assert(!strpbrk(url.text, url.bucket ? "@?#" : "@?# \n\xeb"));
        ck_assert(sb_url_parse(&again, url.text, &arena, &error));
        ck_assert_str_eq(again.text, url.text);
    }
    ck_assert_int_gt(accepted, 500);
}
END_TEST

START_TEST(any_path_is_encoded_in_one_way_that_reads_back)
{
    uint64_t seed = 12;
    for (int i = 0; i < 2000; i++) {
        char path[12] = "";
        struct sb_text encoded = {0};
        for (size_t at = 0; at < sizeof path - 1; at++)
            path[at] = (char)(1 + sb_test_random(&seed) % 255);
        sb_url_add_path(&encoded, path);
        const char *at = encoded.data;
        for (const char *byte = path; *byte; byte++) {
            bool plain = (*byte >= 'a' && *byte <= 'z') || (*byte >= 'A' && *byte <= 'Z') ||
                         strchr("0123456789-._~/", *byte);
            ck_assert(plain ? *at == *byte
                            : *at == '%' && strspn(at + 1, "0123456789ABCDEF") >= 2 &&
                                  (char)strtol((char[]){at[1], at[2], 0}, NULL, 16) == *byte);
            at += plain ? 1 : 3;
        }
        ck_assert(!*at);
        sb_text_release(&encoded);
    }
}
END_TEST

START_TEST(any_path_that_stays_inside_is_where_it_says)
{
    static const char *const parts[] = {"/", "/", ".", "..", "a", "\\"};
    uint64_t seed = 13;
    char *root = realpath(".", NULL);
    int inside = 0;
    for (int i = 0; i < 2000; i++) {
        const char *path = random_text(&seed, "", parts, SB_COUNT(parts));
        if (!sb_path_stays_inside(path))
            continue;
        inside++;
        const char *whole = sb_arena_printf(&arena, "%s/1/2/3/4/%s", root, path);
        ck_assert(sb_folder_create(whole, &error));
        char *real = realpath(whole, NULL);
        ck_assert_str_eq(real, whole);
        free(real);
    }
    ck_assert_int_gt(inside, 200);
    free(root);
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_test(tests, hosts_and_ports_are_checked);
    tcase_add_test(tests, a_bucket_has_the_address_that_its_server_expects);
    tcase_add_test(tests, a_host_header_leaves_out_only_the_usual_port);
    tcase_add_test(tests, any_url_is_free_of_credentials_or_is_refused_unseen);
    tcase_add_test(tests, any_path_is_encoded_in_one_way_that_reads_back);
    tcase_add_test(tests, any_path_that_stays_inside_is_where_it_says);
}
