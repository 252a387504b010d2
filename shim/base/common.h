// Small types and macros that every directory uses.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/c23.h"

#define CG_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define CG_MIN(a, b) ((a) < (b) ? (a) : (b))
#define CG_MAX(a, b) ((a) > (b) ? (a) : (b))
#define CG_PRINTF(format_index, first_argument_index)                                              \
  __attribute__((format(printf, format_index, first_argument_index)))
#define CG_EXPORT __attribute__((visibility("default")))
#define CG_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define CG_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define CG_ALWAYS_INLINE static inline __attribute__((always_inline))
#define CG_NOINLINE __attribute__((noinline))
#define CG_COLD __attribute__((cold, noinline))
#if __GNUC__ >= 8 || defined __clang__
#define CG_UNROLL _Pragma("GCC unroll 8")
#else
#define CG_UNROLL
#endif
// For code that runs before a sanitizer's runtime is initialized, or reads memory that it poisons.
#define CG_NO_SANITIZE __attribute__((no_sanitize_address, no_sanitize_thread))

// Relaxed atomic access to a plain variable.
#define CG_LOAD_RELAXED(variable) __atomic_load_n(&(variable), __ATOMIC_RELAXED)
#define CG_STORE_RELAXED(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_RELAXED)

// A non-owning view of bytes.
typedef struct {
  const uint8_t *data;
  size_t size;
} cg_bytes;

static inline uint64_t cg_divide_up(uint64_t n, uint64_t unit) {
  return n / unit + (n % unit != 0);
}

static inline uint64_t cg_round_up(uint64_t n, uint64_t unit) {
  return cg_divide_up(n, unit) * unit;
}

// Saturates, because launch sizes come from buggy programs.
static inline uint64_t cg_multiply_saturating(uint64_t a, uint64_t b) {
  uint64_t product;
  return ckd_mul(&product, a, b) ? UINT64_MAX : product;
}
