#include "workloads.h"

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/loader.h"

// Blocks have 32 threads a row.
enum { LEGAL_ROWS = 1, TOO_MANY_ROWS = 64, KERNEL_COUNT = 5000, GRAPH_NODE_COUNT = 10 };

const void *get_empty_kernel(void);
void launch_with_chevrons(unsigned rows, cudaStream_t stream);

// The hooked functions, and the real ones.
static struct {
  typeof(cuLaunchKernel) *launch;
  typeof(cuLaunchKernelEx) *launch_ex;
  typeof(cuGraphLaunch) *launch_graph;
} calls[2];
static uint64_t zero;
static void *arguments[] = {&zero, &zero, &zero, &zero, &zero, &zero, &zero, &zero};
static void *driver;
static CUfunction kernel, kernels[KERNEL_COUNT];
static cudaGraphExec_t graph;

static void require_success(int error, const char *step) {
  if (!error)
    return;
  fprintf(stderr, "%s failed with error %d\n", step, error);
  exit(1);
}

#define DRIVER(name, ...)                                                                          \
  require_success(((typeof(name) *)dlsym(driver, #name))(__VA_ARGS__), #name)

static void launch_kernel(bool is_control, CUfunction function, unsigned rows, CUstream stream) {
  int error =
      calls[is_control].launch(function, 1, 1, 1, 32, rows, 1, 0, stream, arguments, nullptr);
  require_success(rows == LEGAL_ROWS ? error : !error, "a launch");
}

static void launch_by_driver(bool is_control, unsigned launch_index, CUstream stream) {
  (void)launch_index;
  launch_kernel(is_control, kernel, LEGAL_ROWS, stream);
}

static void launch_by_config(bool is_control, unsigned launch_index, CUstream stream) {
  (void)launch_index;
  CUlaunchConfig config = {1, 1, 1, 32, 1, 1, .hStream = stream};
  require_success(calls[is_control].launch_ex(&config, kernel, arguments, nullptr),
                  "cuLaunchKernelEx");
}

static void launch_by_chevrons(bool is_control, unsigned launch_index, CUstream stream) {
  if (is_control)
    launch_by_driver(true, launch_index, stream);
  else
    launch_with_chevrons(LEGAL_ROWS, stream);
}

static void load_kernels(void) {
  char *text, name[16];
  size_t size;
  FILE *ptx = open_memstream(&text, &size);
  fputs(".version 6.4\n.target sm_53\n.address_size 64\n", ptx);
  for (int i = 0; i < KERNEL_COUNT; i++)
    fprintf(ptx, ".visible .entry k%d() { ret; }\n", i);
  fclose(ptx);
  CUmodule module;
  DRIVER(cuModuleLoadData, &module, text);
  for (int i = 0; i < KERNEL_COUNT; i++) {
    snprintf(name, sizeof name, "k%d", i);
    DRIVER(cuModuleGetFunction, &kernels[i], module, name);
  }
  free(text);
}

static void launch_next_kernel(bool is_control, unsigned launch_index, CUstream stream) {
  if (!kernels[0])
    load_kernels();
  launch_kernel(is_control, kernels[launch_index % KERNEL_COUNT], LEGAL_ROWS, stream);
}

static void launch_graph(bool is_control, unsigned launch_index, CUstream stream) {
  (void)launch_index;
  require_success(calls[is_control].launch_graph(graph, stream), "cuGraphLaunch");
}

static void launch_illegal(bool is_control, unsigned launch_index, CUstream stream) {
  (void)launch_index;
  launch_kernel(is_control, kernel, TOO_MANY_ROWS, stream);
}

static void launch_illegal_chevrons(bool is_control, unsigned launch_index, CUstream stream) {
  if (is_control)
    launch_illegal(true, launch_index, stream);
  else
    launch_with_chevrons(TOO_MANY_ROWS, stream);
}

static void launch_repaired_chevrons(bool is_control, unsigned launch_index, CUstream stream) {
  if (is_control)
    launch_by_driver(true, launch_index, stream);
  else
    launch_with_chevrons(TOO_MANY_ROWS, stream);
}

static void launch_chevrons_always(bool is_control, unsigned launch_index, CUstream stream) {
  (void)is_control;
  launch_by_chevrons(false, launch_index, stream);
}

const workload workloads[] = {
    {"driver", launch_by_driver, 1, nullptr},
    {"driver-ex", launch_by_config, 1, nullptr},
    {"8-threads", launch_by_driver, 8, nullptr},
    {"5000-kernels", launch_next_kernel, 1, nullptr},
    {"graph", launch_graph, 1, nullptr},
    {"failing", launch_illegal, 1, nullptr},
    {"chevrons", launch_by_chevrons, 1, nullptr},
    {"failing-chevrons", launch_illegal_chevrons, 1, nullptr},
    {"repaired-chevrons", launch_repaired_chevrons, 1, nullptr},
    {"chevrons-hooks", launch_chevrons_always, 1, bypass_hooks},
    {"chevrons-wrapper", launch_chevrons_always, 1, bypass_empty_wrapper},
    {0},
};

CUstream create_stream(void) {
  cudaStream_t stream;
  require_success(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
  return stream;
}

void synchronize_stream(CUstream stream) {
  require_success(cudaStreamSynchronize(stream), "waiting");
}

static void create_graph(void) {
  cudaGraph_t captured;
  cudaStream_t stream = create_stream();
  require_success(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), "capturing");
  for (int i = 0; i < GRAPH_NODE_COUNT; i++)
    launch_with_chevrons(LEGAL_ROWS, stream);
  require_success(cudaStreamEndCapture(stream, &captured), "capturing");
  require_success(cudaGraphInstantiateWithFlags(&graph, captured, 0), "instantiating");
}

void initialize_workloads(void) {
  create_graph();
  require_success(cudaGetFuncBySymbol(&kernel, get_empty_kernel()), "finding the kernel");
  driver = dlopen("libcuda.so.1", RTLD_NOW);
  // glibc's own dlsym has a version, and a preloaded one has none.
  cg_dlsym_function *lookups[] = {dlsym, cg_get_glibc_dlsym()};
  for (int i = 0; i < 2; i++) {
    calls[i].launch = lookups[i](driver, "cuLaunchKernel");
    calls[i].launch_ex = lookups[i](driver, "cuLaunchKernelEx");
    calls[i].launch_graph = lookups[i](driver, "cuGraphLaunch");
  }
}
