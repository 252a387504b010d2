// Kernels, copies and child graphs as values that can be run or stored.
#include "driver.h"

static void create_argument_pointers(sim_work *work) {
  const sim_entry *entry = work->function->entry;
  work->arguments = sim_allocate(entry->parameter_count * sizeof(void *));
  for (size_t i = 0; i < entry->parameter_count; i++)
    work->arguments[i] = work->parameters + entry->parameters[i].offset;
}

static CUresult find_buffer(void **extra, const sim_entry *entry, const char **buffer) {
  const size_t *size = nullptr;
  for (*buffer = nullptr; *extra != CU_LAUNCH_PARAM_END; extra += 2) {
    if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER)
      *buffer = extra[1];
    else if (*extra == CU_LAUNCH_PARAM_BUFFER_SIZE)
      size = extra[1];
    else
      return CUDA_ERROR_INVALID_VALUE;
  }
  return sim_require(*buffer && size && *size >= entry->parameter_bytes);
}

static CUresult copy_arguments(sim_work *work, const sim_request *request) {
  const sim_entry *entry = work->function->entry;
  const char *buffer = nullptr;
  if (entry->parameter_count && !request->arguments)
    TRY(request->extra ? find_buffer(request->extra, entry, &buffer) : CUDA_ERROR_INVALID_VALUE);
  work->parameter_bytes = entry->parameter_bytes;
  work->parameters = sim_allocate(work->parameter_bytes);
  create_argument_pointers(work);
  for (size_t i = 0; i < entry->parameter_count; i++) {
    sim_parameter parameter = entry->parameters[i];
    const void *value = buffer ? buffer + parameter.offset : request->arguments[i];
    memcpy(work->arguments[i], value, parameter.size);
  }
  return CUDA_SUCCESS;
}

CUresult sim_create_launch_work(sim_work *work, const sim_request *request, CUcontext context) {
  *work = (sim_work){CU_GRAPH_NODE_TYPE_KERNEL, .handle = request->handle, .shape = request->shape};
  TRY(sim_resolve_function(request->handle, context, &work->function));
  CUresult validity = sim_validate_launch(work->function, &request->shape, request->shared_mode);
  work->lacks_registers = validity == CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
  TRY(work->lacks_registers ? CUDA_SUCCESS : validity);
  TRY(sim_require(!request->arguments || !request->extra));
  work->function_id = work->function->object.id;
  return work->function->entry ? copy_arguments(work, request) : CUDA_SUCCESS;
}

static void check_still_loaded(const sim_work *work) {
  if (!sim_has_kind(work->function, SIM_FUNCTION) || work->function->object.id != work->function_id)
    sim_die("a graph uses a kernel that has been unloaded");
}

sim_work sim_copy_work(const sim_work *work) {
  sim_work copy = *work;
  if (work->parameters) {
    check_still_loaded(work);
    copy.parameters = sim_copy(work->parameters, work->parameter_bytes);
    create_argument_pointers(&copy);
  }
  if (work->child)
    copy.child = sim_clone_graph(work->child, SIM_GRAPH);
  return copy;
}

void sim_free_work(sim_work *work) {
  free(work->parameters);
  free(work->arguments);
  if (work->child)
    sim_free_graph(work->child);
}

CUresult sim_validate_work(const sim_work *work) {
  for (CUgraphNode node = work->child ? work->child->first : nullptr; node; node = node->next)
    TRY(sim_validate_work(&node->work));
  return work->lacks_registers ? CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES : CUDA_SUCCESS;
}

static void run_kernel(const sim_work *work) {
  check_still_loaded(work);
  CUfunction function = work->function;
  if (!sim.is_execution_enabled)
    return;
  if (!function->entry)
    sim_die("%s has no PTX to execute; set CUDASIM_EXECUTE=0", function->name);
  function->module->context->fault =
      (CUresult)sim_run(function->entry, &work->shape, work->parameters, sim.watchdog);
}

void sim_run_work(const sim_work *work, CUcontext context) {
  enum { QUEUE_DEPTH = 1000 };
  context->queued = context->fault ? context->queued + 1 : 0;
  if (context->queued == QUEUE_DEPTH) // the host has to wait
    context->sticky_error = context->fault;
  if (work->callback) // unlike a host function, it also runs after a fault
    work->callback(work->stream, context->fault, work->data);
  if (context->fault)
    return;
  if (work->type == CU_GRAPH_NODE_TYPE_KERNEL)
    run_kernel(work);
  else if (work->type == CU_GRAPH_NODE_TYPE_MEMCPY)
    sim_run_copy(&work->copy);
  else if (work->type == CU_GRAPH_NODE_TYPE_MEMSET)
    sim_run_memset(&work->fill);
  else if (work->event)
    work->event->milliseconds = sim_get_milliseconds();
  else if (work->host_function)
    work->host_function(work->data);
  else if (work->type == CU_GRAPH_NODE_TYPE_GRAPH)
    for (CUgraphNode node = work->child->first; node; node = node->next)
      sim_run_work(&node->work, context);
}
