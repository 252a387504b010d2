#include "attach/redirect/trampolines.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct cg_trampoline {
  uint8_t code[32];
  cg_bound_function function;
  void *hook;
} __attribute__((aligned(16)));

static_assert(offsetof(struct cg_trampoline, function) == 32 &&
                  offsetof(struct cg_trampoline, hook) == 48,
              "write_code has the offsets of these members");

#ifdef __x86_64__

enum { BRANCH_RANGE = INT32_MAX };

static void write_code(struct cg_trampoline *trampoline) {
  static const uint8_t code[] = {
      0x4c, 0x8d, 0x1d, 25,   0,    0, 0,       // lea function(%rip), %r11
      0x64, 0x4c, 0x89, 0x1c, 0x25, 0, 0, 0, 0, // mov %r11, %fs:tls_offset
      0xff, 0x25, 26,   0,    0,    0,          // jmp *hook(%rip)
  };
  char *thread_pointer;
  __asm__("mov %%fs:0, %0" : "=r"(thread_pointer));
  int32_t tls_offset = (int32_t)((char *)&cg_called_function - thread_pointer);
  memcpy(trampoline->code, code, sizeof code);
  memcpy(&trampoline->code[12], &tls_offset, sizeof tls_offset);
}

static uint32_t retarget_branch(uint32_t last_word, uintptr_t end, uintptr_t target) {
  (void)last_word;
  return (uint32_t)(target - end);
}

#else

enum { BRANCH_RANGE = 1 << 27 };

static void write_code(struct cg_trampoline *trampoline) {
  uint32_t tls_offset =
      (uint32_t)((char *)&cg_called_function - (char *)__builtin_thread_pointer());
  const uint32_t code[] = {
      0x10000111,                              // adr x17, function
      0xd53bd050,                              // mrs x16, tpidr_el0
      0x52800009 | (tls_offset & 0xffff) << 5, // movz w9, tls_offset
      0x72a00009 | tls_offset >> 16 << 5,      // movk w9, tls_offset, lsl 16
      0xf8296a11,                              // str x17, [x16, x9]
      0x580000f0,                              // ldr x16, hook
      0xd61f0200,                              // br x16
  };
  memcpy(trampoline->code, code, sizeof code);
}

static uint32_t retarget_branch(uint32_t last_word, uintptr_t end, uintptr_t target) {
  uint32_t offset_mask = (1U << 26) - 1;
  return (last_word & ~offset_mask) | ((uint32_t)((target - (end - 4)) / 4) & offset_mask);
}

#endif

// Leaves a margin for the size of a branch instruction.
static bool is_in_branch_range(uintptr_t start, size_t size, uintptr_t low, uintptr_t high) {
  return CG_MAX(start + size, high) - CG_MIN(start, low) < BRANCH_RANGE - 16;
}

// Tries addresses at growing distances below the object: above an executable is its heap. Where a
// hint is occupied, the kernel picks an address, which is usually near the shared libraries.
bool cg_map_trampolines(cg_trampolines *trampolines, size_t count, uintptr_t low, uintptr_t high) {
  size_t page_size = (size_t)getpagesize();
  size_t size = cg_round_up(count * sizeof *trampolines->array, page_size);
  for (uintptr_t distance = size; distance < CG_MIN(low, BRANCH_RANGE);
       distance += cg_round_up(distance / 4, page_size)) {
    void *start = mmap((void *)((low - distance) & -page_size), size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
      return false;
    if (is_in_branch_range((uintptr_t)start, size, low, high)) {
      *trampolines = (cg_trampolines){start, size};
      return true;
    }
    munmap(start, size);
  }
  return false;
}

void cg_unmap_trampolines(cg_trampolines *trampolines) {
  if (trampolines->array)
    munmap(trampolines->array, trampolines->size);
}

void cg_write_trampoline(cg_trampolines *trampolines, size_t index, cg_bound_function function) {
  struct cg_trampoline *trampoline = &trampolines->array[index];
  write_code(trampoline);
  trampoline->function = function;
  trampoline->hook = cg_get_bound_entry(function.index);
}

bool cg_make_trampolines_executable(cg_trampolines *trampolines) {
  char *start = (char *)trampolines->array;
  __builtin___clear_cache(start, start + trampolines->size);
  return !mprotect(start, trampolines->size, PROT_READ | PROT_EXEC);
}

void cg_branch_to_trampoline(uint8_t *end, const cg_trampolines *trampolines, size_t index) {
  uint32_t word;
  uint8_t *field = end - sizeof word;
  memcpy(&word, field, sizeof word);
  word = retarget_branch(word, (uintptr_t)end, (uintptr_t)&trampolines->array[index]);
  memcpy(field, &word, sizeof word);
  __builtin___clear_cache((char *)field, (char *)end);
}
