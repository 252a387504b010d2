// Emulates virtual threads in lockstep, like manual thread coarsening.
//
// The kernel keeps its control flow and barriers. A varying statement is emitted once for each
// virtual thread, on that thread's registers, and a uniform one is emitted once. Each divergent
// region is emitted whole for one virtual thread after another. There is no scheduler and no saved
// state, and ptxas can overlap the loads of different virtual threads.
#include <string.h>

#include "retile/transform/virtual_threads.h"

// Beyond these, the JIT would take too long.
enum { MAX_VIRTUAL_THREADS = 32, MAX_STATEMENTS = 1 << 15 };

typedef struct {
  cg_editor *editor;
  const cg_graph *graph;
  const cg_retile_plan *plan;
  cg_divergence divergence;
  uint32_t *copies;                        // by register and virtual index: 1 + the register's copy
  uint32_t is_active[MAX_VIRTUAL_THREADS]; // predicates, if the kernel has an early exit
  uint32_t *converged_labels, *region_labels; // by block
  const cg_ptx_variable **arguments;          // by variable: its clone in this copy of a region
  // The copy that is being emitted.
  uint32_t virtual_index;
  const uint32_t *labels;
} writer;

static uint32_t get_virtual_register(writer *w, uint32_t reg) {
  if (w->divergence.of_register[reg] != CG_VARYING || !w->virtual_index)
    return reg;
  cg_ptx_function *function = w->editor->function;
  uint32_t *copy = &w->copies[(size_t)reg * w->plan->part_count + w->virtual_index];
  if (!*copy) {
    CG_PUSH(w->editor->arena, function->registers, function->registers.items[reg]);
    *copy = function->registers.count;
  }
  return *copy - 1;
}

static bool is_call_argument(const cg_ptx_operand *operand) {
  return operand->kind == CG_OPERAND_VARIABLE && operand->variable->in_function &&
         operand->variable->space == CG_SPACE_PARAM && !operand->variable->is_formal;
}

static void map_operand(void *context, cg_ptx_operand *operand) {
  writer *w = context;
  if (operand->kind == CG_OPERAND_REGISTER)
    operand->index = get_virtual_register(w, operand->index);
  else if (operand->kind == CG_OPERAND_LABEL)
    operand->index = w->labels[w->graph->block_of_label[operand->index]];
  else if (operand->kind == CG_OPERAND_SPECIAL && !strcmp(operand->text, CG_VIRTUAL_INDEX))
    *operand = (cg_ptx_operand){.kind = CG_OPERAND_INTEGER, .value = w->virtual_index};
  else if (is_call_argument(operand) && w->arguments[operand->variable->index])
    operand->variable = w->arguments[operand->variable->index];
}

static cg_ptx_statement copy_for_virtual_thread(writer *w, uint32_t position,
                                                uint32_t virtual_index) {
  cg_ptx_statement copy = cg_copy_statement(w->editor->arena, &w->graph->body.items[position]);
  w->virtual_index = virtual_index;
  cg_visit_operands(&copy, map_operand, w);
  return copy;
}

// Emits a branch for a block whose fall-through successor is not emitted next.
static void emit_fallthrough(writer *w, uint32_t b, bool is_written_next) {
  const cg_block *block = &w->graph->blocks.items[b];
  const cg_ptx_statement *last = &w->graph->body.items[block->end - 1];
  if (block->next.count && (last->is_guarded || !cg_ptx_has_opcode(last, "bra brx")) &&
      !is_written_next)
    cg_emit(w->editor, "bra ^%u;", w->labels[b + 1]);
}

// ptxas requires separate argument variables for each call.
static void clone_call_argument(void *context, cg_ptx_operand *operand) {
  writer *w = context;
  if (!is_call_argument(operand))
    return;
  cg_ptx_variable *original = w->editor->function->variables.items[operand->variable->index];
  original->is_removed = false;
  w->arguments[original->index] = cg_create_variable(w->editor, original);
  original->is_removed = true;
}

static void write_region_block(writer *w, uint32_t b, uint32_t virtual_index, uint32_t end) {
  const cg_block *block = &w->graph->blocks.items[b];
  cg_emit_label(w->editor, w->labels[b]);
  if (block->is_return) {
    if (w->divergence.has_early_exit)
      cg_emit(w->editor, "mov.pred #%u, 0;", w->is_active[virtual_index]);
    cg_emit(w->editor, "bra ^%u;", end);
    return;
  }
  for (uint32_t position = block->first; position < block->end; position++)
    if (cg_ptx_has_opcode(&w->graph->body.items[position], "call"))
      cg_visit_operands(&w->graph->body.items[position], clone_call_argument, w);
  for (uint32_t position = block->first; position < block->end; position++) {
    cg_ptx_statement statement = copy_for_virtual_thread(w, position, virtual_index);
    if (cg_ptx_is_warp_operation(&statement))
      cg_emit_warp_operation(w->editor, w->plan, &statement);
    else if (statement.kind != CG_PTX_LABEL)
      cg_append_statement(w->editor, &statement);
  }
}

static void write_region_copy(writer *w, uint32_t start, uint32_t virtual_index) {
  const cg_region *region = w->divergence.regions[start];
  const uint32_t *blocks = region->blocks.items;
  uint32_t end = cg_create_label(w->editor);
  for (uint32_t i = 0; i < region->blocks.count; i++)
    w->region_labels[blocks[i]] = cg_create_label(w->editor);
  if (region->join != CG_NO_INDEX)
    w->region_labels[region->join] = end;
  if (w->divergence.has_early_exit)
    cg_emit(w->editor, "@!#%u bra ^%u;", w->is_active[virtual_index], end);
  if (blocks[0] != start)
    cg_emit(w->editor, "bra ^%u;", w->labels[start]);
  for (uint32_t i = 0; i < region->blocks.count; i++) {
    write_region_block(w, blocks[i], virtual_index, end);
    emit_fallthrough(w, blocks[i],
                     blocks[i] + 1 ==
                         (i + 1 < region->blocks.count ? blocks[i + 1] : region->join));
  }
  cg_emit_label(w->editor, end);
  if (region->has_warp_operation)
    cg_emit_warp_rendezvous(w->editor, w->plan);
}

// Ensures that converged code runs only while at least one virtual thread is active.
static void emit_return_if_all_exited(writer *w) {
  uint32_t any = w->is_active[0];
  for (uint32_t virtual_index = 1; virtual_index < w->plan->part_count; virtual_index++)
    any =
        cg_emit_value(w->editor, ".pred", "or.pred", "#%u, #%u", any, w->is_active[virtual_index]);
  cg_emit(w->editor, "@!#%u ret;", any);
}

static void write_region(writer *w, uint32_t start) {
  const cg_region *region = w->divergence.regions[start];
  w->labels = w->region_labels;
  for (uint32_t virtual_index = 0; virtual_index < w->plan->part_count; virtual_index++)
    write_region_copy(w, start, virtual_index);
  w->labels = w->converged_labels;
  if (region->join == CG_NO_INDEX) {
    cg_emit(w->editor, "ret;");
    return;
  }
  if (region->has_return)
    emit_return_if_all_exited(w);
  cg_emit(w->editor, "bra ^%u;", w->labels[region->join]);
}

static void write_counting_barrier(writer *w, uint32_t position) {
  cg_editor *editor = w->editor;
  uint32_t count = cg_emit_value(editor, ".u32", "mov.u32", "0"), maximum = w->plan->part_count;
  for (uint32_t virtual_index = 0; virtual_index < w->plan->part_count; virtual_index++) {
    cg_ptx_statement barrier = copy_for_virtual_thread(w, position, virtual_index);
    uint32_t vote = cg_emit_vote(editor, &barrier);
    if (w->divergence.has_early_exit)
      vote = cg_emit_value(editor, ".u32", "selp.u32", "#%u, 0, #%u", vote,
                           w->is_active[virtual_index]);
    count = cg_emit_value(editor, ".u32", "add.u32", "#%u, #%u", count, vote);
  }
  if (!cg_ptx_has_modifier(&w->graph->body.items[position],
                           ".popc")) { // only whether it is zero matters
    count = cg_emit_value(editor, ".u32", "min.u32", "#%u, 1", count);
    maximum = 1;
  }
  uint32_t sum = cg_emit_block_sum(editor, count, maximum);
  for (uint32_t virtual_index = 0; virtual_index < w->plan->part_count; virtual_index++) {
    cg_ptx_statement barrier = copy_for_virtual_thread(w, position, virtual_index);
    cg_emit_vote_result(editor, &barrier, sum);
  }
}

// An exited virtual thread may keep computing, but must have no side effect.
static void write_predicated(writer *w, cg_ptx_statement *statement, uint32_t virtual_index) {
  if (w->divergence.has_early_exit && cg_ptx_is_warp_operation(statement)) {
    cg_emit_for_active_lanes(w->editor, statement, w->is_active[virtual_index]);
    return;
  }
  if (w->divergence.has_early_exit && !cg_is_pure(statement)) {
    statement->guard = cg_emit_and_guard(w->editor, w->is_active[virtual_index], statement);
    statement->is_guarded = true;
    statement->guard_negated = false;
  }
  cg_append_statement(w->editor, statement);
}

static void write_converged(writer *w, uint32_t position) {
  const cg_block *block = &w->graph->blocks.items[w->graph->block_of[position]];
  cg_ptx_statement statement = copy_for_virtual_thread(w, position, 0);
  if (block->is_barrier && cg_ptx_has_modifier(&statement, ".red")) {
    write_counting_barrier(w, position);
  } else if (block->is_barrier || block->is_return ||
             w->divergence.of_statement[position] != CG_VARYING) {
    if (statement.kind != CG_PTX_LABEL)
      cg_append_statement(w->editor, &statement);
  } else {
    for (uint32_t virtual_index = 0; virtual_index < w->plan->part_count; virtual_index++) {
      statement = copy_for_virtual_thread(w, position, virtual_index);
      write_predicated(w, &statement, virtual_index);
    }
  }
}

bool cg_emit_lockstep(cg_editor *editor, cg_graph *graph, const cg_retile_plan *plan) {
  cg_arena *arena = editor->arena;
  writer w = {.editor = editor, .graph = graph, .plan = plan};
  if (plan->part_count > MAX_VIRTUAL_THREADS ||
      (uint64_t)graph->body.count * plan->part_count > MAX_STATEMENTS ||
      !cg_find_divergence(graph, &w.divergence) ||
      w.divergence.size * plan->part_count > MAX_STATEMENTS)
    return false;
  w.copies = CG_NEW(arena, uint32_t, (size_t)graph->register_count * plan->part_count);
  w.arguments = CG_NEW(arena, const cg_ptx_variable *, editor->function->variables.count);
  w.region_labels = CG_NEW(arena, uint32_t, graph->blocks.count);
  w.labels = w.converged_labels = CG_NEW(arena, uint32_t, graph->blocks.count);
  for (uint32_t b = 0; b < graph->blocks.count; b++)
    w.converged_labels[b] = cg_create_label(editor);
  cg_take_body(editor);
  for (uint32_t virtual_index = 0; virtual_index < plan->part_count && w.divergence.has_early_exit;
       virtual_index++)
    w.is_active[virtual_index] = cg_emit_value(editor, ".pred", "mov.pred", "-1");
  for (uint32_t b = 0; b < graph->blocks.count; b++) {
    if (!w.divergence.is_converged[b])
      continue;
    cg_emit_label(editor, w.labels[b]);
    if (w.divergence.regions[b])
      write_region(&w, b);
    else
      for (uint32_t position = graph->blocks.items[b].first; position < graph->blocks.items[b].end;
           position++)
        write_converged(&w, position);
  }
  return true;
}
