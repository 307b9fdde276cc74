#include <math.h>

#include "fleet/slurm/gres.h"
#include "fleet/slurm/status.h"
#include "fleet/ssh.h"
#include "manifest/srun_options.h"
#include "tests/support/suite.h"

static struct sb_arena arena;

static const struct {
    const char *list, *for_job;
    struct sb_slurm_devices for_step;
} holdings[] = {
    {"gpu:8(IDX:0-7)", "gpu:8", {NULL, 8}},
    {"gpu:a:2(IDX:0,2),nic:4(IDX:0-3),gpu:1g.10gb:3(IDX:4-6)",
     "gpu:a:2,gpu:1g.10gb:3",
     {"nic:4", 5}},
    {"bandwidth:lustre(CNT:4000),gpu:a:0(IDX:),gpu:b:1(IDX:3)", "gpu:b:1", {NULL, 1}},
    {"gpu:4(S:0,1),shard:64(S:0-1)", "gpu:4", {NULL, 4}},
    {"gpu:0(IDX:),gpudirect:2(IDX:0-1)", NULL, {NULL, 0}},
    {"(null)", NULL, {NULL, 0}},
    {"", NULL, {NULL, 0}},
};

START_TEST(jobs_and_steps_ask_for_all_gpus)
{
    struct sb_slurm_devices step = sb_slurm_gres_for_step(holdings[_i].list, &arena);
    ck_assert_pstr_eq(step.gres, holdings[_i].for_step.gres);
    ck_assert_int_eq(step.gpus, holdings[_i].for_step.gpus);
    ck_assert_pstr_eq(sb_slurm_gres_for_job(holdings[_i].list, &arena).gres, holdings[_i].for_job);
}
END_TEST

static const char output[] =
    "JobId=7 JobName=node|x|down|none|none\n"
    "   StartTime=100 EndTime=900 Deadline=N/A\n"
    "   NumNodes=3 NumCPUs=6\n"
    "     Nodes=n[1,3] CPU_IDs=0-1 Mem=0 GRES=gpu:4(IDX:0-3)\n"
    "     Nodes=n2 CPU_IDs=0-1 Mem=0 GRES=\n"
    "queued|9|a,b|normal|(null)|1-02:03:04|ReqNodeNotAvail, UnavailableNodes:n2\n"
    "node|n2|drained*|gpu:4|fan | pump\n"
    "partition|a|7:00\npartition|b|infinite\n"
    "ReservationName=r StartTime=5 EndTime=6 Nodes=n[1-2] Flags=MAINT\n"
    "ReservationName=m StartTime=5 EndTime=6 Nodes=n2 Flags=MAGNETIC\n"
    "qos|cut|00:1";

START_TEST(the_status_has_what_slurm_said)
{
    struct sb_slurm_status status = {0};
    sb_slurm_status_read(&status, output);
    struct sb_slurm_rows rows = sb_slurm_status_find(&status, SB_SLURM_ALLOCATION, "7");
    ck_assert(rows.count == 3 && rows.items->allocation.end_s == 900);
    rows = sb_slurm_status_find(&status, SB_SLURM_QUEUED, "9");
    ck_assert(rows.count == 1 && rows.items->queued.limit_s == 93784);
    rows = sb_slurm_status_find(&status, SB_SLURM_NODE, NULL);
    ck_assert_uint_eq(rows.count, 1);
    ck_assert_str_eq(rows.items->node.reason, "fan | pump");
    rows = sb_slurm_status_find(&status, SB_SLURM_PARTITION_LIMIT, NULL);
    ck_assert(rows.count == 2 && rows.items[0].limit_s == 420 && isinf(rows.items[1].limit_s));
    rows = sb_slurm_status_find(&status, SB_SLURM_RESERVATION, "n2");
    ck_assert(rows.count == 1 && rows.items->reservation.end_s == 6);
    ck_assert_uint_eq(sb_slurm_status_find(&status, SB_SLURM_QOS_LIMIT, NULL).count, 0);
    sb_slurm_status_release(&status);
}
END_TEST

START_TEST(each_row_of_damaged_output_can_be_found)
{
    uint64_t seed = 3;
    struct sb_slurm_status status = {0};
    for (int round = 0; round < 500; round++) {
        char *text = sb_arena_strdup(&arena, output);
        for (int i = 0; i < 8; i++)
            text[sb_test_random(&seed) % (sizeof output - 1)] =
                "|\n :=,-[(0"[sb_test_random(&seed) % 10];
        sb_slurm_status_read(&status, text);
        for (size_t i = 0; i < status.rows.count; i++) {
            const struct sb_slurm_row *row = &status.rows.items[i];
            struct sb_slurm_rows found = sb_slurm_status_find(&status, row->kind, row->key);
            ck_assert(found.count && row >= found.items && row < found.items + found.count);
            if (row->kind == SB_SLURM_ALLOCATION)
                ck_assert_int_ge(sb_slurm_gres_count(row->allocation.gres, "gpu"), 0);
        }
    }
    sb_slurm_status_release(&status);
}
END_TEST

START_TEST(a_number_of_nodes_is_found_among_any_other_options)
{
    static const char *const others[][2] = {
        {"-v"},           {"-I"},       {"-I5"},        {"-K"},        {"-p", "-N9"},    {"-JN9"},
        {"--contiguous"}, {"-Ep", "N"}, {"--mem", "0"}, {"--nodes-x"}, {"--comment=-N9"}};
    static const char *const spellings[][2] = {{"-N2"},      {"-N", "2"},   {"-vEN2"},
                                               {"-ON", "2"}, {"--nodes=2"}, {"--nodes", "2"}};
    uint64_t seed = 4;
    for (int round = 0; round < 500; round++) {
        struct sb_strings words = {0};
        uint64_t place = sb_test_random(&seed) % 5; /* the last is nowhere */
        for (uint64_t i = 0; i < 4; i++) {
            uint64_t pick = sb_test_random(&seed);
            const char *const *option = i == place ? spellings[pick % SB_COUNT(spellings)]
                                                   : others[pick % SB_COUNT(others)];
            for (size_t j = 0; j < 2 && option[j]; j++)
                sb_strings_add(&words, option[j], &arena);
        }
        struct sb_srun_options options = sb_srun_options_read(&words, &arena);
        ck_assert_pstr_eq(sb_srun_options_get(&options, SB_SRUN_NODES), place < 4 ? "2" : NULL);
    }
}
END_TEST

#define JUMP_FAILED "\r\nkex_exchange_identification: Connection closed by remote host\r\n"

static const struct {
    const char *errors;
    bool is_busy;
} refusals[] = {
    {"ssh_exchange_identification: Connection closed by remote host", true},
    {"kex_exchange_identification: read: Connection reset by peer", true},
    {"Connection closed by 192.0.2.1 port 22", true},
    {"Connection reset by 192.0.2.1 port 22", true},
    {"banner exchange: Connection to 192.0.2.1 port 22: Broken pipe", true},
    {"Connection timed out during banner exchange", false},
    {"Access denied by pam_slurm_adopt: no jobs\nConnection closed by 192.0.2.1 port 22", false},
    {"me@gate: Permission denied (publickey)." JUMP_FAILED, false},
    {"channel 0: open failed: connect failed: No route to host" JUMP_FAILED, false},
    {"", false},
};

START_TEST(only_a_busy_sshd_is_worth_another_call)
{
    ck_assert(sb_ssh_was_turned_away(refusals[_i].errors) == refusals[_i].is_busy);
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_loop_test(tests, jobs_and_steps_ask_for_all_gpus, 0, SB_COUNT(holdings));
    tcase_add_test(tests, the_status_has_what_slurm_said);
    tcase_add_test(tests, each_row_of_damaged_output_can_be_found);
    tcase_add_test(tests, a_number_of_nodes_is_found_among_any_other_options);
    tcase_add_loop_test(tests, only_a_busy_sshd_is_worth_another_call, 0, SB_COUNT(refusals));
}
