// From a parsed function to a routine: every operand becomes a slot.
#include <string.h>

#include "thread.h"

typedef struct {
  cg_arena *arena;
  sim_kernel *kernel;
  sim_routine *routine;
  uint32_t *register_slots, *label_slots;
  sim_instruction instruction; // the one being decoded
  cg_index_list operands;
} decoder;

static const struct {
  const char *name;
  sim_special special;
} specials[] = {
    {"%tid", SIM_TID},
    {"%ntid", SIM_NTID},
    {"%ctaid", SIM_CTAID},
    {"%nctaid", SIM_NCTAID},
    {"%laneid", SIM_LANEID},
    {"%warpid", SIM_WARPID},
    {"%lanemask_eq", SIM_LANEMASK_EQ},
    {"%lanemask_lt", SIM_LANEMASK_LT},
    {"%lanemask_le", SIM_LANEMASK_LE},
    {"%lanemask_gt", SIM_LANEMASK_GT},
    {"%lanemask_ge", SIM_LANEMASK_GE},
    {"%dynamic_smem_size", SIM_DYNAMIC_SHARED_SIZE},
};

static uint32_t add_constant(decoder *d, uint64_t value) {
  CG_PUSH(d->arena, d->routine->slots, value);
  return d->routine->slots.count - 1;
}

static uint32_t add_special_slot(decoder *d, sim_special special, uint64_t value) {
  uint32_t slot = add_constant(d, value);
  CG_PUSH(d->arena, d->routine->fixups, (sim_fixup){slot, special});
  return slot;
}

static uint32_t mark_unknown(decoder *d) {
  d->instruction.step = sim_step_unknown;
  return SIM_SINK;
}

static uint32_t get_special_slot(decoder *d, const char *name, uint32_t lane) {
  // Under -G, cooperative groups compute the address of this scratch memory even if it is unused.
  if (strcmp(name, "%reserved_smem_offset_1") == 0)
    return add_constant(d, 0);
  for (size_t i = 0; i < CG_COUNT(specials); i++)
    if (strcmp(specials[i].name, name) == 0)
      return add_special_slot(d, specials[i].special + lane, 0);
  return mark_unknown(d);
}

// Returns the next aligned offset for `variable` in a space with `*used` bytes allocated.
static uint32_t allocate_offset(uint32_t *used, const cg_ptx_variable *variable) {
  uint32_t offset = cg_round_up(*used, CG_MAX(variable->alignment, variable->type->bits / 8U));
  *used = offset + variable->size;
  return offset;
}

static uint64_t allocate_shared(decoder *d, const cg_ptx_variable *variable) {
  return SIM_SHARED_START + allocate_offset(&d->kernel->entry.limits.static_shared, variable);
}

static uint64_t get_module_shared_address(decoder *d, const cg_ptx_variable *variable) {
  cg_span name = {variable->name, strlen(variable->name)};
  if (!cg_names_find(&d->kernel->shared_offsets, 0, name))
    cg_names_set(d->arena, &d->kernel->shared_offsets, 0, name, allocate_shared(d, variable));
  return *cg_names_find(&d->kernel->shared_offsets, 0, name);
}

static uint32_t get_variable_slot(decoder *d, const cg_ptx_variable *variable, int64_t offset) {
  if (variable->space == CG_SPACE_SHARED && variable->is_extern)
    return add_special_slot(d, SIM_DYNAMIC_SHARED_START, offset);
  if (!variable->in_function && variable->space == CG_SPACE_SHARED)
    return add_constant(d, get_module_shared_address(d, variable) + offset);
  if (!variable->in_function)
    return add_constant(d, (uintptr_t)d->kernel->program->variables[variable->index] + offset);
  uint64_t address = d->routine->addresses[variable->index];
  if (variable->space == CG_SPACE_SHARED || address >= SIM_WINDOW(CG_SPACE_PARAM))
    return add_constant(d, address + offset);
  return add_special_slot(d, SIM_FRAME_START, address + offset);
}

static uint32_t get_function_slot(decoder *d, uint32_t index) {
  const cg_ptx_symbol *symbol = d->kernel->program->module->symbols.items[index];
  if (symbol->has_body)
    sim_decode(d->kernel, symbol);
  return add_constant(d, sim_get_symbol_address(d->kernel->program, symbol));
}

static uint32_t get_selected_lane(const char *selector) {
  return strchr("xr", selector[1])   ? 0
         : strchr("yg", selector[1]) ? 1
         : strchr("zb", selector[1]) ? 2
                                     : 3;
}

// `lane` picks from a vector that has no selector of its own.
static uint32_t get_slot(decoder *d, const cg_ptx_operand *operand, uint32_t lane) {
  const cg_ptx_type *type = d->instruction.last_type;
  lane = operand->selector ? get_selected_lane(operand->selector) : lane;
  switch (operand->kind) {
  case CG_OPERAND_REGISTER:
    return lane ? d->register_slots[operand->index] + lane - 1
                : SIM_FIRST_REGISTER + operand->index;
  case CG_OPERAND_SPECIAL:
    return get_special_slot(d, operand->text, lane);
  case CG_OPERAND_INTEGER:
    return add_constant(d, operand->value);
  case CG_OPERAND_FLOAT:
    return type ? add_constant(d, sim_parse_literal(operand->text, operand->negated, type))
                : mark_unknown(d);
  case CG_OPERAND_VARIABLE:
    return get_variable_slot(d, operand->variable, operand->value);
  case CG_OPERAND_FUNCTION:
    return get_function_slot(d, operand->index);
  case CG_OPERAND_LABEL:
    return d->label_slots[operand->index];
  default:
    return SIM_SINK;
  }
}

static uint32_t get_lane_count(const decoder *d, const cg_ptx_operand *operand) {
  if (operand->selector)
    return 1;
  if (operand->kind == CG_OPERAND_REGISTER)
    return d->routine->source->registers.items[operand->index].lanes;
  return operand->kind == CG_OPERAND_SPECIAL && cg_ptx_has_modifier(d->instruction.statement, ".v4")
             ? 4
             : 1;
}

static void decode_address(decoder *d, const cg_ptx_operand *address) {
  const cg_ptx_operand *base = &address->items[0];
  d->instruction.base = get_slot(d, base, 0);
  d->instruction.offset = address->value;
  if (base->kind == CG_OPERAND_VARIABLE && d->instruction.space == CG_SPACE_GENERIC)
    d->instruction.space = base->variable->space;
}

static void decode_operand(decoder *d, const cg_ptx_operand *operand) {
  sim_instruction *instruction = &d->instruction;
  if (operand->kind == CG_OPERAND_ADDRESS) {
    decode_address(d, operand);
  } else if (operand->kind == CG_OPERAND_PAIR) {
    decode_operand(d, &operand->items[0]);
    instruction->paired = get_slot(d, &operand->items[1], 0);
  } else if (operand->kind == CG_OPERAND_VECTOR || operand->kind == CG_OPERAND_LIST) {
    instruction->lanes = operand->count;
    for (uint32_t i = 0; i < operand->count; i++)
      decode_operand(d, &operand->items[i]);
  } else {
    if (operand->negated && operand->kind == CG_OPERAND_REGISTER)
      instruction->negated |= 1U << d->operands.count;
    uint32_t lanes = get_lane_count(d, operand);
    instruction->lanes = CG_MAX(instruction->lanes, lanes);
    for (uint32_t lane = 0; lane < lanes; lane++)
      CG_PUSH(d->arena, d->operands, get_slot(d, operand, lane));
  }
}

static void decode_statement(decoder *d, const cg_ptx_statement *statement) {
  d->instruction = (sim_instruction){
      .guard = statement->is_guarded ? SIM_FIRST_REGISTER + statement->guard : SIM_ALWAYS,
      .guard_negated = statement->is_guarded && statement->guard_negated,
      .lanes = 1,
      .statement = statement};
  sim_decode_operation(&d->instruction);
  d->operands.count = 0;
  for (uint32_t i = 0; i < statement->count; i++)
    decode_operand(d, &statement->operands[i]);
  // Steps may read a few operands more than they use, which are then the sink.
  d->instruction.count = d->operands.count;
  d->instruction.operands = CG_NEW(d->arena, uint32_t, CG_MAX(d->operands.count, 5));
  for (uint32_t i = 0; i < d->operands.count; i++)
    d->instruction.operands[i] = d->operands.items[i];
  CG_PUSH(d->arena, d->routine->code, d->instruction);
}

static void lay_out_variables(decoder *d) {
  sim_routine *routine = d->routine;
  const cg_ptx_function *source = routine->source;
  routine->addresses = CG_NEW(d->arena, uint64_t, source->variables.count);
  if (source->symbol->kind == CG_PTX_KERNEL) {
    uint32_t bytes = 0;
    for (CG_EACH(parameter, source->parameters))
      routine->addresses[(*parameter)->index] =
          SIM_WINDOW(CG_SPACE_PARAM) + allocate_offset(&bytes, *parameter);
    d->kernel->entry.parameter_bytes = bytes;
  }
  for (CG_EACH(variable, source->variables)) {
    uint64_t *address = &routine->addresses[(*variable)->index];
    if ((*variable)->space == CG_SPACE_SHARED)
      *address = allocate_shared(d, *variable);
    else if (!*address)
      *address = allocate_offset(&routine->frame_bytes, *variable);
  }
}

// A vector register's first lane is in the register's own slot, and the others come later.
static void lay_out_slots(decoder *d) {
  const cg_ptx_function *source = d->routine->source;
  add_constant(d, 0); // SIM_SINK
  add_constant(d, 1); // SIM_ALWAYS
  for (uint32_t i = 0; i < source->registers.count; i++)
    add_constant(d, SIM_POISON);
  d->register_slots = CG_NEW(d->arena, uint32_t, source->registers.count);
  for (uint32_t i = 0; i < source->registers.count; i++) {
    d->register_slots[i] = d->routine->slots.count;
    for (uint32_t lane = 1; lane < source->registers.items[i].lanes; lane++)
      add_constant(d, SIM_POISON);
  }
  d->label_slots = CG_NEW(d->arena, uint32_t, source->label_count);
  for (uint32_t i = 0; i < source->label_count; i++)
    d->label_slots[i] = add_constant(d, 0);
}

const sim_routine *sim_decode(sim_kernel *kernel, const cg_ptx_symbol *symbol) {
  static const cg_ptx_statement final_return = {.opcode = "ret", .modifiers = ""};
  for (CG_EACH(routine, kernel->routines))
    if ((*routine)->source->symbol == symbol)
      return *routine;
  cg_arena *arena = &kernel->program->arena;
  decoder d = {arena, kernel, .routine = CG_NEW(arena, sim_routine, 1)};
  cg_message why;
  d.routine->source = cg_ptx_get_function(kernel->program->module, symbol, &why);
  if (!d.routine->source)
    cg_arena_throw(arena, "%s", why.text);
  CG_PUSH(arena, kernel->routines, d.routine);
  lay_out_variables(&d);
  lay_out_slots(&d);
  for (CG_EACH(statement, d.routine->source->body))
    if (statement->kind == CG_PTX_LABEL)
      d.routine->slots.items[d.label_slots[statement->label]] = d.routine->code.count;
    else if (statement->kind == CG_PTX_INSTRUCTION)
      decode_statement(&d, statement);
  decode_statement(&d, &final_return);
  return d.routine;
}
