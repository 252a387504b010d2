// The launch methods of the driver API.
#include <string.h>

#include "driver_calls.h"

#define GRID script_state.grid[0], script_state.grid[1], script_state.grid[2]
#define BLOCK script_state.block[0], script_state.block[1], script_state.block[2]

// Defines a launch method that evaluates `call` for each repeat, with `kernel` as the handle.
#define DIRECT(name, lookup, call)                                                                 \
  static int name(kernel_arguments *arguments) {                                                   \
    CUfunction kernel;                                                                             \
    TRY(lookup(&kernel));                                                                          \
    int error = 0;                                                                                 \
    for (uint64_t i = 0; i < script_state.repeat; i++)                                             \
      error = (call);                                                                              \
    return error;                                                                                  \
  }

static int launch_packed(CUfunction kernel, kernel_arguments *arguments) {
  size_t size = sizeof *arguments;
  void *extra[] = {CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_BUFFER_POINTER, arguments,
                   CU_LAUNCH_PARAM_END};
  return cu.cuLaunchKernel(kernel, GRID, BLOCK, script_state.shared, script_state.stream, nullptr,
                           extra);
}

static int launch_extended(CUfunction kernel, kernel_arguments *arguments) {
  CUlaunchAttribute attributes[] = {
      {.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = script_state.cooperative},
      {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
       .value.clusterDim = {script_state.cluster[0], script_state.cluster[1],
                            script_state.cluster[2]}}};
  if (script_state.shared_mode) // which the header of CUDA 13.0 lacks
    attributes[0] = (CUlaunchAttribute){.id = 18, .value.priority = script_state.shared_mode};
  CUlaunchConfig config = {GRID,
                           BLOCK,
                           script_state.shared,
                           script_state.stream,
                           attributes,
                           script_state.cluster[0] ? 2 : 1};
  return cu.cuLaunchKernelEx(&config, kernel, VALUES(arguments), nullptr);
}

static int launch_multi_device(CUfunction kernel, kernel_arguments *arguments) {
  CUDA_LAUNCH_PARAMS one = {kernel, GRID, BLOCK, script_state.shared, nullptr, VALUES(arguments)};
  TRY(cu.cuStreamCreate(&one.hStream, 0));
  return cu.cuLaunchCooperativeKernelMultiDevice(&one, 1, 0);
}

static int launch_grid(CUfunction kernel, kernel_arguments *arguments) {
  TRY(cu.cuFuncSetBlockShape(kernel, (int)script_state.block[0], (int)script_state.block[1],
                             (int)script_state.block[2]));
  TRY(cu.cuParamSetv(kernel, 0, arguments, sizeof *arguments));
  TRY(cu.cuParamSetSize(kernel, sizeof *arguments));
  return cu.cuLaunchGrid(kernel, (int)script_state.grid[0], (int)script_state.grid[1]);
}

// clang-format off
DIRECT(launch_plain, get_current_kernel,
       cu.cuLaunchKernel(kernel, GRID, BLOCK, script_state.shared, script_state.stream, VALUES(arguments), nullptr))
DIRECT(launch_function, get_current_function,
       cu.cuLaunchKernel(kernel, GRID, BLOCK, script_state.shared, script_state.stream, VALUES(arguments), nullptr))
DIRECT(launch_cooperative, get_current_kernel,
       cu.cuLaunchCooperativeKernel(kernel, GRID, BLOCK, script_state.shared, script_state.stream, VALUES(arguments)))
DIRECT(launch_with_extra, get_current_kernel, launch_packed(kernel, arguments))
DIRECT(launch_ex, get_current_kernel, launch_extended(kernel, arguments))
DIRECT(multi_device, get_current_function, launch_multi_device(kernel, arguments))
DIRECT(launch_legacy_grid, get_current_function, launch_grid(kernel, arguments))
// clang-format on

// ---- Graphs

// A graph, and a launch in the three forms that the node calls take.
typedef struct {
  CUgraph graph;
  CUgraphNode node;
  CUgraphExec exec;
  CUDA_KERNEL_NODE_PARAMS_v1 v1;
  CUDA_KERNEL_NODE_PARAMS_v2 v2;
  CUgraphNodeParams any;
} graph;

static int create_graph(graph *g, void **values) {
  CUfunction kernel;
  TRY(get_current_function(&g->v1.func));
  TRY(get_current_kernel(&kernel));
  g->v1 =
      (CUDA_KERNEL_NODE_PARAMS_v1){g->v1.func, GRID, BLOCK, script_state.shared, values, nullptr};
  memcpy(&g->v2, &g->v1, sizeof g->v1);
  if (kernel != g->v1.func) {
    g->v2.func = nullptr;
    g->v2.kern = (CUkernel)kernel;
  }
  g->any.type = CU_GRAPH_NODE_TYPE_KERNEL;
  memcpy(&g->any.kernel, &g->v2, sizeof g->v2);
  return cu.cuGraphCreate(&g->graph, 0);
}

static int instantiate_graph(graph *g) {
  return cu.cuGraphInstantiate(&g->exec, g->graph, nullptr, nullptr, 0);
}

static int launch_graph(graph *g) {
  if (!g->exec)
    TRY(instantiate_graph(g));
  for (uint64_t i = 0; i < script_state.repeat; i++)
    TRY(cu.cuGraphLaunch(g->exec, script_state.stream));
  return 0;
}

static int add_none(graph *g) { return !g; }

static int add_requested_node(graph *g) {
  return cu.cuGraphAddKernelNode(&g->node, g->graph, nullptr, 0, &g->v1);
}

// Adds a node of one idle thread, for a later call to replace.
static int add_placeholder(graph *g) {
  kernel_arguments idle = {.work.shared_words = 1};
  CUDA_KERNEL_NODE_PARAMS_v1 one = {g->v1.func, 1, 1, 1, 1, 1, 1, 4, VALUES(&idle), nullptr};
  return cu.cuGraphAddKernelNode(&g->node, g->graph, nullptr, 0, &one);
}

static int instantiate_placeholder(graph *g) {
  TRY(add_placeholder(g));
  return instantiate_graph(g);
}

static int update_exec(graph *g) {
  CUgraphNode error_node;
  CUgraphExecUpdateResult outcome;
  TRY(cu.cuGraphCreate(&g->graph, 0));
  TRY(add_requested_node(g));
  return cu.cuGraphExecUpdate(g->exec, g->graph, &error_node, &outcome);
}

static int embed_as_child(graph *g) {
  CUgraph child = g->graph;
  TRY(cu.cuGraphCreate(&g->graph, 0));
  return cu.cuGraphAddChildGraphNode(&g->node, g->graph, nullptr, 0, child);
}

static int capture_launch(graph *g) {
  CUstream stream;
  TRY(cu.cuStreamCreate(&stream, 0));
  TRY(cu.cuStreamBeginCapture_v2(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  int error = cu.cuLaunchKernel(g->v1.func, GRID, BLOCK, script_state.shared, stream,
                                g->v1.kernelParams, nullptr);
  int end_error = cu.cuStreamEndCapture(stream, &g->graph);
  return error ? error : end_error;
}

// X(method, the function that prepares graph `g`, the call that adds the launch to it)
#define GRAPH_METHODS(X)                                                                           \
  X(capture, add_none, capture_launch(&g))                                                         \
  X(node_add_v1, add_none, add_requested_node(&g))                                                 \
  X(node_add, add_none, cu.cuGraphAddKernelNode_v2(&g.node, g.graph, nullptr, 0, &g.v2))           \
  X(any_add_v1, add_none, cu.cuGraphAddNode(&g.node, g.graph, nullptr, 0, &g.any))                 \
  X(any_add, add_none, cu.cuGraphAddNode_v2(&g.node, g.graph, nullptr, nullptr, 0, &g.any))        \
  X(node_set_v1, add_placeholder, cu.cuGraphKernelNodeSetParams(g.node, &g.v1))                    \
  X(node_set, add_placeholder, cu.cuGraphKernelNodeSetParams_v2(g.node, &g.v2))                    \
  X(any_set, add_placeholder, cu.cuGraphNodeSetParams(g.node, &g.any))                             \
  X(exec_set_v1, instantiate_placeholder,                                                          \
    cu.cuGraphExecKernelNodeSetParams(g.exec, g.node, &g.v1))                                      \
  X(exec_set, instantiate_placeholder,                                                             \
    cu.cuGraphExecKernelNodeSetParams_v2(g.exec, g.node, &g.v2))                                   \
  X(any_exec_set, instantiate_placeholder, cu.cuGraphExecNodeSetParams(g.exec, g.node, &g.any))    \
  X(exec_update, instantiate_placeholder, update_exec(&g))                                         \
  X(child, add_requested_node, embed_as_child(&g))

#define DEFINE_GRAPH_METHOD(name, prepare, call)                                                   \
  static int launch_through_##name(kernel_arguments *arguments) {                                  \
    graph g = {0};                                                                                 \
    void **values = VALUES(arguments);                                                             \
    TRY(create_graph(&g, values));                                                                 \
    TRY(prepare(&g));                                                                              \
    TRY(call);                                                                                     \
    return launch_graph(&g);                                                                       \
  }
GRAPH_METHODS(DEFINE_GRAPH_METHOD)

#define GRAPH_METHOD_ROW(name, prepare, call) {#name, launch_through_##name},
const launch_method backend_launch_methods[] = {
    {"call", launch_plain},
    {"function", launch_function},
    {"cooperative", launch_cooperative},
    {"extra", launch_with_extra},
    {"ex", launch_ex},
    {"multi_device", multi_device},
    {"grid", launch_legacy_grid},
    GRAPH_METHODS(GRAPH_METHOD_ROW){0},
};
