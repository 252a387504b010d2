// Any text as PTX: it is parsed, and each of its first kernels is retiled in one of many ways.
#include <string.h>

#include "check/profiles.h"
#include "fuzz.h"
#include "ptx/ptx.h"
#include "retile/retile.h"

enum { MAX_KERNELS = 2 };

static const cg_retile_request requests[] = {
    {.block = {64, 64, 1}},
    {.block = {1500, 1, 1}, .folds_grid = true},
    {.block = {3, 5, 100}},
    {.block = {1024, 1, 1}},
    {.block = {128, 1, 1}, .folds_grid = true},
    {.block = {16, 16, 1}, .force = {.virtual_threads = 3}},
    {.block = {1 << 16, 1, 1}},
};

static bool find_variable(void *context, const char *name, uint64_t *address) {
  (void)context;
  *address = UINT64_C(0x7f0000000000) + 256 * strlen(name);
  return true;
}

// Returns false, with `why`, at the first function that does not parse.
static bool parse_functions(cg_ptx_module *module, cg_message *why) {
  for (size_t i = 0; i < module->symbols.count; i++) {
    const cg_ptx_symbol *symbol = module->symbols.items[i];
    if (symbol->has_body && !cg_ptx_get_function(module, symbol, why))
      return false;
  }
  return true;
}

static void retile_kernel(const cg_ptx_source *source, const char *kernel,
                          cg_retile_request request) {
  cg_message why = {""};
  const cg_device *device = &cg_find_profile("h100", &why)->device;
  request.kernel = kernel;
  request.device = device;
  request.find_variable = find_variable;
  cg_shape requested = {.grid = {2, request.folds_grid ? 70000 : 3, 1}, .block = request.block};
  request.grid_class = cg_classify_grid(&requested, device);
  cg_retiled_kernel retiled;
  if (!cg_retile_kernel(source, &request, &retiled, &why)) {
    REQUIRE(why.text[0]);
    return;
  }
  cg_shape physical;
  cg_retile_argument argument;
  if (cg_bind_retiled_launch(&retiled, &requested, &physical, &argument, &why))
    REQUIRE(cg_get_volume(physical.block) <= device->max_threads &&
            physical.grid.y <= device->max_grid.y);
  cg_ptx_module *written = cg_ptx_open(retiled.ptx, strlen(retiled.ptx), &why);
  REQUIRE(written && cg_ptx_find_symbol(written, kernel));
  cg_ptx_close(written);
  cg_free_retiled_kernel(&retiled);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  cg_ptx_source source = {.text = strndup((const char *)data, size)};
  REQUIRE(source.text);
  source.length = strlen(source.text);
  source.is_link_input = size % 4 == 0;
  cg_message why = {""};
  cg_ptx_module *module = cg_ptx_open(source.text, source.length, &why);
  REQUIRE((module && parse_functions(module, &why)) || why.text[0]);
  for (size_t i = 0, kernels = 0; module && i < module->symbols.count && kernels < MAX_KERNELS; i++)
    if (module->symbols.items[i]->kind == CG_PTX_KERNEL)
      retile_kernel(&source, module->symbols.items[i]->name,
                    requests[(size + kernels++) % CG_COUNT(requests)]);
  if (module)
    cg_ptx_close(module);
  free(source.text);
  return 0;
}
