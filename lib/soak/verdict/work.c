#include "soak/verdict/work.h"

#include <math.h>
#include <signal.h>
#include <string.h>

#include "soak/stacks.h"
#include "soak/traffic.h"
#include "soak/verdict/slowdown.h"

/* A shorter run shows no rhythm. */
#define LEAST_RUN_S 2.0
/* A job that ends well may first have been quiet for this share of its run. */
#define QUIET_ENDING 0.25

static const char *const absences[SB_SIGN_COUNT] = {
    [SB_SIGN_OUTPUT] = "printed nothing",    [SB_SIGN_CLIENTS] = "served no client",
    [SB_SIGN_BUSY] = "hardly computed",      [SB_SIGN_WAKING] = "only slept",
    [SB_SIGN_PROGRESS] = "made no progress",
};

static const char *stacks_note(const struct sb_soak_trial *trial)
{
    return sb_json_get_bool(trial->observed, "has_stacks") ? "; " SB_STACKS_FILE
                                                             " shows where it stood"
                                                           : "";
}

static void judge_deaths(struct sb_soak_trial *trial)
{
    SB_JSON_EACH (death, sb_json_get(trial->observed, "deaths")) {
        const char *name = sb_json_get_string(death, "name");
        double number = sb_json_get_number(death, "signal");
        bool for_memory = sb_json_get_bool(death, "out_of_memory");
        struct sb_text text = {0};
        sb_text_printf(&text, "process %.0f", sb_json_get_number(death, "pid"));
        if (name)
            sb_text_printf(&text, " (%s)", name);
        if (for_memory)
            sb_text_puts(&text, " was killed for lack of memory");
        else if (number > 0 && number < NSIG)
            sb_text_printf(&text, " died of signal %.0f (%s)", number, strsignal((int)number));
        else
            sb_text_printf(&text, " exited with status %.0f",
                           sb_json_get_number(death, "exit_code"));
        sb_soak_charge(trial, for_memory ? SB_SOAK_OUT_OF_MEMORY : SB_SOAK_CHILD_KILLED,
                       "%s after %s", text.data,
                       sb_format_duration(sb_json_get_number(death, "at_s")).text);
        sb_text_release(&text);
    }
}

static void judge_timeout(struct sb_soak_trial *trial, const char *gave_up)
{
    const struct sb_soak_options *options = trial->options;
    const char *progress = options->progress              ? "change of the progress path"
                           : options->progress_pattern    ? "new value for the progress pattern"
                           : sb_soak_is_attached(options) ? "sign of work"
                                                          : "output";
    if (strcmp(gave_up, "stall") == 0)
        sb_soak_charge(trial, SB_SOAK_STALL, "the command stalled: no %s for %s%s", progress,
                       sb_format_duration(options->stall_timeout_s).text, stacks_note(trial));
    else
        sb_soak_charge(trial, SB_SOAK_STARTUP_TIMEOUT, "the command gave no %s in its first %s%s",
                       progress, sb_format_duration(options->startup_timeout_s).text,
                       stacks_note(trial));
}

static void charge_silence(struct sb_soak_trial *trial, const struct sb_work_finding *finding)
{
    const struct sb_soak_options *options = trial->options;
    /* A pause that the user allows is no stall, and neither is one before a good end. */
    bool has_stalled = finding->work == SB_WORK_STALLED;
    bool is_excused =
        trial->ended_by_itself || options->stall_timeout_s > (has_stalled ? 0 : finding->silence_s);
    if (is_excused && (!has_stalled || finding->silence_s < QUIET_ENDING * trial->duration_s))
        return;
    struct sb_text text = {0};
    sb_text_printf(&text, "the job %s for its last %s", absences[finding->sign],
                   sb_format_duration(finding->silence_s).text);
    if (finding->longest_pause_s > 0)
        sb_text_printf(&text, ", where its longest pause had been %s",
                       sb_format_duration(finding->longest_pause_s).text);
    if (finding->sign != SB_SIGN_PROGRESS)
        sb_text_puts(&text, has_stalled ? ", and was idle"
                                        : ", though it was not idle; --progress or "
                                          "--progress-pattern would tell whether it hung");
    sb_text_puts(&text, stacks_note(trial));
    if (has_stalled)
        sb_text_printf(&text, ". If it may rest for so long, give --stall-timeout%s",
                       is_excused ? " none" : "");
    if (has_stalled && finding->is_server && !options->traffic.count)
        sb_text_puts(&text, ". If its load ended, give --traffic");
    sb_soak_charge(trial,
                   is_excused    ? SB_SOAK_IDLE
                   : has_stalled ? SB_SOAK_STALL
                                 : SB_SOAK_MAYBE_STALLED,
                   "%s", text.data);
    sb_text_release(&text);
}

static void charge_idleness(struct sb_soak_trial *trial, const struct sb_work_finding *finding)
{
    const struct sb_soak_options *options = trial->options;
    const char *failure =
        sb_json_get_string(sb_json_get(trial->observed, "traffic"), "last_failure");
    bool may_have_hung = !trial->ended_by_itself && !(options->stall_timeout_s > 0);
    if (sb_soak_names_progress(options))
        sb_soak_charge(trial, may_have_hung ? SB_SOAK_STALL : SB_SOAK_IDLE,
                       "the job made no progress at all: %s%s",
                       options->progress ? "the progress path never changed"
                                         : "no line of its output matched the progress pattern",
                       stacks_note(trial));
    else if (options->traffic.count)
        sb_soak_charge(
            trial, SB_SOAK_IDLE,
            "the server got no load from the --traffic command%s%s; see " SB_TRAFFIC_FILE,
            failure ? ", which " : "", failure ? failure : "");
    else
        sb_soak_charge(trial, SB_SOAK_IDLE,
                       "%s, so a leak could not have shown. Give a server load with --traffic "
                       "COMMAND, name the steps of a light job with --progress-pattern, or allow "
                       "an idle job with --stall-timeout none",
                       finding->is_server ? "the server got no load" : "the job was idle");
}

/* Returns whether the job worked to its end. */
static bool judge_rhythm(struct sb_soak_trial *trial, const struct sb_soak_samples *samples,
                         bool gave_up)
{
    const struct sb_rhythm *rhythm = &samples->rhythm;
    const struct sb_soak_options *options = trial->options;
    struct sb_work_finding finding =
        sb_rhythm_judge(rhythm, options, sb_rhythm_final_silence_s(rhythm));
    /* It may have stirred as it was being ended. */
    finding.work = gave_up ? SB_WORK_STALLED : finding.work;
    if (finding.work == SB_WORK_IDLE)
        charge_idleness(trial, &finding);
    else if (finding.work != SB_WORK_GOES_ON)
        charge_silence(trial, &finding);
    else if (finding.sign == SB_SIGN_WAKING && !samples->traces[SB_SOAK_FDS_SOCKET].count)
        sb_soak_charge(trial, SB_SOAK_UNOBSERVED,
                       "the job did little and its descriptors could not be read, so it may be a "
                       "server without load; run simbench as root");
    return finding.work == SB_WORK_GOES_ON;
}

/* What a server prints or writes follows its load, which is not its own doing. */
static void judge_pace(struct sb_soak_trial *trial, const struct sb_soak_samples *samples)
{
    const struct sb_soak_options *options = trial->options;
    bool is_named = sb_soak_names_progress(options);
    struct sb_slowdown slowdown;
    if ((!options->progress_pattern &&
         samples->rhythm.beats[SB_SIGN_CLIENTS].count > samples->row_count / 100 &&
         !options->traffic.count && !(samples->traces[SB_SOAK_FDS_GPU].peak > 0)) ||
        (!is_named && isinf(options->stall_timeout_s)) ||
        !sb_slowdown_find(&samples->traces[SB_SOAK_PROGRESS], options->warmup_s, &slowdown))
        return;
    sb_soak_charge(
        trial, SB_SOAK_SLOWDOWN,
        "the rate of %s fell by %.0f%%, from %s to %s a minute, after about %s and did "
        "not recover%s",
        is_named ? "progress" : "its usual lines of output",
        100 * (1 - slowdown.after_per_s / slowdown.before_per_s),
        sb_format_figure(60 * slowdown.before_per_s).text,
        sb_format_figure(60 * slowdown.after_per_s).text,
        sb_format_duration(round(slowdown.from_s)).text,
        is_named ? ""
                 : ". If those lines are not even steps, name a counter with --progress-pattern");
}

/* Returns whether the server came up. */
static bool judge_traffic(struct sb_soak_trial *trial, const struct sb_soak_samples *samples)
{
    const cJSON *traffic = sb_json_get(trial->observed, "traffic");
    const char *failure = sb_json_get_string(traffic, "last_failure");
    double failures = sb_json_get_number(traffic, "failures");
    bool is_up = !trial->options->ready.count || sb_json_get_number(traffic, "ready_s") >= 0;
    bool has_served = samples->rhythm.beats[SB_SIGN_CLIENTS].count > 2 ||
                      !(samples->traces[SB_SOAK_TCP_LISTENERS].peak > 0);
    if (!is_up && !trial->ended_by_itself)
        sb_soak_charge(
            trial, SB_SOAK_STARTUP_TIMEOUT,
            "the server never became ready: the --ready command %s; see " SB_TRAFFIC_FILE,
            failure ? failure : "did not end");
    else if (!is_up)
        sb_soak_charge(trial, SB_SOAK_IDLE, "the server ended before it was ready");
    else if (failures > 0)
        sb_soak_charge(trial, has_served ? SB_SOAK_TRAFFIC_FAILED : SB_SOAK_IDLE,
                       "the --traffic command failed %.0f time%s: it %s; see " SB_TRAFFIC_FILE,
                       failures, failures > 1 ? "s" : "", failure ? failure : "failed");
    return is_up;
}

void sb_soak_judge_work(struct sb_soak_trial *trial, const struct sb_soak_samples *samples,
                        cJSON *warnings)
{
    const struct sb_soak_options *options = trial->options;
    const cJSON *launcher = sb_json_get(trial->observed, "launcher");
    const char *gave_up = sb_json_get_string(trial->observed, "gave_up");
    bool has_timed_out = gave_up && (options->stall_timeout_s > 0 || strcmp(gave_up, "stall") != 0);
    judge_deaths(trial);
    if (has_timed_out)
        judge_timeout(trial, gave_up);
    if (launcher)
        sb_soak_charge(trial, SB_SOAK_UNOBSERVED,
                       "%s hands the work to processes that simbench could not follow, so a leak "
                       "there would go unseen; %s",
                       sb_json_get_text(launcher, "name"), sb_json_get_text(launcher, "advice"));
    if (isinf(options->stall_timeout_s))
        sb_json_add_string(warnings, NULL,
                           "the stall timeout is none, so a hang could have gone unnoticed");
    else if (options->duration_s > 0 &&
             fmax(options->stall_timeout_s, options->startup_timeout_s) >= options->duration_s)
        sb_json_add_string(warnings, NULL,
                           "the stall or startup timeout is not shorter than the duration, so a "
                           "hang could have gone unnoticed");
    if (trial->ended_by_itself && trial->duration_s < LEAST_RUN_S &&
        options->duration_s > LEAST_RUN_S && !trial->reasons[SB_SOAK_COMMAND_FAILED].length &&
        !sb_soak_is_attached(options))
        sb_json_add_string(warnings, NULL,
                           "the command ended at once. If its work goes on in the background, keep "
                           "it in the foreground, or start it first and watch it with --pid");
    if (!judge_traffic(trial, samples) || has_timed_out || samples->last_s < LEAST_RUN_S)
        return;
    /* Of a launcher's work, only the output is seen. */
    bool is_seen = !launcher || sb_soak_names_progress(options);
    if (isinf(options->stall_timeout_s) || !is_seen || judge_rhythm(trial, samples, gave_up))
        judge_pace(trial, samples);
}
