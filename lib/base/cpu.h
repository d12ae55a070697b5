/* What the machine offers. Each level includes those before it, so tests can try them all. */
#pragma once

enum cpu_level { CPU_PORTABLE, CPU_AVX2, CPU_AVX512 };

enum cpu_level cpu_level(void);

/* The cores that this process may run on. */
unsigned cpu_count(void);
