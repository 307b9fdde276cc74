#include "archive/attempts.h"

#include <string.h>

#include "archive/document.h"

const struct sb_cause_info sb_causes[SB_CAUSE_COUNT] = {
    [SB_CAUSE_STOPPED] = {"stopped", "the campaign was stopped", NULL},
    [SB_CAUSE_TERMINATED] = {"terminated", "simbench was told to end", NULL},
    [SB_CAUSE_KILLED] = {"killed", "simbench was killed", NULL},
    [SB_CAUSE_FAULT] = {"fault", "simbench could not go on", NULL},
    [SB_CAUSE_DISCONNECTED] = {"disconnected", "the connection was lost, but the host went on",
                               NULL},
    [SB_CAUSE_PARTNER_LOST] = {"partner_lost", "another host of its group was lost", NULL},
    [SB_CAUSE_VANISHED] = {"vanished", "the host vanished during the case", "HOST_VANISHED"},
    [SB_CAUSE_RESTARTED] = {"restarted", "the host restarted during the case", "HOST_RESTARTED"},
};

bool sb_cause_read(const cJSON *object, enum sb_cause *cause)
{
    for (int i = 0; i < SB_CAUSE_COUNT; i++) {
        if (strcmp(sb_json_get_text(object, "cause"), sb_causes[i].name) == 0) {
            *cause = (enum sb_cause)i;
            return true;
        }
    }
    return false;
}

void sb_cause_set(cJSON *object, enum sb_cause cause)
{
    sb_json_set(object, "cause", cJSON_CreateString(sb_causes[cause].name));
}

char *sb_attempt_folder(const char *case_folder, size_t number, struct sb_arena *arena)
{
    return sb_arena_printf(arena, "%s/" SB_ATTEMPTS_FOLDER "/%zu", case_folder, number);
}

static const char *document_path(const char *case_folder, size_t number, struct sb_arena *arena)
{
    return sb_path_join(sb_attempt_folder(case_folder, number, arena), SB_ATTEMPT_FILE, arena);
}

size_t sb_attempts_count(const char *case_folder)
{
    struct sb_arena arena = {0};
    struct stat status;
    size_t count = 0;
    while (lstat(document_path(case_folder, count + 1, &arena), &status) == 0)
        count++;
    sb_trouble_note("cannot look for a case's earlier tries");
    sb_arena_release(&arena);
    return count;
}

cJSON *sb_attempt_document(const char *case_folder, size_t number, struct sb_error *error)
{
    struct sb_arena arena = {0};
    cJSON *root =
        sb_document_read(document_path(case_folder, number, &arena), SB_ARCHIVE_VERSION, error);
    sb_arena_release(&arena);
    return root;
}

bool sb_attempts_read(struct sb_attempts *attempts, const char *case_folder, struct sb_arena *arena,
                      struct sb_error *error)
{
    unsigned mark = sb_trouble_mark();
    *attempts = (struct sb_attempts){0};
    for (size_t count = sb_attempts_count(case_folder); attempts->count < count;) {
        struct sb_attempt *attempt = SB_ARENA_PUSH(arena, attempts->items, attempts->count);
        cJSON *root = sb_attempt_document(case_folder, attempts->count, error);
        bool ok = root && (sb_cause_read(root, &attempt->cause) ||
                           SB_FAIL(error, SB_ERROR_EVIDENCE, "attempt %zu has no known cause",
                                   attempts->count));
        attempt->reason = sb_arena_strdup(arena, sb_json_get_text(root, "reason"));
        attempt->started_at = sb_arena_strdup(arena, sb_json_get_text(root, "started_at"));
        cJSON_Delete(root);
        if (!ok)
            return false;
    }
    return sb_trouble_check(mark, error);
}

const struct sb_attempt *sb_attempts_finding(const struct sb_attempts *attempts)
{
    for (size_t i = 0; i < attempts->count; i++)
        if (sb_causes[attempts->items[i].cause].finding)
            return &attempts->items[i];
    return NULL;
}

char *sb_attempt_describe(const struct sb_attempts *attempts, const struct sb_attempt *attempt,
                          struct sb_arena *arena)
{
    bool has_reason = *attempt->reason;
    return sb_arena_printf(arena, "try %td: %s%s%s%s", attempt - attempts->items + 1,
                           sb_causes[attempt->cause].words, has_reason ? " (" : "", attempt->reason,
                           has_reason ? ")" : "");
}
