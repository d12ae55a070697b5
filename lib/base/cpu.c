#include "base/cpu.h"

#include <sched.h>
#include <sys/auxv.h>

enum cpu_level cpu_level(void) {
#ifdef __x86_64__
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("pclmul"))
        return CPU_PORTABLE;
    if (!__builtin_cpu_supports("avx512f") || !__builtin_cpu_supports("avx512bw") ||
        !__builtin_cpu_supports("avx512dq") || !__builtin_cpu_supports("avx512vl"))
        return CPU_AVX2;
    return CPU_AVX512;
#elif defined(__aarch64__)
    const unsigned long features = getauxval(AT_HWCAP);
    if (!(features & HWCAP_CRC32))
        return CPU_NEON;
    return features & HWCAP_PMULL ? CPU_PMULL : CPU_CRC32;
#else
    return CPU_PORTABLE;
#endif
}

unsigned cpu_count(void) {
    cpu_set_t usable[8];
    if (sched_getaffinity(0, sizeof usable, usable) != 0)
        return 1;
    return (unsigned)CPU_COUNT_S(sizeof usable, usable);
}
