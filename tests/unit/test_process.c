#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/process.h"
#include "base/process_tree.h"
#include "base/signals.h"
#include "core/clock.h"
#include "tests/support/suite.h"

static struct sb_arena arena;
static struct sb_error error;
static struct sb_text output[2];
static struct sb_process_result result;

static bool keep(void *context, enum sb_stream stream, const char *bytes, size_t length,
                 struct sb_error *failure)
{
    (void)context;
    (void)failure;
    sb_text_add(&output[stream], bytes, length);
    return true;
}

static struct sb_process command = {.timeout_s = 100, .exit_grace_s = 100, .on_output = keep};

static void use_script(const char *script)
{
    static const char *argv[] = {"sh", "-c", NULL, NULL};
    argv[2] = script;
    command.argv = argv;
}

/* We are a subreaper by now, so anything that escaped its keeper would be our child. */
static void assert_nothing_is_left(void)
{
    ck_assert(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
}

static void run(enum sb_process_end end, const char *description)
{
    struct sb_text text = {0};
    ck_assert_msg(sb_process_run(&command, &result, &error), "%s", error.message);
    sb_process_describe(&command, &result, &text);
    const char *described = sb_text_finish(&text, &arena);
    assert_contains(described, description);
    ck_assert_int_eq(result.end, end);
    ck_assert(sb_process_succeeded(&result) == (strcmp(described, "exited with status 0") == 0));
    assert_nothing_is_left();
}

static void run_script(const char *script, enum sb_process_end end, const char *description)
{
    use_script(script);
    run(end, description);
}

START_TEST(each_way_to_end_is_told_apart)
{
    signal(SIGCHLD, SIG_IGN); /* as some launchers leave it */
    run_script("exit 0", SB_PROCESS_EXITED, "exited with status 0");
    run_script("exit 127", SB_PROCESS_EXITED, "exited with status 127");
    run_script("kill -9 $$", SB_PROCESS_SIGNALLED, "died of signal 9");
    run_script("kill 0", SB_PROCESS_SIGNALLED, "died of signal 15");
    command.argv = (const char *[]){"./missing", NULL};
    run(SB_PROCESS_NOT_STARTED, "could not start './missing': No such file");
    sb_test_write("missing", "");
    run(SB_PROCESS_NOT_STARTED, "Permission denied");
    command.cwd = "nowhere";
    run(SB_PROCESS_NO_CWD, "the folder 'nowhere': No such file");
}
END_TEST

START_TEST(the_command_gets_its_folder_environment_and_empty_input)
{
    sb_test_write("d/bin/tool", "#!/bin/sh\nread -r line || echo \"$A $B\" *; echo oops >&2");
    chmod("d/bin/tool", 0700);
    setenv("A", "ours", 1);
    setenv("B", "ours", 1);
    command.cwd = "d";
    command.env = (struct sb_strings){(const char *[]){"B=first", "PATH=bin", "B=last"}, 3};
    command.argv = (const char *[]){"tool", NULL};
    run(SB_PROCESS_EXITED, "status 0");
    ck_assert_str_eq(output[SB_STDOUT].data, "ours last bin\n");
    ck_assert_str_eq(output[SB_STDERR].data, "oops\n");
    ck_assert_str_eq(getenv("B"), "ours");
}
END_TEST

START_TEST(the_command_starts_with_default_signals)
{
    sb_signals_catch();
    run_script("kill -PIPE $$", SB_PROCESS_SIGNALLED, "signal 13");
    command.argv = (const char *[]){"grep", "SigBlk", "/proc/self/status", NULL};
    run(SB_PROCESS_EXITED, "status 0");
    ck_assert_str_eq(output[SB_STDOUT].data, "SigBlk:\t0000000000000000\n");
}
END_TEST

START_TEST(large_output_on_both_streams_arrives_whole)
{
    run_script("head -c 10000000 /dev/zero >&2 & head -c 10000001 /dev/zero; wait",
               SB_PROCESS_EXITED, "status 0");
    ck_assert_uint_eq(output[SB_STDERR].length, 10000000);
    ck_assert_uint_eq(output[SB_STDOUT].length, 10000001);
    ck_assert(result.user_s + result.system_s > 0 && result.max_rss_bytes > 100000);
}
END_TEST

static const char *const overstaying[] = {
    "sleep 1000",
    "trap 'exit 0' TERM; sleep 1000 & wait",
    "trap '' TERM; setsid sleep 1000 & sleep 1000",
    "kill -STOP $$",
    "kill -STOP $PPID; sleep 1000",
    "yes",
};

START_TEST(the_time_limit_ends_the_whole_tree)
{
    command.timeout_s = 0.1;
    command.on_output = NULL;
    run_script(overstaying[_i], SB_PROCESS_TIMED_OUT, "timeout of 100 ms");
    ck_assert_double_ge(result.duration_s, 0.1);
}
END_TEST

/* A keeper that was held up must not take a late exit for a timely one. */
START_TEST(an_exit_seen_after_the_time_limit_is_a_timeout)
{
    command.timeout_s = 0.05;
    run_script("kill -STOP $PPID; sleep 0.06", SB_PROCESS_TIMED_OUT, "timeout");
}
END_TEST

START_TEST(a_child_may_finish_within_the_grace)
{
    run_script("(while kill -0 $$; do sleep 0.01; done; echo late; exit 9) &", SB_PROCESS_EXITED,
               "status 0");
    ck_assert(sb_process_succeeded(&result));
    ck_assert_str_eq(output[SB_STDOUT].data, "late\n");
}
END_TEST

START_TEST(a_child_that_outlives_the_grace_is_named_and_ended)
{
    command.exit_grace_s = 0.01;
    run_script("setsid sleep 1000 & until grep -q sleep /proc/$!/comm; do :; done",
               SB_PROCESS_EXITED, "status 0 and left 1 process running (sleep)");
}
END_TEST

START_TEST(a_killed_keeper_is_no_success_and_leaves_nothing)
{
    run_script("setsid sleep 1000 & kill -9 $PPID", SB_PROCESS_LOST, "killed its keeper");
}
END_TEST

static bool interrupt_once_ready(void *context)
{
    (void)context;
    if (access("ready", F_OK) == 0)
        raise(SIGINT);
    return true;
}

START_TEST(a_stop_request_lets_the_command_clean_up_but_is_no_success)
{
    sb_signals_catch();
    command.on_tick = interrupt_once_ready;
    run_script("trap 'echo bye; exit 0' TERM; : >ready; while :; do sleep 0.01; done",
               SB_PROCESS_STOPPED, "received signal 2");
    ck_assert_str_eq(output[SB_STDOUT].data, "bye\n");
}
END_TEST

START_TEST(the_first_stop_signal_counts_and_nohup_holds)
{
    signal(SIGHUP, SIG_IGN);
    sb_signals_catch();
    raise(SIGHUP);
    raise(SIGPIPE);
    ck_assert_int_eq(sb_signals_stop_request(), 0);
    raise(SIGTERM);
    raise(SIGINT);
    ck_assert_int_eq(sb_signals_stop_request(), SIGTERM);
}
END_TEST

static bool refuse(void *context, enum sb_stream stream, const char *bytes, size_t length,
                   struct sb_error *failure)
{
    keep(context, stream, bytes, length, failure);
    return SB_FAIL(failure, SB_ERROR_SYSTEM, "the disk is full");
}

START_TEST(output_that_cannot_be_kept_ends_the_tree_and_the_call)
{
    command.on_output = refuse;
    use_script("setsid sleep 1000 & echo x; sleep 1000");
    ck_assert(!sb_process_run(&command, &result, &error));
    ck_assert_str_eq(error.message, "the disk is full");
    assert_nothing_is_left();
}
END_TEST

START_TEST(the_tree_dies_with_its_supervisor)
{
    ck_assert(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
    command.timeout_s = 1000;
    use_script("trap '' TERM; (setsid sleep 1000 &); : >ready; sleep 1000");
    pid_t supervisor = fork();
    if (supervisor == 0)
        _exit(sb_process_run(&command, &result, &error));
    while (access("ready", F_OK) != 0)
        sb_clock_sleep(0.005);
    struct sb_process_tree tree = sb_process_tree_list(getpid(), &arena);
    ck_assert(tree.count >= 4 && tree.members[0].pid == supervisor);
    ck_assert_str_eq(tree.members[1].name, "sb-keeper");

    kill(supervisor, SIGKILL);
    ck_assert(waitpid(supervisor, NULL, 0) == supervisor);
    ck_assert(waitpid(tree.members[1].pid, NULL, 0) > 0);
    assert_nothing_is_left();
}
END_TEST

START_TEST(a_process_cannot_hide_behind_its_name)
{
    command.exit_grace_s = 0;
    run_script("ln -s /bin/sh 'a) S 1 (b'; './a) S 1 (b' -c ': >ready; while :; do :; done' & "
               "until [ -e ready ]; do sleep 0.01; done",
               SB_PROCESS_EXITED, "left 1 process running (a) S 1 (b)");
}
END_TEST

static int count_descriptors(void)
{
    int count = 0;
    for (int fd = 0; fd < 256; fd++)
        count += fcntl(fd, F_GETFD) >= 0;
    return count;
}

START_TEST(no_descriptor_leaks_from_a_run)
{
    int before = count_descriptors();
    run_script("exit 0", SB_PROCESS_EXITED, "status 0");
    ck_assert_int_eq(count_descriptors(), before);
}
END_TEST

START_TEST(programs_are_found_as_exec_finds_them)
{
    sb_test_write("d/folder/tool/f", "");
    sb_test_write("d/plain/tool", "");
    sb_test_write("d/bin/tool", "");
    chmod("d/bin/tool", 0700);
    ck_assert_pstr_eq(sb_program_find("tool", "folder:plain:bin", "d", &arena), "d/bin/tool");
    ck_assert_pstr_eq(sb_program_find("tool", "/nowhere:", "d/bin", &arena), "d/bin/tool");
    ck_assert_pstr_eq(sb_program_find("bin/tool", "/nowhere", "d", &arena), "d/bin/tool");
    ck_assert_ptr_null(sb_program_find("bin/tool", "d", NULL, &arena));
    ck_assert_ptr_null(sb_program_find("", "d/bin/tool", NULL, &arena));
    unsetenv("PATH");
    ck_assert_pstr_eq(sb_program_find("sh", NULL, NULL, &arena), "/bin/sh");
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_test(tests, each_way_to_end_is_told_apart);
    tcase_add_test(tests, the_command_gets_its_folder_environment_and_empty_input);
    tcase_add_test(tests, the_command_starts_with_default_signals);
    tcase_add_test(tests, large_output_on_both_streams_arrives_whole);
    tcase_add_loop_test(tests, the_time_limit_ends_the_whole_tree, 0, SB_COUNT(overstaying));
    tcase_add_test(tests, an_exit_seen_after_the_time_limit_is_a_timeout);
    tcase_add_test(tests, a_child_may_finish_within_the_grace);
    tcase_add_test(tests, a_child_that_outlives_the_grace_is_named_and_ended);
    tcase_add_test(tests, a_killed_keeper_is_no_success_and_leaves_nothing);
    tcase_add_test(tests, a_stop_request_lets_the_command_clean_up_but_is_no_success);
    tcase_add_test(tests, the_first_stop_signal_counts_and_nohup_holds);
    tcase_add_test(tests, output_that_cannot_be_kept_ends_the_tree_and_the_call);
    tcase_add_test(tests, the_tree_dies_with_its_supervisor);
    tcase_add_test(tests, a_process_cannot_hide_behind_its_name);
    tcase_add_test(tests, no_descriptor_leaks_from_a_run);
    tcase_add_test(tests, programs_are_found_as_exec_finds_them);
}
