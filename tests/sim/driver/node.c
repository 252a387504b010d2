// Kernel nodes, in each version of their parameters.
#include "driver.h"

typedef CUDA_KERNEL_NODE_PARAMS_v1 parameters_v1;
typedef CUDA_KERNEL_NODE_PARAMS_v2 parameters_v2;

// Each version of the structure is a prefix of the next.
static parameters_v2 widen_parameters(const void *parameters, size_t size) {
  parameters_v2 wide = {0};
  memcpy(&wide, parameters, size);
  return wide;
}

static CUresult create_node_work(sim_work *work, const parameters_v2 *p) {
  CUcontext context = p->func ? nullptr : p->ctx;
  if (sim_has_kind(p->func, SIM_FUNCTION))
    context = p->func->module->context;
  if (!context)
    TRY(sim_get_current_context(&context));
  cg_shape shape = {{p->gridDimX, p->gridDimY, p->gridDimZ},
                    {p->blockDimX, p->blockDimY, p->blockDimZ},
                    .shared_bytes = p->sharedMemBytes};
  sim_request request = {p->func ? p->func : (CUfunction)p->kern, shape, p->kernelParams, p->extra,
                         0};
  return sim_create_launch_work(work, &request, context);
}

static CUresult add_kernel_node(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                                size_t dependency_count, parameters_v2 parameters) {
  ENTER();
  sim_work work;
  TRY(sim_require(sim_has_kind(graph, SIM_GRAPH)));
  TRY(create_node_work(&work, &parameters));
  *node = sim_add_node(graph, &work, dependencies, dependency_count);
  return CUDA_SUCCESS;
}

static CUresult check_kernel_node(CUgraphNode node) {
  return sim_require(sim_has_kind(node, SIM_NODE) && node->work.type == CU_GRAPH_NODE_TYPE_KERNEL);
}

static CUresult set_node_parameters(CUgraphNode node, parameters_v2 parameters) {
  ENTER();
  sim_work work;
  TRY(check_kernel_node(node));
  TRY(create_node_work(&work, &parameters));
  sim_free_work(&node->work);
  node->work = work;
  return CUDA_SUCCESS;
}

static CUresult set_exec_node_parameters(CUgraphExec exec, CUgraphNode node,
                                         parameters_v2 parameters) {
  ENTER();
  TRY(sim_require(sim_has_kind(exec, SIM_EXEC)));
  return set_node_parameters(sim_find_cloned_node((CUgraph)exec, node), parameters);
}

// The arguments are the node's own copies.
static CUresult get_node_parameters(CUgraphNode node, void *parameters, size_t size) {
  ENTER();
  TRY(check_kernel_node(node));
  const sim_work *work = &node->work;
  cg_dim3 grid = work->shape.grid, block = work->shape.block;
  CUkernel kernel = work->handle == work->function ? nullptr : (CUkernel)work->handle;
  parameters_v2 wide = {work->function,  grid.x,  grid.y,  grid.z,
                        block.x,         block.y, block.z, work->shape.shared_bytes,
                        work->arguments, nullptr, kernel,  work->function->module->context};
  memcpy(parameters, &wide, size);
  return CUDA_SUCCESS;
}

CUresult cuGraphAddKernelNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                              size_t dependency_count, const parameters_v1 *parameters) {
  return add_kernel_node(node, graph, dependencies, dependency_count,
                         widen_parameters(parameters, sizeof *parameters));
}

CUresult cuGraphAddKernelNode_v2(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                                 size_t dependency_count, const parameters_v2 *parameters) {
  return add_kernel_node(node, graph, dependencies, dependency_count, *parameters);
}

CUresult cuGraphKernelNodeSetParams(CUgraphNode node, const parameters_v1 *parameters) {
  return set_node_parameters(node, widen_parameters(parameters, sizeof *parameters));
}

CUresult cuGraphKernelNodeSetParams_v2(CUgraphNode node, const parameters_v2 *parameters) {
  return set_node_parameters(node, *parameters);
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec exec, CUgraphNode node,
                                        const parameters_v1 *parameters) {
  return set_exec_node_parameters(exec, node, widen_parameters(parameters, sizeof *parameters));
}

CUresult cuGraphExecKernelNodeSetParams_v2(CUgraphExec exec, CUgraphNode node,
                                           const parameters_v2 *parameters) {
  return set_exec_node_parameters(exec, node, *parameters);
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode node, parameters_v1 *parameters) {
  return get_node_parameters(node, parameters, sizeof *parameters);
}

CUresult cuGraphKernelNodeGetParams_v2(CUgraphNode node, parameters_v2 *parameters) {
  return get_node_parameters(node, parameters, sizeof *parameters);
}

// ---- The calls for any type of node, of which only kernels are simulated.

static parameters_v2 get_kernel_parameters(const CUgraphNodeParams *parameters) {
  if (parameters->type != CU_GRAPH_NODE_TYPE_KERNEL)
    sim_die("graph nodes of type %d are not simulated", parameters->type);
  return widen_parameters(&parameters->kernel, sizeof(parameters_v2));
}

CUresult cuGraphAddNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                        size_t dependency_count, CUgraphNodeParams *parameters) {
  return add_kernel_node(node, graph, dependencies, dependency_count,
                         get_kernel_parameters(parameters));
}

CUresult cuGraphAddNode_v2(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                           const CUgraphEdgeData *, size_t dependency_count,
                           CUgraphNodeParams *parameters) {
  return cuGraphAddNode(node, graph, dependencies, dependency_count, parameters);
}

CUresult cuGraphNodeSetParams(CUgraphNode node, CUgraphNodeParams *parameters) {
  return set_node_parameters(node, get_kernel_parameters(parameters));
}

CUresult cuGraphExecNodeSetParams(CUgraphExec exec, CUgraphNode node,
                                  CUgraphNodeParams *parameters) {
  return set_exec_node_parameters(exec, node, get_kernel_parameters(parameters));
}
