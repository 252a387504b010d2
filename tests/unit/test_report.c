#include <stdlib.h>
#include <time.h>
#include <yajl/yajl_gen.h>

#include "base/demangle.h"
#include "base/escape.h"
#include "base/json_writer.h"
#include "callsite/frame_filter.h"
#include "callsite/site.h"
#include "cudaguard.h"
#include "driver/vendor.h"
#include "report/process.h"
#include "unit.h"

static void test_times_agree_with_the_c_library(void **state) {
  (void)state;
  for (time_t seconds = 0; seconds < 5000000000; seconds += 86399) {
    char expected[48];
    struct tm parts;
    strftime(expected, sizeof expected, "%FT%T.007Z", gmtime_r(&seconds, &parts));
    cg_timestamp stamp = cg_format_time((uint64_t)seconds * 1000 + 7);
    assert_string_equal(stamp.text, expected);
  }
}

// yajl rejects malformed sequences, but not overlong forms, surrogates or huge values.
static bool is_valid_utf8(const char *string) {
  for (const uint8_t *byte = (const uint8_t *)string; *byte; byte++)
    if (byte[0] == 0xc0 || byte[0] == 0xc1 || byte[0] > 0xf4 ||
        (byte[0] == 0xe0 && byte[1] < 0xa0) || (byte[0] == 0xed && byte[1] > 0x9f) ||
        (byte[0] == 0xf0 && byte[1] < 0x90) || (byte[0] == 0xf4 && byte[1] > 0x8f))
      return false;
  yajl_gen generator = yajl_gen_alloc(nullptr);
  yajl_gen_config(generator, yajl_gen_validate_utf8, 1);
  yajl_gen_status status = yajl_gen_string(generator, (const uint8_t *)string, strlen(string));
  yajl_gen_free(generator);
  return status == yajl_gen_status_ok;
}

static void test_escaped_text_is_valid_utf8(void **state) {
  (void)state;
  uint32_t seed = 1;
  for (int round = 0; round < 100000; round++) {
    char bytes[7] = "";
    for (size_t i = 0; i < sizeof bytes - 1; i++)
      bytes[i] = (char)((seed = seed * 1664525 + 1013904223) >> 24 | (round & 1) << 7);
    cg_text text = {0};
    cg_append_utf8(&text, bytes);
    assert_true(is_valid_utf8(text.data));
    assert_int_equal(strcmp(text.data, bytes) == 0, is_valid_utf8(bytes));
    cg_text_free(&text);
  }
}

static void test_json_is_ascii(void **state) {
  (void)state;
  cg_text text = {0};
  cg_json json;
  cg_json_init(&json, &text);
  cg_json_open_object(&json, nullptr);
  cg_json_add_string(&json, "name", "\"\n\xff\xc3\xa9\xf0\x9f\x98\x80");
  cg_json_add_optional_string(&json, "empty", "");
  cg_json_add_number(&json, "size", UINT64_MAX);
  cg_json_add_real(&json, "share", 1);
  cg_json_add_dim3(&json, "grid", (cg_dim3){1, 2, 3});
  cg_json_close_object(&json);
  assert_string_equal(text.data, "{\"name\":\"\\\"\\n\\\\xff\\u00E9\\uD83D\\uDE00\","
                                 "\"size\":18446744073709551615,\"share\":1.0,\"grid\":[1,2,3]}");
  cg_text_free(&text);
}

static void test_nvidia_libraries_are_matched_by_whole_name(void **state) {
  (void)state;
  const char *nvidia[] = {"libcublasLt.so.12",
                          "libnvinfer_plugin.so.8.5.2",
                          "libnppig.so",
                          "libcudnn_ops_infer.so.8",
                          "libcudnn_engines_precompiled.so.9",
                          "libcublasLt-b6d14a74.so.11",
                          "libcuda.so.1",
                          "libnvbufsurface.so.1.0.0"};
  const char *user[] = {"libnvinfer_plugin_yolo.so",
                        "libnpp_helpers.so",
                        "libcublas_wrapper.so.1",
                        "libnccl-net.so",
                        "libcuda_kernels.so",
                        "libcudart_utils.so",
                        "libcuda.solver.so",
                        "libcufft-mine.so",
                        "libnvidia-demo.so",
                        "libcurand",
                        "lib.so",
                        ""};
  for (size_t i = 0; i < CG_COUNT(nvidia); i++)
    assert_true(cg_is_vendor_library(nvidia[i]));
  for (size_t i = 0; i < CG_COUNT(user); i++)
    assert_int_equal(cg_classify_library(user[i]), CG_LIBRARY_OTHER);
}

static void test_abi_tags_are_removed_from_names(void **state) {
  (void)state;
  char *name = cg_demangle_name("_ZN6cudapy8__main__5scaleB2v1B12cw51cXTLSUwvEPf");
  assert_string_equal(name, "cudapy::__main__::scale(float*)");
  free(name);
}

static void test_runtime_frames_are_distinguished_from_user_frames(void **state) {
  (void)state;
  const char *symbols[] = {"__cudart123",
                           "cudaCreateTextureObject",
                           "_ZN6thrust8cuda_cub4sortEv",
                           "_ZNK3cub6detail3runEv",
                           "_ZN6cudart13cudaApiMallocEPPvm",
                           "_Z22__device_stub__Z1kPfPf.isra.0"};
  for (size_t i = 0; i < CG_COUNT(symbols); i++)
    assert_true(cg_is_runtime_frame(&(cg_source_location){.function = symbols[i]}));
  assert_false(cg_is_runtime_frame(&(cg_source_location){"cudaResize", "resize.cu", 3}));
  assert_false(cg_is_runtime_frame(&(cg_source_location){.function = "_ZN4mine10cudaMallocEm"}));
  assert_false(
      cg_is_runtime_frame(&(cg_source_location){"_ZN4cube4drawEv", "/src/thrust/main.cu", 3}));
  assert_true(cg_is_runtime_module("libcudart-9335f6a2.so.12"));
  assert_false(cg_is_runtime_module("libcudautils.so"));
}

static void test_symbols_are_found_on_the_stack_and_by_address(void **state) {
  (void)state;
  assert_true(cg_stack_has_function((const char *[]){"other", "test_symbols_are_"}, 2));
  assert_false(cg_stack_has_function((const char *[]){"other"}, 1));
  assert_string_equal(cg_find_symbol_name(cudaguard_version), "cudaguard_version");
  assert_null(cg_find_symbol_name(nullptr));
}

static void test_public_check_needs_no_gpu(void **state) {
  (void)state;
  cudaguard_launch launch = {.grid = {1, 1, 1}, .block = {32, 32, 1}, .registers = 40};
  cudaguard_verdict verdict;
  assert_int_equal(cudaguard_check_launch("xavier", &launch, &verdict), CUDAGUARD_LEGAL);
  assert_null(verdict.rule);
  assert_int_equal(cudaguard_check_launch("jetson-nano", &launch, &verdict), CUDAGUARD_ILLEGAL);
  assert_string_equal(verdict.rule, "registers");
  assert_true(verdict.value > verdict.limit && *verdict.cause && *verdict.fix);
  assert_int_equal(cudaguard_check_launch("xavir", &launch, &verdict), CUDAGUARD_BAD_ARGUMENT);
  assert_contains(verdict.cause, "xavier");
  assert_int_equal(cudaguard_check_launch(nullptr, nullptr, nullptr), CUDAGUARD_BAD_ARGUMENT);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_times_agree_with_the_c_library),
      cmocka_unit_test(test_escaped_text_is_valid_utf8),
      cmocka_unit_test(test_json_is_ascii),
      cmocka_unit_test(test_nvidia_libraries_are_matched_by_whole_name),
      cmocka_unit_test(test_abi_tags_are_removed_from_names),
      cmocka_unit_test(test_runtime_frames_are_distinguished_from_user_frames),
      cmocka_unit_test(test_symbols_are_found_on_the_stack_and_by_address),
      cmocka_unit_test(test_public_check_needs_no_gpu)};
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
