// Emulates virtual threads as coroutines. This handles any control flow and thread count.
//
//   repeat:  resume each virtual thread, and run it to its next barrier or return
//            wait at one physical barrier; stop when every virtual thread has returned
//
// Each virtual thread has a frame in local memory, with its resume point and the registers that are
// live across a barrier. Values derived from ids and parameters are recomputed instead.
#include <string.h>

#include "retile/transform/virtual_threads.h"

enum {
  START = 0,    // the resume point at the kernel's entry
  FINISHED = 1, // barriers follow
  MAX_RECOMPUTED_STATEMENTS = 16,
  MAX_FRAME_BYTES = 256 * 1024, // of all virtual threads of one physical thread
  FRAME_ALIGNMENT = 16,
};

typedef struct {
  cg_editor *editor;
  const cg_graph *graph;
  const cg_retile_plan *plan;
  cg_index_list *live;     // by barrier block
  uint32_t *cost;          // by register: the statements that recompute it; 0 if they cannot
  uint32_t *slot;          // by register: its offset in the frame; 0 if it has none
  uint32_t *recomputed_at; // by register: the last resume point that did so
  uint64_t frame_size;
  cg_index_list resume_labels; // by resume point
  uint32_t yield;              // a label
  // The scheduler's registers.
  uint32_t virtual_index, frame, point, votes, last_sum;
} writer;

static void find_recomputable(writer *w) {
  const cg_graph *graph = w->graph;
  for (uint32_t position = 0; position < graph->body.count; position++) {
    if (graph->writes[position].count != 1 ||
        !cg_get_single_definition(graph, graph->writes[position].items[0]) ||
        !cg_is_rematerializable(&graph->body.items[position]))
      continue;
    uint64_t cost = 1;
    for (CG_EACH(reg, graph->reads[position]))
      cost += w->cost[*reg] ? w->cost[*reg] : MAX_RECOMPUTED_STATEMENTS;
    if (cost <= MAX_RECOMPUTED_STATEMENTS)
      w->cost[graph->writes[position].items[0]] = (uint32_t)cost;
  }
}

static void lay_out_frame(writer *w) {
  w->frame_size = sizeof(uint32_t); // the resume point
  for (uint32_t b = 0; b < w->graph->blocks.count; b++)
    for (CG_EACH(reg, w->live[b])) {
      if (w->cost[*reg] || w->slot[*reg])
        continue;
      cg_ptx_register shape = w->editor->function->registers.items[*reg];
      uint32_t size = CG_MAX(shape.type->bits / 8 * shape.lanes, (uint32_t)sizeof(uint32_t));
      w->slot[*reg] = (uint32_t)cg_round_up(w->frame_size, size);
      w->frame_size = w->slot[*reg] + size;
      if (w->frame_size * w->plan->part_count > MAX_FRAME_BYTES)
        cg_arena_throw(
            w->editor->arena,
            "the kernel cannot be run on fewer threads: each would have to keep over %d KiB "
            "across a barrier; launch a block within the limits",
            MAX_FRAME_BYTES / 1024);
    }
  w->frame_size = cg_round_up(w->frame_size, FRAME_ALIGNMENT);
}

// As a load or store names the register's type. NULL for a predicate.
static const char *get_memory_type(const writer *w, uint32_t reg) {
  cg_ptx_register shape = w->editor->function->registers.items[reg];
  const char *vector = shape.lanes == 1 ? "" : shape.lanes == 2 ? ".v2" : ".v4";
  return shape.type->kind == 'p'
             ? nullptr
             : cg_arena_printf(w->editor->arena, "%s.b%u", vector, shape.type->bits);
}

static void emit_save(writer *w, uint32_t reg) {
  const char *type = get_memory_type(w, reg);
  uint32_t value = type ? reg : cg_emit_value(w->editor, ".b32", "selp.b32", "1, 0, #%u", reg);
  cg_emit(w->editor, "st.local%s [#%u+%u], #%u;", type ? type : ".b32", w->frame, w->slot[reg],
          value);
}

static void emit_reload(writer *w, uint32_t reg) {
  const char *type = get_memory_type(w, reg);
  uint32_t value = type ? reg : cg_create_register(w->editor, ".b32");
  cg_emit(w->editor, "ld.local%s #%u, [#%u+%u];", type ? type : ".b32", value, w->frame,
          w->slot[reg]);
  if (!type)
    cg_emit(w->editor, "setp.ne.b32 #%u, #%u, 0;", reg, value);
}

static void replace_virtual_index(void *context, cg_ptx_operand *operand) {
  if (operand->kind == CG_OPERAND_SPECIAL && !strcmp(operand->text, CG_VIRTUAL_INDEX))
    *operand = cg_make_register_operand(((const writer *)context)->virtual_index);
}

static void append_original(writer *w, uint32_t position) {
  cg_ptx_statement statement = cg_copy_statement(w->editor->arena, &w->graph->body.items[position]);
  cg_visit_operands(&statement, replace_virtual_index, w);
  if (cg_ptx_is_warp_operation(&statement))
    cg_emit_warp_operation(w->editor, w->plan, &statement);
  else
    cg_append_statement(w->editor, &statement);
}

static void emit_recomputation(writer *w, uint32_t reg, uint32_t point) {
  if (w->recomputed_at[reg] == point)
    return;
  w->recomputed_at[reg] = point;
  uint32_t position = w->graph->definitions[reg].items[0];
  for (CG_EACH(source, w->graph->reads[position]))
    emit_recomputation(w, *source, point);
  append_original(w, position);
}

static void emit_yield(writer *w, uint32_t point) {
  cg_emit(w->editor, "mov.u32 #%u, %u; bra ^%u;", w->point, point, w->yield);
}

static void write_barrier(writer *w, uint32_t position, uint32_t point) {
  const cg_ptx_statement *barrier = &w->graph->body.items[position];
  const cg_index_list *live = &w->live[w->graph->block_of[position]];
  bool counts = cg_ptx_has_modifier(barrier, ".red");
  if (counts)
    cg_emit(w->editor, "add.u32 #%u, #%u, #%u;", w->votes, w->votes,
            cg_emit_vote(w->editor, barrier));
  for (CG_EACH(reg, *live))
    if (!cg_get_single_definition(w->graph, *reg))
      emit_save(w, *reg);
  emit_yield(w, point);
  cg_emit_label(w->editor, w->resume_labels.items[point]);
  for (CG_EACH(reg, *live))
    if (w->cost[*reg])
      emit_recomputation(w, *reg, point);
    else
      emit_reload(w, *reg);
  if (counts)
    cg_emit_vote_result(w->editor, barrier, w->last_sum);
}

static void write_body(writer *w) {
  const cg_graph *graph = w->graph;
  cg_emit_label(w->editor, w->resume_labels.items[START]);
  for (uint32_t position = 0, point = FINISHED; position < graph->body.count; position++) {
    const cg_block *block = &graph->blocks.items[graph->block_of[position]];
    if (block->is_barrier)
      write_barrier(w, position, ++point);
    else if (block->is_return)
      emit_yield(w, FINISHED);
    else
      append_original(w, position);
    // A register with one definition is saved there, instead of at each barrier.
    for (CG_EACH(reg, graph->writes[position]))
      if (w->slot[*reg] && cg_get_single_definition(graph, *reg))
        emit_save(w, *reg);
  }
}

// A binary search among the resume points from `first` to `last`.
static void write_dispatch(writer *w, uint32_t first, uint32_t last) {
  if (first == last) {
    cg_emit(w->editor, "bra ^%u;", w->resume_labels.items[first]);
    return;
  }
  uint32_t middle = (first + last) / 2, upper = cg_create_label(w->editor);
  cg_emit(w->editor, "@#%u bra ^%u;",
          cg_emit_value(w->editor, ".pred", "setp.gt.u32", "#%u, %u", w->point, middle), upper);
  write_dispatch(w, first, middle);
  cg_emit_label(w->editor, upper);
  write_dispatch(w, middle + 1, last);
}

static void write_scheduler(writer *w, bool has_votes, bool has_warp_operations) {
  cg_editor *editor = w->editor;
  uint32_t round = cg_create_label(editor), next_thread = cg_create_label(editor);
  const cg_ptx_variable *frames =
      cg_create_array(editor, ".local .align 16 .b8", w->frame_size * w->plan->part_count);
  uint32_t has_started = cg_emit_value(editor, ".pred", "mov.pred", "0");
  w->last_sum = cg_emit_value(editor, ".u32", "mov.u32", "0");

  cg_emit_label(editor, round);
  w->virtual_index = cg_emit_value(editor, ".u32", "mov.u32", "0");
  w->frame = cg_emit_value(editor, ".u64", "mov.u64", "&%u", frames->index);
  w->votes = cg_emit_value(editor, ".u32", "mov.u32", "0");
  uint32_t max_resume_point = cg_emit_value(editor, ".u32", "mov.u32", "%d", FINISHED);

  cg_emit_label(editor, next_thread);
  w->point = cg_emit_value(editor, ".u32", "mov.u32", "%d", START);
  cg_emit(editor, "@#%u ld.local.u32 #%u, [#%u];", has_started, w->point, w->frame);
  write_dispatch(w, START, w->resume_labels.count - 1);
  write_body(w);

  // The lanes of a warp switch together, so that each virtual warp is one physical warp.
  cg_emit_label(editor, w->yield);
  if (has_warp_operations)
    cg_emit_warp_rendezvous(editor, w->plan);
  cg_emit(editor, "bar.warp.sync -1; st.local.u32 [#%u], #%u;", w->frame, w->point);
  cg_emit(editor, "max.u32 #%u, #%u, #%u;", max_resume_point, max_resume_point, w->point);
  cg_emit(editor, "add.u64 #%u, #%u, %u;", w->frame, w->frame, (uint32_t)w->frame_size);
  cg_emit(editor, "add.u32 #%u, #%u, 1;", w->virtual_index, w->virtual_index);
  cg_emit(editor, "@#%u bra ^%u;",
          cg_emit_value(editor, ".pred", "setp.lt.u32", "#%u, %u", w->virtual_index,
                        w->plan->part_count),
          next_thread);

  if (has_votes)
    cg_emit(editor, "mov.u32 #%u, #%u;", w->last_sum,
            cg_emit_block_sum(editor, w->votes, w->plan->part_count));
  uint32_t waits =
      cg_emit_value(editor, ".pred", "setp.ne.u32", "#%u, %d", max_resume_point, FINISHED);
  uint32_t any_waits = cg_emit_value(editor, ".pred", "bar.red.or.pred", "0, #%u", waits);
  cg_emit(editor, "mov.pred #%u, -1; @#%u bra ^%u; ret;", has_started, any_waits, round);
}

void cg_emit_coroutines(cg_editor *editor, cg_graph *graph, const cg_retile_plan *plan) {
  cg_arena *arena = editor->arena;
  writer w = {.editor = editor,
              .graph = graph,
              .plan = plan,
              .live = cg_find_live_registers(graph),
              .cost = CG_NEW(arena, uint32_t, graph->register_count),
              .slot = CG_NEW(arena, uint32_t, graph->register_count),
              .recomputed_at = CG_NEW(arena, uint32_t, graph->register_count),
              .yield = cg_create_label(editor)};
  find_recomputable(&w);
  lay_out_frame(&w);
  CG_PUSH(arena, w.resume_labels, cg_create_label(editor));
  CG_PUSH(arena, w.resume_labels, w.yield);
  bool has_votes = false, has_warp_operations = false;
  for (CG_EACH(statement, graph->body)) {
    if (cg_ptx_is_barrier(statement))
      CG_PUSH(arena, w.resume_labels, cg_create_label(editor));
    has_votes |= cg_ptx_is_barrier(statement) && cg_ptx_has_modifier(statement, ".red");
    has_warp_operations |= cg_ptx_is_warp_operation(statement);
  }
  cg_take_body(editor);
  write_scheduler(&w, has_votes, has_warp_operations);
}
