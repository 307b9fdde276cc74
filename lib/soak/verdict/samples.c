#include "soak/verdict/samples.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/csv_read.h"
#include "contract/quantity/number.h"
#include "soak/verdict/headings.h"

/* No count or size is larger, and squares of differences stay finite. */
#define LARGEST 0x1p64
/* No process is as small, so a column that stays below it is in another unit. */
#define LEAST_MEMORY_BYTES 65536.0

struct reading {
    struct sb_soak_samples *samples;
    struct sb_csv_reader csv;
    size_t cell_of[SB_SOAK_COLUMN_COUNT];
    double scale_of[SB_SOAK_COLUMN_COUNT];
};

static bool refuse_header(const struct reading *reading, const char *lacking,
                          struct sb_error *error)
{
    struct sb_text found = {0};
    for (size_t i = 0; i < reading->csv.cell_count; i++)
        sb_text_printf(&found, "%s%s", i ? "," : "", reading->csv.cells[i].text);
    sb_error_set(error, SB_ERROR_INPUT, "the header, '%s', lacks %s",
                 sb_excerpt(sb_text_string(&found)).text, lacking);
    sb_text_release(&found);
    return false;
}

/* Looks at the raw line, since quoted cells with another separator do not even parse. */
static bool check_separator(struct sb_span header, struct sb_error *error)
{
    if (!header.text || memchr(header.text, ',', header.length))
        return true;
    const char *found = memchr(header.text, ';', header.length)    ? "semicolons"
                        : memchr(header.text, '\t', header.length) ? "tabs"
                                                                   : NULL;
    return !found || SB_FAIL(error, SB_ERROR_INPUT,
                             "cells must be separated by commas, but the header has %s", found);
}

static bool read_header(struct reading *reading, struct sb_error *error)
{
    bool *has_column = reading->samples->has_column, has_resource = false;
    bool parsed = sb_csv_read(&reading->csv, error);
    if (!check_separator(reading->csv.lines.line, error) || !parsed)
        return false;
    if (!reading->csv.cell_count)
        return SB_FAIL(error, SB_ERROR_INPUT, "the file is empty");
    for (size_t i = 0; i < reading->csv.cell_count; i++) {
        struct sb_heading heading;
        if (!sb_heading_read(reading->csv.cells[i].text, &heading, error))
            return false;
        enum sb_soak_column column = heading.column;
        if (!heading.is_known || sb_soak_columns[column].use == SB_SOAK_RECORDED)
            continue;
        if (has_column[column])
            return SB_FAIL(error, SB_ERROR_INPUT, "the header names '%s' twice",
                           sb_soak_columns[column].name);
        has_column[column] = true;
        has_resource = has_resource || sb_soak_is_resource(column);
        reading->cell_of[column] = i;
        reading->scale_of[column] = heading.scale;
    }
    if (!has_column[SB_SOAK_ELAPSED_S])
        return refuse_header(reading, "elapsed_s", error);
    return has_resource ||
           refuse_header(
               reading, "a resource: memory_bytes, rss_bytes, gpu_bytes, fds, threads or processes",
               error);
}

/* NaN if it was not sampled. */
static bool read_cell(const struct reading *reading, enum sb_soak_column column, double *value,
                      struct sb_error *error)
{
    struct sb_span cell = reading->csv.cells[reading->cell_of[column]];
    struct sb_number number = {NAN, 0};
    bool may_lack = column != SB_SOAK_ELAPSED_S;
    bool ok = (may_lack && (!cell.length || strcmp(cell.text, "N/A") == 0)) ||
              (sb_number_parse(cell.text, cell.length, &number) && number.nearest >= 0 &&
               number.nearest <= LARGEST);
    *value = number.nearest * reading->scale_of[column];
    return ok || SB_FAIL(error, SB_ERROR_INPUT,
                         "line %" PRIu64 ": %s is '%s'; expected a plain number from 0 to 2^64%s",
                         reading->csv.line, sb_soak_columns[column].name,
                         sb_excerpt_bytes(cell.text, cell.length).text,
                         may_lack ? ", or an empty cell" : "");
}

static bool read_row(const struct reading *reading, struct sb_error *error)
{
    struct sb_soak_samples *samples = reading->samples;
    struct sb_sample sample = sb_sample_empty();
    double at_s, value;
    if (!sb_csv_check_width(&reading->csv, error) ||
        !read_cell(reading, SB_SOAK_ELAPSED_S, &at_s, error))
        return false;
    if (at_s < samples->last_s)
        return SB_FAIL(error, SB_ERROR_INPUT,
                       "line %" PRIu64 ": elapsed_s goes back from %s to %s; a file holds one run, "
                       "in order",
                       reading->csv.line, sb_format_number(samples->last_s).text,
                       sb_format_number(at_s).text);
    if (!samples->row_count++)
        samples->first_s = at_s;
    samples->last_s = at_s;
    for (enum sb_soak_column column = SB_SOAK_ELAPSED_S + 1; column < SB_SOAK_COLUMN_COUNT;
         column++) {
        if (!samples->has_column[column])
            continue;
        if (!read_cell(reading, column, &value, error))
            return false;
        if (!isnan(value))
            sb_trace_add(&samples->traces[column], at_s, value);
        sample.values[column] = value;
    }
    sample.values[SB_SOAK_ELAPSED_S] = at_s;
    sb_rhythm_add(&samples->rhythm, &sample);
    return true;
}

bool sb_soak_samples_check_units(const struct sb_soak_samples *samples, struct sb_error *error)
{
    static const enum sb_soak_column memories[] = {SB_SOAK_MEMORY_BYTES, SB_SOAK_RSS_BYTES,
                                                   SB_SOAK_GPU_BYTES, SB_SOAK_GPU_DEVICE_BYTES};
    for (size_t i = 0; i < SB_COUNT(memories); i++) {
        const char *name = sb_soak_columns[memories[i]].name;
        int stem = (int)(strrchr(name, '_') - name);
        double peak = samples->traces[memories[i]].peak;
        if (peak > 0 && peak < LEAST_MEMORY_BYTES && !samples->has_column[SB_SOAK_FDS_GPU])
            return SB_FAIL(error, SB_ERROR_INPUT,
                           "%s is at most %s, which is too little for bytes; name the column by "
                           "its unit, as in %.*s_mib or %.*s_kib",
                           name, sb_format_figure(peak).text, stem, name, stem, name);
    }
    return true;
}

bool sb_soak_samples_read(struct sb_soak_samples *samples, const char *path, struct sb_error *error)
{
    struct reading reading = {.samples = samples};
    *samples = (struct sb_soak_samples){0};
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        return SB_FAIL_ERRNO(error, SB_ERROR_INPUT, "cannot read '%s'", path);
    unsigned mark = sb_trouble_mark();
    sb_csv_reader_init(&reading.csv, stream, ',');
    bool ok = read_header(&reading, error);
    while (ok && (ok = sb_csv_read(&reading.csv, error)) && reading.csv.cell_count)
        ok = read_row(&reading, error);
    sb_csv_reader_release(&reading.csv);
    fclose(stream);
    if (!ok && sb_trouble_mark() == mark)
        error->kind = SB_ERROR_INPUT;
    return ok || SB_FAIL_WITHIN(error, "%s", path);
}

void sb_soak_samples_release(struct sb_soak_samples *samples)
{
    for (int i = 0; i < SB_SOAK_COLUMN_COUNT; i++)
        sb_trace_release(&samples->traces[i]);
    *samples = (struct sb_soak_samples){0};
}
