/* An int8 linear layer, and attention, for processors that have AVX2 or AVX-512, but no VNNI.
 *
 * The usual int8 kernel widens every product to 32 bits, which takes a second multiplication. This one adds the products
 * of a whole block in 16 bits, and widens once. That cannot overflow: both sides are scaled so that the lengths of
 * the two vectors in a lane multiply to less than 2^15, and no dot product is larger than that (Cauchy-Schwarz).
 */
#include <immintrin.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum { BLOCK = 64, COLUMNS = 16, ZERO_POINT = 64 };

/* A tile's 16 columns take `PARTS` vectors, and its `ROWS` fill the registers. Both widths give the same results. */
#ifdef __AVX512BW__
enum { PARTS = 1, ROWS = 12 };
typedef __m512i Integers;
typedef __m512 Floats;
#define VECTOR(name) _mm512_##name
#else
enum { PARTS = 2, ROWS = 6 };
typedef __m256i Integers;
typedef __m256 Floats;
#define VECTOR(name) _mm256_##name
#endif

/* A lane holds half of a block, so rounding adds at most sqrt(32) / 2 to its length. 114.83 * 284.83 < 32768. */
static const float INPUT_LENGTH = 112, WEIGHT_LENGTH = 282;
static const float INPUT_LARGEST = 63, WEIGHT_LARGEST = 127;

typedef struct {
    uint8_t values[BLOCK];
    float scale;
} Inputs;

/* One block of 16 columns. `start` takes the inputs' zero point out of each lane's sum. */
typedef struct {
    int16_t start[COLUMNS][2];
    int8_t values[BLOCK / 4][COLUMNS][4];
} Weights;

/* The Hadamard transform of one block, times 8. */
static inline void rotate(const float *block, __m256 out[8]) {
    for (int i = 0; i < 8; i++) {
        __m256 v = _mm256_loadu_ps(block + 8 * i);
        v = _mm256_fmadd_ps(v, _mm256_setr_ps(1, -1, 1, -1, 1, -1, 1, -1), _mm256_permute_ps(v, 0xB1));
        v = _mm256_fmadd_ps(v, _mm256_setr_ps(1, 1, -1, -1, 1, 1, -1, -1), _mm256_permute_ps(v, 0x4E));
        out[i] = _mm256_fmadd_ps(v, _mm256_setr_ps(1, 1, 1, 1, -1, -1, -1, -1), _mm256_permute2f128_ps(v, v, 1));
    }
    for (int stride = 1; stride < 8; stride *= 2)
        for (int i = 0; i < 8; i++)
            if (!(i & stride)) {
                __m256 a = out[i], b = out[i + stride];
                out[i] = a + b;
                out[i + stride] = a - b;
            }
}

/* The smallest divisor that keeps every value within `largest`, and both lanes within `length`. */
static inline float scale_for(const __m256 block[8], float largest, float length) {
    __m256 sums = _mm256_setzero_ps(), peaks = sums;
    for (int i = 0; i < 8; i++) {
        sums += block[i] * block[i];
        peaks = _mm256_max_ps(peaks, block[i] * block[i]);
    }
    float peak = 1e-24f;
    for (int i = 0; i < 8; i++) peak = peaks[i] > peak ? peaks[i] : peak;
    float first = sums[0] + sums[1] + sums[4] + sums[5], second = sums[2] + sums[3] + sums[6] + sums[7];
    float by_peak = sqrtf(peak) / largest, by_length = sqrtf(first > second ? first : second) / length;
    return by_peak > by_length ? by_peak : by_length;
}

static inline void round_block(const __m256 block[8], float scale, int32_t out[BLOCK]) {
    for (int i = 0; i < 8; i++) _mm256_storeu_si256((__m256i *)out + i, _mm256_cvtps_epi32(block[i] * (1 / scale)));
}

/* Rotates, rounds and reorders a matrix of `columns` rows, each of `blocks` blocks. */
void pack(const float *matrix, int columns, int blocks, Weights *packed, float *scales, int threads) {
#pragma omp parallel for num_threads(threads)
    for (int column = 0; column < columns; column++) {
        __m256 rotated[blocks][8];
        float scale = 0;
        for (int b = 0; b < blocks; b++) {
            rotate(matrix + ((size_t)column * blocks + b) * BLOCK, rotated[b]);
            float needed = scale_for(rotated[b], WEIGHT_LARGEST, WEIGHT_LENGTH);
            scale = needed > scale ? needed : scale;
        }
        scales[column] = scale / BLOCK; /* Each side's rotation has multiplied it by 8. */
        for (int b = 0; b < blocks; b++) {
            Weights *weights = packed + (size_t)(column / COLUMNS) * blocks + b;
            int32_t rounded[BLOCK], sums[4] = {0};
            round_block(rotated[b], scale, rounded);
            for (int step = 0; step < BLOCK / 4; step++)
                for (int i = 0; i < 4; i++) {
                    weights->values[step][column % COLUMNS][i] = (int8_t)rounded[4 * step + i];
                    sums[i] += rounded[4 * step + i];
                }
            /* These may wrap around, as may the sums on their way. The finished sum does not. */
            weights->start[column % COLUMNS][0] = (int16_t)(-ZERO_POINT * (sums[0] + sums[1]));
            weights->start[column % COLUMNS][1] = (int16_t)(-ZERO_POINT * (sums[2] + sums[3]));
        }
    }
}

static inline Integers load(const void *from, int part) {
    Integers loaded;
    memcpy(&loaded, (const char *)from + part * sizeof loaded, sizeof loaded);
    return loaded;
}

/* Written as intrinsics, gcc reorders these, runs out of registers, and takes half as long again. */
static inline Integers add_products(Integers sums, Integers inputs, Integers weights) {
    Integers products;
    __asm__ volatile("vpmaddubsw %3, %2, %1; vpaddw %1, %0, %0" : "+v"(sums), "=v"(products) : "v"(inputs), "v"(weights));
    return sums;
}

/* Up to `ROWS` rows by 16 columns of the product. `rows` must be a constant, so that the sums stay in registers. */
static inline __attribute__((always_inline)) void tile(const int rows, const Inputs *inputs, const Weights *weights,
                                                       const float *scales, int blocks, float *out, int columns) {
    Floats totals[ROWS][PARTS] = {0};
    for (int b = 0; b < blocks; b++) {
        Integers sums[ROWS][PARTS];
        for (int r = 0; r < rows; r++)
            for (int part = 0; part < PARTS; part++) sums[r][part] = load(weights[b].start, part);
#pragma GCC unroll 16
        for (int step = 0; step < BLOCK / 4; step++) {
            Integers group[PARTS];
            for (int part = 0; part < PARTS; part++) group[part] = load(weights[b].values[step], part);
            __builtin_prefetch((const char *)weights[b].values[step] + 4096);
            for (int r = 0; r < rows; r++) {
                Integers four = (Integers)VECTOR(set1_ps)(((const float *)inputs[r * blocks + b].values)[step]);
                for (int part = 0; part < PARTS; part++) sums[r][part] = add_products(sums[r][part], four, group[part]);
            }
        }
        for (int r = 0; r < rows; r++)
            for (int part = 0; part < PARTS; part++) {
                Floats widened = VECTOR(cvtepi32_ps)(VECTOR(madd_epi16)(sums[r][part], VECTOR(set1_epi16)(1)));
                totals[r][part] = VECTOR(fmadd_ps)(widened, VECTOR(set1_ps)(inputs[r * blocks + b].scale), totals[r][part]);
            }
    }
    for (int r = 0; r < rows; r++)
        for (int part = 0; part < PARTS; part++)
            VECTOR(storeu_ps)(out + (size_t)r * columns + 8 * part, totals[r][part] * (Floats)load(scales, part));
}

/* Each height is compiled by itself, so there are few of them. */
static inline int tile_height(int rows_left) { return rows_left >= ROWS ? ROWS : rows_left > 6 ? 6 : rows_left; }

/* `out` is `x` times the packed matrix. `inputs` is room for the rounded rows. No row affects another. */
void multiply(const float *x, int rows, int columns, int blocks, const Weights *packed, const float *scales,
              Inputs *inputs, float *out, int threads) {
    int stripe = COLUMNS * (1 + 127 / blocks); /* So many columns' weights stay in the cache while all rows pass. */
#pragma omp parallel num_threads(threads)
    {
#pragma omp for
        for (int b = 0; b < rows * blocks; b++) {
            __m256 rotated[8];
            int32_t rounded[BLOCK];
            rotate(x + (size_t)b * BLOCK, rotated);
            inputs[b].scale = scale_for(rotated, INPUT_LARGEST, INPUT_LENGTH);
            round_block(rotated, inputs[b].scale, rounded);
            for (int i = 0; i < BLOCK; i++) inputs[b].values[i] = (uint8_t)(rounded[i] + ZERO_POINT);
        }
#pragma omp for schedule(dynamic)
        for (int first = 0; first < columns; first += stripe)
            for (int row = 0; row < rows; row += tile_height(rows - row))
                for (int column = first; column < first + stripe && column < columns; column += COLUMNS) {
                    const Inputs *from = inputs + (size_t)row * blocks;
                    const Weights *weights = packed + (size_t)(column / COLUMNS) * blocks;
                    float *to = out + (size_t)row * columns + column;
                    int height = tile_height(rows - row);
                    if (height == ROWS) tile(ROWS, from, weights, scales + column, blocks, to, columns);
                    else if (height == 6) tile(6, from, weights, scales + column, blocks, to, columns);
                    else if (height == 5) tile(5, from, weights, scales + column, blocks, to, columns);
                    else if (height == 4) tile(4, from, weights, scales + column, blocks, to, columns);
                    else if (height == 3) tile(3, from, weights, scales + column, blocks, to, columns);
                    else if (height == 2) tile(2, from, weights, scales + column, blocks, to, columns);
                    else tile(1, from, weights, scales + column, blocks, to, columns);
                }
    }
}

static inline __m256 load_halves(const uint16_t *from) { return _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)from)); }

/* Causal attention for a few `fresh` tokens, whose time goes on reading the cache. So that is kept in float16.
 * `queries` and `out` are [heads][fresh][width], and `cache` is [2][heads / group][capacity][width]. */
void attend(const float *queries, const uint16_t *cache, int heads, int group, int capacity, int width, int old,
            int fresh, float *out, int threads) {
#pragma omp parallel for num_threads(threads)
    for (int query = 0; query < heads * fresh; query++) {
        const uint16_t *keys = cache + (size_t)(query / fresh / group) * capacity * width;
        const uint16_t *values = keys + (size_t)(heads / group) * capacity * width;
        int seen = old + query % fresh + 1;
        float weights[seen], highest = -INFINITY, total = 0;
        for (int t = 0; t < seen; t++) {
            __m256 sum = _mm256_setzero_ps();
            for (int i = 0; i < width; i += 8) {
                __builtin_prefetch(keys + (size_t)(t + 16) * width + i);
                sum += _mm256_loadu_ps(queries + query * width + i) * load_halves(keys + (size_t)t * width + i);
            }
            sum += _mm256_permute2f128_ps(sum, sum, 1);
            weights[t] = (sum[0] + sum[1]) + (sum[2] + sum[3]);
            highest = weights[t] > highest ? weights[t] : highest;
        }
        __m256 mixed[width / 8];
        for (int i = 0; i < width / 8; i++) mixed[i] = _mm256_setzero_ps();
        for (int t = 0; t < seen; t++) {
            float weight = expf(weights[t] - highest);
            total += weight;
            for (int i = 0; i < width / 8; i++) {
                __builtin_prefetch(values + (size_t)(t + 16) * width + 8 * i);
                mixed[i] += weight * load_halves(values + (size_t)t * width + 8 * i);
            }
        }
        for (int i = 0; i < width / 8; i++) _mm256_storeu_ps(out + query * width + 8 * i, mixed[i] / total);
    }
}
