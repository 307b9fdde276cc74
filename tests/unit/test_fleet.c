#include "fleet/turns.h"
#include "fleet/wire.h"
#include "tests/support/suite.h"

enum {
    FRAMES = 40,
    LARGEST = 300,
    HOSTS = 30,
    MACHINES = 6,
};

static size_t below(uint64_t *seed, size_t bound)
{
    return sb_test_random(seed) % bound;
}

static void add_jumble(struct sb_text *text, size_t length, const char *alphabet, uint64_t *seed)
{
    while (length--)
        sb_text_add(text, &alphabet[below(seed, strlen(alphabet) + 1)], 1);
}

START_TEST(frames_survive_any_noise_between_them_and_any_cuts)
{
    uint64_t seed = (uint64_t)_i + 1;
    struct sb_text stream = {0}, payloads[FRAMES] = {0};
    for (size_t i = 0; i < FRAMES; i++) {
        add_jumble(&stream, below(&seed, 3) * below(&seed, 400), "sb 2\rx", &seed);
        sb_text_puts(&stream, "\n");
        sb_text_puts(&payloads[i], below(&seed, 2) ? "\nsb1 done 0 0\n\n" : "");
        add_jumble(&payloads[i], below(&seed, LARGEST - 20), "\n\xff sb1", &seed);
        sb_wire_add(&stream, i % SB_FRAME_KIND_COUNT, i, payloads[i].data, payloads[i].length);
    }
    struct sb_wire_reader reader = {.limit_bytes = LARGEST};
    struct sb_frame frame;
    size_t count = 0;
    for (size_t at = 0, length; at < stream.length; at += length) {
        length = 1 + below(&seed, _i % 2 ? 3 : 500);
        length = length < stream.length - at ? length : stream.length - at;
        sb_wire_feed(&reader, stream.data + at, length);
        for (; sb_wire_take(&reader, &frame) == SB_WIRE_FRAME; count++) {
            ck_assert(frame.kind == count % SB_FRAME_KIND_COUNT && frame.number == count);
            ck_assert_uint_eq(frame.size, payloads[count].length);
            ck_assert_mem_eq(frame.bytes, payloads[count].data, frame.size + 1);
            sb_text_release(&payloads[count]);
        }
    }
    ck_assert_uint_eq(count, FRAMES);
    sb_wire_release(&reader);
    sb_text_release(&stream);
}
END_TEST

START_TEST(an_endless_line_takes_no_memory)
{
    struct sb_wire_reader reader = {.limit_bytes = LARGEST};
    struct sb_frame frame;
    for (int i = 0; i < 10000; i++) {
        sb_wire_feed(&reader, "sb1 data 0 1 ", 13);
        if (sb_wire_take(&reader, &frame) != SB_WIRE_EMPTY || reader.waiting.length > LARGEST)
            ck_abort_msg("at piece %d", i);
    }
    sb_wire_release(&reader);
}
END_TEST

static const char *const garbled[] = {"sb1 data 0 301\n", "sb1 data 0 -1\n",
                                      "sb1 data 0\n",     "sb1 data\n",
                                      "sb1 \n",           "sb1 dat 0 0\n\n",
                                      "sb1 data x 0\n\n", "sb1 data 0 0 0\n\n",
                                      "sb1 data 0 1\nab", "sb1 data 0 99999999999999999999\n"};

START_TEST(a_faulty_header_is_garbled)
{
    struct sb_wire_reader reader = {.limit_bytes = LARGEST};
    sb_wire_feed(&reader, garbled[_i], strlen(garbled[_i]));
    ck_assert_int_eq(sb_wire_take(&reader, &(struct sb_frame){0}), SB_WIRE_GARBLED);
    sb_wire_release(&reader);
}
END_TEST

/* A machine of MACHINES stands for any node of a cluster. */
struct world {
    size_t machines[HOSTS];
    bool started[HOSTS], ended[HOSTS], abandoned[HOSTS];
};

/* The first host that is free to start, or HOSTS; and whether one before it was abandoned there. */
static size_t first_free(const struct world *world, bool *is_busy)
{
    for (size_t host = 0; host < HOSTS; host++) {
        bool is_free = !world->started[host];
        *is_busy = false;
        for (size_t other = 0; other < host && world->machines[host] < MACHINES; other++) {
            is_free &= world->machines[other] != world->machines[host] || world->ended[other];
            *is_busy |= world->machines[other] == world->machines[host] && world->abandoned[other];
        }
        if (is_free)
            return host;
    }
    return HOSTS;
}

START_TEST(hosts_start_in_order_as_soon_as_their_machine_is_free)
{
    static const char *const names[][2] = {
        {"a", "me@A"}, {"b", "B"},  {"c", "x@y@c"}, {"ab", "aB"}, {"localhost", "127.0.0.1"},
        {"d.", "D."},  {NULL, NULL}};
    uint64_t seed = (uint64_t)_i + 1;
    struct sb_platform platform = {.transport = SB_TRANSPORT_SLURM};
    struct sb_host hosts[HOSTS];
    struct sb_slice slices[HOSTS];
    struct world world = {0};
    for (size_t i = 0; i < HOSTS; i++) {
        world.machines[i] = below(&seed, MACHINES + 1);
        hosts[i] = (struct sb_host){"host", names[world.machines[i]][below(&seed, 2)], &platform};
        slices[i] = (struct sb_slice){.host = &hosts[i]};
    }
    struct sb_turns turns;
    sb_turns_init(&turns, &(struct sb_plan){.slices = slices, .slice_count = HOSTS},
                  (bool[HOSTS]){0});
    for (size_t ended = 0; ended < HOSTS;) {
        size_t host = below(&seed, HOSTS);
        if (world.started[host] && !world.ended[host]) {
            world.ended[host] = true;
            world.abandoned[host] = below(&seed, 8) == 0;
            sb_turns_finish(&turns, host, world.abandoned[host] ? &hosts[host] : NULL);
            ended++;
            continue;
        }
        bool is_busy;
        const struct sb_host *busy_with;
        size_t expected = first_free(&world, &is_busy);
        ck_assert_int_eq(sb_turns_take(&turns, &host, &busy_with), expected < HOSTS);
        if (expected == HOSTS)
            continue;
        ck_assert(host == expected && (busy_with != NULL) == is_busy);
        world.started[host] = true;
    }
    sb_turns_release(&turns);
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_loop_test(tests, frames_survive_any_noise_between_them_and_any_cuts, 0, 40);
    tcase_add_test(tests, an_endless_line_takes_no_memory);
    tcase_add_loop_test(tests, a_faulty_header_is_garbled, 0, SB_COUNT(garbled));
    tcase_add_loop_test(tests, hosts_start_in_order_as_soon_as_their_machine_is_free, 0, 40);
}
