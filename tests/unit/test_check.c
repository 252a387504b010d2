// Each rule at its limit and one past it, and the words that explain it.
#include "check/axes.h"
#include "check/check.h"
#include "check/profiles.h"
#include "unit.h"

#include <stdlib.h>

typedef struct {
  const char *device;
  cg_shape shape;
  cg_kernel_limits kernel;
  const char *rule, *cause, *fix; // all NULL for a legal launch
} example;

#define ONE {1, 1, 1}
#define WARP {32, 1, 1}
#define LEGAL nullptr, nullptr, nullptr

// clang-format off
static const example examples[] = {
  {"xavier", {.grid = ONE, .block = ONE}, {0}, LEGAL},
  {"xavier", {.grid = {0, 1, 1}, .block = WARP}, {0}, "zero-dim", "grid.x is 0", "round it up"},
  {"xavier", {.grid = {0, 1, 1}, .block = WARP}, {0}, "zero-dim", "grid.x is 0", "32-bit overflow"},
  {"nano", {.grid = ONE, .block = WARP, .shared_bytes = -(1ull << 30)}, {0}, "shared-limit",
   "as a signed", "looks negative (-1073741824)"},
  {"nano", {.grid = ONE, .block = WARP, .shared_bytes = 3u << 30}, {0}, "shared-limit",
   "3221225472 bytes", "for a negative value, an overflow"},
  {"xavier", {.grid = ONE, .block = {8, 8, 0}}, {0}, "zero-dim", "block.z is 0", "block.z comes"},
  {"xavier", {.grid = ONE, .block = {4, 4, 64}}, {0}, LEGAL},
  {"xavier", {.grid = {5, 1, 1}, .block = {2, 2, 65}}, {0}, "block-dim",
   "block.z is 65; the limit is 64", "use block (2,2,64) with grid (5,1,2) and a bounds check"},
  {"xavier", {.grid = {256, 1, 1}, .block = {4000, 1, 1}}, {0}, "block-dim", "block.x is 4000",
   "look swapped: the grid comes first, as in <<<(4000,1,1), (256,1,1)>>>"},
  {"xavier", {.grid = ONE, .block = {32, 32, 1}}, {0}, LEGAL},
  {"xavier", {.grid = ONE, .block = {64, 64, 1}}, {.registers = 32}, "block-threads",
   "64 x 64 = 4096 threads per block; the limit is 1024", "use block (32,32,1) with grid (2,2,1)"},
  {"xavier", {.grid = ONE, .block = {25, 41, 1}}, {0}, "block-threads", "= 1025", "block (25,40,1)"},
  {"nano", {.grid = ONE, .block = {64, 64, 1}}, {.registers = 40}, "block-threads",
   "enough for 768 threads", "use block (32,24,1) with grid (2,3,1)"},
  {"xavier", {.grid = {INT32_MAX, 65535, 65535}, .block = ONE}, {0}, LEGAL},
  {"xavier", {.grid = {1, 65536, 1}, .block = WARP}, {0}, "grid-dim",
   "grid.y is 65536; the limit is 65535", "use grid (65536,1,1), exchanging blockIdx.x and blockIdx.y"},
  {"xavier", {.grid = {70000, 1, 65536}, .block = WARP}, {0}, "grid-dim", "grid.z is 65536",
   "use grid (70000,1,65535) and a grid-stride loop"},
  {"xavier", {.grid = {-5u, 1, 1}, .block = WARP}, {0}, "grid-dim", "(-5 as a signed", "looks negative (-5)"},
  {"xavier", {.grid = {1u << 31, 1, 1}, .block = WARP}, {0}, "grid-dim", "2147483648; the", "overflow"},
  {"xavier", {.grid = ONE, .block = {128, 1, 1}}, {.launch_bounds = 128}, LEGAL},
  {"xavier", {.grid = ONE, .block = {129, 1, 1}}, {.launch_bounds = 128}, "launch-bounds",
   "__launch_bounds__ allows 128", "or declare the kernel __launch_bounds__(129)"},
  {"xavier", {.grid = {8, 1, 1}, .block = {64, 1, 1}}, {.required_block = {128, 1, 1}}, "launch-bounds",
   "exactly (128,1,1)", "use block (128,1,1) with grid (4,1,1)"},
  {"nano", {.grid = ONE, .block = {640, 1, 1}}, {.registers = 41}, LEGAL},
  {"nano", {.grid = ONE, .block = {641, 1, 1}}, {.registers = 41}, "registers",
   "take 36864 registers once rounded up", "__launch_bounds__(641) to hold it to 40 registers"},
  {"nano", {.grid = ONE, .block = WARP, .shared_bytes = 49152}, {0}, LEGAL},
  {"nano", {.grid = ONE, .block = WARP, .shared_bytes = 49149}, {.static_shared = 4}, "shared-limit",
   "and 4 of static; this GPU's limit is 49152", "at most 49148 bytes"},
  {"nano", {.grid = ONE, .block = WARP, .shared_bytes = -8ull}, {.static_shared = 16}, "shared-limit",
   "(-8 as a signed", "looks negative (-8)"},
  {"orin", {.grid = ONE, .block = WARP, .shared_bytes = 49153}, {0}, "shared-opt-in",
   "may have 49152", "cudaFuncAttributeMaxDynamicSharedMemorySize, 49153)"},
  {"orin", {.grid = ONE, .block = WARP, .shared_bytes = 166912},
   {.has_max_dynamic_shared = true, .max_dynamic_shared = 166912}, LEGAL},
  {"xavier", {.grid = {256, 1, 1}, .block = WARP, .cooperative = 1}, {0}, LEGAL},
  {"xavier", {.grid = {257, 1, 1}, .block = WARP, .cooperative = 1}, {0}, "cooperative",
   "256 fit (32 on each of 8", "use grid (256,1,1) and a grid-stride loop"},
  {"nano", {.grid = ONE, .block = WARP, .cooperative = 1}, {0}, "cooperative", "no cooperative", "split"},
  {"h100", {.grid = {16, 1, 1}, .block = WARP, .cluster = {8, 1, 1}}, {0}, LEGAL},
  {"h100", {.grid = {18, 1, 1}, .block = WARP, .cluster = {9, 1, 1}}, {0}, "cluster",
   "9 blocks; the limit is 8", "use grid (24,1,1) in cluster (8,1,1)"},
  {"h100", {.grid = {3, 1, 1}, .block = WARP}, {.required_cluster = {2, 1, 1}}, "cluster",
   "not a multiple of cluster (2,1,1)", "use grid (4,1,1) and a bounds check"},
  {"h100", {.grid = ONE, .block = WARP}, {.cluster_must_be_set = true}, "cluster", "gives none", "cluster (1,1,1)"},
  {"h100", {.grid = {16, 1, 1}, .block = WARP}, {.required_cluster = {16, 1, 1}}, "cluster",
   "16 blocks; the limit is 8", "set cudaFuncAttributeNonPortableClusterSizeAllowed"},
  {"h100", {.grid = {16, 1, 1}, .block = WARP}, {.required_cluster = {16, 1, 1}, .requires_portable_cluster = true},
   "cluster", "16 blocks; the limit is 8", "in the launch's cluster size mode"},
  {"orin", {.grid = {2, 1, 1}, .block = WARP, .cluster = {2, 1, 1}}, {0}, "cluster", "sm_90", "no clusters"},
};
// clang-format on

static const cg_device *get_device(const char *name) {
  cg_message why;
  const cg_profile *profile = cg_find_profile(name, &why);
  assert_non_null(profile);
  return &profile->device;
}

static void test_examples_are_checked_and_explained(void **state) {
  (void)state;
  for (const example *e = examples; e < examples + CG_COUNT(examples); e++) {
    cg_verdict verdict;
    cg_message cause, fix;
    cg_check_launch(&e->shape, get_device(e->device), &e->kernel, &verdict);
    cg_explain_verdict(&e->shape, get_device(e->device), &e->kernel, &verdict, &cause, &fix);
    assert_contains(cause.text, e->rule ? e->cause : "no known limit is broken");
    assert_int_equal(verdict.count > 0, e->rule != nullptr);
    if (e->rule) {
      assert_string_equal(cg_get_rule_name(verdict.violations[0].rule), e->rule);
      assert_contains(fix.text, e->fix);
    }
  }
}

static void test_swap_is_suggested_only_on_evidence(void **state) {
  (void)state;
  const struct {
    cg_dim3 grid, block;
    const char *fix_prefix;
  } cases[] = {{{256, 1, 1}, {3907, 1, 1}, "grid and block look swapped"},
               {{16, 16, 1}, {120, 68, 1}, "grid and block look swapped"},
               {{128, 1, 1}, {65536, 1, 1}, "grid and block look swapped"},
               {{256, 1, 1}, {4096, 1, 1}, "if the arguments were swapped"},
               {{16, 16, 1}, {64, 64, 1}, "use block"},
               {{8, 8, 1}, {48, 48, 1}, "use block"},
               {{512, 1, 1}, {2048, 1, 1}, "use block"},
               {{128, 1, 1}, {1025, 1, 1}, "use block"},
               {{64, 1, 1}, {4096, 1, 1}, "use block"},
               {{96, 1, 1}, {5000, 1, 1}, "use block"},
               {{32, 1, 1}, {5000, 1, 1}, "use block"},
               {{64, 1, 1}, {1, 1, 128}, "use block"}};
  for (size_t i = 0; i < CG_COUNT(cases); i++) {
    cg_shape shape = {.grid = cases[i].grid, .block = cases[i].block};
    cg_verdict verdict;
    cg_message cause, fix;
    cg_check_launch(&shape, get_device("h100"), &(cg_kernel_limits){0}, &verdict);
    cg_explain_verdict(&shape, get_device("h100"), &(cg_kernel_limits){0}, &verdict, &cause, &fix);
    assert_memory_equal(fix.text, cases[i].fix_prefix, strlen(cases[i].fix_prefix));
  }
}

static uint32_t pick_choice(unsigned *seed, const uint32_t *choices, size_t count) {
  return choices[(size_t)rand_r(seed) % count];
}

#define PICK(seed, ...)                                                                            \
  pick_choice(seed, (const uint32_t[]){__VA_ARGS__}, CG_COUNT(((const uint32_t[]){__VA_ARGS__})))

static cg_shape generate_shape(unsigned *seed) {
  cg_shape shape = {.cooperative = PICK(seed, 0, 0, 0, 1), .shared_bytes = PICK(seed, 0, 4096)};
  bool clustered = PICK(seed, 0, 0, 0, 1);
  for (int axis = 0; axis < CG_AXES; axis++) {
    shape.grid =
        cg_replace_axis(shape.grid, axis, PICK(seed, 1, 1, 1, 2, 7, 256, 65535, 65536, INT32_MAX));
    shape.block =
        cg_replace_axis(shape.block, axis, PICK(seed, 1, 1, 1, 3, 32, 48, 65, 1025, 99999));
    shape.cluster =
        cg_replace_axis(shape.cluster, axis, clustered ? PICK(seed, 0, 1, 1, 2, 3, 9) : 0);
  }
  return shape;
}

static void read_advice(const char *advice, const char *label, cg_dim3 *size) {
  const char *match = strstr(advice, label);
  if (!match)
    return;
  char *end = (char *)match + strlen(label) - 1;
  for (int axis = 0; axis < CG_AXES; axis++)
    *size = cg_replace_axis(*size, axis, (uint32_t)strtoul(end + 1, &end, 10));
}

static void test_advised_shape_is_legal(void **state) {
  (void)state;
  unsigned seed = 1, advised = 0;
  for (int round = 0; round < 100000; round++) {
    const cg_device *device = &cg_profiles[(size_t)round % cg_profile_count].device;
    cg_shape shape = generate_shape(&seed);
    cg_kernel_limits kernel = {.registers = PICK(&seed, 0, 32, 41, 255),
                               .launch_bounds = PICK(&seed, 0, 0, 1, 100, 512)};
    cg_verdict verdict;
    cg_message cause, fix;
    cg_check_launch(&shape, device, &kernel, &verdict);
    if (!verdict.count)
      continue;
    cg_explain_verdict(&shape, device, &kernel, &verdict, &cause, &fix);
    read_advice(fix.text, "block (", &shape.block);
    read_advice(fix.text, "grid (", &shape.grid);
    read_advice(fix.text, "cluster (", &shape.cluster);
    if (strstr(fix.text, "no clusters"))
      shape.cluster = (cg_dim3){0};
    if (strstr(fix.text, "split the kernel"))
      shape.cooperative = 0;
    cg_check_launch(&shape, device, &kernel, &verdict);
    if (verdict.count)
      fail_msg("%s: %s -> %s", device->name, cause.text, fix.text);
    advised++;
  }
  assert_true(advised > 50000);
}

static void test_fitted_block_is_no_larger_on_any_axis(void **state) {
  (void)state;
  unsigned seed = 2;
  for (int round = 0; round < 20000; round++) {
    cg_dim3 block = generate_shape(&seed).block;
    cg_kernel_limits kernel = {.registers = PICK(&seed, 0, 41, 255)};
    cg_dim3 fit = cg_fit_block(block, get_device("nano"), &kernel);
    assert_true(cg_dim3_is_within(fit, block));
    assert_in_range(cg_get_volume(fit), 1, cg_get_max_block_threads(get_device("nano"), &kernel));
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(test_examples_are_checked_and_explained),
                                     cmocka_unit_test(test_swap_is_suggested_only_on_evidence),
                                     cmocka_unit_test(test_advised_shape_is_legal),
                                     cmocka_unit_test(test_fitted_block_is_no_larger_on_any_axis)};
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
