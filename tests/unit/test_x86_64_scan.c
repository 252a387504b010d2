// The vector scan of x86-64 code, on one reference at each offset of a block and each end of a
// range.
#include <string.h>

#include "locate/isa.h"
#include "unit.h"

enum { CODE_BYTES = 200, CODE_ADDRESS = 0x400000, NOP = 0x90, CALL = 0xe8 };

typedef struct {
  uint64_t target;
  size_t count;
} target_search;

static void count_reference(void *context, cg_reference reference) {
  target_search *search = context;
  search->count += reference.target == search->target;
}

static size_t count_references(size_t offset, uint64_t target, cg_range range, bool is_relative) {
  uint8_t code[CODE_BYTES];
  uint32_t word = (uint32_t)(target - (is_relative ? CODE_ADDRESS + offset + sizeof word : 0));
  memset(code, NOP, sizeof code);
  code[offset - 1] = CALL;
  memcpy(code + offset, &word, sizeof word);
  target_search search = {.target = target};
  (is_relative ? cg_x86_64_isa.visit_references : cg_x86_64_isa.visit_absolute_references)(
      (cg_region){CODE_ADDRESS, {code, sizeof code}}, range, count_reference, &search);
  return search.count;
}

static void test_reference_is_found_exactly_within_the_range(void **state) {
  (void)state;
  static const struct {
    cg_range range;
    uint64_t target;
    size_t expected;
  } cases[] = {
      {{0x500000, 16}, 0x4fffff, 0},  {{0x500000, 16}, 0x500000, 1}, {{0x500000, 16}, 0x50000f, 1},
      {{0x500000, 16}, 0x500010, 0},  {{0x1000, 1}, 0x1000, 1},      {{0, UINT32_MAX}, 0x500000, 1},
      {{0, UINT64_MAX}, 0x500000, 1},
  };
  for (size_t i = 0; i < CG_COUNT(cases); i++)
    for (size_t offset = 1; offset + sizeof(uint32_t) <= CODE_BYTES; offset++)
      for (int is_relative = 0; is_relative < 2; is_relative++)
        assert_int_equal(count_references(offset, cases[i].target, cases[i].range, is_relative),
                         cases[i].expected);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_reference_is_found_exactly_within_the_range)};
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
