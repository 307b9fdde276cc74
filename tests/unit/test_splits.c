#include <stdbool.h>
#include <string.h>

#include "manifest/splits.h"
#include "tests/support/suite.h"

enum {
    MOST = 256,
    MOST_ROUNDS = MOST + 2,
};

struct tally {
    size_t groups[MOST], firsts[MOST];
    unsigned short met[MOST][MOST];
    size_t repeats; /* rounds with the groups of an earlier one */
};

/* Check's own assertions write to a pipe even when they hold. */
#define REQUIRE(splits, condition)                                                                 \
    do {                                                                                           \
        if (!(condition))                                                                          \
            ck_abort_msg("%zu hosts, size %zu, rounds %zu: %s", (splits).hosts, (splits).size,     \
                         (splits).rounds, #condition);                                             \
    } while (0)

/* Plays every round, and checks that groups are full, share no host and agree on their members. */
static const struct tally *play(struct sb_splits splits)
{
    static struct tally tally;
    static size_t lowest[MOST_ROUNDS][MOST];
    size_t count = sb_splits_count(&splits), members[MOST], others[MOST];

    memset(&tally, 0, sizeof tally);
    REQUIRE(splits, count >= 1 && count <= MOST_ROUNDS && count <= sb_splits_most(&splits));
    REQUIRE(splits, !sb_splits_find(&splits, count, 0, members));
    for (size_t round = 0; round < count; round++) {
        size_t *of = lowest[round], taking_part = 0;

        memset(of, 0, sizeof lowest[round]);
        for (size_t host = 0; host < splits.hosts; host++) {
            if (of[host] || !sb_splits_find(&splits, round, host, members))
                continue;
            tally.firsts[members[0]]++;
            for (size_t i = 0; i < splits.size; i++) {
                REQUIRE(splits, members[i] < splits.hosts && !of[members[i]]);
                REQUIRE(splits, sb_splits_find(&splits, round, members[i], others) == splits.size);
                REQUIRE(splits, !memcmp(members, others, splits.size * sizeof *members));
                of[members[i]] = host + 1;
                tally.groups[members[i]]++;
                taking_part++;
                for (size_t j = 0; j < splits.size; j++)
                    tally.met[members[i]][members[j]]++;
            }
            REQUIRE(splits, of[host]);
        }
        REQUIRE(splits, taking_part);
        for (size_t earlier = 0; earlier < round; earlier++)
            tally.repeats += !memcmp(lowest[earlier], of, splits.hosts * sizeof *of);
    }
    return &tally;
}

static void check(struct sb_splits splits)
{
    const struct tally *tally = play(splits);
    bool zigzag =
        splits.size > 2 && splits.hosts >= 2 * splits.size && (!splits.rounds || splits.rounds > 2);

    REQUIRE(splits, tally->repeats <= (zigzag ? sb_splits_count(&splits) / 4 : 0));
    for (size_t a = 0; a < splits.hosts; a++) {
        bool enough = splits.rounds && tally->groups[a] >= splits.rounds;

        for (size_t b = 0; b < splits.hosts; b++) {
            REQUIRE(splits, enough || tally->met[a][b]);
            REQUIRE(splits, splits.size > 2 || a == b || tally->met[a][b] <= 1);
        }
    }
}

START_TEST(every_host_of_a_small_fleet_gets_its_rounds_or_meets_all_others)
{
    for (size_t hosts = 2; hosts <= 26; hosts++)
        for (size_t size = 2; size <= hosts; size++)
            for (size_t rounds = 0; rounds <= 6; rounds++)
                check((struct sb_splits){hosts, size, rounds});
}
END_TEST

START_TEST(so_does_every_host_of_a_large_fleet)
{
    uint64_t seed = 20;

    for (size_t i = 0; i < 120; i++) {
        size_t hosts = 27 + sb_test_random(&seed) % (MOST - 26);
        size_t size = 2 + sb_test_random(&seed) % (i % 8 > 1 ? 15 : hosts - 1);

        check((struct sb_splits){hosts, size, i % 2 ? 0 : 1 + sb_test_random(&seed) % 12});
    }
}
END_TEST

START_TEST(the_rounds_are_few)
{
    static const struct {
        struct sb_splits splits;
        size_t count;
    } cases[] = {
        {{256, 2, 0}, 255}, {{7, 2, 0}, 7}, {{8, 2, 99}, 7},  {{64, 2, 3}, 3}, {{63, 2, 3}, 4},
        {{2, 2, 3}, 1},     {{9, 9, 3}, 1}, {{9, 1, 3}, 1},   {{64, 8, 3}, 3}, {{66, 8, 3}, 4},
        {{9, 8, 0}, 3},     {{3, 4, 1}, 0}, {{64, 8, 0}, 32},
    };

    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        ck_assert_uint_eq(sb_splits_count(&cases[i].splits), cases[i].count);
}
END_TEST

START_TEST(in_three_rounds_of_pairs_each_host_is_both_first_and_second)
{
    for (size_t hosts = 6; hosts <= 65; hosts++) {
        const struct tally *tally = play((struct sb_splits){hosts, 2, 3});

        for (size_t host = 0; host < hosts; host++)
            ck_assert_msg(tally->firsts[host] && tally->firsts[host] < tally->groups[host],
                          "host %zu of %zu", host, hosts);
    }
}
END_TEST

START_TEST(two_hosts_of_a_large_fleet_share_at_most_one_partner_in_three_rounds)
{
    const struct tally *tally = play((struct sb_splits){64, 2, 3});

    for (size_t a = 0; a < 63; a++) /* the last host is not on the ring */
        for (size_t b = 0; b < a; b++) {
            size_t shared = 0;

            for (size_t c = 0; c < 63; c++)
                shared += c != a && c != b && tally->met[a][c] && tally->met[b][c];
            ck_assert_msg(shared <= 1, "hosts %zu and %zu", a, b);
        }
}
END_TEST

START_TEST(the_three_partners_of_a_host_are_in_different_racks_of_eight)
{
    const struct tally *tally = play((struct sb_splits){64, 2, 3});

    for (size_t host = 0; host < 63; host++)
        for (size_t a = 0; a < 63; a++)
            for (size_t b = a / 8 * 8; b < a; b++)
                ck_assert(a == host || b == host || !tally->met[host][a] || !tally->met[host][b]);
}
END_TEST

START_TEST(larger_groups_change_all_partners_where_there_is_room)
{
    const struct tally *tally = play((struct sb_splits){64, 4, 3});

    for (size_t a = 0; a < 64; a++)
        for (size_t b = 0; b < a; b++)
            ck_assert_uint_le(tally->met[a][b], 1);
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_test(tests, every_host_of_a_small_fleet_gets_its_rounds_or_meets_all_others);
    tcase_add_test(tests, so_does_every_host_of_a_large_fleet);
    tcase_add_test(tests, the_rounds_are_few);
    tcase_add_test(tests, in_three_rounds_of_pairs_each_host_is_both_first_and_second);
    tcase_add_test(tests, two_hosts_of_a_large_fleet_share_at_most_one_partner_in_three_rounds);
    tcase_add_test(tests, the_three_partners_of_a_host_are_in_different_racks_of_eight);
    tcase_add_test(tests, larger_groups_change_all_partners_where_there_is_room);
}
