// Selects and loads an image's code for a device.
#include <stdio.h>

#include "driver.h"
#include "image/image.h"

// Current toolkits build nothing older, so an older simulated GPU runs this code as its own.
enum { OLDEST_BUILT_SM = 75 };

CUresult sim_copy_image(const void *image, cg_bytes *copy) {
  TRY(sim_require(image));
  cg_bytes extent = cg_get_image_extent(image);
  if (!extent.size)
    return CUDA_ERROR_INVALID_IMAGE;
  *copy = (cg_bytes){sim_copy(extent.data, extent.size), extent.size};
  return CUDA_SUCCESS;
}

CUresult sim_read_file(const char *path, void **contents) {
  FILE *file = fopen(path, "rbe");
  if (!file)
    return CUDA_ERROR_FILE_NOT_FOUND;
  fseek(file, 0, SEEK_END);
  size_t size = ftell(file);
  fseek(file, 0, SEEK_SET);
  *contents = sim_allocate(size + 1);
  if (fread(*contents, 1, size, file) != size)
    sim_die("cannot read %s", path);
  fclose(file);
  return CUDA_SUCCESS;
}

static uint32_t get_code_sm(CUmodule module) {
  return CG_MAX(sim.devices[module->context->device].sm, OLDEST_BUILT_SM);
}

static CUresult check_compatibility(const cg_contents *contents, uint32_t sm) {
  const CUresult results[] = {[CG_RUNS] = CUDA_SUCCESS,
                              [CG_RUNS_BY_JIT] = sim.jit_error,
                              [CG_PTX_TOO_NEW] = CUDA_ERROR_UNSUPPORTED_PTX_VERSION,
                              [CG_NO_CODE] = CUDA_ERROR_NO_BINARY_FOR_GPU};
  return results[cg_get_compatibility(contents, sm, sim.version)];
}

CUresult sim_load_code(CUmodule module) {
  cg_contents contents = {0};
  cg_ptx_source source;
  cg_message error_message;
  if (!cg_read_image_contents(module->image, &contents, &error_message))
    return CUDA_ERROR_INVALID_IMAGE;
  TRY(check_compatibility(&contents, get_code_sm(module)));
  module->binary_sm = sim.devices[module->context->device].sm;
  module->virtual_sm = get_code_sm(module);
  if (!cg_image_find_ptx(module->image, nullptr, 0, get_code_sm(module), &source, &error_message))
    return CUDA_SUCCESS;
  module->program = sim_program_load(source.text, source.length, &error_message);
  cg_ptx_source_free(&source);
  if (!module->program)
    return CUDA_ERROR_INVALID_PTX;
  module->virtual_sm = sim_program_get_target(module->program);
  return CUDA_SUCCESS;
}

// A compiler uses no more registers than allow the declared block size.
static void fit_registers(CUfunction function) {
  cg_kernel_limits *limits = &function->limits;
  uint64_t block = CG_MAX(limits->launch_bounds, cg_get_volume(limits->required_block));
  while (sim_get_max_block_threads(function) <
         CG_MIN(block, sim_get_function_device(function)->max_threads))
    limits->registers--;
}

CUresult sim_describe_function(CUfunction function) {
  CUmodule module = function->module;
  if (module->program) {
    function->entry = sim_program_get_entry(module->program, function->name);
    if (!function->entry)
      return CUDA_ERROR_NOT_FOUND;
  }
  if (!cg_read_kernel_limits(module->image, function->name, get_code_sm(module),
                             &function->limits)) {
    if (!function->entry)
      return CUDA_ERROR_NOT_FOUND;
    function->limits = function->entry->limits;
  }
  fit_registers(function);
  return CUDA_SUCCESS;
}
