// Finds the branches to the runtime's entry points, and the launches that bypass those branches.
#include <dlfcn.h>

#include "image/bytes.h"
#include "locate/locator.h"

// A larger data section is an embedded blob, not a table of function pointers.
enum { MAX_POINTER_SECTION_BYTES = 16 << 20 };

#define ADDRESS_TAKEN "it calls a launch function through a pointer"
#define UNCONFIRMED "a launch call is in code whose instruction boundaries are unknown"

typedef struct {
  cg_locator *locator;
  cg_decoder decoder;
  cg_region section;
  cg_range function; // being decoded
  uint64_t cursor;   // an instruction boundary in `function`
  cg_text sites;     // an array of cg_call_site
} site_search;

static void set_launch_gap(cg_static_runtime *runtime, const cg_entry_point *entry,
                           const char *reason) {
  if (entry && cg_is_launch_function(entry->name))
    runtime->launch_gap = reason;
}

// Decodes from the start of the enclosing function to the instruction that contains `address`, and
// leaves the cursor on it. Addresses ascend, so each function is decoded once.
static cg_instruction_class decode_up_to(site_search *search, uint64_t address) {
  cg_host_file *host = &search->locator->host;
  if (!cg_range_contains(search->function, address)) {
    search->function = cg_find_function(host, address);
    search->cursor = search->function.start;
  }
  cg_region code = cg_slice_region(search->section, search->function);
  while (search->cursor - code.address < code.bytes.size) {
    cg_instruction_class instruction = host->isa->classify(
        &search->decoder, cg_skip_bytes(code.bytes, search->cursor - code.address));
    if (!instruction.size || address - search->cursor < instruction.size)
      return instruction;
    search->cursor += instruction.size;
  }
  return (cg_instruction_class){0};
}

static void examine_reference(void *context, cg_reference reference) {
  site_search *search = context;
  cg_static_runtime *runtime = search->locator->runtime;
  const cg_entry_point *entry = cg_find_entry_point(runtime, reference.target);
  if (!entry || !reference.is_branch) {
    set_launch_gap(runtime, entry, ADDRESS_TAKEN);
    return;
  }
  cg_instruction_class instruction = decode_up_to(search, reference.end - 1);
  if (!instruction.size) {
    set_launch_gap(runtime, entry, UNCONFIRMED);
  } else if (instruction.is_direct_branch && search->cursor + instruction.size == reference.end) {
    cg_region bytes =
        cg_slice_region(search->section, (cg_range){search->cursor, instruction.size});
    cg_call_site site = {bytes.address, bytes.bytes, (size_t)(entry - runtime->entries)};
    cg_text_append(&search->sites, (const char *)&site, sizeof site);
  }
}

// Looks for a launch function's absolute address in aligned words.
static void scan_for_pointers(cg_locator *locator, cg_bytes bytes) {
  for (size_t offset = 0; offset + sizeof(uint64_t) <= bytes.size; offset += sizeof(uint64_t)) {
    uint64_t value;
    memcpy(&value, bytes.data + offset, sizeof value);
    if (CG_UNLIKELY(cg_range_contains(locator->extent, value)))
      set_launch_gap(locator->runtime, cg_find_entry_point(locator->runtime, value), ADDRESS_TAKEN);
  }
}

static bool is_position_dependent(const cg_locator *locator) {
  return locator->host.elf.header.e_type == ET_EXEC;
}

static void scan_code(site_search *search, cg_range range) {
  cg_locator *locator = search->locator;
  cg_region code = cg_slice_region(search->section, range);
  locator->host.isa->visit_references(code, locator->extent, examine_reference, search);
  if (is_position_dependent(locator) && locator->host.isa->visit_absolute_references)
    locator->host.isa->visit_absolute_references(code, locator->extent, examine_reference, search);
}

static void scan_code_section(site_search *search, cg_region section) {
  cg_range all = cg_get_region_range(section), runtime = search->locator->extent;
  search->section = section;
  search->function = (cg_range){0};
  if (cg_range_contains(all, runtime.start)) {
    scan_code(search, (cg_range){all.start, runtime.start - all.start});
    scan_code(search, (cg_range){runtime.start + runtime.size, all.size});
  } else {
    scan_code(search, all);
  }
}

static bool may_hold_pointers(const cg_locator *locator, const cg_section *section) {
  const Elf64_Shdr *header = &section->header;
  bool is_data = header->sh_type == SHT_PROGBITS &&
                 (header->sh_flags & SHF_WRITE ||
                  (is_position_dependent(locator) && strcmp(section->name, ".rodata") == 0));
  return header->sh_flags & SHF_ALLOC && (is_data || header->sh_type == SHT_RELA) &&
         section->bytes.size <= MAX_POINTER_SECTION_BYTES;
}

static void scan_sections(site_search *search) {
  const cg_elf *elf = &search->locator->host.elf;
  for (size_t i = 0; i < elf->section_count; i++) {
    cg_section section = cg_elf_get_section(elf, i);
    if (cg_is_code_section(&section))
      scan_code_section(search, cg_get_section_region(&section));
    else if (may_hold_pointers(search->locator, &section))
      scan_for_pointers(search->locator, section.bytes);
  }
}

bool cg_find_call_sites(cg_locator *locator, cg_message *why) {
  const cg_isa *isa = locator->host.isa;
  site_search search = {.locator = locator};
  bool has_decoder = !isa->open_decoder || isa->open_decoder(&search.decoder, why);
  if (has_decoder)
    scan_sections(&search);
  if (search.decoder.library)
    dlclose(search.decoder.library);
  locator->runtime->sites = (cg_call_site *)search.sites.data;
  locator->runtime->site_count = search.sites.length / sizeof(cg_call_site);
  return has_decoder && (!search.sites.failed || CG_REFUSE(why, "out of memory"));
}
