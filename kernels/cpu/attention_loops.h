/* The functions of a struct sb_attention_isa. attention_isa.c includes this for each instruction
 * set, and first defines NAMED, TARGET, FMA and these:
 *
 *   LANES, SUMS      the floats of a vector, and the vectors of sums that fit in registers
 *   SPREAD_FOUR(at)  the four floats there, again and again
 *   ADD_PAIRS(a, b)  in each four lanes: a0 + a1, a2 + a3, b0 + b1 and b2 + b3
 *
 * A byte of a page takes eight operations, which last over half as long as its way from memory. So
 * both products ask for later tokens in their innermost loop. */

#define vector NAMED(vector)
#define integers NAMED(integers)
typedef float vector __attribute__((vector_size(LANES * 4), aligned(4), may_alias));
typedef int32_t integers __attribute__((vector_size(LANES * 4)));

#define SPREAD(number) ((number) - (vector){0})
#define WHERE(mask, yes, no) ((vector)(((mask) & (integers)(yes)) | (~(mask) & (integers)(no))))

/* Both products keep a tile of TILE by WIDTH vectors in registers. */
#define WIDTH (SUMS / TILE)

/* Each four lanes belong to one head, and take four elements of a key at a time. */
static TARGET void NAMED(scores)(const float *queries, const float *keys, size_t tokens,
                                 float scale, float *scores)
{
    const size_t tile_heads = WIDTH * LANES / 4;
    _Alignas(64) four columns[LINE / 4][SB_HEADS], padded[TILE][LINE / 4], found[SB_HEADS],
        kept[SB_HEADS][LINE / 4];
    for (size_t head = 0; head < SB_HEADS; head++) {
        for (size_t i = 0; i < LINE / 4; i += 4) {
            ASK(keys, head * LINE + 4 * i);
#pragma GCC unroll 16
            for (size_t j = i; j < i + 4; j++)
                columns[j][head] = ((const four *)(queries + head * LINE))[j];
        }
    }
    for (size_t first = 0; first < tokens; first += TILE) {
        const size_t count = tokens - first < TILE ? tokens - first : TILE;
        const float *key = keys + first * LINE;
        if (count < TILE)
            key = memcpy(memset(padded, 0, sizeof padded), key, count * sizeof *padded);
        for (size_t head = 0; head < SB_HEADS; head += tile_heads) {
            const float *ahead = ahead_of(keys, tokens, first * LINE + head * (LINE / 4), scores);
            vector sums[TILE][WIDTH] = {0};
            for (size_t i = 0; i < LINE / 4; i++) {
                const vector *column = (const vector *)&columns[i][head];
                ASK(ahead, i * tile_heads);
#pragma GCC unroll 16
                for (size_t y = 0; y < TILE; y++)
#pragma GCC unroll 16
                    for (size_t x = 0; x < WIDTH; x++)
                        sums[y][x] =
                            FMA(column[x], SPREAD_FOUR(key + y * LINE + 4 * i), sums[y][x]);
            }
#pragma GCC unroll 16
            for (size_t x = 0; x < WIDTH; x++)
                ((vector *)&found[head])[x] = scale * ADD_PAIRS(ADD_PAIRS(sums[0][x], sums[1][x]),
                                                                ADD_PAIRS(sums[2][x], sums[3][x]));
        }
#pragma GCC unroll 16
        for (size_t head = 0; head < SB_HEADS; head++)
            kept[head][first / TILE] = found[head];
    }
    for (size_t head = 0; head < SB_HEADS; head++)
        memcpy(scores + head * LINE, kept[head], tokens * sizeof(float));
}

/* Of x <= 0, as 2^n * e^r with |r| <= ln(2) / 2. What a normal float cannot hold becomes zero, and
 * NaN stays NaN. Adding `shift` rounds n, and leaves its biased exponent in the lowest bits. */
static inline TARGET vector NAMED(exp)(vector x)
{
    static const float series[] = {1 / 720.F, 1 / 120.F, 1 / 24.F, 1 / 6.F, 0.5F, 1, 1};
    const float shift = 0x1.8p23F + 127, ln2_high = 0x1.62e4p-1F, ln2_low = 0x1.7f7d1cp-20F;
    const vector shifted = FMA(x, SPREAD((float)M_LOG2E), SPREAD(shift)), n = shifted - shift;
    const vector r = FMA(n, SPREAD(-ln2_low), FMA(n, SPREAD(-ln2_high), x));
    vector sum = SPREAD(1 / 5040.F);
#pragma GCC unroll 16
    for (size_t i = 0; i < sizeof series / sizeof *series; i++)
        sum = FMA(sum, r, SPREAD(series[i]));
    return WHERE(x < -87.F, (vector){0}, sum * (vector)(((integers)shifted & 0xff) << 23));
}

static TARGET struct sb_softmax NAMED(softmax)(float *scores, size_t tokens)
{
    _Alignas(64) float padded[LINE];
    vector *line = (vector *)(tokens < LINE ? memcpy(padded, scores, tokens * 4) : scores);
    for (size_t i = tokens; i < LINE; i++)
        padded[i] = -INFINITY;
    vector peaks = line[0], masses = {0};
#pragma GCC unroll 16
    for (size_t x = 1; x < LINE / LANES; x++)
        peaks = WHERE(line[x] > peaks, line[x], peaks);
    float lanes[LANES];
    memcpy(lanes, &peaks, sizeof lanes);
#pragma GCC unroll 16
    for (size_t i = LANES - 1; i > 0; i--)
        lanes[(i - 1) / 2] = lanes[i] > lanes[(i - 1) / 2] ? lanes[i] : lanes[(i - 1) / 2];
    struct sb_softmax own = {lanes[0], 0};
#pragma GCC unroll 16
    for (size_t x = 0; x < LINE / LANES; x++)
        masses += line[x] = NAMED(exp)(line[x] - own.peak);
    masses = ADD_PAIRS(masses, masses);
    masses = ADD_PAIRS(masses, masses);
#pragma GCC unroll 16
    for (int lane = 0; lane < LANES; lane += 4)
        own.mass += masses[lane];
    if (tokens < LINE)
        memcpy(scores, padded, tokens * 4);
    return own;
}

/* A few tokens at a time pass through every tile of the sums, so the page is read in order. */
static TARGET void NAMED(values)(const float *weights, const float *values, size_t tokens,
                                 float *result)
{
    _Alignas(64) float sums[SB_HEADS * LINE];
    const size_t across = LINE / LANES / WIDTH, tiles = SB_HEADS / TILE * across,
                 step = LINE / tiles;
    for (size_t i = 0; i < (size_t)SB_HEADS * LINE; i += LANES) {
        ASK(values, i);
        *(vector *)(sums + i) = (vector){0};
    }
    for (size_t first = 0; first < tokens; first += AHEAD_TOKENS) {
        const size_t end = first + AHEAD_TOKENS < tokens ? first + AHEAD_TOKENS : tokens;
        for (size_t tile = 0; tile < tiles; tile++) {
            const size_t top = tile / across * TILE * LINE, left = tile % across * WIDTH * LANES;
            const float *ahead =
                ahead_of(values, tokens, first * LINE + tile * AHEAD_TOKENS * step, result);
            vector held[TILE][WIDTH];
#pragma GCC unroll 16
            for (size_t y = 0; y < TILE; y++)
#pragma GCC unroll 16
                for (size_t x = 0; x < WIDTH; x++)
                    held[y][x] = ((vector *)(sums + top + y * LINE + left))[x];
            for (size_t token = first; token < end; token++) {
                const vector *value = (const vector *)(values + token * LINE + left);
                ASK(ahead, (token - first) * step);
#pragma GCC unroll 16
                for (size_t y = 0; y < TILE; y++)
#pragma GCC unroll 16
                    for (size_t x = 0; x < WIDTH; x++)
                        held[y][x] =
                            FMA(value[x], SPREAD(weights[top + y * LINE + token]), held[y][x]);
            }
#pragma GCC unroll 16
            for (size_t y = 0; y < TILE; y++)
#pragma GCC unroll 16
                for (size_t x = 0; x < WIDTH; x++)
                    ((vector *)(sums + top + y * LINE + left))[x] = held[y][x];
        }
    }
    memcpy(result, sums, sizeof sums);
}

static TARGET void NAMED(blend)(float *sums, float kept, const float *terms, float weight)
{
#pragma GCC unroll 16
    for (size_t x = 0; x < LINE / LANES; x++)
        ((vector *)sums)[x] =
            FMA(((const vector *)terms)[x], SPREAD(weight), ((vector *)sums)[x] * kept);
}

#undef vector
#undef integers
#undef NAMED
#undef TARGET
#undef LANES
#undef SUMS
#undef FMA
#undef SPREAD_FOUR
#undef ADD_PAIRS
