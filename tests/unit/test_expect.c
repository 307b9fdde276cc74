#include <signal.h>
#include <time.h>

#include "base/signals.h"
#include "core/clock.h"
#include "host/expect.h"
#include "host/sections.h"
#include "tests/support/fake_nvml.h"

#define ONE(text) ((struct sb_strings){(const char *[]){text}, 1})

static struct sb_prober prober;
static struct sb_text reason;

static const char known[] =
    "{'cpu': {'name': 'AMD EPYC 9654'}, 'memory': {'total_bytes': 4096},"
    " 'gpus': {'count': 2, 'devices': [{'name': 'NVIDIA H200', 'answers': true},"
    "                                  {'name': 'NVIDIA L4', 'answers': true}]},"
    " 'repo': {'root': 'r', 'commit': 'abcdef12', 'clean': true, 'changes': []}}";
static const char lost[] = "{'gpus': {'count': 1, 'devices': [{'name': null, 'answers': false}]}}";
static const char dirty[] = "{'repo': {'root': 'r', 'clean': false, 'changes': ['?? a', '?? b']}}";

static const struct {
    const char *inventory;
    struct sb_expectation expected;
    const char *shortfall;
} rows[] = {
    {"{}", {.gpu_count = -1}, NULL},
    {known, {"EPYC", "NVIDIA", 2, 4096, .commit = "ABCdef", .clean = true}, NULL},
    {known, {.gpu_count = -1, .cpu_model = "Xeon"}, "named like 'Xeon', found AMD EPYC 9654"},
    {known, {.gpu_count = -1, .gpu_name = "H200"}, "named like 'H200', found NVIDIA L4"},
    {known, {.gpu_count = 1}, "expected 1 GPU, found 2"},
    {known, {.gpu_count = 0, .min_memory_bytes = 4097}, "found 2; expected at least"},
    {known, {.gpu_count = -1, .commit = "cdef"}, "expected commit cdef, but 'r' is at abcdef12"},
    {known, {.gpu_count = -1, .commit = "abcdef123"}, "is at abcdef12"},
    {known, {.gpu_count = -1, .commit = ""}, "is at abcdef12"},
    {dirty, {.gpu_count = -1, .clean = true}, "'r' has changes: ?? a and more"},
    {lost, {.gpu_count = 1}, "GPU 0 of NVML's list does not answer"},
    {lost, {.gpu_count = -1, .gpu_name = "H200"}, "found one of unknown name"},
    {"{'gpus': {'count': 0}}", {.gpu_count = 0}, NULL},
    {"{'gpus': {'count': 0}}", {.gpu_count = -1, .gpu_name = "H200"}, "'H200', found 0"},
    {"{}", {.gpu_count = 0}, "the GPUs cannot be listed"},
    {"{}", {.gpu_count = -1, .cpu_model = "n"}, "found one of unknown name"},
    {"{}", {.gpu_count = -1, .min_memory_bytes = 1}, "cannot be read"},
    {"{}", {.gpu_count = -1, .commit = "ab"}, "is unknown"},
    {"{}", {.gpu_count = -1, .clean = true}, "is unknown"},
};

/* `shortfall` is NULL if it should be met. */
static void assert_verdict(bool met, const char *shortfall)
{
    ck_assert_msg(met == !shortfall, "met: %d, reason: %s", met, sb_text_string(&reason));
    if (shortfall)
        assert_contains(sb_text_string(&reason), shortfall);
    else
        ck_assert_uint_eq(reason.length, 0);
    sb_text_release(&reason);
}

START_TEST(an_expectation_needs_positive_evidence)
{
    struct sb_error error;
    char *text = sb_arena_strdup(&prober.arena, rows[_i].inventory);
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    cJSON *inventory = sb_json_parse("test", text, strlen(text), &error);
    ck_assert_msg(inventory, "%s", error.message);
    assert_verdict(sb_expectation_is_met(&rows[_i].expected, inventory, &reason),
                   rows[_i].shortfall);
    cJSON_Delete(inventory);
}
END_TEST

static void require(struct sb_requirements required, struct sb_strings env, const char *shortfall)
{
    assert_verdict(sb_requirements_are_met(&required, "work", &env, &reason), shortfall);
}

START_TEST(programs_and_files_are_found_as_the_case_would)
{
    struct sb_strings none = {0}, paths = {(const char *[]){"PATH=no", "PATH=bin", "PATHS=no"}, 3};
    sb_test_write("work/bin/tool", "");
    require((struct sb_requirements){0}, none, NULL);
    require((struct sb_requirements){.files = ONE("bin/tool")}, none, NULL);
    require((struct sb_requirements){.files = ONE("tool")}, none, "'work/tool': No such file");
    require((struct sb_requirements){.programs = ONE("bin/tool")}, none, "not an executable file");
    ck_assert_int_eq(chmod("work/bin/tool", 0755), 0);
    require((struct sb_requirements){.programs = ONE("tool")}, paths, NULL);
    require((struct sb_requirements){.programs = ONE("sh")}, none, NULL);
    require((struct sb_requirements){.programs = ONE("sh")}, paths, "'sh', which is not on PATH");
}
END_TEST

START_TEST(flags_modules_and_memory_are_this_hosts)
{
    struct sb_strings none = {0}, flags = sb_probe_cpu_flags(&prober);
    struct sb_strings modules = sb_probe_modules(&prober);
    require((struct sb_requirements){.cpu_flags = flags, .loaded_modules = modules}, none, NULL);
    require((struct sb_requirements){.cpu_flags = ONE("ss e")}, none, "the CPU flag 'ss e'");
    require((struct sb_requirements){.loaded_modules = ONE("no-such")}, none, "module 'no_such'");
    require((struct sb_requirements){.min_memory_bytes = 1ULL << 61}, none, "requires at least");
}
END_TEST

START_TEST(only_the_gpus_that_the_case_sees_count)
{
    struct sb_strings none = {0};
    sb_test_fake_nvml("2");
    require((struct sb_requirements){.gpus = 2}, none, NULL);
    require((struct sb_requirements){.gpus = 3}, none, "requires 3 GPUs, found 2");
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    require((struct sb_requirements){.gpus = 1}, none,
            "requires 1 GPU, found 0 of the host's 2 with CUDA_VISIBLE_DEVICES=''");
    require((struct sb_requirements){.gpus = 1}, ONE("CUDA_VISIBLE_DEVICES=1"), NULL);
    setenv("FAKE_NVML_INIT", "18", 1);
    require((struct sb_requirements){.gpus = 1}, ONE("CUDA_VISIBLE_DEVICES=1"),
            "cannot be listed: NVML cannot start: Driver/library version mismatch");
}
END_TEST

START_TEST(the_wait_for_a_busy_gpu_is_bounded)
{
    sb_test_fake_nvml("2");
    setenv("FAKE_NVML_REVERSE", "1", 1);
    setenv("FAKE_NVML_BUSY", "1", 1);
    double started_s = sb_clock_now_s();
    assert_verdict(sb_gpus_wait_idle(NULL, 0.3, &reason), "pid 4242 on " FAKE_UUID(1));
    ck_assert_double_ge(sb_clock_now_s() - started_s, 0.3);
    assert_verdict(sb_gpus_wait_idle(&ONE("CUDA_VISIBLE_DEVICES=1"), 0, &reason), "still busy");
    assert_verdict(sb_gpus_wait_idle(&ONE("CUDA_VISIBLE_DEVICES=0"), 0, &reason), NULL);

    /* With two models, the ordinal could be either. */
    setenv("FAKE_NVML_NAMES", "A,B", 1);
    assert_verdict(sb_gpus_wait_idle(&ONE("CUDA_VISIBLE_DEVICES=0"), 0, &reason), "still busy");
    setenv("FAKE_NVML_MIG", "1", 1);
    assert_verdict(sb_gpus_wait_idle(NULL, 0, &reason), NULL);
}
END_TEST

START_TEST(the_wait_ends_when_the_gpu_is_free)
{
    time_t free_at = time(NULL) + 2;
    sb_test_fake_nvml("1");
    setenv("FAKE_NVML_BUSY", "0", 1);
    setenv("FAKE_NVML_BUSY_UNTIL", sb_arena_printf(&prober.arena, "%lld.1", (long long)free_at), 1);
    assert_verdict(sb_gpus_wait_idle(NULL, 600, &reason), NULL);
    ck_assert_int_ge(time(NULL), free_at);
}
END_TEST

START_TEST(a_stop_signal_ends_the_wait)
{
    sb_test_fake_nvml("1");
    setenv("FAKE_NVML_BUSY", "0", 1);
    sb_signals_catch();
    raise(SIGTERM);
    assert_verdict(sb_gpus_wait_idle(NULL, 600, &reason), "was interrupted");
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_loop_test(tests, an_expectation_needs_positive_evidence, 0, SB_COUNT(rows));
    tcase_add_test(tests, programs_and_files_are_found_as_the_case_would);
    tcase_add_test(tests, flags_modules_and_memory_are_this_hosts);
    tcase_add_test(tests, only_the_gpus_that_the_case_sees_count);
    tcase_add_test(tests, the_wait_for_a_busy_gpu_is_bounded);
    tcase_add_test(tests, the_wait_ends_when_the_gpu_is_free);
    tcase_add_test(tests, a_stop_signal_ends_the_wait);
}
