#include "manifest/splits.h"

#include <stdbool.h>

/* One way to split the hosts. `find` is asked only for rounds below `count`. */
struct scheme {
    size_t (*count)(const struct sb_splits *splits);
    bool (*find)(const struct sb_splits *splits, size_t round, size_t host, size_t *members);
};

static size_t divide_up(size_t a, size_t b)
{
    return (a + b - 1) / b;
}

static size_t larger(size_t a, size_t b)
{
    return a > b ? a : b;
}

/* How far `to` lies after `from` on a ring. */
static size_t ahead(size_t from, size_t to, size_t ring)
{
    return (to + ring - from % ring) % ring;
}

/* Pairs, as in a round-robin tournament. An odd number of hosts sit on a ring, and each meets its
 * mirror image in the round's centre. The centre meets the host that is not on the ring, or sits
 * out if there is none. */

static size_t pairs_ring(const struct sb_splits *splits)
{
    return splits->hosts - 1 + splits->hosts % 2;
}

/* Swaps 2 and 3, and so is its own inverse. With the centres 0, 1 and 3, no two hosts of a large
 * ring share two partners on it in the first three rounds. */
static size_t pairs_centre(size_t round, size_t ring)
{
    return ring > 3 && round / 2 == 1 ? round ^ 1 : round;
}

static size_t pairs_count(const struct sb_splits *splits)
{
    size_t ring = pairs_ring(splits);

    return splits->rounds && splits->rounds < ring ? splits->rounds + splits->hosts % 2 : ring;
}

/* On a large ring, neighbours in the list sit eight seats apart. A host's partners in the first
 * rounds are then far from each other in the list, and so are not all in one rack. */
static size_t pairs_spacing(size_t ring)
{
    return ring > 8 ? 8 : 1;
}

static size_t pairs_host(size_t seat, size_t ring)
{
    while (seat % pairs_spacing(ring))
        seat += ring;
    return seat / pairs_spacing(ring);
}

static bool pairs_find(const struct sb_splits *splits, size_t round, size_t host, size_t *members)
{
    size_t ring = pairs_ring(splits), centre = pairs_centre(round, ring);
    size_t seat = host * pairs_spacing(ring) % ring;

    if (host == ring || seat == centre) {
        members[centre % 2] = pairs_host(centre, ring);
        members[1 - centre % 2] = ring;
        return ring < splits->hosts;
    }
    size_t distance = ahead(centre, seat, ring), mirror = ahead(distance, centre, ring);

    members[1 - distance % 2] = host;
    members[distance % 2] = pairs_host(mirror, ring);
    /* The round after those that were asked for has only the pairs of hosts that sat out. */
    return !splits->rounds || round < splits->rounds || pairs_centre(seat, ring) < round ||
           pairs_centre(mirror, ring) < round;
}

/* A few rounds of larger groups. The hosts fill a grid with a column for each group, and each round
 * slides each row by another multiple of its number, modulo a prime. Those left over take turns. */

static size_t grid_prime(const struct sb_splits *splits)
{
    size_t prime = larger(splits->hosts / splits->size, splits->size);

    for (size_t factor = 2; factor * factor <= prime; factor++)
        if (prime % factor == 0) {
            prime++;
            factor = 1;
        }
    return larger(prime, 2);
}

static size_t grid_count(const struct sb_splits *splits)
{
    return divide_up(splits->rounds * splits->hosts, splits->hosts - splits->hosts % splits->size);
}

/* Whether the grid has that many different splits. One column differs only in who is left over. */
static bool grid_suffices(const struct sb_splits *splits)
{
    size_t count = grid_count(splits), spare = splits->hosts % splits->size;

    if (splits->hosts / splits->size > 1)
        return count <= grid_prime(splits);
    for (size_t round = 1; round < count; round++)
        if (round * spare % splits->hosts == 0)
            return false;
    return true;
}

static bool grid_find(const struct sb_splits *splits, size_t round, size_t host, size_t *members)
{
    size_t hosts = splits->hosts, size = splits->size, columns = larger(hosts / size, 1);
    size_t prime = grid_prime(splits), start = round * (hosts % size);
    size_t place = ahead(start, host, hosts);
    size_t group = ahead(place / columns * round % prime, place % columns, columns);

    for (size_t i = 0; i < size; i++) {
        size_t row = (i + round) % size;

        members[i] = (start + row * columns + (group + row * round % prime) % columns) % hosts;
    }
    return place < columns * size;
}

/* Every two hosts meet, with room for only one group: a window that slides round a ring, in steps
 * so short that it stops on every two hosts, however far apart. */

static size_t window_step(const struct sb_splits *splits)
{
    return splits->size - splits->hosts / 2;
}

static size_t window_count(const struct sb_splits *splits)
{
    return splits->size == splits->hosts || splits->size == 1
               ? 1
               : divide_up(splits->hosts, window_step(splits));
}

static bool window_find(const struct sb_splits *splits, size_t round, size_t host, size_t *members)
{
    size_t start = splits->size == 1 ? host : round * window_step(splits);

    for (size_t i = 0; i < splits->size; i++)
        members[i] = (start + i) % splits->hosts;
    return ahead(start, host, splits->hosts) < splits->size;
}

/* Every two hosts meet, in several larger groups. The hosts line up in a zigzag from a centre on
 * the ring: 0, 1, -1, 2, -2 and so on. Two rounds cut that line at different places, so hosts that
 * are near in it meet in one of them. Every two hosts are near for some centre in half a turn.
 * A few of these rounds may repeat an earlier split. */

static size_t zigzag_cut(const struct sb_splits *splits)
{
    return larger(splits->hosts % splits->size, splits->size / 2);
}

static size_t zigzag_step(const struct sb_splits *splits)
{
    size_t cut = zigzag_cut(splits), rest = splits->size - cut;

    return divide_up(cut < rest ? cut : rest, 2);
}

static size_t zigzag_count(const struct sb_splits *splits)
{
    return 2 * divide_up(splits->hosts, 2 * zigzag_step(splits));
}

static bool zigzag_find(const struct sb_splits *splits, size_t round, size_t host, size_t *members)
{
    size_t hosts = splits->hosts, size = splits->size, centre = round / 2 * zigzag_step(splits);
    size_t cut = round % 2 * zigzag_cut(splits), right = ahead(centre, host, hosts);
    size_t place = right && 2 * right <= hosts ? 2 * right - 1 : 2 * ahead(host, centre, hosts);
    size_t group = ahead(cut, place, hosts) / size;

    for (size_t i = 0; i < size; i++) {
        size_t at = (cut + group * size + (i + round / 2) % size) % hosts;

        members[i] = at % 2 ? (centre + at / 2 + 1) % hosts : ahead(at / 2, centre, hosts);
    }
    return group < hosts / size;
}

static const struct scheme *choose(const struct sb_splits *splits)
{
    static const struct scheme pairs = {pairs_count, pairs_find}, grid = {grid_count, grid_find},
                               window = {window_count, window_find},
                               zigzag = {zigzag_count, zigzag_find};

    if (splits->size == 1 || splits->size == splits->hosts)
        return &window;
    if (splits->size == 2)
        return &pairs;
    if (splits->rounds && splits->rounds <= splits->hosts && grid_suffices(splits))
        return &grid;
    return splits->hosts / splits->size == 1 ? &window : &zigzag;
}

size_t sb_splits_count(const struct sb_splits *splits)
{
    return splits->size && splits->size <= splits->hosts ? choose(splits)->count(splits) : 0;
}

size_t sb_splits_most(const struct sb_splits *splits)
{
    size_t most = 0;

    for (struct sb_splits fewer = *splits; fewer.hosts; fewer.hosts--)
        most = larger(most, sb_splits_count(&fewer));
    return most;
}

size_t sb_splits_find(const struct sb_splits *splits, size_t round, size_t host, size_t *members)
{
    bool found = round < sb_splits_count(splits) && host < splits->hosts &&
                 choose(splits)->find(splits, round, host, members);

    return found ? splits->size : 0;
}
