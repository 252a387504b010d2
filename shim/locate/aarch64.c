// aarch64. Instructions have a fixed size, but an address takes up to three: adrp, an add that
// gives a section anchor, and an add of the offset from that anchor.
#include "image/bytes.h"
#include "locate/isa.h"

enum { INSTRUCTION_BYTES = 4, REGISTER_COUNT = 32, RELATIVE_RELOCATION = 1027 };

typedef struct {
  uint64_t value;
  bool is_known;
  bool is_result; // not a page address, and not the base of a later add
} register_value;

typedef struct {
  register_value registers[REGISTER_COUNT];
  cg_range targets;
  cg_reference_visitor *visit;
  void *context;
} scan_state;

static uint64_t extend_sign(uint64_t value, unsigned bit_count) {
  uint64_t sign = 1ULL << (bit_count - 1);
  return ((value & (2 * sign - 1)) ^ sign) - sign;
}

// b or bl.
static bool is_direct_branch(uint32_t instruction) {
  return (instruction & 0x7c000000) == 0x14000000;
}

// Whether bits 0 to 4 name a general register that is written.
static bool writes_register(uint32_t instruction) {
  bool is_branch_or_system = (instruction & 0x1c000000) == 0x14000000;
  bool is_load_or_store = (instruction & 0x0a000000) == 0x08000000;
  bool is_vector = instruction & (1U << 26);
  bool is_load = instruction & (1U << 22);
  return !is_branch_or_system && !is_vector && (!is_load_or_store || is_load);
}

// An address is visited when its register is overwritten: only then is it known not to be a base.
static void set_register(scan_state *scan, size_t index, register_value value) {
  register_value *old = &scan->registers[index];
  if (old->is_result && cg_range_contains(scan->targets, old->value))
    scan->visit(scan->context, (cg_reference){.target = old->value});
  *old = value;
}

static register_value evaluate_adr(uint32_t instruction, uint64_t address) {
  uint64_t offset = extend_sign((instruction >> 3 & ~3U) | (instruction >> 29 & 3), 21);
  bool is_page = instruction >> 31;
  return (register_value){is_page ? (address & ~0xfffULL) + (offset << 12) : address + offset, true,
                          !is_page};
}

static register_value evaluate_add(scan_state *scan, uint32_t instruction) {
  register_value *base = &scan->registers[instruction >> 5 & 31];
  uint64_t offset = (uint64_t)(instruction >> 10 & 0xfff) << (instruction & (1U << 22) ? 12 : 0);
  bool is_subtraction = instruction & (1U << 30);
  base->is_result = false;
  return (register_value){is_subtraction ? base->value - offset : base->value + offset,
                          base->is_known, base->is_known};
}

static void scan_instruction(scan_state *scan, uint32_t instruction, uint64_t address) {
  size_t destination = instruction & 31;
  if (is_direct_branch(instruction)) {
    uint64_t target = address + extend_sign(instruction, 26) * INSTRUCTION_BYTES;
    if (cg_range_contains(scan->targets, target))
      scan->visit(scan->context, (cg_reference){true, address + INSTRUCTION_BYTES, target});
  } else if ((instruction & 0x1f000000) == 0x10000000) { // adr, adrp
    set_register(scan, destination, evaluate_adr(instruction, address));
  } else if ((instruction & 0xbf800000) == 0x91000000) { // add, sub: 64 bits, immediate
    set_register(scan, destination, evaluate_add(scan, instruction));
  } else if (scan->registers[destination].is_known && writes_register(instruction)) {
    set_register(scan, destination, (register_value){0});
  }
}

static void visit_references(cg_region code, cg_range targets, cg_reference_visitor *visit,
                             void *context) {
  scan_state scan = {.targets = targets, .visit = visit, .context = context};
  for (size_t offset = -code.address % INSTRUCTION_BYTES;
       offset + INSTRUCTION_BYTES <= code.bytes.size; offset += INSTRUCTION_BYTES)
    scan_instruction(&scan, cg_read_u32(code.bytes, offset), code.address + offset);
  for (size_t index = 0; index < REGISTER_COUNT; index++)
    set_register(&scan, index, (register_value){0});
}

static bool loads_constant(cg_bytes code, uint16_t value) {
  uint32_t movz = 0x52800000 | (uint32_t)value << 5, ignoring_register = 0x7fffffe0;
  for (size_t offset = 0; offset < code.size; offset += INSTRUCTION_BYTES)
    if ((cg_read_u32(code, offset) & ignoring_register) == movz)
      return true;
  return false;
}

static cg_instruction_class classify_instruction(const cg_decoder *decoder, cg_bytes code) {
  (void)decoder;
  return (cg_instruction_class){code.size < INSTRUCTION_BYTES ? 0 : INSTRUCTION_BYTES,
                                is_direct_branch(cg_read_u32(code, 0))};
}

const cg_isa cg_aarch64_isa = {
    .visit_references = visit_references,
    .loads_constant = loads_constant,
    .classify = classify_instruction,
    .relative_relocation = RELATIVE_RELOCATION, // R_AARCH64_RELATIVE, which an old elf.h lacks
};
