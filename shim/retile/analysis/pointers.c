// Traces the addresses of shared arrays through registers. The analysis is flow-insensitive, which
// loses little because compilers define most registers once.
#include "retile/analysis/shared.h"

// `address & mask` is a remainder, not an address, if the mask is below this.
enum { SMALL_MASK = 1 << 16 };

void cg_refuse_ambiguous_pointer(cg_arena *arena) {
  cg_arena_throw(
      arena, "the kernel cannot be run on fewer threads: it is not clear which shared array one "
             "of its pointers belongs to, so an overflow could pass unseen; index the arrays "
             "directly, or launch a block within the limits");
}

cg_origins cg_get_origins(const cg_pointers *pointers, const cg_ptx_operand *operand) {
  if (operand->kind == CG_OPERAND_REGISTER)
    return pointers->of[operand->index];
  for (uint32_t i = 0; operand->kind == CG_OPERAND_VARIABLE && i < pointers->arrays.count; i++)
    if (pointers->arrays.items[i] == operand->variable)
      return (cg_origins)1 << i;
  return 0;
}

static void register_array(void *context, cg_ptx_operand *operand) {
  cg_pointers *pointers = context;
  if (operand->kind != CG_OPERAND_VARIABLE || operand->variable->space != CG_SPACE_SHARED ||
      cg_get_origins(pointers, operand))
    return;
  if (pointers->arrays.count == CG_MAX_SHARED_ARRAYS)
    cg_arena_throw(pointers->graph->arena,
                   "the kernel has more than %d shared variables, too many to check",
                   CG_MAX_SHARED_ARRAYS);
  CG_PUSH(pointers->graph->arena, pointers->arrays, operand->variable);
}

static bool takes_remainder(const cg_ptx_statement *statement) {
  if (!cg_ptx_has_opcode(statement, "and rem") || statement->count != 3)
    return false;
  const cg_ptx_operand *mask = &statement->operands[2];
  return mask->kind == CG_OPERAND_INTEGER && mask->value >= 0 && mask->value < SMALL_MASK;
}

static uint8_t get_carrier_mask(const cg_ptx_statement *statement) {
  const cg_ptx_type *type = cg_ptx_get_type(statement, 0);
  if (!type || type->bits < 32 || type->kind == 'f' || statement->count < 2 ||
      statement->operands[0].kind != CG_OPERAND_REGISTER || statement->operands[0].selector)
    return 0;
  if (cg_ptx_has_opcode(statement, "mov cvt cvta sub"))
    return statement->operands[1].count ? 0 : 1 << 1;
  if (cg_ptx_has_opcode(statement, "add selp and or xor") && statement->count >= 3)
    return takes_remainder(statement) ? 0 : 1 << 1 | 1 << 2;
  return cg_ptx_has_opcode(statement, "mad") && statement->count == 4 ? 1 << 3 : 0;
}

static cg_origins get_carried_origins(const cg_pointers *pointers, uint32_t position) {
  const cg_ptx_statement *statement = &pointers->graph->body.items[position];
  cg_origins origins = 0;
  for (unsigned i = 1; pointers->carriers[position] >> i; i++)
    if (pointers->carriers[position] >> i & 1)
      origins |= cg_get_origins(pointers, &statement->operands[i]);
  return origins;
}

static void propagate_pointers(cg_pointers *pointers) {
  const cg_graph *graph = pointers->graph;
  for (bool changed = true; changed; cg_arena_count_steps(graph->arena, graph->body.count)) {
    changed = false;
    for (uint32_t position = 0; position < graph->body.count; position++) {
      if (!pointers->carriers[position])
        continue;
      cg_origins *result = &pointers->of[graph->body.items[position].operands[0].index];
      cg_origins more = get_carried_origins(pointers, position) & ~*result;
      *result |= more;
      changed |= more != 0;
    }
  }
}

static bool combines_addresses(const cg_pointers *pointers, const cg_ptx_statement *statement) {
  return cg_ptx_has_opcode(statement, "add sub and or xor") && statement->count == 3 &&
         cg_get_origins(pointers, &statement->operands[1]) &&
         cg_get_origins(pointers, &statement->operands[2]);
}

// The difference of two addresses is not an address, which is known only after both were traced.
static void retrace_without_differences(cg_pointers *pointers) {
  const cg_graph *graph = pointers->graph;
  for (uint32_t position = 0; position < graph->body.count; position++)
    if (cg_ptx_has_opcode(&graph->body.items[position], "sub") &&
        combines_addresses(pointers, &graph->body.items[position]))
      pointers->carriers[position] = 0;
  pointers->of = CG_NEW(graph->arena, cg_origins, graph->register_count);
  propagate_pointers(pointers);
}

static cg_origins get_nested_origins(const cg_pointers *pointers, const cg_ptx_operand *operand) {
  cg_origins origins = cg_get_origins(pointers, operand);
  for (uint32_t i = 0; i < operand->count && operand->kind != CG_OPERAND_ADDRESS; i++)
    origins |= get_nested_origins(pointers, &operand->items[i]);
  return origins;
}

static void record_escapes(cg_pointers *pointers, uint32_t position) {
  const cg_ptx_statement *statement = &pointers->graph->body.items[position];
  if (combines_addresses(pointers, statement)) {
    if (!cg_ptx_has_opcode(statement, "sub") ||
        !(cg_get_origins(pointers, &statement->operands[1]) &
          cg_get_origins(pointers, &statement->operands[2])))
      cg_refuse_ambiguous_pointer(pointers->graph->arena);
    return;
  }
  if (cg_ptx_has_opcode(statement, "setp set isspacep") || takes_remainder(statement))
    return;
  for (uint32_t i = cg_ptx_has_result(statement); i < statement->count; i++)
    if (i >= 8 || !(pointers->carriers[position] >> i & 1))
      pointers->escaped |= get_nested_origins(pointers, &statement->operands[i]);
}

static bool may_yield_untraced(const cg_pointers *pointers, uint32_t position) {
  const cg_ptx_statement *statement = &pointers->graph->body.items[position];
  if (!get_carried_origins(pointers, position))
    return true;
  return cg_ptx_has_opcode(statement, "selp") &&
         (!cg_get_origins(pointers, &statement->operands[1]) ||
          !cg_get_origins(pointers, &statement->operands[2]));
}

cg_pointers cg_trace_pointers(cg_graph *graph) {
  cg_pointers pointers = {.graph = graph,
                          .of = CG_NEW(graph->arena, cg_origins, graph->register_count),
                          .carriers = CG_NEW(graph->arena, uint8_t, graph->body.count)};
  for (uint32_t position = 0; position < graph->body.count; position++) {
    cg_visit_operands(&graph->body.items[position], register_array, &pointers);
    pointers.carriers[position] = get_carrier_mask(&graph->body.items[position]);
  }
  propagate_pointers(&pointers);
  retrace_without_differences(&pointers);
  for (uint32_t position = 0; position < graph->body.count; position++)
    record_escapes(&pointers, position);
  for (uint32_t position = 0; position < graph->body.count; position++)
    for (CG_EACH(reg, graph->writes[position]))
      if (pointers.of[*reg] && may_yield_untraced(&pointers, position))
        pointers.of[*reg] |= CG_UNTRACED;
  propagate_pointers(&pointers);
  return pointers;
}
