#include "campaign/rendezvous.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "base/json.h"

void sb_rendezvous_write(const struct sb_rendezvous *message, struct sb_text *text)
{
    cJSON *root = sb_json_object();
    sb_json_add_integer(root, "ordinal", (int64_t)message->ordinal);
    sb_json_add_integer(root, "stage", message->stage);
    sb_json_add_integer(root, "port", message->port);
    sb_json_add_string(root, "key", message->key);
    sb_json_add_number(root, "seconds", message->seconds);
    sb_json_add_string(root, "reason", message->reason);
    sb_json_add_string(root, "status", sb_statuses[message->status].name);
    sb_json_add_string(root, "culprit", message->culprit);
    sb_json_add_bool(root, "first_has_ended", message->first_has_ended);
    sb_json_add_integer(root, "starters", (int64_t)message->starters);
    sb_json_print_compact(root, text);
    cJSON_Delete(root);
}

static double read_up_to(const cJSON *root, const char *key, double most)
{
    double number = sb_json_get_number(root, key);
    return number >= 0 && number <= most ? number : 0;
}

struct sb_rendezvous sb_rendezvous_read(const char *text)
{
    cJSON *root = sb_json_parse("a message", text, strlen(text), &(struct sb_error){0});
    struct sb_rendezvous message = {
        .ordinal = (size_t)read_up_to(root, "ordinal", UINT32_MAX),
        .stage = (enum sb_joint_stage)read_up_to(root, "stage", SB_JOINT_KEPT),
        .port = (unsigned)read_up_to(root, "port", UINT16_MAX),
        .seconds = read_up_to(root, "seconds", UINT32_MAX),
        .first_has_ended = sb_json_get_bool(root, "first_has_ended"),
        .starters = (size_t)read_up_to(root, "starters", UINT32_MAX)};
    snprintf(message.key, sizeof message.key, "%s", sb_json_get_text(root, "key"));
    snprintf(message.culprit, sizeof message.culprit, "%s", sb_json_get_text(root, "culprit"));
    sb_rendezvous_set_reason(&message, sb_json_get_text(root, "reason"));
    sb_status_parse(sb_json_get_string(root, "status"), &message.status);
    cJSON_Delete(root);
    return message;
}

void sb_rendezvous_set_reason(struct sb_rendezvous *message, const char *reason)
{
    size_t length = strnlen(reason, sizeof message->reason - 1);
    while (length && (reason[length] & 0xc0) == 0x80) /* not within a character */
        length--;
    snprintf(message->reason, sizeof message->reason, "%.*s", (int)length, reason);
}
