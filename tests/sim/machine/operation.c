// Finding a statement's row in the instruction tables, and reading its modifiers.
#include <fenv.h>
#include <string.h>

#include "thread.h"

static const sim_operation *const tables[] = {sim_move_operations,    sim_integer_operations,
                                              sim_memory_operations,  sim_float_operations,
                                              sim_control_operations, sim_warp_operations};

static const struct {
  const char *modifiers;
  uint8_t outcomes;
} comparisons[] = {
    {".eq .equ .le .leu .ge .geu .ls .hs .num", SIM_EQUAL},
    {".lt .ltu .le .leu .ne .neu .lo .ls .num", SIM_LESS},
    {".gt .gtu .ge .geu .ne .neu .hi .hs .num", SIM_GREATER},
    {".equ .neu .ltu .leu .gtu .geu .nan", SIM_UNORDERED},
};

static const struct {
  const char *modifiers;
  int rounding;
} roundings[] = {{".rz .rzi", FE_TOWARDZERO}, {".rm .rmi", FE_DOWNWARD}, {".rp .rpi", FE_UPWARD}};

// Copies the modifier at `*at`, less any "::" part, and moves past it. False at the end.
static bool read_next_modifier(const char **offset, char word[static 32]) {
  if (!**offset)
    return false;
  size_t length = CG_MIN(1 + strcspn(*offset + 1, ".:"), 31);
  memcpy(word, *offset, length);
  word[length] = '\0';
  *offset = strchrnul(*offset + 1, '.');
  return true;
}

static bool is_type(const char *word) { return cg_ptx_parse_type((cg_span){word, strlen(word)}); }

static bool is_simulated(const cg_ptx_type *type) {
  return type->bits <= 64 && (type->kind != 'f' || cg_is_word_in_list(type->name, ".f32 .f64"));
}

static bool matches_instruction(const sim_operation *row, const sim_instruction *instruction) {
  const cg_ptx_statement *statement = instruction->statement;
  const cg_ptx_type *type = instruction->last_type;
  char word[32];
  if (!cg_ptx_has_opcode(statement, row->opcode) || (type && !strchr(row->kinds, type->kind)))
    return false;
  for (const char *offset = row->required; read_next_modifier(&offset, word);)
    if (!cg_ptx_has_modifier(statement, word))
      return false;
  const cg_ptx_statement required = {.modifiers = row->required};
  for (const char *offset = statement->modifiers; read_next_modifier(&offset, word);)
    if (!is_type(word) && !cg_ptx_has_modifier(&required, word) &&
        !cg_is_word_in_list(word, row->optional))
      return false;
  return true;
}

static const sim_operation *find_row(const sim_instruction *instruction) {
  if (instruction->first_type &&
      (!is_simulated(instruction->first_type) || !is_simulated(instruction->last_type)))
    return nullptr;
  for (size_t i = 0; i < CG_COUNT(tables); i++)
    for (const sim_operation *row = tables[i]; row->opcode; row++)
      if (matches_instruction(row, instruction))
        return row;
  return nullptr;
}

static void read_modifier(sim_instruction *instruction, const char *word) {
  for (size_t i = 0; i < CG_COUNT(comparisons); i++)
    if (cg_is_word_in_list(word, comparisons[i].modifiers))
      instruction->outcomes |= comparisons[i].outcomes;
  for (size_t i = 0; i < CG_COUNT(roundings); i++)
    if (cg_is_word_in_list(word, roundings[i].modifiers))
      instruction->rounding = roundings[i].rounding;
}

void sim_decode_operation(sim_instruction *instruction) {
  const cg_ptx_statement *statement = instruction->statement;
  const cg_ptx_type *first = cg_ptx_get_type(statement, 0), *second = cg_ptx_get_type(statement, 1);
  const cg_ptx_type *last = second ? second : first;
  instruction->first_type = first;
  instruction->last_type = last;
  instruction->bits = last ? last->bits : 32;
  instruction->is_signed = last && last->kind == 's';
  instruction->flushes = cg_ptx_has_modifier(statement, ".ftz");
  instruction->saturates = cg_ptx_has_modifier(statement, ".sat");
  instruction->space = cg_ptx_get_space(statement);
  instruction->rounding = FE_TONEAREST;
  char word[32];
  for (const char *offset = statement->modifiers; read_next_modifier(&offset, word);)
    read_modifier(instruction, word);
  instruction->operation = find_row(instruction);
  instruction->step = instruction->operation ? instruction->operation->step : sim_step_unknown;
}

void sim_step_unknown(sim_thread *thread, const sim_instruction *instruction) {
  sim_die("%s: unknown instruction or operand: %s%s", thread->frame.routine->source->symbol->name,
          instruction->statement->opcode, instruction->statement->modifiers);
}
