// Loading a module, and describing its kernels.
#include "program.h"

#include <stdlib.h>
#include <string.h>

#include "heap.h"

enum { MIN_REGISTERS = 16, MAX_REGISTERS = 255 };

static void prepare_program(cg_arena *arena, void *context) {
  sim_program *program = context;
  program->variables = CG_NEW(arena, void *, program->module->symbols.count);
  program->kernels = CG_NEW(arena, sim_kernel *, program->module->symbols.count);
  sim_make_variables(program);
}

sim_program *sim_program_load(const char *ptx, size_t length, cg_message *why) {
  sim_program *program = sim_allocate(sizeof *program);
  program->text = sim_copy(ptx, length);
  program->module = cg_ptx_open(program->text, length, why);
  if (program->module && cg_arena_try(&program->arena, prepare_program, program, why))
    return program;
  sim_program_free(program);
  return nullptr;
}

void sim_program_free(sim_program *program) {
  if (!program)
    return;
  sim_heap_free_all(program);
  if (program->module)
    cg_ptx_close(program->module);
  cg_arena_free(&program->arena);
  free(program->text);
  free(program);
}

uint32_t sim_program_get_target(const sim_program *program) { return program->module->header.sm; }

bool sim_program_find_variable(const sim_program *program, const char *name, void **address,
                               size_t *size) {
  const cg_ptx_symbol *symbol = cg_ptx_find_symbol(program->module, name);
  if (!symbol || !program->variables[symbol->index])
    return false;
  *address = program->variables[symbol->index];
  *size = symbol->variable->size;
  return true;
}

static cg_dim3 get_directive_size(const cg_ptx_function *function, const char *name) {
  const cg_ptx_directive *directive = cg_ptx_find_directive(function, name);
  if (!directive)
    return (cg_dim3){0};
  const uint32_t *values = directive->values;
  return (cg_dim3){values[0], CG_MAX(values[1], 1), CG_MAX(values[2], 1)};
}

// The most 32-bit values that are at once between their first and last mention.
static uint32_t estimate_registers(cg_arena *arena, const sim_routine *routine) {
  uint32_t slot_count = routine->slots.count, live = 0, peak = MIN_REGISTERS;
  uint32_t *mentions = CG_NEW(arena, uint32_t, slot_count),
           *seen = CG_NEW(arena, uint32_t, slot_count);
  for (CG_EACH(instruction, routine->code))
    for (uint32_t i = 0; i < instruction->count; i++)
      mentions[instruction->operands[i]]++;
  for (CG_EACH(instruction, routine->code))
    for (uint32_t i = 0; i < instruction->count; i++) {
      uint32_t slot = instruction->operands[i], index = slot - SIM_FIRST_REGISTER;
      if (index >= routine->source->registers.count)
        continue;
      uint32_t words = (routine->source->registers.items[index].type->bits + 16) / 32;
      live += seen[slot]++ ? 0 : words;
      peak = CG_MAX(peak, live);
      live -= seen[slot] == mentions[slot] ? words : 0;
    }
  uint32_t cap = get_directive_size(routine->source, ".maxnreg").x;
  return CG_MIN(peak, cap ? cap : MAX_REGISTERS);
}

static void describe_kernel(cg_arena *arena, void *context) {
  sim_kernel *kernel = context;
  const sim_routine *routine = sim_decode(kernel, kernel->symbol);
  const cg_ptx_function *source = routine->source;
  sim_entry *entry = &kernel->entry;
  entry->parameter_count = source->parameters.count;
  entry->parameters = CG_NEW(arena, sim_parameter, entry->parameter_count);
  for (size_t i = 0; i < entry->parameter_count; i++) {
    const cg_ptx_variable *parameter = source->parameters.items[i];
    entry->parameters[i] = (sim_parameter){routine->addresses[parameter->index], parameter->size};
  }
  entry->local_bytes = routine->frame_bytes;
  entry->limits.registers = estimate_registers(arena, routine);
  entry->limits.launch_bounds = cg_get_volume(get_directive_size(source, ".maxntid"));
  entry->limits.required_block = get_directive_size(source, ".reqntid");
  entry->limits.required_cluster = get_directive_size(source, ".reqnctapercluster");
  entry->limits.cluster_must_be_set = cg_ptx_find_directive(source, ".explicitcluster");
}

static void add_kernel(cg_arena *arena, void *context) {
  sim_kernel *kernel = CG_NEW(arena, sim_kernel, 1);
  *kernel = *(sim_kernel *)context;
  describe_kernel(arena, kernel);
  kernel->program->kernels[kernel->symbol->index] = kernel;
}

static void run_or_abort(sim_program *program, void (*step)(cg_arena *, void *), void *context) {
  cg_message why;
  if (!cg_arena_try(&program->arena, step, context, &why))
    sim_die("cannot read the PTX: %s", why.text);
}

const sim_entry *sim_program_get_entry(sim_program *program, const char *name) {
  const cg_ptx_symbol *symbol = cg_ptx_find_symbol(program->module, name);
  if (!symbol || symbol->kind != CG_PTX_KERNEL)
    return nullptr;
  if (!program->kernels[symbol->index])
    run_or_abort(program, add_kernel, &(sim_kernel){.program = program, .symbol = symbol});
  return &program->kernels[symbol->index]->entry;
}

typedef struct {
  sim_kernel *kernel;
  const cg_ptx_symbol *symbol;
  const sim_routine *routine;
} callee;

static void decode_callee(cg_arena *arena, void *context) {
  (void)arena;
  callee *expected = context;
  expected->routine = sim_decode(expected->kernel, expected->symbol);
}

const sim_routine *sim_get_routine(sim_kernel *kernel, const cg_ptx_symbol *symbol) {
  for (CG_EACH(routine, kernel->routines))
    if ((*routine)->source->symbol == symbol)
      return *routine;
  callee expected = {kernel, symbol, nullptr};
  run_or_abort(kernel->program, decode_callee, &expected);
  return expected.routine;
}
