/* Simulated fleets on the real schedule. With SIMBENCH_TEST_RATES set, it prints what it counts. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "manifest/splits.h"
#include "report/slow_groups.h"
#include "tests/support/noise.h"
#include "tests/support/suite.h"

enum {
    MOST_HOSTS = 256,
};

struct fleet {
    struct sb_splits splits;
    double noise;
    size_t sick;     /* so many hosts */
    double speed;    /* are so slow, or fail if this is 0 */
    bool only_first; /* when they run the command */
    double lapses;   /* but not in this share of their groups */
    bool only_delay; /* and in their latency alone */
    bool only_tail;  /* or in its tail */
    size_t links;    /* so many groups are as slow, though their hosts are sound */
    size_t switched; /* so many hosts are behind another switch */
    double across;   /* and the speed between the two */
    bool with_tails; /* the groups have a latency, its tail, and a count of retransmits too */
};

struct counts {
    size_t sick, found, missed; /* hosts: a sick one is missed if it is cleared */
    size_t wronged, doubted;    /* fleets with a sound host that is blamed, or is not cleared */
    size_t linked;              /* hosts */
};

static struct sb_figure figure_of(const char *metric, const char *unit, bool higher, double value)
{
    return (struct sb_figure){metric, "", unit, higher, .median = value};
}

static void measure(const struct fleet *fleet, struct sb_group_result *group, const bool *is_sick,
                    bool is_bad, unsigned short state[3], struct sb_arena *arena)
{
    struct sb_figure *figures = sb_arena_alloc(arena, 4, sizeof *figures);
    size_t behind = 0;
    for (size_t i = 0; i < fleet->splits.size; i++) {
        is_bad |= is_sick[group->members[i]] && !(i && fleet->only_first) &&
                  erand48(state) >= fleet->lapses;
        behind += group->members[i] < fleet->switched;
    }
    double speed = fmin(is_bad && !fleet->only_delay && !fleet->only_tail ? fleet->speed : 1,
                        behind && behind < fleet->splits.size ? fleet->across : 1);
    double latency =
        20 * exp(0.1 * draw_normal(state)) / (is_bad && fleet->only_delay ? fleet->speed : 1);
    double stall =
        (erand48(state) < 0.05 ? 50 : 1) / (is_bad && fleet->only_tail ? fleet->speed : 1);
    double burst = exp(3 + 2 * draw_normal(state));
    figures[0] = figure_of("rate", "GB/s", true, speed * exp(fleet->noise * draw_normal(state)));
    figures[1] = figure_of("latency", "us", false, latency);
    figures[2] = figure_of("tail", "us", false, latency * stall * exp(0.4 * draw_normal(state)));
    figures[3] = figure_of("retransmits", "", false, floor(burst));
    group->outcome = speed > 0 ? SB_GROUP_GOOD : SB_GROUP_FAILED;
    group->figures = figures;
    group->figure_count = speed > 0 ? (fleet->with_tails ? 4 : 1) : 0;
}

static struct sb_blame simulate(const struct fleet *fleet, bool *is_sick, unsigned short state[3],
                                struct sb_arena *arena)
{
    struct sb_blame blame = {fleet->splits.hosts, fleet->splits.size, .groups = NULL};
    size_t members[MOST_HOSTS];
    for (size_t chosen = 0; chosen < fleet->sick;) {
        size_t host = (size_t)nrand48(state) % blame.host_count;
        chosen += !is_sick[host];
        is_sick[host] = true;
    }
    for (size_t round = 0; round < sb_splits_count(&fleet->splits); round++)
        for (size_t host = 0; host < blame.host_count; host++)
            if (sb_splits_find(&fleet->splits, round, host, members) && members[0] == host)
                SB_ARENA_PUSH(arena, blame.groups, blame.group_count)->members =
                    memcpy(sb_arena_alloc(arena, blame.size, sizeof *members), members,
                           blame.size * sizeof *members);
    size_t link = (size_t)nrand48(state);
    for (size_t i = 0; i < blame.group_count; i++)
        measure(fleet, &blame.groups[i], is_sick, (i + link) % blame.group_count < fleet->links,
                state, arena);
    sb_groups_grade(&blame, 10, arena);
    sb_blame_find(&blame, arena);
    return blame;
}

static struct counts count(struct fleet fleet, size_t fleets)
{
    unsigned short state[3] = {20, (unsigned short)fleet.splits.hosts, (unsigned short)fleet.sick};
    struct counts counts = {0};
    for (size_t i = 0; i < fleets; i++) {
        struct sb_arena arena = {0};
        bool is_sick[MOST_HOSTS] = {0}, wronged = false, doubted = false;
        struct sb_blame blame = simulate(&fleet, is_sick, state, &arena);
        for (size_t host = 0; host < blame.host_count; host++) {
            enum sb_finding finding = blame.hosts[host].finding;
            counts.sick += is_sick[host];
            counts.found += is_sick[host] && sb_finding_blames(finding);
            counts.missed += is_sick[host] && finding == SB_FINDING_CLEARED;
            counts.linked += finding == SB_FINDING_LINK;
            wronged |= !is_sick[host] && sb_finding_blames(finding);
            doubted |= !is_sick[host] && finding != SB_FINDING_CLEARED;
        }
        counts.wronged += wronged;
        counts.doubted += doubted;
        sb_arena_release(&arena);
    }
    if (getenv("SIMBENCH_TEST_RATES"))
        printf("%zu hosts, size %zu, rounds %zu, noise %g, speed %g, across %g: of %zu sick, %zu "
               "found and %zu missed; of %zu fleets, %zu wronged and %zu doubted; %zu linked\n",
               fleet.splits.hosts, fleet.splits.size, fleet.splits.rounds, fleet.noise, fleet.speed,
               fleet.across, counts.sick, counts.found, counts.missed, fleets, counts.wronged,
               counts.doubted, counts.linked);
    fflush(stdout);
    return counts;
}

START_TEST(three_rounds_find_up_to_four_slow_hosts_of_64)
{
    struct counts counts = count((struct fleet){{64, 2, 3}, 0.03, (size_t)_i, .speed = 0.5}, 1000);
    ck_assert_uint_ge(100 * counts.found, 99 * counts.sick);
    ck_assert_uint_eq(counts.missed + counts.wronged, 0);
    ck_assert_uint_lt(counts.doubted, 10);
}
END_TEST

/* In 200 fleets of each kind: the percentage of sick hosts to find, and of fleets that may have a
 * sound host in doubt. No sick host may be cleared, and no sound one blamed. */
static const struct {
    struct fleet fleet;
    size_t found, doubted;
} kinds[] = {
    /* Small fleets, healthy and with up to all but two or three hosts sick. */
    {{{3, 2, 0}, 0.03, .sick = 0}, 0, 2},
    {{{4, 2, 0}, 0.03, .sick = 0}, 0, 2},
    {{{8, 2, 3}, 0.03, .sick = 0}, 0, 2},
    {{{3, 2, 0}, 0.03, 1, .speed = 0.5}, 100, 2},
    {{{4, 2, 3}, 0.03, 1, .speed = 0.25}, 100, 2},
    {{{4, 2, 0}, 0.03, 2, .speed = 0.5}, 100, 2},
    {{{5, 2, 3}, 0.03, 1, .speed = 0.5}, 100, 2},
    {{{8, 2, 0}, 0.03, 5, .speed = 0.5}, 100, 2},
    {{{4, 2, 0}, 0.1, .sick = 0}, 0, 2},
    {{{8, 2, 3}, 0.1, .sick = 0}, 0, 2},
    /* Hosts that are a little slow, noisy, or cut off. */
    {{{64, 2, 3}, 0.01, 2, .speed = 0.8}, 100, 1},
    {{{64, 2, 3}, 0.1, 2, .speed = 0.25}, 100, 1},
    {{{64, 2, 3}, 0.03, 4, .speed = 0}, 98, 1},
    {{{3, 2, 0}, 0.03, 1, .speed = 0}, 100, 0},
    {{{64, 2, 3}, 0.03, 8, .speed = 0.6}, 94, 10},
    {{{64, 2, 3}, 0.03, 2, .speed = 0.7}, 99, 1},
    /* One round cannot tell a host from its partner. */
    {{{64, 2, 1}, 0.03, 2, .speed = 0.5}, 0, 100},
    /* Larger groups. */
    {{{64, 4, 3}, 0.03, 2, .speed = 0.5}, 99, 1},
    {{{64, 8, 5}, 0.03, 3, .speed = 0.5}, 95, 20},
    {{{16, 4, 0}, 0.03, 1, .speed = 0.5}, 100, 2},
    /* Slow in one direction, or at times. */
    {{{8, 2, 0}, 0.03, 2, 0.5, .only_first = true}, 90, 10},
    {{{64, 2, 6}, 0.03, 2, 0.5, .only_first = true}, 95, 10},
    {{{64, 2, 3}, 0.03, 1, 0.5, .only_first = true}, 40, 60},
    {{{32, 2, 0}, 0.03, 2, 0, .lapses = 0.4}, 100, 0},
    /* Tails and retransmits blame nobody, and hide nobody. */
    {{{4, 2, 0}, 0.03, .with_tails = true}, 0, 2},
    {{{64, 2, 3}, 0.03, .with_tails = true}, 0, 1},
    {{{64, 2, 3}, 0.03, 2, 0.5, .with_tails = true}, 100, 1},
    {{{8, 2, 3}, 0.03, 1, 0.1, .only_delay = true, .with_tails = true}, 100, 2},
    {{{8, 2, 0}, 0.03, .with_tails = true}, 0, 1},
    {{{64, 2, 6}, 0.03, 1, 1e-4, .only_tail = true, .with_tails = true}, 100, 1},
    /* Two tiers. */
    {{{4, 2, 0}, 0.03, .switched = 2, .across = 0.7}, 0, 2},
    {{{8, 2, 0}, 0.03, .switched = 3, .across = 0.8}, 0, 2},
    {{{64, 2, 3}, 0.03, .switched = 32, .across = 0.6}, 0, 1},
    {{{64, 2, 3}, 0.03, .switched = 16, .across = 0.8}, 0, 1},
    {{{64, 2, 3}, 0.03, .switched = 16, .across = 0.6}, 0, 1},
    {{{64, 2, 0}, 0.03, .switched = 8, .across = 0.7}, 0, 1},
    {{{32, 2, 0}, 0.03, .switched = 8, .across = 0.7}, 0, 1},
    {{{64, 2, 3}, 0.03, 2, 0.5, .switched = 32, .across = 0.8}, 99, 1},
    {{{32, 2, 0}, 0.03, 2, 0.25, .switched = 16, .across = 0.7}, 100, 1},
};

START_TEST(each_kind_of_fleet_is_judged_rightly)
{
    struct counts counts = count(kinds[_i].fleet, 200);
    ck_assert_uint_ge(100 * counts.found, kinds[_i].found * counts.sick);
    ck_assert_uint_eq(counts.missed, 0);
    ck_assert_uint_eq(counts.wronged, 0);
    ck_assert_uint_le(counts.doubted, 2 * kinds[_i].doubted);
}
END_TEST

START_TEST(a_bad_link_has_two_ends_and_blames_neither)
{
    static const struct sb_splits fleets[] = {{3, 2, 0}, {4, 2, 0}, {8, 2, 3}, {64, 2, 3}};
    for (int fails = 0; fails < 2; fails++) {
        struct counts counts =
            count((struct fleet){fleets[_i], 0.02, .speed = fails ? 0 : 0.25, .links = 1}, 200);
        ck_assert_uint_eq(counts.wronged, 0);
        ck_assert_uint_eq(counts.linked, 400);
    }
}
END_TEST

START_TEST(a_bad_switch_or_a_broken_command_blames_no_host_and_does_not_pass)
{
    static const struct fleet fleets[] = {
        {{64, 2, 3}, 0.03, .switched = 32, .across = 0},
        {{64, 2, 3}, 0.03, .switched = 32, .across = 0.25},
        {{16, 2, 0}, 0.03, .switched = 8, .across = 0.25},
        {{8, 2, 0}, 0.03, .links = SIZE_MAX},
        {{2, 2, 0}, 0.03, .links = SIZE_MAX},
    };
    struct counts counts = count(fleets[_i], 50);
    ck_assert_uint_eq(counts.wronged, 0);
    ck_assert_uint_eq(counts.doubted, 50);
}
END_TEST

START_TEST(all_pairs_of_256_hosts_are_judged)
{
    struct counts counts = count((struct fleet){{256, 2, 0}, 0.03, 9, 0.5, .with_tails = true}, 1);
    ck_assert_uint_eq(counts.found, 9);
    ck_assert_uint_eq(counts.doubted, 0);
}
END_TEST

/* Pairs such as "ab+" and "ab-", with "|" before each later run. Returns a letter for each host:
 * none, cleared, link, unclear, often, way or always. */
static const char *findings_of(const char *story, size_t hosts)
{
    static char letters[27];
    struct sb_arena arena = {0};
    struct sb_blame blame = {hosts, 2, .groups = NULL};
    for (size_t run = 0; *story; story += 3 + (story[3] == ' ')) {
        size_t *members = sb_arena_alloc(&arena, 2, sizeof *members);
        if (*story == '|')
            run++, story += 2;
        members[0] = (size_t)(story[0] - 'a');
        members[1] = (size_t)(story[1] - 'a');
        *SB_ARENA_PUSH(&arena, blame.groups, blame.group_count) = (struct sb_group_result){
            members, story[2] == '+' ? SB_GROUP_GOOD : SB_GROUP_FAILED, .run = run};
    }
    sb_blame_find(&blame, &arena);
    memset(letters, 0, sizeof letters);
    for (size_t i = 0; i < hosts; i++)
        letters[i] = "ncluowa"[blame.hosts[i].finding];
    sb_arena_release(&arena);
    return letters;
}

START_TEST(a_host_whose_partners_are_all_sick_is_unclear)
{
    ck_assert_str_eq(findings_of("ab- ca- bd- eb- cd- ec- de+", 6), "uaaccn");
}
END_TEST

START_TEST(later_runs_settle_a_doubt_and_show_a_repair_or_a_new_fault)
{
    ck_assert_str_eq(findings_of("ab- cd+", 4), "uucc");
    ck_assert_str_eq(findings_of("ab- cd+ | ac+ | bd-", 4), "cacc");
    ck_assert_str_eq(findings_of("ab- cd+ | ac+ bd+", 4), "llcc");
    ck_assert_str_eq(findings_of("ab- ca- bc+ cd+ | ad+", 4), "cccc");
    ck_assert_str_eq(findings_of("ab- ca- bc+ cd+ | bd+", 4), "accc");
    ck_assert_str_eq(findings_of("ab+ cd+ | ac- da- bc+", 4), "accc");
    ck_assert_str_eq(findings_of("ab- ac- da+ bc+ cb+ | ea+", 5), "wcccc");
    ck_assert_str_eq(findings_of("ab- ac- da+ bc+ cb+ | ae+", 5), "ccccc");
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_loop_test(tests, three_rounds_find_up_to_four_slow_hosts_of_64, 0, 5);
    tcase_add_loop_test(tests, each_kind_of_fleet_is_judged_rightly, 0, SB_COUNT(kinds));
    tcase_add_loop_test(tests, a_bad_link_has_two_ends_and_blames_neither, 0, 4);
    tcase_add_loop_test(tests, a_bad_switch_or_a_broken_command_blames_no_host_and_does_not_pass, 0,
                        5);
    tcase_add_test(tests, all_pairs_of_256_hosts_are_judged);
    tcase_add_test(tests, a_host_whose_partners_are_all_sick_is_unclear);
    tcase_add_test(tests, later_runs_settle_a_doubt_and_show_a_repair_or_a_new_fault);
}
