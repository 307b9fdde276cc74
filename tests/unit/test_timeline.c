/* A timeline where things go wrong: tangled views, failed replays, other processes, a full disk. */
#define BACKEND SIMRT_CPU
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "tests/support/graph_handles.h"

#define TRACED(mode) ((struct simrt_flow_options){mode, .trace_path = "trace.json"})

static cJSON *read_events(const char *path)
{
    struct sb_error cause;
    cJSON *root = sb_json_read_file(path, 64 << 20, &cause);
    ck_assert_msg(root, "%s", cause.message);
    cJSON *events = cJSON_DetachItemFromObject(root, "traceEvents");
    cJSON_Delete(root);
    return events;
}

static size_t count_tasks(const char *path)
{
    cJSON *events = read_events(path);
    size_t count = 0;
    SB_JSON_EACH (event, events)
        count += strcmp(sb_json_get_text(event, "cat"), "task") == 0;
    cJSON_Delete(events);
    return count;
}

static void run_traced(size_t tasks)
{
    struct rig *rig = open_rig(TRACED(SIMRT_STREAMING));
    for (size_t i = 0; i < tasks; i++)
        assert_done(try_bytes(rig, SIMRT_IN_OUT, 0, 1));
    assert_done(simrt_flow_wait(rig->flow, &error));
    close_rig(rig);
}

/* The last task reads what task 0 wrote, and names task 1. */
START_TEST(dependencies_outlast_a_tangle_of_other_views)
{
    enum {
        TANGLED = 2000,
    };
    struct rig *rig = open_rig(TRACED((unsigned)_i));
    assert_done(try_bytes(rig, SIMRT_OUT, 60000, 1) && try_bytes(rig, SIMRT_OUT, 60001, 1));
    for (size_t i = 0; i < TANGLED; i++)
        assert_done(try_bytes(rig, SIMRT_IN, i, 1024));
    assert_done(
        try_with(rig, MIX, 60000, (struct simrt_submit_options){&(simrt_task_id){1}, 1, 0}, NULL) &&
        simrt_flow_wait(rig->flow, &error));
    close_rig(rig);
    cJSON *events = read_events("trace.json");
    const cJSON *last = sb_json_get(find_slice(events, "task", 1, TANGLED + 2), "args");
    const cJSON *summary = cJSON_GetArrayItem(events, cJSON_GetArraySize(events) - 1);
    ck_assert_int_eq(cJSON_GetArraySize(sb_json_get(last, "after")), 2);
    ck_assert(sb_json_get_number(sb_json_get(summary, "args"), "tangles") > 0);
    cJSON_Delete(events);
}
END_TEST

START_TEST(a_failed_replay_shows_no_task_behind_the_failure)
{
    struct rig *rig = open_rig(TRACED(SIMRT_WHOLE));
    assert_done(try_kernel(rig, CHECK, SIMRT_IN, 0) && try_bytes(rig, SIMRT_OUT, 0, 99) &&
                try_bytes(rig, SIMRT_OUT, 1, 9));
    struct simrt_graph *graph = capture(rig);
    for (unsigned char fails = 0; fails < 2; fails++) {
        set_byte(rig, 0, fails);
        assert_done(simrt_graph_replay(graph, &error));
        ck_assert(simrt_graph_wait(graph, &error) == !fails);
    }
    release_graph(graph);
    close_rig(rig);
    ck_assert_uint_eq(count_tasks("trace.json"), 1);
}
END_TEST

START_TEST(a_second_process_gets_a_file_of_its_own)
{
    char path[64];
    int status = 1;
    run_traced(3);
    pid_t child = fork();
    if (child == 0) {
        run_traced(30);
        run_traced(5);
        _exit(0);
    }
    ck_assert(waitpid(child, &status, 0) == child && status == 0);
    run_traced(4);
    snprintf(path, sizeof path, "trace.%d.json", child);
    ck_assert_uint_eq(count_tasks("trace.json"), 7);
    ck_assert_uint_eq(count_tasks(path), 35);
}
END_TEST

START_TEST(a_flow_that_does_not_fit_leaves_the_file_whole)
{
    struct rlimit usual;
    ck_assert(signal(SIGXFSZ, SIG_IGN) != SIG_ERR && getrlimit(RLIMIT_FSIZE, &usual) == 0);
    ck_assert(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 20, usual.rlim_max}) == 0);
    run_traced(3);
    run_traced(4000);
    run_traced(2);
    ck_assert_uint_eq(count_tasks("trace.json"), 5);
}
END_TEST

START_TEST(a_path_serves_one_format_and_must_be_a_file)
{
    struct rig *rig = open_rig(TRACED(SIMRT_WHOLE));
    assert_refused(try_flow(rig->engine, (struct simrt_flow_options){.dot_path = "trace.json"}),
                   SIMRT_INVALID, "two paths");
    assert_refused(try_flow(rig->engine, (struct simrt_flow_options){.trace_path = "/dev/null"}),
                   SIMRT_INVALID, "not a regular file");
    close_rig(rig);
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_loop_test(tests, dependencies_outlast_a_tangle_of_other_views, 0, 2);
    tcase_add_test(tests, a_failed_replay_shows_no_task_behind_the_failure);
    tcase_add_test(tests, a_second_process_gets_a_file_of_its_own);
    tcase_add_test(tests, a_flow_that_does_not_fit_leaves_the_file_whole);
    tcase_add_test(tests, a_path_serves_one_format_and_must_be_a_file);
}
