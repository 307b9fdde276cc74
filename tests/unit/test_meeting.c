/* More hosts than `network` has, each a thread on loopback. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/group_variables.h"
#include "host/ports.h"
#include "tests/support/suite.h"
#include "workloads/network/meeting.h"

enum {
    HOSTS = 4,
};

#define PATIENCE_S 60.0

static struct host {
    struct sb_meeting meeting;
    pthread_t thread;
    bool ok;
    struct sb_error error;
} hosts[HOSTS];

static void read_meetings(void)
{
    unsigned port = 0;
    char text[16];
    ck_assert(sb_port_find_free(&port, &hosts[0].error));
    snprintf(text, sizeof text, "%u", port);
    setenv(SB_GROUP_PORT_VARIABLE, text, 1);
    setenv(SB_GROUP_HOSTS_VARIABLE, "localhost,127.0.0.2,127.0.0.3,127.0.0.4", 1);
    setenv(SB_GROUP_KEY_VARIABLE, "key", 1);
    for (size_t rank = 0; rank < HOSTS; rank++) {
        snprintf(text, sizeof text, "%zu", rank);
        setenv(SB_GROUP_RANK_VARIABLE, text, 1);
        ck_assert(sb_meeting_read(&hosts[rank].meeting, &hosts[rank].error));
    }
}

static void release_meetings(void)
{
    for (size_t rank = 0; rank < HOSTS; rank++)
        sb_meeting_release(&hosts[rank].meeting);
}

static void *say_rank(void *context)
{
    struct host *host = context;
    struct sb_meeting *meeting = &host->meeting;
    host->ok =
        sb_meeting_open(meeting, PATIENCE_S, &host->error) &&
        sb_meeting_send(meeting, 0, &meeting->rank, sizeof meeting->rank, PATIENCE_S, &host->error);
    return NULL;
}

START_TEST(each_caller_gets_the_place_of_its_rank)
{
    struct sb_meeting *first = &hosts[0].meeting;
    struct sb_error error;
    size_t said = 0;
    read_meetings();
    for (size_t rank = HOSTS; --rank;)
        ck_assert_int_eq(pthread_create(&hosts[rank].thread, NULL, say_rank, &hosts[rank]), 0);
    ck_assert_msg(sb_meeting_open(first, PATIENCE_S, &error), "%s", error.message);
    ck_assert(!sb_port_serves_tcp(first->port));
    for (size_t rank = 1; rank < HOSTS; rank++) {
        pthread_join(hosts[rank].thread, NULL);
        ck_assert(hosts[rank].ok);
        ck_assert(sb_meeting_receive(first, rank, &said, sizeof said, PATIENCE_S, &error));
        ck_assert_uint_eq(said, rank);
    }
    ck_assert(!sb_meeting_receive(first, 1, &said, sizeof said, 0.01, &error));
    ck_assert_str_eq(error.message, "127.0.0.2 (rank 1) has not responded for 10 ms");
    sb_meeting_release(&hosts[2].meeting);
    ck_assert(!sb_meeting_receive(first, 2, &said, sizeof said, PATIENCE_S, &error));
    ck_assert_str_eq(error.message, "127.0.0.3 (rank 2) closed the connection");
    release_meetings();
}
END_TEST

START_TEST(each_host_that_did_not_come_is_named)
{
    read_meetings();
    ck_assert(!sb_meeting_open(&hosts[0].meeting, 0.01, &hosts[0].error));
    assert_contains(hosts[0].error.message,
                    "from 127.0.0.2 (rank 1), 127.0.0.3 (rank 2), 127.0.0.4 (rank 3)");
    release_meetings();
}
END_TEST

START_TEST(a_rank_outside_the_group_is_refused)
{
    setenv(SB_GROUP_HOSTS_VARIABLE, "127.0.0.1,127.0.0.2", 1);
    setenv(SB_GROUP_RANK_VARIABLE, "2", 1);
    ck_assert(!sb_meeting_read(&hosts[0].meeting, &hosts[0].error));
    ck_assert_str_eq(hosts[0].error.message, "SIMBENCH_GROUP_RANK must be 0..1, got '2'");
    release_meetings();
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_test(tests, each_caller_gets_the_place_of_its_rank);
    tcase_add_test(tests, each_host_that_did_not_come_is_named);
    tcase_add_test(tests, a_rank_outside_the_group_is_refused);
}
