#include "workloads/sharing/policy_choice.h"

#include <math.h>
#include <string.h>

#include "workloads/sharing/sharing.h"

enum standing {
    UNPROVEN,
    OBSERVED,
    GUARANTEED,
};

/* The writer and the reader of one cell. */
struct pair {
    enum standing standing;
    enum sb_policy write, read;
    double write_gb_per_s, read_gb_per_s; /* NaN if not measured */
};

static bool holds(const cJSON *row, const char *column, const char *text)
{
    return strcmp(sb_json_get_text(row, column), text) == 0;
}

static bool is_of(const cJSON *row, const struct sb_visibility_cell *cell)
{
    return holds(row, "direction", sb_direction_names[cell->direction]) &&
           holds(row, "binding", sb_binding_names[cell->binding]);
}

/* The reader must have seen every write at each size, and the control of that binding none. */
static enum standing judge(const struct sb_policy_findings *found,
                           const struct sb_visibility_cell *cell, bool is_ordered)
{
    bool has_passed = false, is_promised = is_ordered;
    SB_JSON_EACH (row, found->cells) {
        if (!is_of(row, cell))
            continue;
        if (holds(row, "policy", "control") && !holds(row, "check", "passed"))
            return UNPROVEN;
        if (!holds(row, "policy", sb_policy_names[cell->policy]))
            continue;
        if (!sb_string_starts_with(sb_json_get_text(row, "classification"), "PASS"))
            return UNPROVEN;
        has_passed = true;
        is_promised &= holds(row, "expected", "pass");
    }
    return !has_passed ? UNPROVEN : is_promised ? GUARANTEED : OBSERVED;
}

static double rate_of(const struct sb_policy_findings *found, enum simrt_binding binding,
                      enum sb_policy policy, const char *operation)
{
    SB_JSON_EACH (row, found->rates)
        if (holds(row, "binding", sb_binding_names[binding]) &&
            holds(row, "policy", sb_policy_names[policy]) &&
            strstr(sb_json_get_text(row, "operation"), operation))
            return sb_json_get_number(row, "gb_per_s");
    return NAN;
}

static struct pair read_pair(const struct sb_policy_findings *found,
                             const struct sb_visibility_cell *cell)
{
    enum sb_policy write = sb_visibility_policy(found->backend, cell, true),
                   read = sb_visibility_policy(found->backend, cell, false);
    return (struct pair){
        judge(found, cell, sb_policy_is_ordered(write) && sb_policy_is_ordered(read)), write, read,
        rate_of(found, cell->binding, write, "write"), rate_of(found, cell->binding, read, "read")};
}

static bool is_stated(const cJSON *stated, const struct pair *writer, const struct pair *reader)
{
    return holds(stated, "write_policy", sb_policy_names[writer->write]) &&
           holds(stated, "read_policy", sb_policy_names[reader->read]);
}

/* A cell tries one policy, beside the other side's safest. So the writer of one cell may go with
 * the reader of another only where the memory model makes each right whatever the other does.
 * A default that is `stated` leaves only its own two to choose from. */
static struct sb_policy_choice choose_policies(const struct sb_policy_findings *found,
                                               struct sb_visibility_cell cell, enum standing least,
                                               const cJSON *stated)
{
    struct pair pairs[SB_POLICIES];
    struct sb_policy_choice best = {0};
    for (cell.policy = 0; cell.policy < SB_POLICIES; cell.policy++)
        pairs[cell.policy] = read_pair(found, &cell);
    for (const struct pair *writer = pairs; writer != pairs + SB_POLICIES; writer++)
        for (const struct pair *reader = pairs; reader != pairs + SB_POLICIES; reader++) {
            enum standing needed = writer == reader ? least : GUARANTEED;
            double gb_per_s = 1 / (1 / writer->write_gb_per_s + 1 / reader->read_gb_per_s);
            if (writer->standing >= needed && reader->standing >= needed &&
                gb_per_s > best.gb_per_s && (!stated || is_stated(stated, writer, reader)))
                best = (struct sb_policy_choice){cell.binding,          writer->write,
                                                 reader->read,          writer->write_gb_per_s,
                                                 reader->read_gb_per_s, gb_per_s};
        }
    return best;
}

/* `access` times each side on memory that has already moved to it, or been handed over. Such rates
 * leave out what an exchange costs. */
static bool is_timed_whole(const struct sb_policy_findings *found,
                           const struct sb_visibility_cell *cell)
{
    enum simrt_binding binding = cell->binding;
    bool migrates =
        (binding == SIMRT_MANAGED || binding == SIMRT_USM_SHARED || binding == SIMRT_SVM_FINE) &&
        !found->uses_host_memory;
    bool is_mapped = binding == SIMRT_SVM_COARSE || binding == SIMRT_HOST_POINTER;
    return cell->direction == SB_CPU_TO_CPU || !(migrates || is_mapped);
}

/* By its plain policy, which every direction has. */
static const char *explain_absence(const struct sb_policy_findings *found,
                                   struct sb_visibility_cell cell)
{
    cell.policy = SB_PLAIN;
    SB_JSON_EACH (row, found->cells)
        if (is_of(row, &cell) && sb_json_get_string(row, "reason") &&
            (holds(row, "policy", sb_policy_names[SB_PLAIN]) || holds(row, "policy", "control")))
            return sb_json_get_text(row, "reason");
    if (!is_timed_whole(found, &cell))
        return "its mapping or moving between the sides is not timed";
    if (judge(found, &cell, true) == UNPROVEN)
        return "its reader saw stale data";
    if (choose_policies(found, cell, OBSERVED, NULL).gb_per_s > 0)
        return "the memory model does not promise what was seen";
    SB_JSON_EACH (row, found->rates)
        if (holds(row, "binding", sb_binding_names[cell.binding]) &&
            sb_json_get_string(row, "reason"))
            return sb_json_get_text(row, "reason");
    return "its rates were not measured";
}

struct sb_policy_choice sb_policy_choose(const struct sb_policy_findings *found,
                                         enum sb_direction direction, bool needs_guarantee,
                                         struct sb_text *left_out)
{
    struct sb_policy_choice best = {0};
    struct sb_visibility_cell cell = {direction, .lacks_atomics = found->lacks_atomics};
    for (; cell.binding < SIMRT_ALL_BINDINGS; cell.binding++) {
        struct sb_policy_choice own = {0};
        if (!sb_binding_is_chosen(found->backend, SB_ALL_BINDINGS, cell.binding))
            continue;
        if (is_timed_whole(found, &cell))
            own = choose_policies(found, cell, needs_guarantee ? GUARANTEED : OBSERVED, NULL);
        best = own.gb_per_s > best.gb_per_s ? own : best;
        if (own.gb_per_s > 0)
            continue;
        sb_text_separate(left_out, SB_LEFT_OUT_SEPARATOR);
        sb_text_printf(left_out, "%s: %s", sb_binding_names[cell.binding],
                       explain_absence(found, cell));
    }
    return best;
}

const cJSON *sb_policy_default(const cJSON *policies, const struct sb_backend *backend,
                               enum sb_direction direction)
{
    SB_JSON_EACH (stated, policies)
        if (holds(stated, "backend", backend->name) &&
            holds(stated, "direction", sb_direction_names[direction]))
            return stated;
    return NULL;
}

double sb_policy_try_default(const struct sb_policy_findings *found, enum sb_direction direction,
                             const cJSON *stated)
{
    struct sb_visibility_cell cell = {direction, .lacks_atomics = found->lacks_atomics};
    for (; cell.binding < SIMRT_ALL_BINDINGS; cell.binding++)
        if (holds(stated, "binding", sb_binding_names[cell.binding]) &&
            is_timed_whole(found, &cell))
            return choose_policies(found, cell, GUARANTEED, stated).gb_per_s;
    return 0;
}
