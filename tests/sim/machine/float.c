// Floating-point instructions and conversions. Approximate ones are computed exactly.
//
// A single-precision result is computed in double precision and then rounded, which for all but
// fma gives the bits that rounding once would.
#include <fenv.h>
#include <float.h>
#include <math.h>

#include "thread.h"

#define ROUNDING ".rn .rz .rm .rp .ftz .sat .approx .full"
#define TO_INTEGER ".rni .rzi .rmi .rpi .ftz .sat"

typedef double formula(double a, double b, double c, unsigned bits);

static double flush_subnormal(const sim_instruction *instruction, double value, unsigned bits) {
  return instruction->flushes && bits == 32 && fabs(value) < FLT_MIN ? copysign(0, value) : value;
}

double sim_get_float(const sim_thread *thread, const sim_instruction *instruction, unsigned n) {
  return flush_subnormal(instruction, sim_to_double(OPERAND(n), instruction->bits),
                         instruction->bits);
}

static void set_rounding(const sim_instruction *instruction, int rounding) {
  if (instruction->rounding != FE_TONEAREST)
    fesetround(rounding);
}

// Volatile, so that the rounding stays between the two changes of mode.
static void store_result(sim_thread *thread, const sim_instruction *instruction,
                         volatile double value) {
  unsigned bits = instruction->first_type->bits;
  value = sim_to_double(sim_from_double(value, bits), bits);
  set_rounding(instruction, FE_TONEAREST);
  value = flush_subnormal(instruction, value, bits);
  if (instruction->saturates)
    value = value > 0 ? fmin(value, 1) : 0;
  OPERAND(0) = isnan(value) && bits == 32 ? 0x7fffffff : sim_from_double(value, bits);
}

SIM_STEP(apply) {
  double a = sim_get_float(thread, instruction, 1), b = sim_get_float(thread, instruction, 2);
  double c = sim_get_float(thread, instruction, 3);
  set_rounding(instruction, instruction->rounding);
  store_result(thread, instruction,
               ((formula *)instruction->operation->detail)(a, b, c, instruction->bits));
}

// X(opcode, value)
#define FORMULAS(X)                                                                                \
  X(add, a + b)                                                                                    \
  X(sub, a - b)                                                                                    \
  X(mul, (a * b))                                                                                  \
  X(div, a / b)                                                                                    \
  X(fma, bits == 32 ? fmaf((float)a, (float)b, (float)c) : fma(a, b, c))                           \
  X(mad, fma_formula(a, b, c, bits))                                                               \
  X(neg, -a)                                                                                       \
  X(abs, fabs(a))                                                                                  \
  X(min, fmin(a, b))                                                                               \
  X(max, fmax(a, b))                                                                               \
  X(copysign, copysign(b, a))                                                                      \
  X(rcp, 1 / a)                                                                                    \
  X(sqrt, sqrt(a))                                                                                 \
  X(rsqrt, 1 / sqrt(a))                                                                            \
  X(sin, sin(a))                                                                                   \
  X(cos, cos(a))                                                                                   \
  X(tanh, tanh(a))                                                                                 \
  X(lg2, log2(a))                                                                                  \
  X(ex2, exp2(a))

#define DEFINE_FORMULA(opcode, value)                                                              \
  static double opcode##_formula(double a, double b, double c, unsigned bits) {                    \
    (void)b, (void)c, (void)bits;                                                                  \
    return value;                                                                                  \
  }
FORMULAS(DEFINE_FORMULA)

static double round_to_integer(const sim_instruction *instruction, double value) {
  return instruction->rounding == FE_TOWARDZERO ? trunc(value)
         : instruction->rounding == FE_DOWNWARD ? floor(value)
         : instruction->rounding == FE_UPWARD   ? ceil(value)
                                                : nearbyint(value);
}

static uint64_t clamp_to_type(__int128 value, const cg_ptx_type *type) {
  bool is_signed = type->kind == 's';
  __int128 highest = ((__int128)1 << (type->bits - is_signed)) - 1;
  __int128 lowest = is_signed ? -highest - 1 : 0;
  return (uint64_t)(value < lowest ? lowest : CG_MIN(value, highest));
}

SIM_STEP(convert_to_whole) {
  double value = round_to_integer(instruction, sim_get_float(thread, instruction, 1));
  if (instruction->first_type->kind == 'f')
    store_result(thread, instruction, value);
  else
    OPERAND(0) = clamp_to_type(isnan(value) ? 0 : (__int128)fmax(fmin(value, 0x1p70), -0x1p70),
                               instruction->first_type);
}

SIM_STEP(convert_float) {
  double value = sim_get_float(thread, instruction, 1);
  set_rounding(instruction, instruction->rounding);
  store_result(thread, instruction, value);
}

SIM_STEP(convert_integer) {
  const cg_ptx_type *to = instruction->first_type;
  uint64_t value = sim_get_integer(thread, instruction, 1);
  __int128 exact = instruction->is_signed ? (__int128)(int64_t)value : value;
  if (to->kind != 'f') {
    OPERAND(0) = instruction->saturates ? clamp_to_type(exact, to)
                                        : sim_extend_bits(value, to->bits, to->kind == 's');
    return;
  }
  set_rounding(instruction, instruction->rounding);
  volatile long double held = (long double)exact; // on both processors, wide enough for 64 bits
  store_result(thread, instruction, to->bits == 32 ? (float)held : (double)held);
}

#define FORMULA_ROW(opcode, value)                                                                 \
  {#opcode, "", "f", ROUNDING, apply, (void (*)(void))opcode##_formula},

const sim_operation sim_float_operations[] = {
    {"cvt", "", "us", ROUNDING, convert_integer, nullptr},
    {"cvt", "", "f", ROUNDING, convert_float, nullptr},
    {"cvt", "", "f", TO_INTEGER, convert_to_whole, nullptr},
    FORMULAS(FORMULA_ROW){0},
};
