// Loads, stores and atomics. One thread runs at a time, so every access is atomic and ordered.
#include "thread.h"

#define SPACES ".global .const .shared .local .param"
#define ORDERS ".weak .volatile .relaxed .acquire .release .acq_rel .sc .cta .gpu .gl .sys"
#define ACCESSES SPACES " " ORDERS " .v2 .v4 .nc .ca .cg .cs .lu .cv .wb .wt .L1 .L2"

static bool is_inside(uint64_t offset, size_t size, size_t limit) {
  return size <= limit && offset <= limit - size;
}

static void *resolve_global(sim_block *block, uint64_t address, size_t size) {
  if (!is_inside(address - block->recent.start, size, block->recent.size)) {
    const sim_region *region = sim_heap_find(address, size);
    if (!region)
      return nullptr;
    block->recent = *region;
  }
  return (void *)address;
}

static void *resolve_in_space(sim_thread *thread, cg_ptx_space space, uint64_t address,
                              size_t size) {
  sim_block *block = thread->block;
  uint32_t offset = address;
  if (space == CG_SPACE_GENERIC)
    space = address - offset == SIM_WINDOW(address >> 60) ? address >> 60 : CG_SPACE_GLOBAL;
  // Only a kernel's parameters are apart; those of calls are in the frame.
  if (space == CG_SPACE_PARAM && address < SIM_WINDOW(CG_SPACE_PARAM))
    space = CG_SPACE_LOCAL;
  switch (space) {
  case CG_SPACE_SHARED:
    offset -= SIM_SHARED_START;
    return is_inside(offset, size, block->shared_bytes) ? block->shared + offset : nullptr;
  case CG_SPACE_LOCAL:
    return is_inside(offset, size, thread->frame.first_byte + thread->frame.routine->frame_bytes)
               ? thread->local + offset
               : nullptr;
  case CG_SPACE_PARAM:
    return is_inside(offset, size, block->kernel->entry.parameter_bytes)
               ? (char *)block->parameters + offset
               : nullptr;
  default:
    return resolve_global(block, address, size);
  }
}

void *sim_access(sim_thread *thread, cg_ptx_space space, uint64_t address, size_t size) {
  void *bytes = resolve_in_space(thread, space, address, size);
  if (!bytes)
    sim_fault(thread, SIM_ILLEGAL_ADDRESS);
  return bytes;
}

static char *resolve_address(sim_thread *thread, const sim_instruction *instruction) {
  uint64_t address = thread->slots[instruction->base] + instruction->offset;
  size_t size = (size_t)instruction->bits / 8 * instruction->lanes;
  if (!(address & (size - 1)))
    return sim_access(thread, instruction->space, address, size);
  sim_fault(thread, SIM_MISALIGNED);
  return nullptr;
}

// With a constant size, memcpy is not a call.
static void copy_value(void *destination, const void *source, const sim_instruction *instruction) {
  if (instruction->bits == 32)
    memcpy(destination, source, 4);
  else if (instruction->bits == 64)
    memcpy(destination, source, 8);
  else
    memcpy(destination, source, instruction->bits / 8);
}

static uint64_t read_value(const char *bytes, const sim_instruction *instruction) {
  uint64_t value = 0;
  copy_value(&value, bytes, instruction);
  return sim_extend_bits(value, instruction->bits, instruction->is_signed);
}

SIM_STEP(load) {
  const char *bytes = resolve_address(thread, instruction);
  for (size_t lane = 0; bytes && lane < instruction->lanes; lane++)
    OPERAND(lane) = read_value(bytes + lane * instruction->bits / 8, instruction);
}

SIM_STEP(store) {
  char *bytes = resolve_address(thread, instruction);
  size_t width = instruction->bits / 8;
  for (size_t lane = 0; bytes && lane < instruction->lanes; lane++)
    copy_value(bytes + lane * width, &OPERAND(lane), instruction);
}

static uint64_t get_window(const sim_instruction *instruction) {
  bool has_window = instruction->space == CG_SPACE_SHARED || instruction->space == CG_SPACE_LOCAL;
  return has_window ? SIM_WINDOW(instruction->space) : 0;
}

SIM_STEP(to_generic) {
  uint64_t window = get_window(instruction);
  OPERAND(0) = window ? window + (uint32_t)OPERAND(1) : OPERAND(1);
}

SIM_STEP(from_generic) { OPERAND(0) = OPERAND(1) - get_window(instruction); }

SIM_STEP(is_in_space) { OPERAND(0) = SIM_WINDOW(OPERAND(1) >> 60) == get_window(instruction); }

SIM_STEP(no_operation) { (void)thread, (void)instruction; }

typedef uint64_t update(const sim_instruction *instruction, uint64_t old, uint64_t b, uint64_t c);

// atom has a result, and red has none.
SIM_STEP(atomic_update) {
  unsigned first = instruction->statement->opcode[0] == 'a';
  char *bytes = resolve_address(thread, instruction);
  if (!bytes)
    return;
  uint64_t old = read_value(bytes, instruction);
  uint64_t value = ((update *)instruction->operation->detail)(
      instruction, old, sim_get_integer(thread, instruction, first), OPERAND(first + 1));
  copy_value(bytes, &value, instruction);
  if (first)
    OPERAND(0) = old;
}

static uint64_t add_floats(uint64_t a, uint64_t b, unsigned bits) {
  return sim_from_double(sim_to_double(a, bits) + sim_to_double(b, bits), bits);
}

// X(modifier, new value)
#define UPDATES(X)                                                                                 \
  X(add, instruction->last_type->kind == 'f' ? add_floats(old, b, instruction->bits) : old + b)    \
  X(min, sim_is_less(instruction, old, b) ? old : b)                                               \
  X(max, sim_is_less(instruction, old, b) ? b : old)                                               \
  X(inc, old >= b ? 0 : old + 1)                                                                   \
  X(dec, old == 0 || old > b ? b : old - 1)                                                        \
  X(and, (old & b))                                                                                \
  X(or, old | b)                                                                                   \
  X(xor, old ^ b)                                                                                  \
  X(exch, b)                                                                                       \
  X(cas, old == b ? c : old)

#define DEFINE_UPDATE(name, value)                                                                 \
  static uint64_t name##_update(const sim_instruction *instruction, uint64_t old, uint64_t b,      \
                                uint64_t c) {                                                      \
    (void)instruction, (void)old, (void)c;                                                         \
    return value;                                                                                  \
  }
UPDATES(DEFINE_UPDATE)

#define UPDATE_ROW(name, value)                                                                    \
  {"atom red", "." #name, "busf", SPACES " " ORDERS, atomic_update, (void (*)(void))name##_update},

const sim_operation sim_memory_operations[] = {
    {"ld ldu", "", "busf", ACCESSES, load, nullptr},
    {"st", "", "busf", ACCESSES, store, nullptr},
    {"cvta", "", "u", SPACES, to_generic, nullptr},
    {"cvta", ".to", "u", SPACES, from_generic, nullptr},
    {"isspacep", "", "", SPACES, is_in_space, nullptr},
    {"membar fence prefetch nanosleep", "", "u", ACCESSES, no_operation, nullptr},
    {"griddepcontrol", "", "", ".wait .launch_dependents", no_operation, nullptr},
    UPDATES(UPDATE_ROW){0},
};
