#include "bench/promise.h"

#include <inttypes.h>
#include <string.h>

#include "bench/devices.h"

/* A contract's bounds are inclusive, so "above zero" needs a least value. */
#define LEAST_POSITIVE 1e-12

static cJSON *member(cJSON *object, const char *key, cJSON *(*add)(cJSON *, const char *))
{
    cJSON *found = cJSON_GetObjectItemCaseSensitive(object, key);
    return found ? found : add(object, key);
}

/* The column's list of allowed values, or NULL if that has `text` already. */
static cJSON *allowed_without(struct sb_promise *promise, const char *column, const char *text)
{
    cJSON *rule = member(promise->rules, column, sb_json_add_object);
    cJSON *allowed = member(rule, "allowed", sb_json_add_array);
    SB_JSON_EACH (value, allowed)
        if (strcmp(sb_json_scalar_text(value), text) == 0)
            return NULL;
    return allowed;
}

void sb_promise_text(struct sb_promise *promise, const char *column, const char *text)
{
    cJSON *allowed = allowed_without(promise, column, text);
    if (allowed)
        sb_json_add_string(allowed, NULL, text);
}

void sb_promise_integer(struct sb_promise *promise, const char *column, uint64_t value)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRIu64, value);
    cJSON *allowed = allowed_without(promise, column, text);
    if (allowed)
        sb_json_add_integer(allowed, NULL, (int64_t)value);
}

void sb_promise_range(struct sb_promise *promise, const char *column, uint64_t min, uint64_t max)
{
    cJSON *rule = sb_json_add_object(promise->rules, column);
    sb_json_add_integer(rule, "min", (int64_t)min);
    sb_json_add_integer(rule, "max", (int64_t)max);
}

void sb_promise_absent(struct sb_promise *promise, const struct sb_column *columns,
                       const char *first, const char *last)
{
    while (strcmp(columns->name, first) != 0)
        columns++;
    do
        sb_json_add_bool(sb_json_add_object(promise->rules, columns->name), "absent", true);
    while (strcmp(columns++->name, last) != 0);
}

void sb_promise_nullable(struct sb_promise *promise, const char *column)
{
    sb_json_add_bool(member(promise->rules, column, sb_json_add_object), "nullable", true);
}

static cJSON *add_subset(cJSON *artifacts, const char *column, const char *const *texts,
                         const char *status, int least)
{
    cJSON *artifact = sb_json_add_object(artifacts, NULL);
    sb_json_add_string(artifact, "path", SB_WORKLOAD_CSV);
    cJSON *where = sb_json_add_object(artifact, "where");
    if (status)
        sb_json_add_string(where, "status", status);
    cJSON *values = sb_json_add_array(where, column);
    for (; *texts; texts++)
        sb_json_add_string(values, NULL, *texts);
    sb_json_add_integer(sb_json_add_object(artifact, "rows"), "min", least);
    return sb_json_add_object(artifact, "columns");
}

cJSON *sb_promise_where(cJSON *artifacts, const char *column, const char *const *texts)
{
    return add_subset(artifacts, column, texts, NULL, 0);
}

cJSON *sb_promise_supported(cJSON *artifacts, const char *column, const char *const *texts)
{
    return add_subset(artifacts, column, texts, "supported", 0);
}

cJSON *sb_promise_some(cJSON *artifacts, const char *column, const char *const *texts)
{
    return add_subset(artifacts, column, texts, NULL, 1);
}

cJSON *sb_promise_sidecar(cJSON *artifacts, const char *path)
{
    const char *slash = strrchr(path, '/');
    cJSON *artifact = sb_json_add_object(artifacts, NULL);
    sb_json_add_string(artifact, "path", slash ? slash + 1 : path);
    return sb_json_add_object(artifact, "fields");
}

/* The caller deletes its rules. */
static struct sb_promise ask(const struct sb_workload *workload, const void *params)
{
    struct sb_promise promise = {.rules = sb_json_object()};
    workload->promise(params, &promise);
    return promise;
}

const struct sb_backend *sb_workload_backend(const struct sb_workload *workload, const void *params)
{
    struct sb_promise promise = ask(workload, params);
    cJSON_Delete(promise.rules);
    return sb_device_backend(promise.device);
}

bool sb_workload_check_backend(const struct sb_workload *workload, const void *params,
                               struct sb_error *error)
{
    const struct sb_backend *backend = sb_workload_backend(workload, params);
    const char *lack = sb_backend_lack(backend, workload->needs);
    return !lack ||
           SB_FAIL(error, SB_ERROR_UNSUPPORTED, "%s needs %s, and simbench has none for %s",
                   workload->name, lack, backend->title);
}

double sb_workload_duration_s(const struct sb_workload *workload, const void *params)
{
    struct sb_promise promise = ask(workload, params);
    cJSON_Delete(promise.rules);
    return promise.duration_s;
}

static void add_rule(cJSON *columns, const struct sb_column *column, const cJSON *promised)
{
    cJSON *rule = sb_json_add_object(columns, column->name);
    if (!sb_json_get(promised, "absent"))
        sb_json_add_string(rule, "type", sb_column_type_name(column));
    SB_JSON_EACH (item, promised)
        sb_json_add(rule, item->string, sb_json_copy(item));
    if (promised)
        return;
    if (column->type != SB_COLUMN_TEXT)
        sb_json_add_number(rule, "min", column->type == SB_COLUMN_NUMBER ? LEAST_POSITIVE : 0);
    for (const char *const *text = column->allowed; text && *text; text++)
        sb_json_add_string(member(rule, "allowed", sb_json_add_array), NULL, *text);
    if (column->nullable)
        sb_json_add_bool(rule, "nullable", true);
}

static void add_coordinates(cJSON *parent, const char *key, const struct sb_workload *workload,
                            const struct sb_device_choice *device)
{
    cJSON *names = sb_json_add_array(parent, key);
    if (sb_backend_of(device->backend)->is_gpu || device->all)
        sb_json_add_string(names, NULL, "device");
    for (const struct sb_column *column = workload->columns; column->name; column++)
        if (column->coordinate)
            sb_json_add_string(names, NULL, column->name);
}

/* Some row must be supported. Each other one says why it is not, and has no figure. */
static void add_measured(cJSON *artifacts, const struct sb_column *first, const cJSON *rules)
{
    cJSON *measured = sb_promise_some(artifacts, "status", (const char *[]){"supported", NULL});
    cJSON *skipped = sb_promise_where(artifacts, "status",
                                      (const char *[]){"unsupported", "inconclusive", NULL});
    sb_json_add_string(sb_json_add_object(skipped, "reason"), "type", "string");
    for (const struct sb_column *column = first; column->name; column++) {
        add_rule(measured, column, sb_json_get(rules, column->name));
        sb_json_add_bool(sb_json_add_object(skipped, column->name), "absent", true);
    }
}

static void add_artifact(cJSON *artifacts, const struct sb_workload *workload,
                         const struct sb_promise *promise, const struct sb_device_choice *device)
{
    cJSON *artifact = sb_json_add_object(artifacts, NULL);
    sb_json_add_string(artifact, "path", SB_WORKLOAD_CSV);
    cJSON *columns = sb_json_add_object(artifact, "columns");
    for (const struct sb_column *column = workload->columns; column->name; column++) {
        add_rule(columns, column, sb_json_get(promise->rules, column->name));
        if (promise->may_skip && strcmp(column->name, "reason") == 0) {
            add_measured(artifacts, column + 1, promise->rules);
            break;
        }
    }
    int64_t rows = (int64_t)promise->rows_per_device;
    if (device->all || promise->is_series)
        sb_json_add_integer(sb_json_add_object(artifact, "rows"), "min", rows);
    else
        sb_json_add_integer(artifact, "rows", rows);
    if (!promise->is_series)
        add_coordinates(artifact, "unique", workload, device);
}

/* Returns the unit of the first. */
static const char *add_metrics(cJSON *metrics, const struct sb_workload *workload,
                               const struct sb_promise *promise,
                               const struct sb_device_choice *device)
{
    const char *unit = NULL;
    for (const struct sb_column *column = workload->columns; column->name; column++) {
        if (!column->metric || sb_json_get(sb_json_get(promise->rules, column->name), "absent"))
            continue;
        cJSON *metric = sb_json_add_object(metrics, NULL);
        sb_json_add_string(metric, "name", column->metric);
        sb_json_add_string(metric, "unit", column->unit);
        sb_json_add_string(metric, "better", column->better);
        sb_json_add_string(metric, "artifact", SB_WORKLOAD_CSV);
        sb_json_add_string(metric, "column", column->name);
        if (promise->may_skip)
            sb_json_add_string(sb_json_add_object(metric, "where"), "status", "supported");
        add_coordinates(metric, "by", workload, device);
        unit = unit ? unit : column->unit;
    }
    return unit;
}

cJSON *sb_workload_describe(const struct sb_workload *workload, const void *params)
{
    struct sb_promise promise = ask(workload, params);
    struct sb_device_choice device = sb_device_choose(promise.device);
    sb_promise_text(&promise, "check", "passed");
    sb_promise_text(&promise, "result_scope", promise.result_scope);
    if (!device.all)
        sb_promise_text(&promise, "device", sb_device_label(&device).text);

    cJSON *root = sb_json_object();
    cJSON *artifacts = sb_json_add_array(root, "artifacts");
    add_artifact(artifacts, workload, &promise, &device);
    if (promise.add_artifacts)
        promise.add_artifacts(params, artifacts);
    const char *unit = add_metrics(sb_json_add_array(root, "metrics"), workload, &promise, &device);
    cJSON *metadata = sb_json_add_object(root, "performance_metadata");
    sb_json_add_string(metadata, "direction", promise.direction);
    sb_json_add_string(metadata, "result_scope", promise.result_scope);
    sb_json_add_string(metadata, "timing_boundary", promise.timing_boundary);
    sb_json_add_string(metadata, "units", unit ? unit : "none");
    sb_json_add_string(metadata, "classification_source", "the built-in workload's definition");
    cJSON_Delete(promise.rules);
    return root;
}
