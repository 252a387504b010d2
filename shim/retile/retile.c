// The order of the passes, and the result. docs/contributing.md is the guide.
#include <stdlib.h>
#include <string.h>

#include "retile/passes.h"

enum {
  PARAMETER_BYTES = 4096,
  LARGE_PARAMETER_BYTES = 32764, // from PTX 8.1 and sm_70
  VIRTUAL_THREADS_VERSION = 62,  // the first with activemask
  PREDICTION_BYTES = 6 << 20,
  PREDICTION_STEPS = 1 << 21,
};

struct cg_retiler {
  cg_arena arena; // owns the modules
  const cg_ptx_source *source;
  CG_LIST(cg_link_input) inputs;
};

typedef struct {
  cg_retiler *retiler;
  const cg_retile_request *request;
  cg_retiled_kernel *result;
  cg_text *ptx; // NULL in a dry run
} job;

static void *require_memory(cg_arena *arena, void *memory) {
  if (!memory)
    cg_arena_throw(arena, "out of memory");
  return memory;
}

static void index_inputs(cg_arena *arena, void *context) {
  cg_retiler *retiler = context;
  for (const cg_ptx_source *source = retiler->source; source; source = source->next)
    CG_PUSH(arena, retiler->inputs,
            (cg_link_input){cg_ptx_index_module(arena, source->text, source->length),
                            source->options, false});
}

static cg_program *load_program(cg_arena *arena, cg_retiler *retiler, const char *kernel) {
  cg_link_input *inputs = retiler->inputs.items;
  bool needs_linking = retiler->source->is_link_input;
  for (CG_EACH(input, retiler->inputs))
    input->is_used = !needs_linking;
  return cg_load_program(arena,
                         needs_linking
                             ? cg_link_kernel(arena, inputs, retiler->inputs.count, kernel)
                             : inputs->module, // NOLINT(clang-analyzer-*): never empty
                         kernel);
}

static void check_producers(const cg_program *program, const job *j) {
  const char *dimension = cg_find_oversized_dimension(j->request);
  if (!dimension && j->request->folds_grid)
    dimension = "gridDim.y or z";
  for (CG_EACH(input, j->retiler->inputs))
    if (dimension && input->is_used)
      cg_require_unfolded_ids(program, input->module, dimension);
}

static const cg_ptx_variable *append_argument(cg_program *program, cg_retiled_kernel *result) {
  cg_editor *editor = &program->kernel->editor;
  cg_ptx_variable *argument =
      cg_create_array(editor, ".param .align 8 .b8", sizeof(cg_retile_argument));
  argument->is_formal = true;
  result->parameter_count = editor->function->parameters.count;
  CG_PUSH(program->arena, editor->function->parameters, argument);
  result->parameters =
      require_memory(program->arena, calloc(result->parameter_count + 1, sizeof(cg_parameter)));
  bool is_large = program->module->header.version >= 81 && program->module->header.sm >= 70;
  uint64_t end = 0, limit = is_large ? LARGE_PARAMETER_BYTES : PARAMETER_BYTES;
  for (size_t i = 0; i <= result->parameter_count; i++) {
    const cg_ptx_variable *parameter = editor->function->parameters.items[i];
    uint64_t offset = cg_round_up(end, parameter->alignment);
    end = offset + parameter->size;
    if (end > limit)
      cg_arena_throw(program->arena,
                     "the kernel's parameters leave no room for the %zu bytes that retiling adds",
                     sizeof(cg_retile_argument));
    result->parameters[i] = (cg_parameter){(uint32_t)offset, (uint32_t)parameter->size};
  }
  return argument;
}

// The threads of a split block may be on different SMs, so block scope becomes GPU scope. The first
// part to finish must not start dependent kernels either; the end of the kernel does.
static void widen_block_scopes(cg_editor *editor, const cg_retile_plan *plan) {
  cg_ptx_statements body = cg_take_body(editor);
  for (CG_EACH(statement, body)) {
    if (plan->transforms & CG_SPLIT)
      cg_replace_modifier(editor->arena, statement, ".cta",
                          cg_ptx_has_opcode(statement, "membar") ? ".gl" : ".gpu");
    if (!cg_ptx_has_modifier(statement, ".launch_dependents"))
      cg_append_statement(editor, statement);
  }
}

// Virtual threads can switch, and checks can be inserted, only in the kernel's own body.
static void inline_required_calls(cg_program *program, const cg_retile_plan *plan,
                                  bool checks_shuffles) {
  cg_traits required = checks_shuffles ? CG_BIT(CG_HAS_SHUFFLE) : 0, optional = 0;
  if (plan->transforms & CG_VIRTUAL) {
    required |= CG_BIT(CG_HAS_BARRIER) | CG_BIT(CG_HAS_WARP_OPERATION) | CG_BIT(CG_HAS_EXIT) |
                CG_BIT(CG_USES_SHARED);
    if (program->kernel->traits & CG_BIT(CG_MAKES_SHARED_GENERIC))
      required |= CG_BIT(CG_ACCESSES_GENERIC);
    // Under -G even thread_rank() is a call, which would hide the offsets of shared accesses.
    if (program->module->header.is_debug && !program->has_recursion)
      optional = CG_BIT(CG_READS_IDS);
  }
  if (!required)
    return;
  cg_inline_calls(program, required | optional);
  for (CG_EACH(routine, program->routines))
    if (*routine != program->kernel && ((*routine)->traits & required))
      cg_arena_throw(
          program->arena,
          "the kernel cannot be retiled: %.200s is recursive, and synchronizes, exits or "
          "may use shared memory; launch a block within the limits",
          (*routine)->editor.function->symbol->name);
}

static void copy_checks(cg_arena *arena, const cg_checks *checks, cg_retiled_kernel *result) {
  result->checks = require_memory(arena, calloc(checks->count + 1, sizeof(cg_check)));
  for (CG_EACH(check, *checks)) {
    const char *cause = require_memory(arena, strdup(check->cause));
    result->checks[result->check_count++] = (cg_check){cause, check->fix};
  }
}

static cg_checks insert_checks(cg_program *program, const cg_retile_plan *plan, const job *j) {
  cg_editor *kernel = &program->kernel->editor;
  cg_checks checks = {0};
  bool checks_shuffles = cg_get_volume(plan->block) > j->request->device->max_threads &&
                         (program->kernel->traits & CG_BIT(CG_HAS_SHUFFLE));
  inline_required_calls(program, plan, checks_shuffles);
  if (checks_shuffles)
    cg_check_shuffle_widths(kernel, plan, &checks);
  if (plan->transforms & CG_VIRTUAL) {
    cg_shared_requirement minimum = cg_check_shared_bounds(kernel, plan, &checks);
    j->result->min_shared_bytes = minimum.bytes;
    if (minimum.array)
      j->result->dynamic_array = require_memory(program->arena, strdup(minimum.array));
  }
  copy_checks(program->arena, &checks, j->result);
  return checks;
}

// The target is never raised: below sm_70 it selects the warp scheduling that the code expects.
static void print_result(const cg_program *program, const cg_retile_plan *plan, cg_text *out) {
  uint32_t version = program->module->header.version;
  if (plan->transforms & CG_VIRTUAL)
    version = CG_MAX(version, VIRTUAL_THREADS_VERSION);
  cg_print_program(out, program, version);
  require_memory(program->arena, out->failed ? nullptr : out->data);
}

static void run_passes(cg_arena *arena, void *context) {
  const job *j = context;
  const cg_retile_request *request = j->request;
  cg_retiled_kernel *result = j->result;
  cg_program *program = load_program(arena, j->retiler, request->kernel);
  cg_editor *kernel = &program->kernel->editor;
  result->jit = cg_apply_ptxas_options(program, j->retiler->inputs.items, j->retiler->inputs.count);
  for (CG_EACH(routine, program->routines))
    cg_simplify_id_reads(&(*routine)->editor);
  cg_resolve_barrier_ids(program);
  cg_retile_plan plan = cg_make_plan(program, request);
  check_producers(program, j);
  const cg_ptx_variable *argument = append_argument(program, result);
  for (CG_EACH(routine, program->routines))
    if (plan.transforms & (CG_SPLIT | CG_VIRTUAL))
      widen_block_scopes(&(*routine)->editor, &plan);
  cg_checks checks = insert_checks(program, &plan, j);
  cg_bind_variables(program, request);
  if (plan.transforms != CG_CAP)
    cg_rewrite_ids(program, &plan, argument);
  if (plan.transforms & CG_VIRTUAL) {
    cg_replicate_local_variables(kernel, &plan);
    cg_virtualize_threads(kernel, &plan, request->force.coroutines);
  }
  cg_lower_checks(kernel, &checks, argument);
  cg_write_launch_bounds(program, &plan);

  if (j->ptx)
    print_result(program, &plan, j->ptx);
  result->has_recursion = program->has_recursion;
  result->physical_block = plan.physical_block;
  result->blocks_per_block = plan.transforms & CG_SPLIT ? plan.part_count : 1;
  result->tile = plan.tile;
  result->folds_grid = plan.transforms & CG_FOLD;
  result->max_grid = request->device->max_grid;
}

// Indexes `j.retiler` and runs the passes, all in the retiler's arena.
static bool run_job(job j, cg_message *why) {
  return cg_arena_try(&j.retiler->arena, index_inputs, j.retiler, why) &&
         cg_arena_try(&j.retiler->arena, run_passes, &j, why);
}

bool cg_retile_kernel(const cg_ptx_source *source, const cg_retile_request *request,
                      cg_retiled_kernel *retiled, cg_message *why) {
  cg_retiler retiler = {.source = source};
  cg_text ptx = {0};
  *retiled = (cg_retiled_kernel){0};
  bool succeeded = run_job((job){&retiler, request, retiled, &ptx}, why);
  cg_arena_free(&retiler.arena);
  retiled->ptx = ptx.data;
  if (!succeeded)
    cg_free_retiled_kernel(retiled);
  return succeeded;
}

void cg_free_retiled_kernel(cg_retiled_kernel *retiled) {
  for (size_t i = 0; i < retiled->check_count; i++)
    free((char *)retiled->checks[i].cause);
  free(retiled->checks);
  free(retiled->dynamic_array);
  free(retiled->parameters);
  free(retiled->ptx);
  *retiled = (cg_retiled_kernel){0};
}

cg_retile_feasibility cg_predict_retile(const cg_ptx_source *source,
                                        const cg_retile_request *request, const cg_shape *shape,
                                        cg_message *why) {
  cg_retiler retiler = {.arena = {.max_bytes = PREDICTION_BYTES, .max_steps = PREDICTION_STEPS},
                        .source = source};
  cg_retiled_kernel retiled = {0};
  cg_retile_feasibility feasibility = CG_RETILE_IMPOSSIBLE;
  if (run_job((job){&retiler, request, &retiled, nullptr}, why) &&
      cg_bind_retiled_launch(&retiled, shape, &(cg_shape){0}, &(cg_retile_argument){0}, why))
    feasibility = retiled.check_count ? CG_RETILE_UNKNOWN : CG_RETILE_POSSIBLE;
  else if (retiler.arena.is_exhausted)
    feasibility = CG_RETILE_UNKNOWN;
  cg_free_retiled_kernel(&retiled);
  cg_arena_free(&retiler.arena);
  return feasibility;
}

cg_retiler *cg_retiler_open(const cg_ptx_source *source, cg_message *why) {
  cg_retiler *retiler = calloc(1, sizeof *retiler);
  if (!retiler) {
    cg_message_set(why, "out of memory");
    return nullptr;
  }
  retiler->source = source;
  if (cg_arena_try(&retiler->arena, index_inputs, retiler, why))
    return retiler;
  cg_retiler_close(retiler);
  return nullptr;
}

void cg_retiler_close(cg_retiler *retiler) {
  if (retiler)
    cg_arena_free(&retiler->arena);
  free(retiler);
}

bool cg_retiler_can_retile(cg_retiler *retiler, const cg_retile_request *request, cg_message *why) {
  cg_arena arena = {0};
  cg_retiled_kernel result = {0};
  bool succeeded =
      cg_arena_try(&arena, run_passes, &(job){retiler, request, &result, nullptr}, why);
  cg_arena_free(&arena);
  cg_free_retiled_kernel(&result);
  return succeeded;
}
