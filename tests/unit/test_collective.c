/* `collective` on pretend GPUs and the stand-in for NCCL, alone and as hosts on 127.0.0.1. */
#include <arpa/inet.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/companion.h"
#include "base/group_variables.h"
#include "bench/harness.h"
#include "tests/support/bench.h"
#include "tests/support/pretend_gpu.h"
#include "workloads/network/collective_blame.h"

#define BRIEF "collective device=pretend:all min_size=1000 max_size=16KiB max_time=1ms"
#define ONE_ROW BRIEF " max_size=1000 operation="
#define IMPATIENT BRIEF " timeout=2s"

enum {
    POLLS = 6000,
    NOBODY = -1,
};

static const char *const operations[] = {"all_reduce", "all_gather", "reduce_scatter",
                                         "all_to_all"};
static int64_t rank_that_hangs = NOBODY;
static size_t check_stride = 1;

static int launch_fill(const void *arguments, void *stream)
{
    const struct sb_collective_job *job = arguments;
    (void)stream;
    find_range(job->input, job->slots * job->input_values * sizeof(float));
    find_range(job->output, job->slots * job->output_values * sizeof(float));
    if (job->rank == rank_that_hangs)
        sleep(100);
    sb_collective_fill(job, 0, 1);
    return 0;
}

static int launch_check(const void *arguments, void *stream)
{
    const struct sb_collective_job *job = arguments;
    (void)stream;
    job->tallies->compared += sb_collective_check(job, job->tallies, 0, check_stride);
    return 0;
}

static const struct sb_kernel_table kernels = {
    .tasks = {[SB_KERNEL_COLLECTIVE_FILL] = {.cuda = launch_fill},
              [SB_KERNEL_COLLECTIVE_CHECK] = {.cuda = launch_check}},
};

static void assert_no_child(void)
{
    ck_assert_int_eq(waitpid(-1, NULL, WNOHANG), -1);
}

static void run_on(struct bench *bench, unsigned count, const char *line)
{
    gpus = count;
    bench_prepare(bench, line);
    bench->ran = bench->workload->run(bench->params, &bench->results, &bench->error);
}

static void assert_error(const struct sb_error *error, enum sb_error_kind kind, const char *start,
                         const char *end)
{
    assert_contains(error->message, start);
    assert_contains(strstr(error->message, start), end);
    ck_assert_int_eq(error->kind, kind);
}

static void assert_failed(struct bench *bench, enum sb_error_kind kind, const char *start,
                          const char *end)
{
    ck_assert(!bench->ran && !bench->results.rows);
    assert_error(&bench->error, kind, start, end);
    assert_no_child();
    bench_release(bench);
}

static void assert_wrong(struct bench *bench, const char *start, const char *end)
{
    ck_assert_msg(bench->ran, "%s", bench->error.message);
    ck_assert_uint_eq(bench->results.failed, (size_t)cJSON_GetArraySize(bench->results.rows));
    assert_error(&bench->results.failure, SB_ERROR_EVIDENCE, start, end);
    SB_JSON_EACH (row, bench->results.rows)
        ck_assert(!sb_json_get(row, "bus_gb_per_s") && !sb_json_get(row, "time_us"));
    bench_release(bench);
}

static void assert_took_part(const cJSON *row, double hosts, double devices, double ranks)
{
    ck_assert_double_eq(sb_json_get_number(row, "hosts"), hosts);
    ck_assert_double_eq(sb_json_get_number(row, "gpus"), devices);
    ck_assert_double_eq(sb_json_get_number(row, "ranks"), ranks);
}

/* What the stand-in has noted of a rank, once it has. */
static struct sb_excerpt notes_of(int rank)
{
    struct sb_excerpt notes = {0};
    char name[32];
    snprintf(name, sizeof name, "rank%d", rank);
    for (int poll = 0; poll < POLLS; poll++, sb_clock_sleep(0.01)) {
        FILE *file = fopen(name, "re");
        size_t length = file ? fread(notes.text, 1, sizeof notes.text - 1, file) : 0;
        if (file && fclose(file) == 0 && length)
            return notes;
    }
    ck_abort_msg("rank %d has not joined", rank);
    return notes;
}

START_TEST(rows_count_bytes_and_bandwidth_as_nccl_tests_does)
{
    const double sizes[] = {1000, 4000, 16000, 16384}, thirds[] = {960, 3984, 15984, 16368};
    struct bench bench;
    size_t index = 0;
    run_on(&bench, 3, BRIEF " iterations=5");
    bench_assert_recorded(&bench, 16);
    SB_JSON_EACH (row, bench.results.rows) {
        double moved = (index < 4 ? sizes : thirds)[index % 4];
        double rate = moved / sb_json_get_number(row, "time_us") / 1e3;
        ck_assert_str_eq(sb_json_get_text(row, "operation"), operations[index / 4]);
        ck_assert_double_eq(sb_json_get_number(row, "size_bytes"), sizes[index % 4]);
        ck_assert_double_eq(sb_json_get_number(row, "moved_bytes"), moved);
        ck_assert_double_eq_tol(sb_json_get_number(row, "algorithm_gb_per_s") / rate, 1, 1e-3);
        ck_assert_double_eq_tol(sb_json_get_number(row, "bus_gb_per_s") / rate,
                                index++ < 4 ? 4.0 / 3 : 2.0 / 3, 1e-3);
        ck_assert_double_eq(sb_json_get_number(row, "iterations"), 5);
        ck_assert_str_eq(sb_json_get_text(row, "nccl_version"), "2.13.5");
        assert_took_part(row, 1, 3, 3);
    }
    ck_assert_ptr_null(strstr(notes_of(2).text, "NCCL_"));
    assert_no_child();
    bench_release(&bench);
}
END_TEST

/* That rank sleeps for 20 ms after the others have left, so load cannot make this fail. */
START_TEST(the_slowest_rank_counts)
{
    struct bench bench;
    setenv("FAKE_NCCL_FAULT", "lag 1", 1);
    run_on(&bench, 3, ONE_ROW "all_reduce iterations=1");
    bench_assert_recorded(&bench, 1);
    ck_assert_double_ge(sb_json_get_number(bench.results.rows->child, "time_us"), 20000);
    bench_release(&bench);
}
END_TEST

START_TEST(sums_are_exact_in_any_order_with_many_ranks)
{
    const struct sb_collective_job job = {.ranks = _i ? 100000 : 2, .seed = 7};
    for (size_t place = 0; place < 20; place++) {
        float sum = 0, value;
        for (uint32_t i = 0; i < job.ranks; i++) {
            uint32_t rank = i * 7919 % job.ranks;
            uint32_t bits = sb_collective_sum(&job, rank, rank + 1, place);
            memcpy(&value, &bits, sizeof value);
            sum += value;
        }
        uint32_t expected = sb_collective_sum(&job, 0, job.ranks, place);
        ck_assert_mem_eq(&sum, &expected, sizeof sum);
    }
}
END_TEST

START_TEST(ranks_that_share_a_gpu_pose_as_hosts_and_keep_the_users_settings)
{
    struct bench bench;
    if (_i) {
        setenv("NCCL_SOCKET_IFNAME", "eth7", 1);
        setenv("NCCL_IB_DISABLE", "0", 1);
        setenv("NCCL_HOSTID", "mine", 1);
    }
    run_on(&bench, 2, ONE_ROW "all_gather device=pretend:1 ranks_per_gpu=3");
    bench_assert_recorded(&bench, 1);
    assert_took_part(bench.results.rows->child, 1, 1, 3);
    assert_contains(notes_of(0).text, _i ? "HOSTID=mine-0\n" : "HOSTID=simbench-0\n");
    assert_contains(notes_of(2).text, _i ? "HOSTID=mine-2\n" : "HOSTID=simbench-2\n");
    assert_contains(notes_of(1).text, _i ? "IFNAME=eth7\n" : "IFNAME=lo\n");
    assert_contains(notes_of(1).text, _i ? "IB_DISABLE=0\n" : "IB_DISABLE=1\n");
    bench_release(&bench);
}
END_TEST

static const char *const damages[][4] = {
    {SB_CORRUPT_VARIABLE, "1", "failed: rank 2 (", "pretend:2): 1 of "},
    {SB_CORRUPT_VARIABLE, "input", "failed: rank ", "): 1 of "},
    {"FAKE_NCCL_FAULT", "skip 1", "failed: rank 1 (", "but was never written"},
    {"FAKE_NCCL_FAULT", "misroute 2", "failed: rank 2 (", "values are wrong"},
    {"FAKE_NCCL_FAULT", "stale 1", "failed: rank 0 (", "likewise rank 1"},
};

START_TEST(a_wrong_missing_misrouted_or_stale_value_fails_each_operation)
{
    const char *const *damage = damages[_i / SB_COLLECTIVES];
    struct bench bench;
    char line[256];
    snprintf(line, sizeof line, ONE_ROW "%s", operations[_i % SB_COLLECTIVES]);
    setenv(damage[0], damage[1], 1);
    run_on(&bench, 3, line);
    assert_wrong(&bench, damage[2], damage[3]);
}
END_TEST

START_TEST(a_wrong_block_names_its_sender_and_the_sweep_goes_on)
{
    struct bench bench;
    setenv(SB_CORRUPT_VARIABLE, "input", 1);
    run_on(&bench, 3, BRIEF " operation=all_gather");
    ck_assert_uint_eq(bench.results.failed, 4);
    assert_wrong(&bench, "rank 0 (", "number 239, from rank 2, should be");
}
END_TEST

START_TEST(a_check_that_leaves_values_out_fails)
{
    struct bench bench;
    check_stride = 2;
    run_on(&bench, 2, ONE_ROW "all_reduce");
    assert_wrong(&bench, "rank 0 (", "only 125 of 250 values were compared");
}
END_TEST

static const char *const faults[][2] = {
    {"die 1", "pretend:1): its process died of signal 9"},
    {"stop 1", "pretend:1): its heartbeat has stopped"},
    {"fail 1", "pretend:1): NCCL failed: local error: the detail"},
};

START_TEST(a_rank_that_dies_stops_or_fails_is_named_and_its_victims_are_not)
{
    struct bench bench;
    setenv("FAKE_NCCL_FAULT", faults[_i / 2][0], 1);
    if (_i % 2)
        setenv("FAKE_NCCL_EARLY", "1", 1);
    run_on(&bench, 3, IMPATIENT);
    assert_contains(bench.error.message, _i % 2 ? "joining the ranks: " : "all_reduce of 1000 B: ");
    ck_assert_ptr_null(strstr(bench.error.message, "likewise"));
    assert_failed(&bench, SB_ERROR_SYSTEM, ": rank 1 (", faults[_i / 2][1]);
}
END_TEST

START_TEST(a_rank_whose_gpu_hangs_is_named)
{
    struct bench bench;
    rank_that_hangs = 3;
    run_on(&bench, 2, IMPATIENT " ranks_per_gpu=2");
    ck_assert_ptr_null(strstr(bench.error.message, "likewise"));
    assert_failed(&bench, SB_ERROR_SYSTEM, "no progress for 2 s: rank 3 (", "pretend:1): it hangs");
}
END_TEST

START_TEST(a_failure_that_nccl_finds_later_needs_no_timeout)
{
    struct bench bench;
    setenv("FAKE_NCCL_FAULT", "cut 1", 1);
    run_on(&bench, 2, BRIEF " timeout=1h");
    assert_failed(&bench, SB_ERROR_SYSTEM, "B: rank 1 (", "NCCL failed: remote error");
}
END_TEST

/* The stand-in's calls block, so it cannot leave a rank behind as NCCL's can. */
START_TEST(the_rank_with_the_fewest_calls_is_behind_unless_it_only_waits)
{
    struct sb_collective_host hosts[] = {{"a", .ranks = 2}, {"b", .first_rank = 2, .ranks = 1}};
    struct sb_rank_report reports[] = {{SB_RANK_WAITING, .calls = 9},
                                       {SB_RANK_CALLING, .calls = 8},
                                       {_i ? SB_RANK_WAITING : SB_RANK_CALLING, .calls = 7}};
    struct sb_rank_roster roster = {pretend, true, 2, 3, hosts, reports};
    struct sb_error error;
    sb_rank_roster_mark_unfinished(&roster);
    ck_assert(!sb_rank_roster_judge(&roster, &error));
    assert_contains(error.message,
                    _i ? "no rank is missing" : "rank 2 (b, pretend:0): it did not enter");
    ck_assert_int_eq(hosts[0].trouble.kind, SB_ERROR_NONE);
    ck_assert_int_eq(hosts[1].trouble.kind, _i ? SB_ERROR_NONE : SB_ERROR_SYSTEM);
}
END_TEST

static const struct {
    unsigned gpus;
    enum sb_error_kind kind;
    const char *library, *line, *cause;
} refusals[] = {
    {1, SB_ERROR_UNSUPPORTED, "/nonexistent", BRIEF, SB_NOT_APPLICABLE "a collective needs two"},
    {2, SB_ERROR_UNSUPPORTED, "/nonexistent", BRIEF, "cannot load NCCL: /nonexistent"},
    {2, SB_ERROR_UNSUPPORTED, "libm.so.6", BRIEF, "the library lacks ncclGetVersion"},
    {3, SB_ERROR_INPUT, "", BRIEF " min_size=44", "at least 48 bytes"},
    {17, SB_ERROR_INPUT, "", BRIEF " ranks_per_gpu=64", "would have 1088 ranks"},
};

START_TEST(what_cannot_be_measured_is_refused_with_the_cause)
{
    struct bench bench;
    setenv("SIMBENCH_NCCL", refusals[_i].library, 1);
    run_on(&bench, refusals[_i].gpus, refusals[_i].line);
    ck_assert(!strstr(bench.error.message, SB_NOT_APPLICABLE) == (_i > 0));
    assert_failed(&bench, refusals[_i].kind, "", refusals[_i].cause);
}
END_TEST

/* A host in a process of its own. */
struct host {
    pid_t pid;
    struct sb_error *error; /* shared; its kind stays zero if it ends well */
};

static void form_group(const char *hosts)
{
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    char port[8];
    int probe = socket(AF_INET, SOCK_STREAM, 0);
    ck_assert(probe >= 0 && bind(probe, (struct sockaddr *)&address, size) == 0 &&
              getsockname(probe, (struct sockaddr *)&address, &size) == 0 && close(probe) == 0);
    snprintf(port, sizeof port, "%d", ntohs(address.sin_port));
    setenv(SB_GROUP_HOSTS_VARIABLE, hosts, 1);
    setenv(SB_GROUP_PORT_VARIABLE, port, 1);
    setenv(SB_GROUP_KEY_VARIABLE, "0123456789abcdef0123456789abcdef", 1);
    setenv(SB_GROUP_RANK_VARIABLE, "0", 1);
}

/* `variable` is set on that host alone, unless it is NULL. */
static struct host start_host(const char *rank, unsigned count, const char *line,
                              const char *variable, const char *value)
{
    struct sb_error *error = sb_companion_share(sizeof *error, &(struct sb_error){0});
    pid_t pid = fork();
    ck_assert(error && pid >= 0);
    if (pid)
        return (struct host){pid, error};
    struct bench bench;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGTERM, SIG_DFL);
    setenv(SB_GROUP_RANK_VARIABLE, rank, 1);
    if (variable)
        setenv(variable, value, 1);
    run_on(&bench, count, line);
    if (!bench.ran)
        *error = bench.error;
    _exit(bench.results.rows || waitpid(-1, NULL, WNOHANG) != -1);
}

static const struct sb_error *finish_host(struct host host)
{
    int status;
    ck_assert(waitpid(host.pid, &status, 0) == host.pid && status == 0);
    return host.error;
}

static void assert_ended_well(struct host host)
{
    ck_assert_msg(!finish_host(host)->kind, "%s", host.error->message);
}

START_TEST(hosts_with_different_gpus_run_together_and_the_first_has_the_rows)
{
    struct bench bench;
    form_group("127.0.0.1,127.0.0.2,127.0.0.3");
    struct host second = start_host("1", 3, BRIEF, NULL, NULL);
    struct host third = start_host("2", 1, BRIEF, NULL, NULL);
    run_on(&bench, 1, BRIEF " max_size=4000 iterations=3");
    bench_assert_recorded(&bench, 8);
    assert_took_part(bench.results.rows->child, 3, 5, 5);
    assert_ended_well(second);
    assert_ended_well(third);
    bench_release(&bench);
}
END_TEST

static const struct {
    const char *variable, *value;
    enum sb_error_kind kind;
    const char *cause;
} troubles[] = {
    {SB_CORRUPT_VARIABLE, "1", SB_ERROR_EVIDENCE, "rank 2 (127.0.0.2, pretend:1): 1 of 250 values"},
    {"FAKE_NCCL_FAULT", "die 2", SB_ERROR_SYSTEM,
     "rank 2 (127.0.0.2, pretend:1): its process died"},
    {"FAKE_NCCL_FAULT", "stop 1", SB_ERROR_SYSTEM, "rank 1 (127.0.0.2, pretend:0): its heartbeat"},
    {"NCCL_COMM_BLOCKING", "0", SB_ERROR_UNSUPPORTED, "pretend:0): under NCCL_COMM_BLOCKING=0"},
    {"SIMBENCH_NCCL", "/nonexistent", SB_ERROR_UNSUPPORTED, "(127.0.0.2, pretend:0): cannot load"},
};

START_TEST(only_the_first_host_and_the_one_in_trouble_fail)
{
    const char *line = ONE_ROW "all_reduce timeout=2s";
    struct bench bench;
    form_group("127.0.0.1,127.0.0.2,127.0.0.3");
    struct host sick = start_host("1", 2, line, troubles[_i].variable, troubles[_i].value);
    struct host sound = start_host("2", 1, line, NULL, NULL);
    run_on(&bench, 1, line);
    assert_error(finish_host(sick), troubles[_i].kind, "", troubles[_i].cause);
    assert_ended_well(sound);
    if (troubles[_i].kind == SB_ERROR_EVIDENCE)
        assert_wrong(&bench, "", troubles[_i].cause);
    else
        assert_failed(&bench, troubles[_i].kind, "", troubles[_i].cause);
}
END_TEST

START_TEST(a_hang_that_no_rank_explains_blames_no_host)
{
    struct bench bench;
    form_group("127.0.0.1,127.0.0.2");
    struct host second = start_host("1", 1, IMPATIENT, "FAKE_NCCL_FAULT", "hang 1");
    run_on(&bench, 1, IMPATIENT);
    assert_ended_well(second);
    assert_failed(&bench, SB_ERROR_SYSTEM, "no rank is missing", "rank 1 (127.0.0.2, pretend:0)");
}
END_TEST

START_TEST(a_host_that_never_comes_is_named)
{
    struct bench bench;
    form_group("127.0.0.1,127.0.0.2,127.0.0.3");
    struct host second = start_host("1", 1, IMPATIENT, NULL, NULL);
    if (_i) {
        assert_error(finish_host(second), SB_ERROR_SYSTEM, "127.0.0.1", "did not answer");
        return;
    }
    run_on(&bench, 1, IMPATIENT);
    assert_ended_well(second);
    assert_failed(&bench, SB_ERROR_SYSTEM, "", "127.0.0.3");
}
END_TEST

static const struct {
    int host, signal;
    const char *cause;
} losses[] = {
    {0, SIGTERM, "the group's first host is gone"},
    {0, SIGSTOP, "the group's first host is gone"},
    {1, SIGKILL, "rank 1 (127.0.0.2, pretend:0): its host is gone"},
    {1, SIGSTOP, "rank 1 (127.0.0.2, pretend:0): its host is gone"},
};

START_TEST(a_host_that_vanishes_ends_the_other_and_leaves_no_rank)
{
    const char *endless = IMPATIENT " precision=0 max_time=60s";
    int lost = losses[_i].host, status;
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    form_group("127.0.0.1,127.0.0.2");
    struct host hosts[] = {start_host("0", 1, endless, NULL, NULL),
                           start_host("1", 1, endless, NULL, NULL)};
    pid_t rank = (pid_t)strtol(notes_of(lost).text, NULL, 10);
    kill(hosts[lost].pid, losses[_i].signal);
    assert_error(finish_host(hosts[!lost]), SB_ERROR_SYSTEM, "", losses[_i].cause);
    kill(hosts[lost].pid, SIGKILL);
    ck_assert_int_eq(waitpid(hosts[lost].pid, &status, 0), hosts[lost].pid);
    ck_assert_int_eq(waitpid(rank, &status, 0), rank);
    assert_no_child();
}
END_TEST

/* Of the user's settings, any would show in the stand-in's notes. */
static void use_stand_in(void)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/../fakes/libnccl.so", sb_test_program_folder());
    clearenv();
    setenv("SIMBENCH_NCCL", path, 1);
}

void sb_test_register(TCase *tests)
{
    add_pretend_gpu();
    sb_backend_add(pretend, &(struct sb_backend){"pretend", "the pretence", .is_gpu = true,
                                                 .capabilities = SB_HAS_NCCL, .kernels = &kernels});
    tcase_add_checked_fixture(tests, use_stand_in, NULL);
    tcase_add_test(tests, rows_count_bytes_and_bandwidth_as_nccl_tests_does);
    tcase_add_test(tests, the_slowest_rank_counts);
    tcase_add_loop_test(tests, sums_are_exact_in_any_order_with_many_ranks, 0, 2);
    tcase_add_loop_test(tests, ranks_that_share_a_gpu_pose_as_hosts_and_keep_the_users_settings, 0,
                        2);
    tcase_add_loop_test(tests, a_wrong_missing_misrouted_or_stale_value_fails_each_operation, 0,
                        SB_COUNT(damages) * SB_COLLECTIVES);
    tcase_add_test(tests, a_wrong_block_names_its_sender_and_the_sweep_goes_on);
    tcase_add_test(tests, a_check_that_leaves_values_out_fails);
    tcase_add_loop_test(tests, a_rank_that_dies_stops_or_fails_is_named_and_its_victims_are_not, 0,
                        2 * SB_COUNT(faults));
    tcase_add_test(tests, a_rank_whose_gpu_hangs_is_named);
    tcase_add_test(tests, a_failure_that_nccl_finds_later_needs_no_timeout);
    tcase_add_loop_test(tests, the_rank_with_the_fewest_calls_is_behind_unless_it_only_waits, 0, 2);
    tcase_add_loop_test(tests, what_cannot_be_measured_is_refused_with_the_cause, 0,
                        SB_COUNT(refusals));
    tcase_add_test(tests, hosts_with_different_gpus_run_together_and_the_first_has_the_rows);
    tcase_add_loop_test(tests, only_the_first_host_and_the_one_in_trouble_fail, 0,
                        SB_COUNT(troubles));
    tcase_add_test(tests, a_hang_that_no_rank_explains_blames_no_host);
    tcase_add_loop_test(tests, a_host_that_never_comes_is_named, 0, 2);
    tcase_add_loop_test(tests, a_host_that_vanishes_ends_the_other_and_leaves_no_rank, 0,
                        SB_COUNT(losses));
}
