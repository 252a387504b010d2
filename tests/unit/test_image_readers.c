// What no compiler writes: made-up fatbins, limits and odd PTX. tests/image has the real files.
#include "image/walk.h"
#include "unit.h"

#define BYTES(text) ((cg_bytes){(const uint8_t *)(text), strlen(text)})

static const char ptx[] = ".version 6.5\n.target sm_53\n.entry k() { ret; }\n";

enum { HEADER = 16, ENTRY = 64, PAYLOAD = 56, MAX_ENTRIES = 70 };
enum { AT_HEADER_SIZE = 4, AT_PAYLOAD_SIZE = 8, AT_PACKED = 16, AT_OPTIONS = 20, AT_SM = 28 };
enum { AT_FLAGS = 40, AT_UNPACKED = 56, LZ4_FLAG = 0x2000, ZSTD_FLAG = 0x8000 };

static uint8_t fatbin[HEADER + MAX_ENTRIES * (ENTRY + PAYLOAD)];

static void write_word(size_t at, uint32_t value) { memcpy(fatbin + at, &value, sizeof value); }
static size_t get_entry_offset(size_t index) { return HEADER + index * (ENTRY + PAYLOAD); }

static cg_bytes make_fatbin(size_t entries) {
  memset(fatbin, 0, sizeof fatbin);
  write_word(0, 0xBA55ED50);
  write_word(4, 1 | HEADER << 16);
  write_word(8, get_entry_offset(entries) - HEADER);
  for (size_t i = 0; i < entries; i++) {
    write_word(get_entry_offset(i), 1);
    write_word(get_entry_offset(i) + AT_HEADER_SIZE, ENTRY);
    write_word(get_entry_offset(i) + AT_PAYLOAD_SIZE, PAYLOAD);
    write_word(get_entry_offset(i) + AT_SM, 53 + i);
    memcpy(fatbin + get_entry_offset(i) + ENTRY, ptx, sizeof ptx);
  }
  return (cg_bytes){fatbin, get_entry_offset(entries)};
}

static void assert_refused(cg_bytes image, const char *cause) {
  cg_ptx_source source;
  cg_message why;
  assert_false(cg_image_find_ptx(image, "k", 53, 53, &source, &why));
  assert_contains(why.text, cause);
  assert_null(source.text);
}

static void test_wrappers_lead_to_their_fatbin(void **state) {
  (void)state;
  cg_bytes image = make_fatbin(2);
  for (uint32_t version = 1; version <= 3; version++) {
    const struct {
      uint32_t magic, version;
      const void *data, *prelinked;
    } wrapper = {0x466243B1, version, fatbin, nullptr};
    cg_bytes extent = cg_get_image_extent(&wrapper);
    assert_ptr_equal(extent.data, version < 3 ? fatbin : nullptr);
    assert_int_equal(extent.size, version < 3 ? image.size : 0);
  }
}

static void test_other_things_have_no_extent(void **state) {
  (void)state;
  const char *others[] = {nullptr, "", "P", "\177EL", "__global__ void k() {}", ".version 7.0"};
  for (size_t i = 0; i < CG_COUNT(others); i++)
    assert_int_equal(cg_get_image_extent(others[i]).size, 0);
  assert_int_equal(cg_get_image_extent(ptx).size, sizeof ptx);
}

static void test_damage_is_named(void **state) {
  (void)state;
  const struct {
    size_t at;
    uint32_t value;
    const char *cause;
  } damages[] = {
      {AT_HEADER_SIZE, 0, "does not fit"},         {AT_PAYLOAD_SIZE, PAYLOAD + 1, "does not fit"},
      {AT_PAYLOAD_SIZE + 4, ~0U, "does not fit"},  {AT_OPTIONS, ENTRY - 4, "does not fit"},
      {AT_FLAGS, LZ4_FLAG, "does not decompress"}, {AT_FLAGS, ZSTD_FLAG, "does not decompress"},
      {AT_FLAGS, 0x1000, "neither LZ4 nor zstd"},
  };
  for (size_t i = 0; i < CG_COUNT(damages); i++) {
    cg_bytes image = make_fatbin(1);
    write_word(HEADER + AT_PACKED, PAYLOAD);
    write_word(HEADER + AT_UNPACKED, 100);
    write_word(HEADER + damages[i].at, damages[i].value);
    assert_refused(image, damages[i].cause);
  }
}

static cg_bytes claim_decompressed_size(size_t entries, uint32_t size) {
  cg_bytes image = make_fatbin(entries);
  for (size_t i = 0; i < entries; i++) {
    write_word(get_entry_offset(i) + AT_FLAGS, ZSTD_FLAG);
    write_word(get_entry_offset(i) + AT_UNPACKED, size);
  }
  return image;
}

static void test_limits_hold_exactly(void **state) {
  (void)state;
  cg_message why;
  assert_true(cg_read_image_contents(claim_decompressed_size(8, CG_MAX_CODE_BYTES),
                                     &(cg_contents){0}, &why));
  assert_refused(claim_decompressed_size(1, CG_MAX_CODE_BYTES + 1), "limit of 1 GiB");
  assert_refused(claim_decompressed_size(9, CG_MAX_CODE_BYTES), "limit of 8 GiB");
  assert_true(cg_read_image_contents(make_fatbin(64), &(cg_contents){0}, &why));
  assert_false(cg_read_image_contents(make_fatbin(65), &(cg_contents){0}, &why));
  assert_contains(why.text, "limit of 64");
}

static void test_only_definitions_are_kernels(void **state) {
  (void)state;
  cg_bytes text =
      BYTES("\xEF\xBB\xBF// .entry a() {\r\n.version 8.0\r\n.target texmode_unified, sm_90a\r\n"
            ".file 1 \"/*.entry b() {\"\n/* .entry c() { */ .extern .entry d();\n"
            ".func e() { ret; }\n.visible .entry/**/f\n(.param .b8 p[4])\n"
            ".pragma \"nounroll\"; .maxntid 16,16 { ret; } .entry g{ret;}");
  for (char name[] = "a"; *name <= 'g'; ++*name)
    assert_int_equal(cg_image_has_kernel(text, name), *name >= 'f');
  cg_contents contents = {0};
  cg_message out = {""};
  assert_true(cg_read_image_contents(text, &contents, &out));
  cg_describe_contents(&contents, &out);
  assert_string_equal(out.text, "PTX 8.0 for compute_90a");
}

static void test_code_runs_where_nvidia_says(void **state) {
  (void)state;
  const struct {
    cg_code code;
    uint32_t sm;
    bool runs;
  } cases[] = {
      {{CG_CODE_CUBIN, 80, 0, 0}, 89, true},     {{CG_CODE_CUBIN, 86, 0, 0}, 80, false},
      {{CG_CODE_CUBIN, 80, 0, 0}, 90, false},    {{CG_CODE_CUBIN, 86, 0, 0}, 87, false},
      {{CG_CODE_CUBIN, 87, 0, 0}, 89, false},    {{CG_CODE_CUBIN, 70, 0, 0}, 72, false},
      {{CG_CODE_CUBIN, 101, 0, 0}, 110, true},   {{CG_CODE_CUBIN, 100, 'a', 0}, 103, false},
      {{CG_CODE_CUBIN, 100, 'f', 0}, 103, true}, {{CG_CODE_PTX, 53, 0, 65}, 87, true},
      {{CG_CODE_PTX, 75, 0, 90}, 72, false},     {{CG_CODE_PTX, 90, 'a', 90}, 100, false},
      {{CG_CODE_PTX, 100, 'f', 90}, 120, false}, {{CG_CODE_LTO, 90, 0, 0}, 90, false},
  };
  for (size_t i = 0; i < CG_COUNT(cases); i++)
    assert_int_equal(cg_rank_code(cases[i].code, cases[i].sm) != 0, cases[i].runs);
}

static void test_each_release_has_its_ptx_version(void **state) {
  (void)state;
  const uint32_t pairs[][2] = {{10020, 65}, {11000, 70}, {11040, 74}, {11080, 78}, {12020, 82},
                               {12050, 85}, {12060, 85}, {12080, 87}, {12090, 88}, {13020, 92}};
  for (size_t i = 0; i < CG_COUNT(pairs); i++)
    assert_int_equal(cg_get_max_ptx_version(pairs[i][0]), pairs[i][1]);
  cg_contents contents = {1, {{CG_CODE_PTX, 90, 0, 92}}};
  assert_int_equal(cg_get_compatibility(&contents, 90, 13020), CG_RUNS_BY_JIT);
  assert_int_equal(cg_get_compatibility(&contents, 90, 13010), CG_PTX_TOO_NEW);
  cg_message fix;
  cg_describe_compatibility_fix(CG_PTX_TOO_NEW, &contents, 90, 13010, &fix);
  assert_contains(fix.text, "driver to one for CUDA 13.2");
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(test_wrappers_lead_to_their_fatbin),
                                     cmocka_unit_test(test_other_things_have_no_extent),
                                     cmocka_unit_test(test_damage_is_named),
                                     cmocka_unit_test(test_limits_hold_exactly),
                                     cmocka_unit_test(test_only_definitions_are_kernels),
                                     cmocka_unit_test(test_code_runs_where_nvidia_says),
                                     cmocka_unit_test(test_each_release_has_its_ptx_version)};
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
