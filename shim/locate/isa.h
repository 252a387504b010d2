// What the locator needs to know about an instruction set.
#pragma once

#include "base/text.h"

// Bytes of a file, with the virtual address of the first.
typedef struct {
  uint64_t address;
  cg_bytes bytes;
} cg_region;

typedef struct {
  uint64_t start, size;
} cg_range;

static inline bool cg_range_contains(cg_range range, uint64_t address) {
  return address - range.start < range.size;
}

static inline cg_range cg_get_region_range(cg_region region) {
  return (cg_range){region.address, region.bytes.size};
}

// Extends `range`, which may be empty, to include `other`.
static inline void cg_extend_range(cg_range *range, cg_range other) {
  if (!range->size)
    *range = other;
  uint64_t end = CG_MAX(range->start + range->size, other.start + other.size);
  range->start = CG_MIN(range->start, other.start);
  range->size = end - range->start;
}

// Bytes that look like an instruction with an address operand. On x86-64 they may be a coincidence.
typedef struct {
  bool is_branch; // else it computes `target`, or loads from it
  uint64_t end;   // the address after the instruction; defined for a branch
  uint64_t target;
} cg_reference;

typedef void cg_reference_visitor(void *context, cg_reference reference);

// Starts as {0}.
typedef struct {
  void *library, *initialize, *decode;
} cg_decoder;

typedef struct {
  size_t size; // 0: the bytes are not an instruction
  bool is_direct_branch;
} cg_instruction_class;

typedef struct {
  // Calls `visit` for each position-relative reference in `code` to an address in `targets`.
  // Branches are visited in address order.
  void (*visit_references)(cg_region code, cg_range targets, cg_reference_visitor *visit,
                           void *context);
  // The same for addresses that are immediate operands; NULL if instructions cannot hold one.
  void (*visit_absolute_references)(cg_region code, cg_range targets, cg_reference_visitor *visit,
                                    void *context);
  // Whether `code` has an instruction that moves `value` to a register.
  bool (*loads_constant)(cg_bytes code, uint16_t value);
  // NULL if `classify` needs no decoder. The caller closes `decoder->library` with dlclose.
  bool (*open_decoder)(cg_decoder *decoder, cg_message *why);
  // Decodes the instruction at the start of `code`.
  cg_instruction_class (*classify)(const cg_decoder *decoder, cg_bytes code);
  // Whether the addresses of constant strings may be loaded from a table.
  bool loads_string_addresses;
  uint32_t relative_relocation; // its ELF type
} cg_isa;

extern const cg_isa cg_x86_64_isa, cg_aarch64_isa;
