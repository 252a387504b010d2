#include "check/check.h"
#include "check/profiles.h"
#include "repair/inexact.h"
#include "unit.h"

static uint32_t draw_up_to(uint32_t most) {
  static uint32_t state = 2;
  state = state * 1664525U + 1013904223U;
  return 1 + (state >> 8) % most;
}

static bool is_legal(const cg_shape *shape, const cg_device *device,
                     const cg_kernel_limits *kernel) {
  cg_verdict verdict;
  cg_check_launch(shape, device, kernel, &verdict);
  return !verdict.count;
}

static void test_repairs_are_legal_and_reshape_keeps_every_thread(void **state) {
  (void)state;
  cg_message why;
  const cg_device *nano = &cg_find_profile("jetson-nano", &why)->device;
  int reshaped = 0;
  for (int i = 0; i < 5000; i++) {
    cg_kernel_limits kernel = {.registers = draw_up_to(255)};
    cg_shape shape, asked = {.grid = {draw_up_to(9), draw_up_to(80000), draw_up_to(3)},
                             .block = {draw_up_to(3000), draw_up_to(4), draw_up_to(80)}};
    shape = cg_clamp_launch(&asked, nano, &kernel);
    assert_true(is_legal(&shape, nano, &kernel));
    assert_int_equal(cg_count_dropped_threads(&asked, &shape) == 0,
                     is_legal(&asked, nano, &kernel));
    if (!cg_reshape_launch(&asked, nano, &kernel, &shape, &why)) {
      assert_contains(why.text, "grid");
      continue;
    }
    reshaped++;
    assert_true(is_legal(&shape, nano, &kernel));
    assert_int_equal(shape.grid.x * shape.block.x, asked.grid.x * asked.block.x);
    assert_int_equal(shape.grid.y * shape.block.y, asked.grid.y * asked.block.y);
    assert_int_equal(shape.grid.z * shape.block.z, asked.grid.z * asked.block.z);
  }
  assert_in_range(reshaped, 3000, 4500);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_repairs_are_legal_and_reshape_keeps_every_thread)};
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
