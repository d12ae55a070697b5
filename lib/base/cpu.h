/* What the machine offers. Each level includes those before it, so tests can try them all. */
#pragma once

#ifdef __aarch64__
enum cpu_level { CPU_PORTABLE, CPU_NEON, CPU_CRC32, CPU_PMULL };
#else
enum cpu_level { CPU_PORTABLE, CPU_AVX2, CPU_AVX512 };
#endif

enum cpu_level cpu_level(void);

/* The cores that this process may run on. */
unsigned cpu_count(void);
