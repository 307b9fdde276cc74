#include <string.h>

#include "soak/files/family.h"
#include "soak/holders.h"
#include "tests/support/suite.h"

static struct sb_holders holders;
static struct sb_culprits culprits;

static void end_sample(int at_s, double fds)
{
    struct sb_sample sample = sb_sample_empty();
    sample.values[SB_SOAK_ELAPSED_S] = at_s;
    sample.values[SB_SOAK_FDS] = fds;
    sb_holders_commit(&holders, &sample);
}

/* Pipes grow by 3 a second and sockets by 1, and they are told apart in every `stride`th sample. */
static void leak(int stride)
{
    for (int at_s = 1; at_s <= 200; at_s++) {
        if (at_s % stride == 0) {
            sb_holders_add(&holders, SB_SOAK_FDS, 0, "file", 900);
            sb_holders_add(&holders, SB_SOAK_FDS, 0, "socket", at_s);
            for (int i = 0; i < 3; i++)
                sb_holders_add(&holders, SB_SOAK_FDS, 0, "pipe", at_s);
        }
        end_sample(at_s, 900 + 4 * at_s);
    }
}

static const struct sb_culprit *rank(void)
{
    sb_holders_rank(&holders, &culprits);
    sb_holders_release(&holders);
    return culprits.of[SB_SOAK_FDS];
}

START_TEST(those_that_grow_are_named_though_read_less_often_than_their_total)
{
    static const int strides[] = {1, 13};
    for (size_t i = 0; i < SB_COUNT(strides); i++) {
        leak(strides[i]);
        const struct sb_culprit *list = rank();
        ck_assert_str_eq(list[0].what, "pipe");
        ck_assert_double_eq_tol(list[0].growth_per_s, 3, 1e-6);
        ck_assert_str_eq(list[1].what, "socket");
        ck_assert_double_eq(list[2].growth_per_s, 0);
    }
}
END_TEST

START_TEST(a_holder_outlasts_a_short_absence_only)
{
    for (int extra = 0; extra < 2; extra++) {
        leak(1);
        for (int i = 1; i <= SB_HOLDERS_MOST_ABSENCES + extra; i++) {
            sb_holders_add(&holders, SB_SOAK_FDS, 0, "file", 900);
            end_sample(200 + i, 900);
        }
        ck_assert_str_eq(rank()[0].what, extra ? "" : "pipe");
    }
}
END_TEST

START_TEST(nobody_holds_a_resource_that_stays_at_zero)
{
    leak(1);
    for (int at_s = 201; at_s < 220; at_s++)
        end_sample(at_s, 0);
    ck_assert_double_eq(rank()[0].growth_per_s, 0);
}
END_TEST

START_TEST(things_of_one_kind_get_one_name)
{
    static const char *const names[][2] = {
        {"/tmp/tmpab_defgh", "/tmp/tmp*"},
        {"/tmp/tmpx81k0_qz.wav", "/tmp/tmp*.wav"},
        {"/tmp/tmp.aBcdEfGhiJ", "/tmp/tmp.*"},
        {"/tmp/upload-abcd_fgh.png", "/tmp/upload-*.png"},
        {"/tmp/job.aXbcde", "/tmp/job.*"},
        {"/tmp/go-build2841937465", "/tmp/go-*"},
        {"/tmp/spool2841937465", "/tmp/spool*"},
        {"/tmp/ef8c0a52-77b1-4c1e-9d3a-0b5e6f7a8c9d.json", "/tmp/*.json"},
        {"/tmp/tmpq1w2e3r4/data.bin", "/tmp/tmp*/data.bin"},
        {"/dev/shm/psm_4f2a9c1b", "/dev/shm/psm_*"},
        {"/dev/shm/torch_4711_123456_7", "/dev/shm/torch_*"},
        {"/srv/run-2/part-00017.parquet (deleted)", "/srv/run-2/part-*.parquet (deleted)"},
        {"/proc/4711/stat", "/proc/*/stat"},
        {"/etc/hostname", "/etc/hostname"},
        {"/memfd:ring-3 (deleted)", "memfd:ring-*"},
        {"/SYSV0052e2c1 (deleted)", "System V shared memory"},
        {"anon_inode:[eventpoll]", "eventpoll"},
        {"/", "/"},
        {"", ""}};
    for (size_t i = 0; i < SB_COUNT(names); i++) {
        struct sb_file_family family = sb_file_family_of_target(names[i][0]);
        ck_assert_str_eq(family.text, names[i][1]);
    }
}
END_TEST

START_TEST(a_long_path_keeps_its_end)
{
    char path[400] = "/";
    memset(path + 1, 'x', 300);
    memcpy(path + 301, "/spool/mail-7", sizeof "/spool/mail-7");
    struct sb_file_family family = sb_file_family_of_path(path);
    ck_assert_str_eq(family.text, ".../spool/mail-*");
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_test(tests, those_that_grow_are_named_though_read_less_often_than_their_total);
    tcase_add_test(tests, a_holder_outlasts_a_short_absence_only);
    tcase_add_test(tests, nobody_holds_a_resource_that_stays_at_zero);
    tcase_add_test(tests, things_of_one_kind_get_one_name);
    tcase_add_test(tests, a_long_path_keeps_its_end);
}
