// Follows each value loaded from shared memory to the side effects and branches that consume it. A
// load whose value is never consumed does not count as reading its element.
#include <string.h>

#include "retile/analysis/shared.h"

enum { VALUE_BITS = 64, SELP_PREDICATE = 3 };

typedef struct {
  const cg_graph *graph;
  cg_shared_access *accesses;
  bool *only_computes; // by statement
  uint64_t *loads_in;  // by register
} flow;

static uint64_t get_operand_loads(const flow *f, const cg_ptx_operand *operand) {
  return operand->kind == CG_OPERAND_REGISTER ? f->loads_in[operand->index] : 0;
}

// Returns the bits that the statement's results carry.
static uint64_t transfer_loads(const flow *f, uint32_t position) {
  cg_shared_access *access = &f->accesses[position];
  const cg_ptx_statement *statement = &f->graph->body.items[position];
  uint64_t loads = 0;
  if (cg_has_choice(access)) {
    for (uint32_t i = 0; i < CG_COUNT(access->choices); i++)
      if (access->choices[i].bit) {
        access->choices[i].loads |= get_operand_loads(f, &statement->operands[1 + i]);
        loads |= access->choices[i].bit;
      }
    return loads;
  }
  for (CG_EACH(reg, f->graph->reads[position]))
    loads |= f->loads_in[*reg];
  if (f->only_computes[position])
    return loads;
  access->consumed_loads |= loads;
  return access->load_bit;
}

static void propagate_loads(const flow *f) {
  const cg_graph *graph = f->graph;
  memset(f->loads_in, 0, graph->register_count * sizeof *f->loads_in);
  for (uint32_t position = 0; position < graph->body.count; position++) {
    cg_shared_access *access = &f->accesses[position];
    access->consumed_loads = access->is_atomic ? access->load_bit : 0;
  }
  for (bool changed = true; changed; cg_arena_count_steps(graph->arena, graph->body.count)) {
    changed = false;
    for (uint32_t position = 0; position < graph->body.count; position++) {
      uint64_t loads = transfer_loads(f, position);
      for (CG_EACH(reg, graph->writes[position])) {
        changed |= (loads & ~f->loads_in[*reg]) != 0;
        f->loads_in[*reg] |= loads;
      }
    }
  }
}

// Returns how many source operands the statement chooses among: 2 for a selp, and 1 for the mov in
// one arm of a branch. A condition that depends on a loaded value cannot be traced.
static uint32_t count_choices(const flow *f, uint32_t position) {
  const cg_ptx_statement *statement = &f->graph->body.items[position];
  const cg_index_list *writes = &f->graph->writes[position];
  if (writes->count != 1 || statement->count < 2 ||
      (statement->is_guarded && f->loads_in[statement->guard]))
    return 0;
  if (cg_ptx_has_opcode(statement, "selp") && statement->count == SELP_PREDICATE + 1)
    return get_operand_loads(f, &statement->operands[SELP_PREDICATE]) ? 0 : 2;
  return cg_ptx_has_opcode(statement, "mov") && f->graph->definitions[writes->items[0]].count > 1;
}

// Gives the bits that no load uses to the choices of a loaded value. Returns whether there is any.
static bool assign_choice_bits(const flow *f, uint32_t load_count) {
  uint32_t next_bit = load_count;
  for (uint32_t position = 0; position < f->graph->body.count; position++) {
    const cg_ptx_statement *statement = &f->graph->body.items[position];
    uint32_t count = count_choices(f, position);
    if (next_bit + count > VALUE_BITS)
      continue;
    for (uint32_t i = 0; i < count; i++)
      if (get_operand_loads(f, &statement->operands[1 + i]))
        f->accesses[position].choices[i].bit = (uint64_t)1 << next_bit++;
  }
  return next_bit > load_count;
}

void cg_find_consumers(const cg_graph *graph, cg_shared_access *accesses,
                       const cg_ptx_operand **probes) {
  static const cg_ptx_operand always_true = {.kind = CG_OPERAND_INTEGER, .value = 1};
  flow f = {graph, accesses, CG_NEW(graph->arena, bool, graph->body.count),
            CG_NEW(graph->arena, uint64_t, graph->register_count)};
  uint32_t load_count = 0;
  for (uint32_t position = 0; position < graph->body.count; position++) {
    const cg_ptx_statement *statement = &graph->body.items[position];
    if (accesses[position].origins && !accesses[position].is_store)
      accesses[position].load_bit = (uint64_t)1 << load_count++ % VALUE_BITS;
    f.only_computes[position] = cg_is_pure(statement) || cg_ptx_is_warp_operation(statement);
  }
  propagate_loads(&f);
  if (assign_choice_bits(&f, load_count))
    propagate_loads(&f);
  for (uint32_t position = 0; position < graph->body.count; position++) {
    const cg_ptx_statement *statement = &graph->body.items[position];
    bool has_choice = cg_has_choice(&accesses[position]);
    if (has_choice && cg_ptx_has_opcode(statement, "selp"))
      probes[position] = &statement->operands[SELP_PREDICATE];
    else if ((has_choice || accesses[position].consumed_loads) && !probes[position])
      probes[position] = &always_true;
  }
}
