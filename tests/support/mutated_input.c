#include "tests/support/mutated_input.h"

#include <math.h>
#include <string.h>

#include "contract/contract.h"

#define METRIC(unit, keys)                                                                         \
    "{`metrics`: [{`name`: `m`, `unit`: `" unit "`, `better`: `lower`, `max`: 1e300, " keys "}]}"

static const char *const contracts[] = {
    METRIC("s", "`records`: `/a/*/r`, `column`: `time`, `by`: [`$/a/*/name`, `$/a/*`, `/p/*`]"),
    METRIC("ms", "`records`: ``, `column`: `real_time`, `by`: [`name`], `skip_until`: `^[{]`"),
    METRIC("MB/s", "`pointer`: `/a/1/value`, `thousands`: `.`"),
    METRIC("s", "`column`: `time`, `by`: [`name`], `unique`: [`name`]"),
    METRIC("1/s", "`column`: `v`, `delimiter`: `;`, `unit_column`: `u`, `optional`: true"),
    METRIC("us", "`pattern`: `^([^ ]+) +time: +[0-9.]+ +([0-9.]+) ms`, `by`: [`n`]"),
    METRIC("s", "`pattern`: `([0-9.]+) ?\xc2\xb5?s`"),
    METRIC("GiB/s", "`pattern`: `=(?<value>\\\\S+)`, `headings`: [`^# (?<unit>.*)`]"),
    METRIC("Mcell/s", "`pattern`: `v ([0-9]+)`, `thousands`: ` `"),
};

const char *const sb_test_samples[] = {
    "{\"a\": [{\"r\": [{\"time\": \"1.5 ms\", \"p\": {\"n\": 1}}], \"name\": \"\\u00e9\"}], \"x\": "
    "NaN}",
    "hello\n{\"name\": \"a\", \"real_time\": 1e3, \"time_unit\": \"us\"}\n{\"name\": 2, "
    "\"real_time\": 4}",
    "{\"a\": [\"\\u0000\", {\"value\": \"1.234,5\", \"unit\": \"Gbit/s\"}]}",
    "name,time,unit,package\r\n\"a,\"\"b\",1:02.5,,x\r\nb,\"1,234.5\",ms,y\r\n",
    "\xef\xbb\xbfv;u\n3277k;ops/min\nN/A;\n\x1b[1m2\x1b[0m;s/it\n",
    "pkg: x\na  time: 1 2.5 ms\nlong\n   time: 1 1,000.5 s\r\x1b[K   time: 2 3 \xc2\xb5s\n",
    "real 1m2.5s\nreal 2 s\b\b\b3 s\n\x1b[1A\x1b[2Kreal 4 \xc2\xb5s\n",
    "# MB/s\na=1.5 b=2GiB/s c=\xe2\x88\x92"
    "3 \xc2\xb1 1 [kB/s]\n",
    "v 1 234 Gcell/s\nv 12 M cells per second\n",
    NULL,
};

static const char *find_flaw(const struct sb_judgement *judgement)
{
    struct sb_text shown = {0};
    const char *flaw = judgement->violation_count || judgement->measurement_count
                           ? NULL
                           : "it passed without a figure";
    for (size_t i = 0; i < judgement->measurement_count; i++) {
        const struct sb_measurement *found = &judgement->measurements[i];
        if (!isfinite(found->value) || !(found->step >= 0) ||
            !sb_utf8_is_valid(found->coordinate, strlen(found->coordinate)))
            flaw = "a figure is not finite, or its coordinate is no text";
    }
    for (size_t i = 0; i < judgement->violation_count; i++, shown.length = 0) {
        const char *message = judgement->violations[i].message;
        sb_text_add_printable(&shown, message, strlen(message));
        if (shown.length != strlen(message))
            flaw = "a message is not printable";
    }
    sb_text_release(&shown);
    return flaw;
}

const char *sb_test_judge_bytes(size_t choice, const char *bytes, size_t length, size_t *figures)
{
    struct sb_faults faults = {0};
    struct sb_judgement judgement = {0};
    struct sb_error error;
    char *text = sb_arena_strdup(&faults.arena, contracts[choice % SB_COUNT(contracts)]);
    for (char *quote = text; (quote = strchr(quote, '`')) != NULL;)
        *quote = '"';
    struct sb_contract *contract =
        sb_contract_read(sb_faults_parse(&faults, "contract", text, strlen(text)), &faults);
    bool ok = contract && sb_file_write("stdout.log", bytes, length, SB_BUFFERED, &error);
    if (ok)
        sb_contract_judge(contract, &(struct sb_scene){.case_folder = "."}, &judgement);
    const char *flaw = ok ? find_flaw(&judgement) : "it could not be judged";
    *figures = judgement.violation_count ? 0 : judgement.measurement_count;
    sb_judgement_release(&judgement);
    sb_contract_free(contract);
    sb_faults_release(&faults);
    return flaw;
}
