/* Vector paths. Every .c file here is compiled once for each, and Python picks one at run time. */
#ifndef FCS_PATHS_H
#define FCS_PATHS_H

enum { FCS_BASELINE, FCS_AVX2, FCS_AVX512 };

#define FCS_PASTE(name, path) name##_##path
#define FCS_SUFFIX(name, path) FCS_PASTE(name, path)
/* The name under which the path being compiled exports `name`. */
#define FCS_EXPORT(name) FCS_SUFFIX(name, FCS_PATH)

/* A build for one machine has only that machine's path, and names no other to the linker. */
#ifndef FCS_ONLY_PATH
#define FCS_ONLY_PATH -1
#endif
#define FCS_TAKES(path, one) (FCS_ONLY_PATH < 0 ? (path) == (one) : FCS_ONLY_PATH == (one))

#ifdef __x86_64__
#define FCS_DECLARE(type, name) extern type name##_baseline, name##_avx2, name##_avx512
#define FCS_DISPATCH(name, path) \
    (FCS_TAKES(path, FCS_AVX512) ? &name##_avx512 \
     : FCS_TAKES(path, FCS_AVX2) ? &name##_avx2 : &name##_baseline)
#else
#define FCS_DECLARE(type, name) extern type name##_baseline
#define FCS_DISPATCH(name, path) ((void)(path), &name##_baseline)
#endif

/* The widest path that this processor runs; it runs the narrower ones too. */
static inline int fcs_widest_path(void) {
#ifdef __x86_64__
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2")) return FCS_BASELINE;
#ifdef FCS_EMULATE_AVX512
    return FCS_AVX512;
#endif
    int avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                 __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
    return avx512 ? FCS_AVX512 : FCS_AVX2;
#else
    return FCS_BASELINE;
#endif
}

#endif
