// Branches, calls and the ends of threads.
#include "thread.h"

enum { FRAME_ALIGNMENT = 256, MAX_DEPTH = 1024, MAX_BUILTIN_ARGUMENTS = 8 };

void sim_fault(sim_thread *thread, sim_outcome outcome) {
  thread->block->outcome = outcome;
  thread->state = SIM_EXITED;
}

static void *reserve_bytes(void *buffer, size_t *capacity, size_t needed) {
  if (buffer && needed <= *capacity)
    return buffer;
  *capacity = needed;
  return sim_resize(buffer, needed);
}

void sim_enter(sim_thread *thread, const sim_routine *routine) {
  sim_frame below = thread->frame, frame = {.routine = routine};
  if (below.routine) {
    frame.first_slot = below.first_slot + below.routine->slots.count;
    frame.first_byte = cg_round_up(below.first_byte + below.routine->frame_bytes, FRAME_ALIGNMENT);
  }
  thread->stack = reserve_bytes(thread->stack, &thread->stack_capacity,
                                (frame.first_slot + routine->slots.count) * sizeof(uint64_t));
  thread->local = reserve_bytes(thread->local, &thread->local_capacity,
                                frame.first_byte + routine->frame_bytes);
  thread->frame = frame;
  thread->next = routine->code.items;
  thread->slots = thread->stack + frame.first_slot;
  thread->specials[SIM_FRAME_START] = frame.first_byte;
  memset(thread->local + frame.first_byte, (uint8_t)SIM_POISON, routine->frame_bytes);
  memcpy(thread->slots, routine->slots.items, routine->slots.count * sizeof(uint64_t));
  for (CG_EACH(fixup, routine->fixups))
    thread->slots[fixup->slot] += thread->specials[fixup->special];
}

// call [(results),] function [, (arguments)] [, prototype]
typedef struct {
  const cg_ptx_operand *results, *arguments;
  unsigned result_count, argument_count;
} call_site;

static call_site parse_call_site(const sim_instruction *call) {
  const cg_ptx_operand *operand = call->statement->operands,
                       *end = operand + call->statement->count;
  call_site site = {0};
  if (operand->kind == CG_OPERAND_LIST) {
    site.results = operand->items;
    site.result_count = operand++->count;
  }
  operand++; // the callee
  if (operand < end && operand->kind == CG_OPERAND_LIST) {
    site.arguments = operand->items;
    site.argument_count = operand->count;
  }
  return site;
}

// Where a caller keeps an argument or result: in a .param variable, or in the slot itself.
static void *get_argument_storage(sim_thread *thread, const cg_ptx_operand *operand,
                                  uint64_t *slot) {
  return operand->kind == CG_OPERAND_VARIABLE ? (void *)(thread->local + *slot) : slot;
}

static size_t get_argument_size(const cg_ptx_operand *operand) {
  return operand->kind == CG_OPERAND_VARIABLE ? operand->variable->size : sizeof(uint64_t);
}

static char *get_frame_address(const sim_thread *thread, const cg_ptx_variable *variable) {
  const sim_frame *frame = &thread->frame;
  return thread->local + frame->first_byte + frame->routine->addresses[variable->index];
}

static void call_builtin(sim_thread *thread, const sim_instruction *instruction, const char *name) {
  call_site site = parse_call_site(instruction);
  uint64_t arguments[MAX_BUILTIN_ARGUMENTS] = {0};
  for (unsigned i = 0; i < CG_MIN(site.argument_count, MAX_BUILTIN_ARGUMENTS); i++)
    memcpy(&arguments[i],
           get_argument_storage(thread, &site.arguments[i], &OPERAND(site.result_count + 1 + i)),
           CG_MIN(get_argument_size(&site.arguments[i]), sizeof *arguments));
  uint64_t result = sim_call_builtin(thread, name, arguments);
  if (site.result_count)
    memcpy(get_argument_storage(thread, site.results, &OPERAND(0)), &result,
           CG_MIN(get_argument_size(site.results), sizeof result));
}

static const cg_ptx_symbol *find_function(const sim_program *program, uint64_t address) {
  for (CG_EACH(symbol, program->module->symbols))
    if ((uintptr_t)*symbol == address && (*symbol)->kind == CG_PTX_DEVICE_FUNCTION)
      return *symbol;
  return nullptr;
}

SIM_STEP(call) {
  call_site site = parse_call_site(instruction);
  sim_kernel *kernel = thread->block->kernel;
  const cg_ptx_symbol *callee = find_function(kernel->program, OPERAND(site.result_count));
  if (!callee || thread->depth == MAX_DEPTH)
    return sim_fault(thread, callee ? SIM_ILLEGAL_ADDRESS : SIM_INVALID_PC);
  if (!callee->has_body)
    return call_builtin(thread, instruction, callee->name);
  const sim_routine *routine = sim_get_routine(kernel, callee);
  if (routine->source->parameters.count != site.argument_count)
    sim_die("%s is called with the wrong number of arguments", callee->name);
  thread->frame.resume_at = thread->next;
  sim_frame caller = *SIM_APPEND(thread->callers, thread->depth) = thread->frame;
  sim_enter(thread, routine);
  for (unsigned i = 0; i < site.argument_count; i++) {
    const cg_ptx_variable *parameter = routine->source->parameters.items[i];
    uint64_t *slot =
        &thread->stack[caller.first_slot + instruction->operands[site.result_count + 1 + i]];
    memcpy(get_frame_address(thread, parameter),
           get_argument_storage(thread, &site.arguments[i], slot),
           CG_MIN(parameter->size, get_argument_size(&site.arguments[i])));
  }
}

SIM_STEP(exit_thread) {
  (void)instruction;
  thread->state = SIM_EXITED;
}

SIM_STEP(return_to_caller) {
  if (!thread->depth)
    return execute_exit_thread(thread, instruction);
  sim_frame caller = thread->callers[--thread->depth];
  instruction = caller.resume_at - 1;
  call_site site = parse_call_site(instruction);
  const cg_ptx_function *callee = thread->frame.routine->source;
  thread->slots = thread->stack + caller.first_slot;
  for (unsigned i = 0; i < CG_MIN(site.result_count, callee->results.count); i++) {
    const cg_ptx_variable *result = callee->results.items[i];
    memcpy(get_argument_storage(thread, &site.results[i], &OPERAND(i)),
           get_frame_address(thread, result),
           CG_MIN(result->size, get_argument_size(&site.results[i])));
  }
  thread->frame = caller;
  thread->next = caller.resume_at;
}

SIM_STEP(branch) { thread->next = thread->frame.routine->code.items + OPERAND(0); }

SIM_STEP(branch_by_index) {
  uint32_t index = OPERAND(0);
  if (index >= instruction->count - 1)
    return sim_fault(thread, SIM_INVALID_PC);
  thread->next = thread->frame.routine->code.items + OPERAND(1 + index);
}

SIM_STEP(trap) {
  (void)instruction;
  sim_fault(thread, SIM_TRAP);
}

const sim_operation sim_control_operations[] = {
    {"bra", "", "", ".uni", branch, nullptr},
    {"brx", ".idx", "", ".uni", branch_by_index, nullptr},
    {"call", "", "", ".uni", call, nullptr},
    {"ret", "", "", ".uni", return_to_caller, nullptr},
    {"exit", "", "", "", exit_thread, nullptr},
    {"trap", "", "", "", trap, nullptr},
    {0},
};
