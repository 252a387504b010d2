// mistakes CASE: makes one mistake with the CUDA API. test_mistakes.py has the expected records.
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

const void *get_factors_symbol(void);
const void *get_kernel(void);

enum { SIZE = 1 << 16 };

static char host[2 * SIZE], *device, *pinned;
static cudaStream_t stream, other_stream;
static cudaEvent_t event, other_event;
static cudaGraph_t graph;
static float milliseconds;

// Prints the call's line and result, and the last error, which the library must not change.
#define CALL(call) print_result(__LINE__, call)

static void print_result(int line, int error) {
  printf("call line=%d error=%d last=%d\n", line, error, cudaGetLastError());
}

static char *allocate_and_free(void) {
  void *memory;
  cudaMalloc(&memory, SIZE);
  cudaFree(memory);
  return memory;
}

// No allocator promises to reuse an address, so this maps and pins the freed range itself.
static char *allocate_again(void) {
  cudaFreeHost(pinned);
  void *memory = mmap(pinned, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  cudaHostRegister(memory, SIZE, 0);
  printf("allocation is_reused=%d\n", memory == pinned);
  return memory;
}

static char *fail_to_allocate(void) {
  void *memory = nullptr;
  cudaMalloc(&memory, (size_t)1 << 50);
  return memory;
}

static void begin_capture(void) { cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal); }

static cudaError_t launch_kernel(unsigned threads, cudaStream_t launch_stream) {
  return cudaLaunchKernel(get_kernel(), (dim3){1, 1, 1}, (dim3){threads, 1, 1}, (void *[]){&device},
                          0, launch_stream);
}

// Goes on as a program that checks nothing does.
static void finish_capture(void) {
  cudaGraphExec_t executable = nullptr;
  launch_kernel(1, stream);
  cudaMemsetAsync(device, 0, 4, stream);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&executable, graph, 0);
  cudaGraphLaunch(executable, stream);
}

static void fork_capture(void) {
  begin_capture();
  cudaEventRecord(event, stream);
  cudaStreamWaitEvent(other_stream, event, 0);
  launch_kernel(1, other_stream);
}

static struct cudaMemcpy3DParms make_3d_upload(size_t depth) {
  return (struct cudaMemcpy3DParms){.srcPtr = {host, 256, 256, 16},
                                    .dstPtr = {device, 256, 256, 16},
                                    .extent = {256, 16, depth},
                                    .kind = cudaMemcpyHostToDevice};
}

static struct cudaResourceDesc make_resource(void *memory, size_t pitch) {
  return (struct cudaResourceDesc){
      .resType = cudaResourceTypePitch2D,
      .res.pitch2D = {memory, {32, 0, 0, 0, cudaChannelFormatKindFloat}, 4, 4, pitch}};
}

static CUmodule load_module(void) {
  CUmodule module;
  cuModuleLoadData(&module, ".version 7.0\n.target sm_75\n.address_size 64\n.entry k() { ret; }");
  return module;
}

static CUDA_MEMCPY2D make_2d_download(size_t first_row) {
  return (CUDA_MEMCPY2D){.srcY = first_row,
                         .srcMemoryType = CU_MEMORYTYPE_DEVICE,
                         .srcDevice = (uintptr_t)device,
                         .srcPitch = 1024,
                         .dstMemoryType = CU_MEMORYTYPE_HOST,
                         .dstHost = host,
                         .dstPitch = 1024,
                         .WidthInBytes = 1024,
                         .Height = 2};
}

#define TEXTURE_ARGUMENTS(memory, pitch)                                                           \
  &(cudaTextureObject_t){}, (struct cudaResourceDesc[]){make_resource(memory, pitch)},             \
      &(struct cudaTextureDesc){}, nullptr

#define UP cudaMemcpyHostToDevice
#define DOWN cudaMemcpyDeviceToHost
#define CASE(name) if (strcmp(selected, #name) == 0 && (found = true))

// clang-format off
// NOLINTNEXTLINE(readability-function-size,readability-function-cognitive-complexity): a table
static bool run_case(const char *selected) {
  bool found = false;
  CASE(swapped_upload) CALL(cudaMemcpy(host, device, 64, UP));
  CASE(swapped_download) CALL(cudaMemcpy(device, host, 64, DOWN));
  CASE(both_host) CALL(cudaMemcpy(host, host + 64, 64, UP));
  // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): the mistake
  CASE(invalid_direction) CALL(cudaMemcpy(device, host, 64, 9));
  CASE(null_source) CALL(cudaMemcpy(host, nullptr, 64, DOWN));
  CASE(null_destination) CALL(cudaMemcpyAsync(nullptr, device, 64, DOWN, stream));
  CASE(unchecked_allocation) CALL(cudaMemcpy(fail_to_allocate(), host, 64, UP));
  CASE(wild_source) CALL(cudaMemcpy(host, (void *)0x1230, 64, DOWN));
  CASE(freed_destination) CALL(cudaMemcpy(allocate_and_free(), host, 64, UP));
  CASE(reused_destination) CALL(cudaMemcpy(allocate_again(), host, SIZE + 1, UP));
  CASE(small_destination) CALL(cudaMemcpy(device, host, SIZE + 1, UP));
  CASE(small_source) CALL(cudaMemcpy(host, device + 1000, SIZE, DOWN));
  CASE(negative_size) CALL(cudaMemcpy(device, host, (size_t)-4, UP));
  CASE(memset_host) CALL(cudaMemset(host, 0, 64));
  CASE(memset_rows) CALL(cudaMemset2D(device, 1024, 0, 512, 65));
  CASE(small_pitch) CALL(cudaMemcpy2D(device, 64, host, 256, 256, 4, UP));
  CASE(small_source_pitch) CALL(cudaMemcpy2D(device, 256, host, 64, 256, 4, UP));
  CASE(too_many_slices) CALL(cudaMemcpy3D((struct cudaMemcpy3DParms[]){make_3d_upload(17)}));
  CASE(small_symbol) CALL(cudaMemcpyToSymbol(get_factors_symbol(), host, 16, 0, UP));
  CASE(symbol_offset) CALL(cudaMemcpyFromSymbol(host, get_factors_symbol(), 8, 4, DOWN));
  CASE(symbol_direction) CALL(cudaMemcpyToSymbol(get_factors_symbol(), host, 8, 0, DOWN));
  CASE(symbol_string) CALL(cudaMemcpyToSymbol("factors", host, 8, 0, UP));
  CASE(invalid_device) CALL(cudaSetDevice(99));
  CASE(double_free) CALL(cudaFree(allocate_and_free()));
  CASE(free_interior) CALL(cudaFree(device + 8));
  CASE(free_host) CALL(cudaFree(host));
  CASE(free_pinned) CALL(cudaFree(pinned));
  CASE(free_host_of_device) CALL(cudaFreeHost(device));
  CASE(register_twice) { cudaHostRegister(host, SIZE, 0); CALL(cudaHostRegister(host, SIZE, 0)); }
  CASE(negative_allocation) CALL(cudaMalloc((void **)&device, (size_t)-4));
  CASE(null_event) CALL(cudaEventRecord(nullptr, stream));
  CASE(unrecorded_event) CALL(cudaEventElapsedTime(&milliseconds, event, other_event));
  CASE(texture_on_host) CALL(cudaCreateTextureObject(TEXTURE_ARGUMENTS(host, 512)));
  CASE(texture_address) CALL(cudaCreateTextureObject(TEXTURE_ARGUMENTS(device + 4, 512)));
  CASE(texture_pitch) CALL(cudaCreateTextureObject(TEXTURE_ARGUMENTS(device, 20)));
  CASE(synchronize_in_capture) { begin_capture(); CALL(cudaStreamSynchronize(stream)); finish_capture(); }
  CASE(allocate_in_capture) { begin_capture(); CALL(cudaMalloc((void **)&pinned, 8)); finish_capture(); }
  CASE(unjoined_capture) { fork_capture(); CALL(cudaStreamEndCapture(stream, &graph)); }
  CASE(capture_ended_elsewhere) { fork_capture(); CALL(cudaStreamEndCapture(other_stream, &graph)); }
  CASE(capture_not_begun) CALL(cudaStreamEndCapture(stream, &graph));
  CASE(capture_begun_twice) { begin_capture(); CALL(cudaStreamBeginCapture(stream, 0)); }
  CASE(capture_default_stream) CALL(cudaStreamBeginCapture(cudaStreamLegacy, 0));
  CASE(null_graph) CALL(cudaGraphLaunch(nullptr, stream));
  CASE(free_after_reset) { cudaDeviceReset(); CALL(cudaFree(device)); }
  CASE(driver_direction) CALL(cuMemcpyHtoD((uintptr_t)host, device, 64));
  CASE(driver_memset) CALL(cuMemsetD32((uintptr_t)device, 0, SIZE));
  CASE(driver_rows) CALL(cuMemcpy2D((CUDA_MEMCPY2D[]){make_2d_download(63)}));
  CASE(driver_kernel_name) CALL(cuModuleGetFunction(&(CUfunction){}, load_module(), "kernel"));
  CASE(driver_module_path) CALL(cuModuleLoad(&(CUmodule){}, "/nonexistent.cubin"));
  CASE(driver_probe) CALL(cuPointerGetAttribute(&(int){}, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, (uintptr_t)host));
  CASE(copy_in_capture) { begin_capture(); CALL(cudaMemcpyAsync(nullptr, host, 8, UP, stream)); finish_capture(); }
  CASE(bad_launch_in_capture) { begin_capture(); launch_kernel(4096, stream); finish_capture(); }
  CASE(none) CALL(cudaMemcpy(device, host, SIZE, UP));
  return found;
}
// clang-format on

int main(int argc, char **argv) {
  cudaMalloc((void **)&device, SIZE);
  cudaMallocHost((void **)&pinned, SIZE);
  cudaStreamCreate(&stream);
  cudaStreamCreate(&other_stream);
  cudaEventCreate(&event);
  cudaEventCreate(&other_event);
  return argc == 2 && run_case(argv[1]) ? EXIT_SUCCESS : EXIT_FAILURE;
}
