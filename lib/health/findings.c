#include "health/findings.h"

#include <string.h>

static const char *known(const char *text)
{
    return *text ? text : NULL;
}

static void add_device(cJSON *item, const struct sb_part *part)
{
    struct sb_text device = {0}, marks = {0};
    bool has_serial = part->kind & (SB_PART_GPU | SB_PART_UNLISTED) || *part->serial;
    if (has_serial)
        sb_text_printf(&marks, "serial %s", *part->serial ? part->serial : "unknown");
    if (*part->bus_id)
        sb_text_printf(&marks, "%sbus %s", has_serial ? ", " : "", part->bus_id);
    sb_text_puts(&device, part->name);
    if (marks.length)
        sb_text_printf(&device, " (%s)", marks.data);
    sb_json_add_string(item, "device", sb_excerpt(device.data).text);
    sb_json_add_string(item, "serial", known(part->serial));
    sb_json_add_string(item, "bus_id", known(part->bus_id));
    sb_json_add_string(item, "uuid", part->gpu ? known(part->gpu->identity.uuid) : NULL);
    sb_text_release(&device);
    sb_text_release(&marks);
}

cJSON *sb_health_describe(const struct sb_health *health, enum sb_health_status least)
{
    cJSON *root = sb_json_object();
    enum sb_health_status worst = SB_HEALTH_FAIL;
    while (worst > SB_HEALTH_UNKNOWN && !sb_health_count(health, worst))
        worst--;
    sb_json_add_string(root, "status", sb_health_status_names[worst]);
    cJSON *counts = sb_json_add_object(root, "counts"), *checks = sb_json_add_array(root, "checks");
    for (enum sb_health_status status = 0; status <= SB_HEALTH_FAIL; status++)
        sb_json_add_integer(counts, sb_health_status_names[status],
                            (int64_t)sb_health_count(health, status));
    for (size_t i = 0; i < health->finding_count; i++) {
        const struct sb_health_finding *finding = &health->findings[i];
        if (!finding->value || finding->status < least)
            continue;
        cJSON *item = sb_json_add_object(checks, NULL);
        sb_json_add_string(item, "check", finding->check);
        add_device(item, finding->part);
        sb_json_add_string(item, "status", sb_health_status_names[finding->status]);
        sb_json_add_string(item, "value", finding->value);
        sb_json_add_string(item, "action", finding->action);
    }
    return root;
}

void sb_health_add_finding(const cJSON *finding, struct sb_text *text)
{
    sb_text_printf(text, "%s: %s; %s", sb_json_get_text(finding, "device"),
                   sb_json_get_text(finding, "value"), sb_json_get_text(finding, "action"));
}

size_t sb_health_add_findings(const cJSON *described, enum sb_health_status status,
                              struct sb_text *text)
{
    size_t count = 0;
    SB_JSON_EACH (finding, sb_json_get(described, "checks")) {
        if (!sb_health_is(finding, status))
            continue;
        sb_text_puts(text, count++ ? ". " : "");
        sb_health_add_finding(finding, text);
    }
    return count;
}

bool sb_health_is(const cJSON *described, enum sb_health_status status)
{
    return strcmp(sb_json_get_text(described, "status"), sb_health_status_names[status]) == 0;
}

bool sb_health_leaves_untested(const cJSON *finding)
{
    return strcmp(sb_json_get_text(finding, "check"), "gpus_given") == 0;
}
