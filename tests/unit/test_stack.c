#include <alloca.h>

#include "callsite/stack.h"
#include "unit.h"

typedef struct {
  const cg_stack *captured;
  size_t frame_count;
  cg_stack_frame frames[CG_MAX_STACK_FRAMES];
} capture_result;

static CG_NOINLINE void capture_both_ways(capture_result *result) {
  result->captured = cg_capture_stack();
  result->frame_count =
      cg_unwind_stack(__builtin_return_address(0), result->frames, CG_MAX_STACK_FRAMES);
  __asm__ volatile("" ::: "memory");
}

// Bit `depth` of `path` selects one of two call sites at each level.
static CG_NOINLINE void descend_stack(unsigned path, int depth, size_t padding,
                                      capture_result *result) {
  __asm__ volatile("" : : "r"(alloca(padding + 1)) : "memory");
  if (depth == 0) {
    capture_both_ways(result);
  } else if (path >> depth & 1) {
    descend_stack(path, depth - 1, padding, result);
    __asm__ volatile("nop");
  } else {
    descend_stack(path, depth - 1, padding, result);
  }
  __asm__ volatile("" ::: "memory");
}

static void test_memoized_stack_equals_unwound_stack(void **) {
  const cg_stack *first_captures[32] = {};
  for (volatile unsigned round = 0; round < 4 * 32; round++) {
    capture_result result;
    unsigned path = round % 32;
    descend_stack(path << 1, 5, (size_t)round / 64 * 256, &result);
    assert_int_equal(result.captured->frame_count, result.frame_count + 1);
    for (size_t i = 0; i < result.frame_count; i++)
      assert_int_equal(result.captured->frames[i + 1], result.frames[i].return_address);
    for (unsigned other = 0; other < 32; other++)
      if (first_captures[other])
        assert_int_equal(first_captures[other] == result.captured, other == path);
    first_captures[path] = result.captured;
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(test_memoized_stack_equals_unwound_stack)};
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
