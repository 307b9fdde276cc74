#include "fleet/join_attempts.h"

#include <string.h>

#include "archive/attempts.h"
#include "archive/record.h"
#include "campaign/retire.h"

struct joining {
    const char *kept, *arrived;
    cJSON *ours, *theirs; /* each attempt.json, in order */
    struct sb_arena arena;
};

static bool read_all(const char *folder, cJSON *list, struct sb_error *error)
{
    for (size_t number = 1, count = sb_attempts_count(folder); number <= count; number++) {
        cJSON *attempt = sb_attempt_document(folder, number, error);
        if (!attempt)
            return false;
        sb_json_add(list, NULL, attempt);
    }
    return true;
}

static bool has_cause(const cJSON *attempt, enum sb_cause wanted)
{
    enum sb_cause cause;
    return sb_cause_read(attempt, &cause) && cause == wanted;
}

/* Whether `ours` says only that the host was lost, and `try` had started by then. */
static bool may_be_loss_of(const cJSON *ours, const cJSON *try)
{
    return try && has_cause(ours, SB_CAUSE_VANISHED) && !sb_json_get(ours, "started_at") &&
           sb_json_get_number(try, "resumes") <= sb_json_get_number(ours, "resumes");
}

static bool save(struct joining *joining, size_t number, const cJSON *attempt,
                 struct sb_error *error)
{
    const char *folder = sb_attempt_folder(joining->kept, number, &joining->arena);
    return sb_json_write_file(sb_path_join(folder, SB_ATTEMPT_FILE, &joining->arena), attempt,
                              SB_DURABLE, error);
}

/* All but the attempts and their own file. The record comes last, since it says that the rest is
 * there. */
static bool move_files(struct joining *joining, const char *from, const char *to,
                       struct sb_error *error)
{
    struct sb_arena *arena = &joining->arena;
    struct sb_strings names = {0};
    bool ok = sb_folder_create(to, error) && sb_folder_list(from, &names, arena, error);
    const char *later[] = {SB_ATTEMPTS_FOLDER, SB_ATTEMPT_FILE, SB_RECORD_FILE};
    for (size_t i = 0; ok && i < names.count; i++)
        ok = sb_strings_contain(&(struct sb_strings){later, SB_COUNT(later)}, names.items[i]) ||
             sb_path_move(sb_path_join(from, names.items[i], arena),
                          sb_path_join(to, names.items[i], arena), error);
    const char *record = sb_path_join(from, SB_RECORD_FILE, arena);
    return ok && sb_file_sync(to, error) &&
           (!sb_path_exists(record) ||
            sb_path_move(record, sb_path_join(to, SB_RECORD_FILE, arena), error)) &&
           sb_file_sync(to, error);
}

static bool take_attempt(struct joining *joining, size_t from, cJSON *theirs,
                         struct sb_error *error)
{
    const cJSON *start = sb_json_get(theirs, "started_at");
    cJSON *ours = joining->ours->child;
    size_t number = 1;
    SB_JSON_EACH (known, joining->ours)
        if (start && sb_json_equal(start, sb_json_get(known, "started_at")))
            return true;
    /* The try that was lost is the last that had started. */
    while (ours && (!may_be_loss_of(ours, theirs) || may_be_loss_of(ours, theirs->next))) {
        ours = ours->next;
        number++;
    }
    if (ours && !has_cause(theirs, SB_CAUSE_FAULT)) {
        if (!has_cause(theirs, SB_CAUSE_RESTARTED))
            sb_cause_set(theirs, SB_CAUSE_VANISHED);
        sb_json_set(theirs, "reason", sb_json_copy(sb_json_get(ours, "reason")));
    }
    if (ours)
        cJSON_ReplaceItemViaPointer(joining->ours, ours, sb_json_copy(theirs));
    else
        sb_json_add(joining->ours, NULL, sb_json_copy(theirs));
    const char *to = sb_attempt_folder(joining->kept, number, &joining->arena);
    return move_files(joining, sb_attempt_folder(joining->arrived, from, &joining->arena), to,
                      error) &&
           save(joining, number, theirs, error) &&
           sb_file_sync(sb_path_parent(to, &joining->arena), error);
}

/* The try that has now finished shows what became of the host. */
static bool review(struct joining *joining, const cJSON *try, struct sb_error *error)
{
    size_t number = 1;
    for (cJSON *ours = joining->ours->child; ours; ours = ours->next, number++) {
        if (may_be_loss_of(ours, try))
            sb_cause_set(ours, SB_CAUSE_DISCONNECTED);
        else if (sb_json_get(ours, "ended_at") &&
                 sb_try_was_ended_by_restart(ours, sb_json_get(try, "boot")))
            sb_cause_set(ours, SB_CAUSE_RESTARTED);
        else
            continue;
        if (!save(joining, number, ours, error))
            return false;
    }
    return true;
}

bool sb_attempts_join(const char *kept, const char *arrived, struct sb_error *error)
{
    struct joining joining = {kept, arrived, sb_json_array(), .theirs = sb_json_array()};
    cJSON *record = sb_document_parse(sb_path_join(arrived, SB_RECORD_FILE, &joining.arena), error);
    bool ok =
        record && read_all(kept, joining.ours, error) && read_all(arrived, joining.theirs, error);
    size_t from = 1;
    for (cJSON *theirs = joining.theirs->child; ok && theirs; theirs = theirs->next)
        ok = take_attempt(&joining, from++, theirs, error);
    ok = ok && review(&joining, sb_json_get(record, "try"), error) &&
         move_files(&joining, arrived, kept, error);
    cJSON_Delete(record);
    cJSON_Delete(joining.ours);
    cJSON_Delete(joining.theirs);
    sb_arena_release(&joining.arena);
    return ok;
}
