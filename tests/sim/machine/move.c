// Moves, comparisons and selection.
#include "thread.h"

#define COMPARISONS                                                                                \
  ".eq .ne .lt .le .gt .ge .lo .ls .hi .hs .equ .neu .ltu .leu .gtu .geu .num .nan .ftz"

SIM_STEP(move_vector) {
  for (unsigned lane = 0; lane < instruction->lanes; lane++)
    OPERAND(lane) = OPERAND(instruction->lanes + lane);
}

static void repack_vector(sim_thread *thread, const sim_instruction *instruction) {
  unsigned lanes = instruction->lanes, width = instruction->bits / lanes;
  bool unpacks = instruction->statement->operands[0].kind == CG_OPERAND_VECTOR;
  uint64_t whole = unpacks ? OPERAND(lanes) : 0;
  for (unsigned lane = 0; lane < lanes; lane++)
    if (unpacks)
      OPERAND(lane) = whole >> lane * width;
    else
      whole |= sim_extend_bits(OPERAND(1 + lane), width, false) << lane * width;
  if (!unpacks)
    OPERAND(0) = whole;
}

SIM_STEP(move) {
  if (instruction->lanes > 1)
    repack_vector(thread, instruction);
  else
    OPERAND(0) = OPERAND(1) ^ instruction->negated >> 1;
}

SIM_STEP(choose) {
  OPERAND(0) = sim_get_predicate(thread, instruction, 3) ? OPERAND(1) : OPERAND(2);
}

static bool evaluate_comparison(const sim_thread *thread, const sim_instruction *instruction) {
  unsigned outcome;
  if (instruction->last_type->kind == 'f') {
    double a = sim_get_float(thread, instruction, 1), b = sim_get_float(thread, instruction, 2);
    outcome = a < b ? SIM_LESS : a > b ? SIM_GREATER : a == b ? SIM_EQUAL : SIM_UNORDERED;
  } else {
    uint64_t a = sim_get_integer(thread, instruction, 1),
             b = sim_get_integer(thread, instruction, 2);
    outcome = a == b ? SIM_EQUAL : sim_is_less(instruction, a, b) ? SIM_LESS : SIM_GREATER;
  }
  return instruction->outcomes & outcome;
}

// `combine` joins the comparison and the predicate c.
#define COMPARE(name, combine)                                                                     \
  SIM_STEP(name) {                                                                                 \
    bool result = evaluate_comparison(thread, instruction),                                        \
         c = sim_get_predicate(thread, instruction, 3);                                            \
    (void)c;                                                                                       \
    thread->slots[instruction->paired] = (!result)combine; /* NOLINT(bugprone-macro-*) */          \
    OPERAND(0) = result combine;                                                                   \
  }

COMPARE(compare, )
COMPARE(compare_and, &c)
COMPARE(compare_or, | c)
COMPARE(compare_xor, ^c)

SIM_STEP(compare_to_value) {
  uint64_t truth = instruction->first_type->kind == 'f' ? sim_from_double(1, 32) : UINT32_MAX;
  OPERAND(0) = evaluate_comparison(thread, instruction) ? truth : 0;
}

// clang-format off
const sim_operation sim_move_operations[] = {
    {"mov",  "",     "busfp", "",          move, nullptr},
    {"mov",  "",     "busf",  ".v2 .v4",   move_vector, nullptr},
    {"selp", "",     "busf",  "",          choose, nullptr},
    {"setp", "",     "busf",  COMPARISONS, compare, nullptr},
    {"setp", ".and", "busf",  COMPARISONS, compare_and, nullptr},
    {"setp", ".or",  "busf",  COMPARISONS, compare_or, nullptr},
    {"setp", ".xor", "busf",  COMPARISONS, compare_xor, nullptr},
    {"set",  "",     "busf",  COMPARISONS, compare_to_value, nullptr},
    {0},
};
// clang-format on
