// Inlines called functions into the kernel.
//
// The argument and result variables of a call become local variables. promote.c then converts most
// of them to registers, which later passes can analyze.
#include "retile/passes.h"

enum { MAX_DEPTH = 64 };

typedef struct {
  cg_program *program;
  cg_editor *kernel;
  cg_traits traits;
  const cg_routine *active[MAX_DEPTH];
  unsigned depth;
  cg_index_list carriers; // the variables that were arguments or results
  cg_names imported;      // (variable, function) -> the kernel's variable
} inliner;

// How one copy of a function's names map onto the kernel's.
typedef struct {
  uint32_t first_register, first_label;
  const cg_ptx_variable **variables;
} renaming;

static void rename_operand(void *context, cg_ptx_operand *operand) {
  const renaming *names = context;
  if (operand->kind == CG_OPERAND_REGISTER)
    operand->index += names->first_register;
  else if (operand->kind == CG_OPERAND_LABEL)
    operand->index += names->first_label;
  else if (operand->kind == CG_OPERAND_VARIABLE && operand->variable->in_function)
    operand->variable = names->variables[operand->variable->index];
}

// All copies of a function use one instance of its shared variables, as they must, and of its
// local ones, as they can.
static const cg_ptx_variable *import_variable(inliner *in, const cg_ptx_function *function,
                                              const cg_ptx_variable *variable) {
  cg_span owner = cg_make_span(function->symbol->name);
  const uint32_t *known = cg_names_find(&in->imported, variable->index, owner);
  if (known)
    return in->kernel->function->variables.items[*known];
  const cg_ptx_variable *own = cg_create_variable(in->kernel, variable);
  if (variable->space != CG_SPACE_PARAM)
    cg_names_set(in->program->arena, &in->imported, variable->index, owner, own->index);
  return own;
}

static void bind_formals(inliner *in, renaming *names, cg_ptx_variable *const *formals,
                         uint32_t count, const cg_ptx_operand *actuals) {
  for (uint32_t i = 0; i < CG_MAX(count, actuals->count); i++) {
    if (count != actuals->count || actuals->items[i].kind != CG_OPERAND_VARIABLE ||
        !actuals->items[i].variable->in_function || actuals->items[i].variable->is_formal)
      cg_arena_throw(in->program->arena,
                     "the kernel passes arguments in a way that retiling does not know");
    cg_ptx_variable *argument =
        in->kernel->function->variables.items[actuals->items[i].variable->index];
    if (argument->space == CG_SPACE_PARAM)
      CG_PUSH(in->program->arena, in->carriers, argument->index);
    argument->space = CG_SPACE_LOCAL;
    argument->alignment = CG_MAX(argument->alignment, formals[i]->alignment);
    names->variables[formals[i]->index] = argument;
  }
}

static renaming allocate_names(inliner *in, const cg_ptx_call *call) {
  cg_arena *arena = in->program->arena;
  cg_ptx_function *kernel = in->kernel->function;
  const cg_ptx_function *function = call->callee->editor.function;
  renaming names = {kernel->registers.count, kernel->label_count,
                    CG_NEW(arena, const cg_ptx_variable *, function->variables.count)};
  for (CG_EACH(reg, function->registers))
    CG_PUSH(arena, kernel->registers, *reg);
  kernel->label_count += function->label_count;
  bind_formals(in, &names, function->results.items, function->results.count, &call->results);
  bind_formals(in, &names, function->parameters.items, function->parameters.count,
               &call->arguments);
  for (CG_EACH(variable, function->variables))
    if (!(*variable)->is_formal)
      names.variables[(*variable)->index] = import_variable(in, function, *variable);
  return names;
}

static bool should_inline(const inliner *in, const cg_routine *callee) {
  for (unsigned i = 0; i < in->depth; i++)
    if (in->active[i] == callee)
      return false;
  return callee->traits & in->traits;
}

static void append_expanded(inliner *in, const cg_ptx_statement *statement);

static void inline_call(inliner *in, const cg_ptx_statement *statement, const cg_ptx_call *call) {
  if (in->depth == MAX_DEPTH)
    cg_arena_throw(in->program->arena, "the kernel's calls are nested more than %d deep",
                   MAX_DEPTH);
  in->active[in->depth++] = call->callee;
  renaming names = allocate_names(in, call);
  uint32_t end = cg_create_label(in->kernel);
  cg_branch_unless_guard(in->kernel, statement, end);
  for (CG_EACH(original, call->callee->editor.function->body)) {
    cg_ptx_statement copy = cg_copy_statement(in->program->arena, original);
    cg_visit_operands(&copy, rename_operand, &names);
    if (cg_ptx_has_opcode(&copy, "ret")) {
      copy.opcode = "bra";
      copy.count = 1;
      copy.operands = CG_NEW(in->program->arena, cg_ptx_operand, 1);
      copy.operands[0] = (cg_ptx_operand){.kind = CG_OPERAND_LABEL, .index = end};
    }
    append_expanded(in, &copy);
  }
  cg_emit_label(in->kernel, end);
  in->depth--;
}

static void append_expanded(inliner *in, const cg_ptx_statement *statement) {
  if (cg_ptx_has_opcode(statement, "call")) {
    cg_ptx_call call = cg_read_call(in->program, statement);
    if (should_inline(in, call.callee)) {
      inline_call(in, statement, &call);
      return;
    }
  }
  cg_append_statement(in->kernel, statement);
}

void cg_inline_calls(cg_program *program, cg_traits traits) {
  if (program->routines.count == 1)
    return;
  inliner in = {.program = program, .kernel = &program->kernel->editor, .traits = traits};
  cg_ptx_statements body = cg_take_body(in.kernel);
  for (CG_EACH(statement, body))
    append_expanded(&in, statement);
  for (CG_EACH(statement, in.kernel->function->body)) {
    const cg_ptx_operand *address = cg_ptx_get_address(statement);
    if (address && address->items[0].kind == CG_OPERAND_VARIABLE &&
        address->items[0].variable->space == CG_SPACE_LOCAL)
      cg_replace_modifier(program->arena, statement, ".param", ".local");
  }
  cg_promote_variables(in.kernel, &in.carriers);
  cg_update_call_graph(program);
}
