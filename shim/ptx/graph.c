#include "ptx/graph.h"

static void mark_label(void *used, cg_ptx_operand *operand) {
  if (operand->kind == CG_OPERAND_LABEL)
    ((bool *)used)[operand->index] = true;
}

static bool must_be_unguarded(const cg_ptx_statement *statement) {
  return cg_ptx_has_opcode(statement, "ret exit trap brx bar barrier") ||
         cg_ptx_is_warp_operation(statement);
}

static void append_behind_branch(cg_editor *editor, cg_ptx_statement statement) {
  uint32_t skip_label = cg_create_label(editor);
  cg_branch_unless_guard(editor, &statement, skip_label);
  statement.is_guarded = false;
  cg_append_statement(editor, &statement);
  cg_emit_label(editor, skip_label);
}

static void normalize_body(cg_editor *editor) {
  cg_ptx_statements body = cg_take_body(editor);
  bool *is_used = CG_NEW(editor->arena, bool, editor->function->label_count);
  for (CG_EACH(statement, body))
    if (statement->kind == CG_PTX_INSTRUCTION)
      cg_visit_operands(statement, mark_label, is_used);
  for (CG_EACH(statement, body)) {
    // A branch that was uniform in a requested warp may diverge in a physical one.
    if (cg_ptx_has_opcode(statement, "bra brx call ret"))
      cg_replace_modifier(editor->arena, statement, ".uni", "");
    if (statement->is_guarded && must_be_unguarded(statement))
      append_behind_branch(editor, *statement);
    else if (statement->kind != CG_PTX_LABEL || is_used[statement->label])
      cg_append_statement(editor, statement);
  }
  if (!body.count || body.items[body.count - 1].is_guarded ||
      !cg_ptx_has_opcode(&body.items[body.count - 1], "ret exit bra"))
    cg_emit(editor, "ret;");
}

static bool needs_own_block(const cg_ptx_statement *statement) {
  return cg_ptx_has_opcode(statement, "ret exit brx") || cg_ptx_is_barrier(statement) ||
         (statement->is_guarded && cg_ptx_has_opcode(statement, "bra"));
}

static void split_into_blocks(cg_graph *graph) {
  graph->block_of_label = CG_NEW(graph->arena, uint32_t, graph->function->label_count);
  bool previous_ends_block = true;
  for (uint32_t i = 0; i < graph->body.count; i++) {
    const cg_ptx_statement *statement = &graph->body.items[i];
    bool is_isolated = needs_own_block(statement);
    if (previous_ends_block || is_isolated || statement->kind == CG_PTX_LABEL)
      CG_PUSH(graph->arena, graph->blocks,
              (cg_block){.first = i,
                         .is_barrier = cg_ptx_is_barrier(statement),
                         .is_return = cg_ptx_has_opcode(statement, "ret exit")});
    graph->block_of[i] = graph->blocks.count - 1;
    graph->blocks.items[graph->blocks.count - 1].end = i + 1;
    if (statement->kind == CG_PTX_LABEL)
      graph->block_of_label[statement->label] = graph->block_of[i];
    previous_ends_block = is_isolated || cg_ptx_has_opcode(statement, "bra trap");
  }
}

static void add_edge(cg_graph *graph, uint32_t from, uint32_t to) {
  CG_PUSH(graph->arena, graph->blocks.items[from].next, to);
  CG_PUSH(graph->arena, graph->blocks.items[to].previous, from);
}

static void add_edges_to_labels(cg_graph *graph, uint32_t from, const cg_ptx_statement *branch) {
  bool has_table = cg_ptx_has_opcode(branch, "brx");
  if (branch->count != 1u + has_table ||
      branch->operands[has_table].kind != (has_table ? CG_OPERAND_LIST : CG_OPERAND_LABEL))
    cg_arena_throw(graph->arena, "cannot read the PTX: a branch has no label");
  const cg_ptx_operand *labels = has_table ? branch->operands[1].items : branch->operands;
  for (uint32_t i = 0; i < (has_table ? branch->operands[1].count : 1); i++)
    add_edge(graph, from, graph->block_of_label[labels[i].index]);
}

static void link_blocks(cg_graph *graph) {
  for (uint32_t b = 0; b < graph->blocks.count; b++) {
    const cg_ptx_statement *last = &graph->body.items[graph->blocks.items[b].end - 1];
    if (cg_ptx_has_opcode(last, "bra brx"))
      add_edges_to_labels(graph, b, last);
    if (last->is_guarded || !cg_ptx_has_opcode(last, "bra brx ret exit trap"))
      add_edge(graph, b, b + 1);
  }
}

static void record_register_uses(cg_graph *graph, uint32_t position, const cg_ptx_operand *operand,
                                 bool is_written) {
  for (uint32_t i = 0; i < operand->count; i++)
    record_register_uses(graph, position, &operand->items[i], is_written);
  if (operand->kind != CG_OPERAND_REGISTER)
    return;
  // Writing one lane of a vector keeps the others, as if it read them.
  if (!is_written || operand->selector)
    CG_PUSH(graph->arena, graph->reads[position], operand->index);
  if (is_written) {
    CG_PUSH(graph->arena, graph->writes[position], operand->index);
    CG_PUSH(graph->arena, graph->definitions[operand->index], position);
  }
}

cg_graph *cg_build_graph(cg_editor *editor) {
  normalize_body(editor);
  cg_arena *arena = editor->arena;
  const cg_ptx_function *function = editor->function;
  cg_graph *graph = CG_NEW(arena, cg_graph, 1);
  *graph = (cg_graph){.arena = arena,
                      .function = function,
                      .body = function->body,
                      .register_count = function->registers.count,
                      .block_of = CG_NEW(arena, uint32_t, function->body.count),
                      .reads = CG_NEW(arena, cg_index_list, function->body.count),
                      .writes = CG_NEW(arena, cg_index_list, function->body.count),
                      .definitions = CG_NEW(arena, cg_index_list, function->registers.count)};
  split_into_blocks(graph);
  link_blocks(graph);
  graph->visited_in = CG_NEW(arena, uint32_t, graph->blocks.count);
  for (uint32_t position = 0; position < graph->body.count; position++) {
    const cg_ptx_statement *statement = &graph->body.items[position];
    if (statement->is_guarded)
      CG_PUSH(arena, graph->reads[position], statement->guard);
    for (uint32_t i = 0; i < statement->count; i++)
      record_register_uses(graph, position, &statement->operands[i],
                           i == 0 && cg_ptx_has_result(statement));
  }
  return graph;
}

const cg_ptx_statement *cg_get_single_definition(const cg_graph *graph, uint32_t reg) {
  if (reg >= graph->register_count || graph->definitions[reg].count != 1)
    return nullptr;
  const cg_ptx_statement *statement = &graph->body.items[graph->definitions[reg].items[0]];
  return statement->is_guarded ? nullptr : statement;
}

const cg_ptx_operand *cg_get_copy_source(const cg_graph *graph, const cg_ptx_operand *operand) {
  enum { MAX_COPIES = 64 };
  for (unsigned copies = 0; copies < MAX_COPIES && operand->kind == CG_OPERAND_REGISTER &&
                            !operand->selector && !operand->negated && !operand->value;
       copies++) {
    const cg_ptx_statement *definition = cg_get_single_definition(graph, operand->index);
    if (!definition || !cg_ptx_has_opcode(definition, "mov") || definition->count != 2 ||
        definition->operands[0].kind != CG_OPERAND_REGISTER)
      break;
    operand = &definition->operands[1];
  }
  return operand;
}

static void visit_successors(cg_graph *graph, uint32_t block, uint32_t stop) {
  cg_arena_count_steps(graph->arena, 1 + graph->blocks.items[block].next.count);
  for (CG_EACH(next, graph->blocks.items[block].next))
    if (*next != stop && !cg_is_block_visited(graph, *next)) {
      graph->visited_in[*next] = graph->traversal_count;
      CG_PUSH(graph->arena, graph->visited, *next);
    }
}

void cg_traverse_graph(cg_graph *graph, uint32_t from, uint32_t stop, bool stops_at_barriers) {
  graph->traversal_count++;
  graph->visited.count = 0;
  visit_successors(graph, from, stop);
  for (uint32_t i = 0; i < graph->visited.count; i++)
    if (!stops_at_barriers || !graph->blocks.items[graph->visited.items[i]].is_barrier)
      visit_successors(graph, graph->visited.items[i], stop);
}
