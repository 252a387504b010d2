// Integer and bitwise instructions.
#include "thread.h"

typedef __int128 wide;

// Defines a step whose result is an expression of the operands a, b and c, and the type's bits.
#define COMPUTE(name, expression)                                                                  \
  SIM_STEP(name) {                                                                                 \
    uint64_t a = sim_get_integer(thread, instruction, 1),                                          \
             b = sim_get_integer(thread, instruction, 2);                                          \
    uint64_t c = sim_get_integer(thread, instruction, 3);                                          \
    unsigned bits = instruction->bits;                                                             \
    (void)a, (void)b, (void)c, (void)bits;                                                         \
    OPERAND(0) = (expression);                                                                     \
  }

static wide widen_operand(const sim_instruction *instruction, uint64_t value) {
  return instruction->is_signed ? (wide)(int64_t)value : (wide)value;
}

static uint64_t compute_high_half(const sim_instruction *instruction, uint64_t a, uint64_t b) {
  unsigned __int128 product =
      (unsigned __int128)widen_operand(instruction, a) * widen_operand(instruction, b);
  return (uint64_t)(product >> instruction->bits);
}

static uint64_t get_low_bits(uint64_t value, uint64_t count) {
  return count < 64 ? value & ((1ULL << count) - 1) : value;
}

static uint64_t shift_right(const sim_instruction *instruction, uint64_t value, uint32_t count) {
  return (uint64_t)(widen_operand(instruction, value) >> CG_MIN(count, 64));
}

static uint64_t reverse_bits(uint64_t value, unsigned bits) {
  uint64_t reversed = 0;
  for (unsigned i = 0; i < bits; i++)
    reversed = reversed << 1 | (value >> i & 1);
  return reversed;
}

static uint64_t find_highest_bit(const sim_instruction *instruction, uint64_t value) {
  value = instruction->is_signed && (int64_t)value < 0 ? ~value : value;
  return value ? 63U - __builtin_clzll(value) : UINT32_MAX;
}

static uint64_t extract_field(const sim_instruction *instruction, uint64_t value, uint8_t offset,
                              uint8_t length) {
  value = shift_right(instruction, value, offset);
  return length ? sim_extend_bits(value, CG_MIN(length, 64), instruction->is_signed) : 0;
}

static uint64_t insert_field(uint64_t field, uint64_t into, uint8_t offset, uint8_t length) {
  uint64_t mask = offset < 64 ? get_low_bits(UINT64_MAX, length) << offset : 0;
  return (into & ~mask) | (field << (offset & 63) & mask);
}

static uint64_t permute_bytes(uint64_t bytes, uint64_t selectors) {
  uint64_t result = 0;
  for (unsigned i = 0; i < 4; i++, selectors >>= 4) {
    uint8_t byte = bytes >> (selectors & 7) * 8;
    result |= (uint64_t)(selectors & 8 ? (byte >> 7) * 0xff : byte) << i * 8;
  }
  return result;
}

static uint64_t look_up(uint64_t a, uint64_t b, uint64_t c, uint64_t table) {
  uint64_t result = 0;
  for (unsigned row = 0; row < 8; row++)
    if (table >> row & 1)
      result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
  return result;
}

// add.cc, addc, sub.cc, subc, mad.cc and madc, given the two terms.
static uint64_t add_with_carry(sim_thread *thread, const sim_instruction *instruction, uint64_t a,
                               uint64_t b, int sign) {
  unsigned bits = instruction->bits;
  bool carry_in = instruction->statement->opcode[3] == 'c' && thread->carry;
  wide sum = (wide)get_low_bits(a, bits) + sign * ((wide)get_low_bits(b, bits) + carry_in);
  if (cg_ptx_has_modifier(instruction->statement, ".cc"))
    thread->carry = sum >> bits & 1;
  return (uint64_t)sum;
}

// clang-format off
COMPUTE(add, a + b)
COMPUTE(subtract, a - b)
COMPUTE(multiply, a * b)
COMPUTE(multiply_high, compute_high_half(instruction, a, b))
COMPUTE(multiply_add, a * b + OPERAND(3))
COMPUTE(multiply_high_add, compute_high_half(instruction, a, b) + c)
COMPUTE(multiply_24, sim_extend_bits(a, 24, instruction->is_signed) * sim_extend_bits(b, 24, instruction->is_signed))
COMPUTE(divide, b ? (uint64_t)(widen_operand(instruction, a) / widen_operand(instruction, b)) : UINT64_MAX)
COMPUTE(remainder_of, b ? (uint64_t)(widen_operand(instruction, a) % widen_operand(instruction, b)) : UINT64_MAX)
COMPUTE(negate, -a)
COMPUTE(absolute, (int64_t)a < 0 ? -a : a)
COMPUTE(minimum, sim_is_less(instruction, a, b) ? a : b)
COMPUTE(maximum, sim_is_less(instruction, a, b) ? b : a)
COMPUTE(distance_add, (sim_is_less(instruction, a, b) ? b - a : a - b) + c)
COMPUTE(bits_and, (a ^ (instruction->negated >> 1 & 1)) & (b ^ (instruction->negated >> 2 & 1)))
COMPUTE(bits_or, (a ^ (instruction->negated >> 1 & 1)) | (b ^ (instruction->negated >> 2 & 1)))
COMPUTE(bits_xor, (a ^ (instruction->negated >> 1 & 1)) ^ (b ^ (instruction->negated >> 2 & 1)))
COMPUTE(bits_not, ~a ^ (instruction->negated >> 1 & 1))
COMPUTE(is_zero, !a)
COMPUTE(left, (uint32_t)OPERAND(2) < bits ? a << (uint32_t)OPERAND(2) : 0)
COMPUTE(right, shift_right(instruction, a, OPERAND(2)))
COMPUTE(funnel_left_wrap, (b << 32 | a) << (c & 31) >> 32)
COMPUTE(funnel_left_clamp, (b << 32 | a) << CG_MIN(c, 32) >> 32)
COMPUTE(funnel_right_wrap, (b << 32 | a) >> (c & 31))
COMPUTE(funnel_right_clamp, (b << 32 | a) >> CG_MIN(c, 32))
COMPUTE(count_ones, __builtin_popcountll(a))
COMPUTE(leading_zeros, a ? __builtin_clzll(a) - (64 - bits) : bits)
COMPUTE(reversed, reverse_bits(a, bits))
COMPUTE(find, find_highest_bit(instruction, a))
COMPUTE(find_shift, find_highest_bit(instruction, a) == UINT32_MAX ? UINT32_MAX : bits - 1 - find_highest_bit(instruction, a))
COMPUTE(field_extract, extract_field(instruction, a, b, c))
COMPUTE(field_insert, insert_field(a, b, c, OPERAND(4)))
COMPUTE(permuted, permute_bytes(b << 32 | a, c))
COMPUTE(looked_up, look_up(a, b, c, OPERAND(4)))
COMPUTE(add_carrying, add_with_carry(thread, instruction, a, b, 1))
COMPUTE(subtract_carrying, add_with_carry(thread, instruction, a, b, -1))
COMPUTE(multiply_add_carrying, add_with_carry(thread, instruction, a * b, c, 1))
COMPUTE(multiply_high_add_carrying, add_with_carry(thread, instruction, compute_high_half(instruction, a, b), c, 1))

const sim_operation sim_integer_operations[] = {
    {"add",      "",          "us",  "",          add, nullptr},
    {"sub",      "",          "us",  "",          subtract, nullptr},
    {"mul",      "",          "us",  ".lo .wide", multiply, nullptr},
    {"mul",      ".hi",       "us",  "",          multiply_high, nullptr},
    {"mad",      "",          "us",  ".lo .wide", multiply_add, nullptr},
    {"mad",      ".hi",       "us",  "",          multiply_high_add, nullptr},
    {"mul24",    ".lo",       "us",  "",          multiply_24, nullptr},
    {"div",      "",          "us",  "",          divide, nullptr},
    {"rem",      "",          "us",  "",          remainder_of, nullptr},
    {"neg",      "",          "s",   "",          negate, nullptr},
    {"abs",      "",          "s",   "",          absolute, nullptr},
    {"min",      "",          "us",  "",          minimum, nullptr},
    {"max",      "",          "us",  "",          maximum, nullptr},
    {"sad",      "",          "us",  "",          distance_add, nullptr},
    {"and",      "",          "bp",  "",          bits_and, nullptr},
    {"or",       "",          "bp",  "",          bits_or, nullptr},
    {"xor",      "",          "bp",  "",          bits_xor, nullptr},
    {"not",      "",          "bp",  "",          bits_not, nullptr},
    {"cnot",     "",          "b",   "",          is_zero, nullptr},
    {"shl",      "",          "b",   "",          left, nullptr},
    {"shr",      "",          "bus", "",          right, nullptr},
    {"shf",      ".l.wrap",   "b",   "",          funnel_left_wrap, nullptr},
    {"shf",      ".l.clamp",  "b",   "",          funnel_left_clamp, nullptr},
    {"shf",      ".r.wrap",   "b",   "",          funnel_right_wrap, nullptr},
    {"shf",      ".r.clamp",  "b",   "",          funnel_right_clamp, nullptr},
    {"popc",     "",          "b",   "",          count_ones, nullptr},
    {"clz",      "",          "b",   "",          leading_zeros, nullptr},
    {"brev",     "",          "b",   "",          reversed, nullptr},
    {"bfind",    "",          "us",  "",          find, nullptr},
    {"bfind",    ".shiftamt", "us",  "",          find_shift, nullptr},
    {"bfe",      "",          "us",  "",          field_extract, nullptr},
    {"bfi",      "",          "b",   "",          field_insert, nullptr},
    {"prmt",     "",          "b",   "",          permuted, nullptr},
    {"lop3",     "",          "b",   "",          looked_up, nullptr},
    {"add addc", "",          "us",  ".cc",       add_carrying, nullptr},
    {"sub subc", "",          "us",  ".cc",       subtract_carrying, nullptr},
    {"mad madc", ".lo",       "us",  ".cc",       multiply_add_carrying, nullptr},
    {"mad madc", ".hi",       "us",  ".cc",       multiply_high_add_carrying, nullptr},
    {0},
};
// clang-format on
