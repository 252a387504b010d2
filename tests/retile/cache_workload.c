// cache_workload destroyed|nodes|live|capturing
//
// Launches SHAPE_COUNT oversized blocks of different sizes, more than the cache's target size:
//   destroyed  each in a captured graph that is then destroyed
//   nodes      the same, with cuGraphAddKernelNode
//   live       each in a graph whose executable is launched only after all were instantiated
//   capturing  each directly, while another stream is being captured
// Prints the thread counts, and the growth of the heap over the first and the last 100 shapes.
#include <cuda.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The aarch64 build uses a glibc that has no mallinfo2.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

enum { SHAPE_COUNT = 400, FIRST_SIZE = 1025, WINDOW = 100 };

#define CHECK(call) check_result(call, #call)

static const char ptx[] = ".version 7.0\n.target sm_75\n.address_size 64\n"
                          ".visible .entry count(.param .u64 total) { .reg .b64 %address;\n"
                          "ld.param.u64 %address, [total]; red.global.add.u32 [%address], 1; }";

static CUfunction function;
static CUstream stream;
static CUdeviceptr total;

static void check_result(CUresult result, const char *call) {
  if (result == CUDA_SUCCESS)
    return;
  printf("error %d from %s\n", result, call);
  exit(1);
}

// The sizes are split over two dimensions, so that each is within its own limit.
static CUDA_KERNEL_NODE_PARAMS describe_launch(unsigned shape) {
  static void *arguments[] = {&total};
  return (CUDA_KERNEL_NODE_PARAMS){
      function, 1, 1, 1, FIRST_SIZE / 2 + 1 + shape, 2, 1, .kernelParams = arguments};
}

static void launch_shape(unsigned shape) {
  CUDA_KERNEL_NODE_PARAMS p = describe_launch(shape);
  CHECK(cuLaunchKernel(function, 1, 1, 1, p.blockDimX, p.blockDimY, 1, 0, stream, p.kernelParams,
                       nullptr));
}

static CUgraphExec instantiate_graph(unsigned shape, bool adds_node) {
  CUgraph graph;
  CUgraphExec executable;
  if (adds_node) {
    CUDA_KERNEL_NODE_PARAMS parameters = describe_launch(shape);
    CHECK(cuGraphCreate(&graph, 0));
    CHECK(cuGraphAddKernelNode(&(CUgraphNode){0}, graph, nullptr, 0, &parameters));
  } else {
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    launch_shape(shape);
    CHECK(cuStreamEndCapture(stream, &graph));
  }
  CHECK(cuGraphInstantiateWithFlags(&executable, graph, 0));
  CHECK(cuGraphDestroy(graph));
  return executable;
}

static void launch_and_destroy(CUgraphExec executable) {
  CHECK(cuGraphLaunch(executable, stream));
  CHECK(cuStreamSynchronize(stream));
  CHECK(cuGraphExecDestroy(executable));
}

static void set_up(void) {
  CUcontext context;
  CUmodule module;
  CHECK(cuInit(0));
  CHECK(cuDevicePrimaryCtxRetain(&context, 0));
  CHECK(cuCtxSetCurrent(context));
  CHECK(cuModuleLoadData(&module, ptx));
  CHECK(cuModuleGetFunction(&function, module, "count"));
  CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  CHECK(cuMemAlloc(&total, sizeof(unsigned)));
  CHECK(cuMemsetD32(total, 0, 1));
  CHECK(cuCtxSynchronize());
}

int main(int argc, char **argv) {
  static CUgraphExec executables[SHAPE_COUNT];
  static long heap_bytes[SHAPE_COUNT];
  const char *mode = argc == 2 ? argv[1] : "";
  bool is_capturing = !strcmp(mode, "capturing"), keeps_graphs = !strcmp(mode, "live");
  unsigned expected = 0, actual;
  CUstream captured;
  set_up();
  CHECK(cuStreamCreate(&captured, CU_STREAM_NON_BLOCKING));
  if (is_capturing)
    CHECK(cuStreamBeginCapture(captured, CU_STREAM_CAPTURE_MODE_GLOBAL));
  for (unsigned shape = 0; shape < SHAPE_COUNT; shape++) {
    if (is_capturing)
      launch_shape(shape);
    else if (keeps_graphs)
      executables[shape] = instantiate_graph(shape, false);
    else
      launch_and_destroy(instantiate_graph(shape, !strcmp(mode, "nodes")));
    expected += 2 * describe_launch(shape).blockDimX;
    heap_bytes[shape] = (long)mallinfo().uordblks;
  }
  if (is_capturing)
    CHECK(cuStreamEndCapture(captured, &(CUgraph){0}));
  for (unsigned shape = 0; shape < SHAPE_COUNT && keeps_graphs; shape++)
    launch_and_destroy(executables[shape]);
  CHECK(cuCtxSynchronize());
  CHECK(cuMemcpyDtoH(&actual, total, sizeof actual));
  printf("%u %u %ld %ld\n", expected, actual, heap_bytes[WINDOW] - heap_bytes[0],
         heap_bytes[SHAPE_COUNT - 1] - heap_bytes[SHAPE_COUNT - 1 - WINDOW]);
  return 0;
}
