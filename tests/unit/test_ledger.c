/* Whom a soak names for the temporary files that pile up. */
#include "soak/files/ledger.h"
#include "tests/support/suite.h"

enum {
    PARENT = 100,
    CHILD = 200,
};

static bool has_seen_child;

WRAP(bool, sb_census_contains, const struct sb_census *census, pid_t pid)
{
    (void)census;
    return pid == PARENT || (pid == CHILD && has_seen_child);
}

static void tally(struct sb_ledger *ledger, struct sb_holders *holders, int at_s)
{
    struct sb_sample sample = sb_sample_empty();
    sample.values[SB_SOAK_ELAPSED_S] = at_s;
    sample.values[SB_SOAK_TEMP_BYTES] = 0;
    sb_ledger_measure(ledger);
    sb_ledger_tally(ledger, &(struct sb_soak_reading){.sample = &sample, .holders = holders});
    sb_holders_commit(holders, &sample);
}

/* The child makes its first file between a census and the tally that follows it. Either it lives
 * on, or it is a command such as `mktemp` that no census ever sees. */
START_TEST(a_parent_is_named_only_for_a_child_that_is_gone)
{
    static struct sb_ledger ledger;
    static struct sb_culprits culprits;
    struct sb_holders holders = {0};
    struct sb_arena arena = {0};
    sb_test_write("scratch/old", "");
    const char *root = sb_temp_places_add_root(&ledger.places, "", "scratch");
    ck_assert_ptr_nonnull(root);
    for (int at_s = 1; at_s <= 20; at_s++) {
        const char *path = sb_arena_printf(&arena, "%s/part%d", root, 1000 + at_s);
        sb_test_write(path, "x");
        sb_ledger_note_event(&ledger, &(struct sb_folder_event){path, .was_created = true},
                             (struct sb_file_maker){SB_OWNER_JOB, CHILD, .ancestor = PARENT});
        tally(&ledger, &holders, at_s);
        has_seen_child = _i;
    }
    sb_holders_rank(&holders, &culprits);
    ck_assert_int_eq(culprits.of[SB_SOAK_TEMP_BYTES][0].pid, _i ? CHILD : PARENT);
    sb_holders_release(&holders);
    sb_arena_release(&arena);
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_loop_test(tests, a_parent_is_named_only_for_a_child_that_is_gone, 0, 2);
}
