// Replaces each read of an id with the value that the launch requested.
//
// The kernel computes the ids in a prologue, and passes them to called functions as one more
// argument. That would enlarge the frames of a recursive function, whose stack has a fixed limit.
// So in a program with recursion, functions instead recompute the ids at each read, from a copy of
// the launch's argument in shared memory.
#include "retile/ids.h"

enum { ID_COUNT = CG_ID_KINDS * CG_AXES };

static cg_ptx_variable *create_id_parameter(cg_editor *editor) {
  return cg_create_array(editor, ".param .align 4 .b8", ID_COUNT * sizeof(uint32_t));
}

static cg_id_registers receive_ids(cg_editor *editor, cg_id_registers ids) {
  cg_ptx_variable *parameter = create_id_parameter(editor);
  parameter->is_formal = true;
  CG_PUSH(editor->arena, editor->function->parameters, parameter);
  for (size_t i = 0; i < ID_COUNT; i++)
    if (ids.of[i / CG_AXES][i % CG_AXES] != CG_NO_INDEX)
      ids.of[i / CG_AXES][i % CG_AXES] = cg_emit_value(editor, ".u32", "ld.param.u32", "[&%u+%zu]",
                                                       parameter->index, i * sizeof(uint32_t));
  return ids;
}

static void send_ids(cg_editor *editor, cg_ptx_statement *statement, const cg_ptx_call *call,
                     const cg_id_registers *ids) {
  const cg_ptx_variable *parameter = create_id_parameter(editor);
  for (size_t i = 0; i < ID_COUNT; i++)
    if (ids->of[i / CG_AXES][i % CG_AXES] != CG_NO_INDEX)
      cg_emit(editor, "st.param.b32 [&%u+%zu], #%u;", parameter->index, i * sizeof(uint32_t),
              ids->of[i / CG_AXES][i % CG_AXES]);
  cg_ptx_operand arguments = call->arguments;
  uint32_t capacity = arguments.count;
  arguments.items = cg_arena_reserve(editor->arena, arguments.items, arguments.count, &capacity,
                                     sizeof(cg_ptx_operand));
  arguments.items[arguments.count++] =
      (cg_ptx_operand){.kind = CG_OPERAND_VARIABLE, .variable = parameter};
  cg_ptx_operand *operands = CG_NEW(editor->arena, cg_ptx_operand, 3);
  operands[0] = call->results;
  operands[1] = (cg_ptx_operand){.kind = CG_OPERAND_FUNCTION,
                                 .index = call->callee->editor.function->symbol->index};
  operands[2] = arguments;
  statement->operands = operands + !call->results.count;
  statement->count = 3 - !call->results.count;
}

static void replace_id(void *context, cg_ptx_operand *operand) {
  const cg_id_registers *ids = context;
  cg_id_kind kind = cg_get_id_kind(operand);
  if (kind != CG_ID_KINDS && ids->of[kind][cg_get_id_axis(operand)] != CG_NO_INDEX)
    *operand = cg_make_register_operand(ids->of[kind][cg_get_id_axis(operand)]);
}

// Returns the id that `operand` is a copy of, as a bit for its kind and axis; 0 if there is none.
static unsigned get_id_bit(const cg_graph *graph, const cg_ptx_operand *operand) {
  const cg_ptx_operand *id = cg_get_copy_source(graph, operand);
  cg_id_kind kind = cg_get_id_kind(id);
  return kind == CG_ID_KINDS || id->negated || id->value
             ? 0
             : 1U << (kind + CG_ID_KINDS * cg_get_id_axis(id));
}

// A tiled launch has ctaid * ntid + tid already, which saves the division that yields ctaid and
// tid.
static void reuse_global_id(const cg_graph *graph, cg_ptx_statement *statement,
                            const cg_id_registers *ids) {
  const cg_ptx_type *type = cg_ptx_get_type(statement, 0);
  if (!cg_ptx_has_opcode(statement, "mad") || !cg_ptx_has_modifier(statement, ".lo") ||
      statement->count != 4 || !type || type->bits != 32 || cg_ptx_has_modifier(statement, ".cc"))
    return;
  unsigned factors =
      get_id_bit(graph, &statement->operands[1]) | get_id_bit(graph, &statement->operands[2]);
  unsigned addend = get_id_bit(graph, &statement->operands[3]);
  for (size_t axis = 0; axis < CG_AXES; axis++)
    if (factors == (1U << CG_CTAID | 1U << CG_NTID) << CG_ID_KINDS * axis &&
        addend == 1U << CG_TID << CG_ID_KINDS * axis) {
      statement->opcode = "mov";
      statement->modifiers = ".u32";
      statement->operands[1] = cg_make_register_operand(ids->global[axis]);
      statement->count = 2;
    }
}

static bool calls_id_reader(const cg_program *program, const cg_ptx_statement *statement) {
  return cg_ptx_has_opcode(statement, "call") &&
         (cg_read_call(program, statement).callee->traits & CG_BIT(CG_READS_IDS));
}

static uint32_t emit_address(cg_editor *editor, const cg_ptx_variable *variable) {
  uint32_t address = cg_emit_value(editor, ".u32", "mov.u32", "0");
  cg_ptx_statements *body = &editor->function->body;
  body->items[body->count - 1].operands[1] =
      (cg_ptx_operand){.kind = CG_OPERAND_VARIABLE, .variable = variable};
  return address;
}

// Every thread stores the same argument, so none needs a barrier before it reads the copy.
static void publish_argument(cg_editor *editor, const cg_retile_plan *plan,
                             const cg_ptx_variable *argument, const cg_ptx_variable *copy) {
  uint32_t address = emit_address(editor, copy);
  for (size_t offset = offsetof(cg_retile_argument, grid); offset < sizeof(cg_retile_argument);
       offset += sizeof(uint32_t))
    cg_emit(editor, "st.shared.u32 [#%u+%zu], #%u;", address, offset,
            cg_emit_value(editor, ".u32", "ld.param.u32", "[&%u+%zu]", argument->index, offset));
  if (!(plan->transforms & CG_VIRTUAL))
    return;
  uint32_t thread = cg_emit_value(editor, ".u32", "mov.u32", "%%tid.x");
  uint32_t slot = cg_emit_value(editor, ".u32", "add.u32", "#%u, #%u", address, thread);
  cg_emit(editor, "st.shared.u8 [#%u+%zu], #%u;", slot, sizeof(cg_retile_argument),
          cg_emit_value(editor, ".u32", "mov.u32", "%s", CG_VIRTUAL_INDEX));
}

// Returns the module-level shared variable for cg_argument_location, or NULL if none is needed.
static const cg_ptx_variable *declare_argument_copy(cg_program *program,
                                                    const cg_retile_plan *plan) {
  bool is_needed = false;
  for (CG_EACH(routine, program->routines))
    is_needed |= *routine != program->kernel && ((*routine)->traits & CG_BIT(CG_READS_IDS));
  if (!is_needed || !program->has_recursion)
    return nullptr;
  uint64_t index_bytes = plan->transforms & CG_VIRTUAL ? plan->physical_block.x : 0;
  cg_ptx_variable *local = cg_create_array(&program->kernel->editor, ".shared .align 4 .b8",
                                           sizeof(cg_retile_argument) + index_bytes);
  cg_ptx_variable *copy = CG_NEW(program->arena, cg_ptx_variable, 1);
  *copy = *local;
  copy->name = "$cg_launch";
  copy->in_function = false;
  local->is_removed = true;
  CG_PUSH(program->arena, program->kept, copy);
  return copy;
}

static void recompute_ids(cg_editor *editor, const cg_retile_plan *plan,
                          const cg_ptx_variable *copy) {
  cg_ptx_statements body = cg_take_body(editor);
  for (CG_EACH(statement, body)) {
    if (cg_get_statement_traits(editor->arena, statement) & CG_BIT(CG_READS_IDS)) {
      cg_id_registers ids = cg_emit_ids(
          editor, plan, (cg_argument_location){.shared_address = emit_address(editor, copy)});
      cg_visit_operands(statement, replace_id, &ids);
    }
    cg_append_statement(editor, statement);
  }
}

void cg_rewrite_ids(cg_program *program, const cg_retile_plan *plan,
                    const cg_ptx_variable *argument) {
  const cg_ptx_variable *copy = declare_argument_copy(program, plan);
  cg_id_registers ids = {0};
  for (CG_EACH(each, program->routines)) {
    cg_editor *editor = &(*each)->editor;
    bool is_kernel = *each == program->kernel;
    if (!is_kernel && !((*each)->traits & CG_BIT(CG_READS_IDS)))
      continue;
    if (!is_kernel && copy) {
      recompute_ids(editor, plan, copy);
      continue;
    }
    const cg_graph *graph = is_kernel && plan->tile.x ? cg_build_graph(editor) : nullptr;
    cg_ptx_statements body = cg_take_body(editor);
    ids = is_kernel ? cg_emit_ids(editor, plan, (cg_argument_location){.parameter = argument})
                    : receive_ids(editor, ids);
    for (CG_EACH(statement, body))
      if (graph)
        reuse_global_id(graph, statement, &ids);
    for (CG_EACH(statement, body)) {
      cg_visit_operands(statement, replace_id, &ids);
      if (calls_id_reader(program, statement) && copy) {
        publish_argument(editor, plan, argument, copy);
      } else if (calls_id_reader(program, statement)) {
        cg_ptx_call call = cg_read_call(program, statement);
        send_ids(editor, statement, &call, &ids);
      }
      cg_append_statement(editor, statement);
    }
  }
}
