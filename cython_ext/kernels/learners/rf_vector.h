/* The forest's operations on vectors of 32-bit integers. */
#ifndef FCS_RF_VECTOR_H
#define FCS_RF_VECTOR_H

#include "float32.h"

enum { LANES = F32_LANES };

/* EACH_LANE(f, n) lists f(lane, n) for all lanes. */
#define FOUR_LANES(f, n, i) f(i, n), f(i + 1, n), f(i + 2, n), f(i + 3, n)
#if FCS_VECTOR_BYTES == 16
#define EACH_LANE(f, n) FOUR_LANES(f, n, 0)
#elif FCS_VECTOR_BYTES == 32
#define EACH_LANE(f, n) FOUR_LANES(f, n, 0), FOUR_LANES(f, n, 4)
#else
#define EACH_LANE(f, n) \
    FOUR_LANES(f, n, 0), FOUR_LANES(f, n, 4), FOUR_LANES(f, n, 8), FOUR_LANES(f, n, 12)
#endif

/* Lane i of the result is lane f(i, n) of a and b joined. */
#ifdef __clang__
#define SHUFFLE(a, b, f, n) __builtin_shufflevector(a, b, EACH_LANE(f, n))
#else
#define SHUFFLE(a, b, f, n) __builtin_shuffle(a, b, (vi32){EACH_LANE(f, n)})
#endif
#define ONLY(i, n) (n)
#define PARTNER(i, n) (((i) ^ (n)) % LANES)
#define IN_PAIRS(i, n) (((i) / 4 * 2 + (i) % 2 + (i) % 4 / 2 * F64_LANES) * (n))
#define EARLIER(i, n) ((i) + LANES - (n))

INLINE vi32 last_lane(vi32 a) { return SHUFFLE(a, a, ONLY, LANES - 1); }
INLINE vi32 wrapping_add(vi32 a, vi32 b) { return (vi32)((vu32)a + (vu32)b); }

/* Two lanes of a, then two of b, and so on: that order takes one instruction on every path. */
INLINE vi32 low_halves(vu64 a, vu64 b) { return (vi32)SHUFFLE((vf32)a, (vf32)b, IN_PAIRS, 2); }
INLINE vi32 in_pairs(vi32 a) { return SHUFFLE(a, a, IN_PAIRS, 1); }

/* `values` in the lanes whose one bit is in the set, and zero in the others. */
INLINE vi32 where_member(vi32 bit, uint32_t set, vi32 values) {
#if X86_BYTES == 64
    __mmask16 members = _mm512_test_epi32_mask((__m512i)bit, _mm512_set1_epi32((int32_t)set));
    return (vi32)_mm512_maskz_mov_epi32(members, (__m512i)values);
#else
    return values & ~((bit & (int32_t)set) == 0);
#endif
}

/* Lane i of the result is the sum of lanes 0 .. i. */
INLINE vi32 running_sum(vi32 a) {
    const vi32 zero = {0};
#if X86_BYTES == 32
    a = wrapping_add(a, (vi32)_mm256_slli_si256((__m256i)a, 4));
    a = wrapping_add(a, (vi32)_mm256_slli_si256((__m256i)a, 8));
    __m256i ends = _mm256_shuffle_epi32((__m256i)a, 0xff);
    __m256i carry = _mm256_inserti128_si256((__m256i)zero, _mm256_castsi256_si128(ends), 1);
    return wrapping_add(a, (vi32)carry);
#elif X86_BYTES == 64
#define DELAYED(a, n) (vi32) _mm512_alignr_epi32((__m512i)a, (__m512i)zero, LANES - n)
    a = wrapping_add(a, DELAYED(a, 1));
    a = wrapping_add(a, DELAYED(a, 2));
    a = wrapping_add(a, DELAYED(a, 4));
    return wrapping_add(a, DELAYED(a, 8));
#else
    a = wrapping_add(a, SHUFFLE(zero, a, EARLIER, 1));
    a = wrapping_add(a, SHUFFLE(zero, a, EARLIER, 2));
#if FCS_VECTOR_BYTES > 16
    a = wrapping_add(a, SHUFFLE(zero, a, EARLIER, 4));
#endif
#if FCS_VECTOR_BYTES > 32
    a = wrapping_add(a, SHUFFLE(zero, a, EARLIER, 8));
#endif
    return a;
#endif
}

INLINE int32_t lane_total(vi32 a) {
    if (LANES > 8) a += SHUFFLE(a, a, PARTNER, 8);
    if (LANES > 4) a += SHUFFLE(a, a, PARTNER, 4);
    a += SHUFFLE(a, a, PARTNER, 2);
    return (a + SHUFFLE(a, a, PARTNER, 1))[0];
}

INLINE int count_bits(uint32_t a) {
#if X86_BYTES == 16 /* where the builtin is a call, which spills every vector */
    a -= a >> 1 & 0x55555555;
    a = (a & 0x33333333) + (a >> 2 & 0x33333333);
    return ((a + (a >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
#else
    return __builtin_popcount(a);
#endif
}

INLINE vi32 power_of_two(vi32 exponent) {
#if X86_BYTES == 16 /* which cannot shift each lane by its own count; 2^31 converts to INT32_MIN */
    return (vi32)_mm_cvttps_epi32((__m128)((exponent + 127) << 23));
#else
    return (vi32)(((vu32){0} + 1) << (vu32)exponent);
#endif
}

/* Integers that are ordered as the quotients a / b >= 0 are, and negative for 0 / 0. */
INLINE vi32 quotient_order(vf32 a, vf32 b) {
#if X86_BYTES
    return (vi32)(a / b); /* here the NaN of an invalid operation has its sign set */
#else
    return (vi32)(a / b) | (b == 0);
#endif
}

/* The index in a key: its low half if keys are `halved`, else all of it. */
INLINE size_t index_in(const int32_t *key, int halved) {
    typedef uint16_t __attribute__((may_alias)) half;
    return halved ? *(const half *)key : (uint32_t)*key;
}

/* Lane i is the 32-bit entry of the table at the index in keys[i * stride].
 * Single loads, because on Zen 3 a gather instruction is slower. */
INLINE vi32 look_up_every(int stride, const void *table, const int32_t *keys, int halved) {
    typedef int32_t __attribute__((may_alias)) entry;
#define ENTRY(i, halved) ((const entry *)table)[index_in(keys + (i) * stride, halved)]
#if X86_BYTES == 64
    typedef int32_t eight __attribute__((vector_size(32)));
#define EIGHT_ENTRIES(halved) (eight){FOUR_LANES(ENTRY, halved, 0), FOUR_LANES(ENTRY, halved, 4)}
    eight low = halved ? EIGHT_ENTRIES(1) : EIGHT_ENTRIES(0);
    keys += 8 * stride;
    __asm__("" : "+v"(low), "+r"(keys)); /* sixteen indices at once would not fit the registers */
    eight high = halved ? EIGHT_ENTRIES(1) : EIGHT_ENTRIES(0);
    return (vi32)_mm512_inserti64x4(_mm512_castsi256_si512((__m256i)low), (__m256i)high, 1);
#else
    return __builtin_expect(halved, 1) ? (vi32){EACH_LANE(ENTRY, 1)} : (vi32){EACH_LANE(ENTRY, 0)};
#endif
}

INLINE vi32 look_up(const void *table, const int32_t *keys, int halved) {
    return look_up_every(1, table, keys, halved);
}

/* For each set of eight lanes, the numbers of its members. */
typedef struct { uint8_t members[256][8]; } lane_sets;

static void list_lane_sets(lane_sets *sets) {
    for (int set = 0; set < 256; set++)
        for (int lane = 0, count = 0; lane < 8; lane++)
            if (set >> lane & 1) sets->members[set][count++] = (uint8_t)lane;
}

/* Stores the chosen lanes side by side and counts them. May write a whole vector, of which the
 * other lanes are zero or copies. */
INLINE int store_chosen(const lane_sets *sets, int32_t *to, vi32 values, uint32_t chosen) {
    (void)sets;
#if X86_BYTES == 64
    store_i32(to, packed(values, chosen));
    return __builtin_popcount(chosen);
#elif X86_BYTES == 32
    __m256i lanes = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)sets->members[chosen]));
    store_i32(to, (vi32)_mm256_permutevar8x32_epi32((__m256i)values, lanes));
    return __builtin_popcount(chosen);
#else
    int count = 0;
    for (int lane = 0; lane < LANES; lane++) {
        to[count] = values[lane];
        count += chosen >> lane & 1;
    }
    return count;
#endif
}

#endif
