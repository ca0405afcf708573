/* Portable vectors, FCS_VECTOR_BYTES wide, on the GCC and Clang vector extensions.
 *
 * Every path has to give the same bits. So: no fused multiply-add, no approximate instructions,
 * nothing from libm but sqrt, and floating-point sums in an order that ignores the width. */
#ifndef FCS_VECTOR_H
#define FCS_VECTOR_H

#include <math.h>
#include <stdint.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))

/* X86(add_pd) is the intrinsic of this path's width. Code that uses it needs a portable twin. */
#if FCS_VECTOR_BYTES == 64 && defined(__AVX512F__)
#define X86(name) _mm512_##name
#define X86_BYTES 64
#elif FCS_VECTOR_BYTES == 32 && defined(__AVX2__)
#define X86(name) _mm256_##name
#define X86_BYTES 32
#elif FCS_VECTOR_BYTES == 16 && defined(__SSE2__)
#define X86(name) _mm_##name
#define X86_BYTES 16
#else
#define X86_BYTES 0
#endif
#if X86_BYTES
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

enum { F64_LANES = FCS_VECTOR_BYTES / 8, F32_LANES = FCS_VECTOR_BYTES / 4 };

typedef double vf64 __attribute__((vector_size(FCS_VECTOR_BYTES)));
typedef int64_t vi64 __attribute__((vector_size(FCS_VECTOR_BYTES)));
typedef uint64_t vu64 __attribute__((vector_size(FCS_VECTOR_BYTES)));
typedef float vf32 __attribute__((vector_size(FCS_VECTOR_BYTES)));
typedef int32_t vi32 __attribute__((vector_size(FCS_VECTOR_BYTES)));

#define DEFINE_MOVES(tag, scalar)                                                          \
    typedef scalar unaligned_##tag                                                         \
        __attribute__((vector_size(FCS_VECTOR_BYTES), aligned(sizeof(scalar)), may_alias)); \
    INLINE v##tag load_##tag(const scalar *from) { return *(const unaligned_##tag *)from; } \
    INLINE void store_##tag(scalar *to, v##tag value) { *(unaligned_##tag *)to = value; }  \
    INLINE v##tag splat_##tag(scalar value) { return value - (v##tag){0}; }
DEFINE_MOVES(f64, double)
DEFINE_MOVES(i64, int64_t)
DEFINE_MOVES(f32, float)
DEFINE_MOVES(i32, int32_t)

/* A mask is the result of a comparison: all ones or all zeros in each lane. */
INLINE vf64 select_f64(vi64 mask, vf64 yes, vf64 no) {
#if X86_BYTES == 32
    return _mm256_blendv_pd(no, yes, (vf64)mask);
#else
    return (vf64)((mask & (vi64)yes) | (~mask & (vi64)no));
#endif
}

INLINE vf32 select_f32(vi32 mask, vf32 yes, vf32 no) {
#if X86_BYTES == 32
    return _mm256_blendv_ps(no, yes, (vf32)mask);
#else
    return (vf32)((mask & (vi32)yes) | (~mask & (vi32)no));
#endif
}

INLINE vi32 select_i32(vi32 mask, vi32 yes, vi32 no) {
    return (vi32)select_f32(mask, (vf32)yes, (vf32)no);
}

/* min and max return b if either is NaN. */
#if X86_BYTES
INLINE vf64 min_f64(vf64 a, vf64 b) { return X86(min_pd)(a, b); }
INLINE vf64 max_f64(vf64 a, vf64 b) { return X86(max_pd)(a, b); }
INLINE vf32 min_f32(vf32 a, vf32 b) { return X86(min_ps)(a, b); }
INLINE vf32 max_f32(vf32 a, vf32 b) { return X86(max_ps)(a, b); }
INLINE vf64 sqrt_f64(vf64 a) { return X86(sqrt_pd)(a); }
#else
INLINE vf64 min_f64(vf64 a, vf64 b) { return select_f64((vi64)(a < b), a, b); }
INLINE vf64 max_f64(vf64 a, vf64 b) { return select_f64((vi64)(a > b), a, b); }
INLINE vf32 min_f32(vf32 a, vf32 b) { return select_f32(a < b, a, b); }
INLINE vf32 max_f32(vf32 a, vf32 b) { return select_f32(a > b, a, b); }
INLINE vf64 sqrt_f64(vf64 a) {
    for (int lane = 0; lane < F64_LANES; lane++) a[lane] = sqrt(a[lane]);
    return a;
}
#endif

/* to_i32 rounds towards zero. GCC 8, which RHEL 8 has, lacks __builtin_convertvector. */
#if X86_BYTES
typedef long long x86_integers __attribute__((vector_size(FCS_VECTOR_BYTES)));
INLINE vf32 to_f32(vi32 a) { return X86(cvtepi32_ps)((x86_integers)a); }
INLINE vi32 to_i32(vf32 a) { return (vi32)X86(cvttps_epi32)(a); }
#else
INLINE vf32 to_f32(vi32 a) {
    vf32 converted;
    for (int lane = 0; lane < F32_LANES; lane++) converted[lane] = (float)a[lane];
    return converted;
}
INLINE vi32 to_i32(vf32 a) {
    vi32 converted;
    for (int lane = 0; lane < F32_LANES; lane++) converted[lane] = (int32_t)a[lane];
    return converted;
}
#endif

INLINE vf64 abs_f64(vf64 a) { return (vf64)((vi64)a & INT64_MAX); }

/* Bit i is set if lane i of the mask is. */
INLINE uint32_t mask_bits_32(vi32 mask) {
#if X86_BYTES == 64
    return _mm512_movepi32_mask((__m512i)mask);
#elif X86_BYTES
    return (uint32_t)X86(movemask_ps)((vf32)mask);
#elif defined(__aarch64__)
    return (uint32_t)vaddvq_s32((int32x4_t)(mask & (vi32){1, 2, 4, 8}));
#else
    uint32_t bits = 0;
    for (int lane = 0; lane < F32_LANES; lane++) bits |= (uint32_t)(mask[lane] & 1) << lane;
    return bits;
#endif
}

INLINE int any_lane(vi64 mask) { return mask_bits_32((vi32)mask) != 0; }

/* A sum in SUM_LANES interleaved parts, whatever the vector width. */
enum { SUM_LANES = 8, SUM_VECTORS = SUM_LANES / F64_LANES };
typedef struct { vf64 part[SUM_VECTORS]; } lane_sum;

INLINE double total(lane_sum sum) {
    for (int half = SUM_VECTORS / 2; half; half /= 2)
        for (int i = 0; i < half; i++) sum.part[i] += sum.part[i + half];
    double lanes[F64_LANES];
    store_f64(lanes, sum.part[0]);
    for (int half = F64_LANES / 2; half; half /= 2)
        for (int i = 0; i < half; i++) lanes[i] += lanes[i + half];
    return lanes[0];
}

/* Keeps the first `count` lanes and zeroes the rest; -SUM_LANES <= count <= SUM_LANES. */
INLINE vf64 first_lanes(vf64 value, int count) {
    static const int64_t window[3 * SUM_LANES] = {-1, -1, -1, -1, -1, -1, -1, -1};
    return (vf64)((vi64)value & load_i64(window + SUM_LANES - count));
}

#endif
