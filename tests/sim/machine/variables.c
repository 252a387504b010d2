// Literals, and the variables that a module keeps in global and constant memory.
#include <stdlib.h>
#include <string.h>

#include "heap.h"
#include "thread.h"

uint64_t sim_parse_literal(const char *text, bool negated, const cg_ptx_type *type) {
  int prefix = text[0] == '0' ? text[1] | ' ' : 0;
  unsigned written_bits = prefix == 'f' ? 32 : prefix == 'd' ? 64 : 0;
  if (written_bits && written_bits == type->bits)
    return strtoull(text + 2, nullptr, 16) ^ (uint64_t)negated << (written_bits - 1);
  if (!written_bits && type->kind != 'f')
    return negated ? -strtoull(text, nullptr, 0) : strtoull(text, nullptr, 0);
  double value = written_bits ? sim_to_double(strtoull(text + 2, nullptr, 16), written_bits)
                              : strtod(text, nullptr);
  return sim_from_double(negated ? -value : value, type->bits);
}

// A function's address is that of its symbol, so it means nothing in another module.
uint64_t sim_get_symbol_address(const sim_program *program, const cg_ptx_symbol *symbol) {
  return (uintptr_t)(symbol->kind == CG_PTX_DATA ? program->variables[symbol->index] : symbol);
}

// value = ["-"] number | mask "(" value ")" | (name | "generic" "(" name ")") ["+" integer]
static uint64_t read_value(const sim_program *program, cg_lexer *lexer, const cg_ptx_type *type) {
  bool negated = cg_lex_accept(lexer, "-");
  if (lexer->kind == CG_TOKEN_NUMBER) {
    uint64_t number = sim_parse_literal(cg_lex_next(lexer).start, negated, type);
    if (!cg_lex_accept(lexer, "("))
      return number;
    uint64_t masked = read_value(program, lexer, type) & number;
    cg_lex_expect(lexer, ")");
    return masked >> __builtin_ctzll(number);
  }
  bool is_wrapped = cg_lex_accept(lexer, "generic") && cg_lex_accept(lexer, "(");
  cg_span name = cg_lex_word(lexer);
  const cg_ptx_symbol *symbol = cg_ptx_find_symbol(
      program->module, cg_arena_copy_string(lexer->arena, name.start, name.length));
  if (!symbol)
    cg_lex_fail(lexer, "unknown name in an initializer");
  if (is_wrapped)
    cg_lex_expect(lexer, ")");
  uint64_t address = sim_get_symbol_address(program, symbol);
  return cg_lex_accept(lexer, "+") ? address + cg_lex_integer(lexer) : address;
}

static void initialize_variable(sim_program *program, const cg_ptx_variable *variable) {
  cg_lexer lexer = cg_make_lexer(&program->arena, program->text, variable->initializer.start);
  const char *end = variable->initializer.start + variable->initializer.length;
  size_t width = variable->type->bits / 8, offset = 0;
  while (lexer.token.start < end) {
    if (cg_lex_accept(&lexer, "{") || cg_lex_accept(&lexer, "}") || cg_lex_accept(&lexer, ","))
      continue;
    uint64_t value = read_value(program, &lexer, variable->type);
    if (offset + width > variable->size)
      cg_lex_fail(&lexer, "too many values in an initializer");
    memcpy((char *)program->variables[variable->index] + offset, &value,
           CG_MIN(width, sizeof value));
    offset += width;
  }
}

void sim_make_variables(sim_program *program) {
  for (CG_EACH(symbol, program->module->symbols)) {
    const cg_ptx_variable *variable = (*symbol)->variable;
    if (variable && (variable->space == CG_SPACE_GLOBAL || variable->space == CG_SPACE_CONST))
      program->variables[variable->index] = sim_heap_allocate(variable->size, program);
  }
  for (CG_EACH(symbol, program->module->symbols))
    if ((*symbol)->variable && program->variables[(*symbol)->index] &&
        (*symbol)->variable->initializer.length)
      initialize_variable(program, (*symbol)->variable);
}
