#include "tests/support/judging.h"

#include "base/units.h"

static struct sb_text result;

FILE *sb_test_stream(const char *bytes, size_t length)
{
    FILE *stream = fmemopen((void *)bytes, length, "r");
    ck_assert_ptr_nonnull(stream);
    return stream;
}

static struct sb_text with_quotes(const char *string)
{
    struct sb_text text = {0};
    sb_text_puts(&text, string);
    for (char *at = text.data; (at = strchr(at, '`')) != NULL;)
        *at = '"';
    return text;
}

void sb_test_write_quoted(const char *path, const char *text)
{
    struct sb_text quoted = with_quotes(text);
    sb_test_write(path, quoted.data);
    sb_text_release(&quoted);
}

static struct sb_contract *read_contract(const char *definition, struct sb_faults *faults)
{
    struct sb_text text = with_quotes(definition);
    const cJSON *root = sb_faults_parse(faults, "case.json", text.data, text.length);
    ck_assert_msg(root, "%s", faults->messages.items[0]);
    sb_text_release(&text);
    struct sb_contract *contract = sb_contract_read(root, faults);
    ck_assert((contract == NULL) == (faults->count > 0));
    sb_text_truncate(&result, 0);
    for (size_t i = 0; i < faults->messages.count; i++) {
        sb_text_separate(&result, "\n");
        sb_text_puts(&result, faults->messages.items[i]);
    }
    return contract;
}

const char *sb_test_contract_faults(const char *definition)
{
    struct sb_faults faults = {0};
    sb_contract_free(read_contract(definition, &faults));
    sb_faults_release(&faults);
    return sb_text_string(&result);
}

static void add_violation(const struct sb_violation *violation)
{
    sb_text_separate(&result, "\n");
    sb_text_printf(&result, "%s%s%s: ", violation->threshold ? "threshold " : "",
                   violation->run_time_only ? "run-time " : "", violation->artifact);
    size_t start = result.length;
    sb_text_add_printable(&result, violation->message, strlen(violation->message));
    ck_assert_str_eq(result.data + start, violation->message);
}

const char *sb_test_judge_evidence(const char *definition, const struct sb_scene *scene)
{
    struct sb_faults faults = {0};
    struct sb_judgement judgement = {0};
    struct sb_contract *contract = read_contract(definition, &faults);
    ck_assert_msg(contract, "%s", result.data);
    sb_contract_judge(contract, scene, &judgement);
    /* First, because the judgement must own its strings. */
    sb_contract_free(contract);
    sb_faults_release(&faults);

    for (size_t i = 0; i < judgement.violation_count; i++)
        add_violation(&judgement.violations[i]);
    for (size_t i = 0; i < judgement.measurement_count; i++) {
        const struct sb_measurement *measurement = &judgement.measurements[i];
        sb_text_separate(&result, "\n");
        sb_text_printf(&result, "%s[%s]=%s", measurement->metric, measurement->coordinate,
                       sb_format_number(measurement->value).text);
    }
    sb_judgement_release(&judgement);
    return sb_text_string(&result);
}

const char *sb_test_judge(const char *definition)
{
    return sb_test_judge_evidence(definition,
                                  &(struct sb_scene){.case_folder = ".", .at_run_time = true});
}

void sb_test_check_verdict(const struct sb_test_verdict *verdict)
{
    struct sb_text expected = with_quotes(verdict->expected);
    sb_test_write_quoted("stdout.log", verdict->content);
    ck_assert_str_eq(sb_test_judge(verdict->definition), expected.data);
    sb_text_release(&expected);
}
