// x86-64. A byte scan finds candidates, and Zydis confirms the instruction boundaries.
#include <dlfcn.h>
#include <elf.h>
#include <stdio.h>
#include <string.h>

#include "base/loader.h"
#include "image/bytes.h"
#include "locate/isa.h"
#include "locate/locate.h"

#ifdef __x86_64__
#include <Zydis/Zydis.h>
#endif

enum { CALL = 0xe8, JUMP = 0xe9, TWO_BYTE_OPCODE = 0x0f, MOVE_IMMEDIATE = 0xb8 };

static bool is_branch_opcode(const uint8_t *code, size_t displacement_offset) {
  uint8_t opcode = code[displacement_offset - 1];
  bool is_conditional = (opcode & 0xf0) == 0x80 && displacement_offset >= 2 &&
                        code[displacement_offset - 2] == TWO_BYTE_OPCODE;
  return opcode == CALL || opcode == JUMP || is_conditional;
}

static bool is_rip_relative(uint8_t modrm) { return (modrm & 0xc7) == 0x05; }

typedef uint32_t word_vector __attribute__((vector_size(16)));
typedef int32_t signed_vector __attribute__((vector_size(16)));
enum { BLOCK_BYTES = 4 * sizeof(word_vector) };

// Whether a word that starts in the first BLOCK_BYTES of `data` may lead into `targets`. A relative
// word is added to its own end; `address` is that of `data`. There can be false positives, as the
// comparison is modulo 2^32 and adds the start of the block, against a range widened to match.
CG_ALWAYS_INLINE bool may_block_refer_to(const uint8_t *data, uint64_t address, bool is_relative,
                                         cg_range targets) {
  uint64_t margin = is_relative ? BLOCK_BYTES + sizeof(uint32_t) : 0;
  // SSE2 compares only signed words, so the range is moved to start at INT32_MIN.
  uint32_t bias = (uint32_t)((is_relative ? address : 0) - targets.start + margin) + 0x80000000U;
  int32_t last =
      (int32_t)((uint32_t)(CG_MIN(targets.size, UINT32_MAX - margin) + margin) + 0x80000000U);
  signed_vector misses = {-1, -1, -1, -1};
  CG_UNROLL
  for (size_t offset = 0; offset < BLOCK_BYTES; offset += sizeof(word_vector)) {
    CG_UNROLL
    for (size_t shift = 0; shift < sizeof(uint32_t); shift++) {
      word_vector words;
      memcpy(&words, data + offset + shift, sizeof words);
      misses &= (signed_vector)(words + bias) > last;
    }
  }
  uint64_t halves[2];
  memcpy(halves, &misses, sizeof halves);
  return ~(halves[0] & halves[1]);
}

static void visit_displacement(cg_region code, size_t offset, cg_range targets,
                               cg_reference_visitor *visit, void *context) {
  int32_t displacement;
  memcpy(&displacement, code.bytes.data + offset, sizeof displacement);
  uint64_t end = code.address + offset + sizeof displacement;
  uint64_t target = end + (uint64_t)displacement;
  if (!cg_range_contains(targets, target))
    return;
  bool is_branch = is_branch_opcode(code.bytes.data, offset);
  if (is_branch || is_rip_relative(code.bytes.data[offset - 1]))
    visit(context, (cg_reference){is_branch, end, target});
}

static void visit_immediate(cg_region code, size_t offset, cg_range targets,
                            cg_reference_visitor *visit, void *context) {
  uint32_t target = cg_read_u32(code.bytes, offset);
  if (cg_range_contains(targets, target))
    visit(context, (cg_reference){.target = target});
}

// Reads the four bytes at every offset as a displacement, or else as an address.
CG_ALWAYS_INLINE void scan_words(cg_region code, bool is_relative, cg_range targets,
                                 cg_reference_visitor *visit, void *context) {
  size_t limit = code.bytes.size - CG_MIN(code.bytes.size, sizeof(int32_t) - 1);
  for (size_t block = 1; block < limit; block += BLOCK_BYTES) {
    if (block + BLOCK_BYTES <= limit &&
        CG_LIKELY(!may_block_refer_to(code.bytes.data + block, code.address + block, is_relative,
                                      targets)))
      continue;
    for (size_t offset = block; offset < CG_MIN(block + BLOCK_BYTES, limit); offset++)
      (is_relative ? visit_displacement : visit_immediate)(code, offset, targets, visit, context);
  }
}

static void visit_references(cg_region code, cg_range targets, cg_reference_visitor *visit,
                             void *context) {
  scan_words(code, true, targets, visit, context);
}

static void visit_absolute_references(cg_region code, cg_range targets, cg_reference_visitor *visit,
                                      void *context) {
  scan_words(code, false, targets, visit, context);
}

static bool loads_constant(cg_bytes code, uint16_t value) {
  for (size_t offset = 0; offset < code.size; offset++)
    if ((code.data[offset] & ~7) == MOVE_IMMEDIATE && cg_read_u32(code, offset + 1) == value)
      return true;
  return false;
}

#ifdef __x86_64__

static_assert(ZYDIS_VERSION_MAJOR(ZYDIS_VERSION) == 4 && ZYDIS_VERSION_MINOR(ZYDIS_VERSION) <= 1,
              "cg_get_decoder_soname covers Zydis 4.0 and 4.1");

const char *cg_get_decoder_soname(void) {
  return ZYDIS_VERSION_MINOR(ZYDIS_VERSION) ? "libZydis.so.4.1" : "libZydis.so.4.0";
}

// Distributions ship Zydis only as a shared library. An archive of cudaguard bundles a copy.
static bool open_decoder(cg_decoder *decoder, cg_message *why) {
  const char *soname = cg_get_decoder_soname();
  char bundled[48];
  snprintf(bundled, sizeof bundled, "$ORIGIN/%s", soname);
  decoder->library = cg_dlopen(bundled, RTLD_LAZY);
  if (!decoder->library)
    decoder->library = cg_dlopen(soname, RTLD_LAZY);
  if (decoder->library) {
    decoder->initialize = cg_dlsym(decoder->library, "ZydisDecoderInit");
    decoder->decode = cg_dlsym(decoder->library, "ZydisDecoderDecodeInstruction");
  }
  return (decoder->initialize && decoder->decode) ||
         CG_REFUSE(why, "the x86-64 decoder %s is not installed", soname);
}

static cg_instruction_class classify_instruction(const cg_decoder *decoder, cg_bytes code) {
  typeof(ZydisDecoderInit) *initialize = decoder->initialize;
  typeof(ZydisDecoderDecodeInstruction) *decode = decoder->decode;
  ZydisDecoder zydis;
  ZydisDecodedInstruction decoded;
  if (ZYAN_FAILED(initialize(&zydis, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64)) ||
      ZYAN_FAILED(decode(&zydis, nullptr, code.data, code.size, &decoded)))
    return (cg_instruction_class){0};
  return (cg_instruction_class){
      decoded.length, decoded.meta.branch_type == ZYDIS_BRANCH_TYPE_NEAR &&
                          decoded.raw.imm[0].is_relative && decoded.raw.imm[0].size == 32};
}

#else

const char *cg_get_decoder_soname(void) { return ""; }

static bool open_decoder(cg_decoder *decoder, cg_message *why) {
  (void)decoder;
  return CG_REFUSE(why, "only an x86-64 build of cudaguard decodes x86-64 code");
}

#endif

const cg_isa cg_x86_64_isa = {
    .visit_references = visit_references,
    .visit_absolute_references = visit_absolute_references,
    .loads_constant = loads_constant,
    .open_decoder = open_decoder,
#ifdef __x86_64__
    .classify = classify_instruction,
#endif
    .loads_string_addresses = true,
    .relative_relocation = R_X86_64_RELATIVE,
};
