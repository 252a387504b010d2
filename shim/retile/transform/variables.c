// Relocates variables: to the original module's address, or to one copy for each virtual thread.
#include <inttypes.h>
#include <string.h>

#include "retile/passes.h"

enum { MAX_LOCAL_BYTES = 256 * 1024 };

// The names of compiler-generated read-only data, which is safe to duplicate.
static const char *const table_prefixes[] = {"$str", "__unnamed_", "__cudart_", "__const_$"};

// An operand of a variable may have an offset, which a register operand cannot.
static void replace_with_address(cg_editor *editor, cg_ptx_operand *operand, uint32_t base) {
  *operand =
      cg_make_register_operand(operand->value ? cg_emit_value(editor, ".u64", "add.s64",
                                                              "#%u, %" PRId64, base, operand->value)
                                              : base);
}

typedef struct {
  cg_program *program;
  const cg_retile_request *request;
  cg_editor *editor;
  cg_names seen; // -> places
  CG_LIST(struct binding {
    bool is_kept;
    uint64_t address;
  })
  bindings;
} binder;

// Whether the initial value holds another variable's address. Fails if it holds a function's, or
// leads to one within `depth`, as a pointer to a virtual table does.
static bool has_address_initializer(const cg_program *program, const cg_ptx_variable *variable,
                                    int depth) {
  cg_span text = variable->initializer;
  bool points = false;
  if (!text.length)
    return false;
  for (cg_lexer lexer = cg_make_lexer(program->arena, program->module->text, text.start);
       lexer.token.start < text.start + text.length; cg_lex_next(&lexer)) {
    const uint32_t *index = lexer.kind == CG_TOKEN_WORD
                                ? cg_names_find(&program->module->names, 0, lexer.token)
                                : nullptr;
    const cg_ptx_symbol *symbol = index ? program->module->symbols.items[*index] : nullptr;
    cg_arena_count_steps(program->arena, 1);
    if (symbol && !symbol->variable)
      cg_refuse_function_pointer(program->arena);
    if (symbol && depth)
      has_address_initializer(program, symbol->variable, depth - 1);
    points |= index != nullptr;
  }
  return points;
}

bool cg_is_compiler_table(const cg_ptx_variable *variable) {
  for (size_t i = 0; i < CG_COUNT(table_prefixes); i++)
    if (!strncmp(variable->name, table_prefixes[i], strlen(table_prefixes[i])))
      return true;
  return false;
}

static struct binding resolve_variable(binder *b, const cg_ptx_variable *variable) {
  cg_arena *arena = b->program->arena;
  if (variable->type->kind == 'o')
    cg_arena_throw(arena,
                   "the kernel uses the texture or surface reference %.200s; use an object instead",
                   variable->name);
  bool points = has_address_initializer(b->program, variable, 1);
  if (variable->space == CG_SPACE_SHARED || (cg_is_compiler_table(variable) && !points)) {
    cg_ptx_variable *copy = CG_NEW(arena, cg_ptx_variable, 1);
    *copy = *variable;
    copy->space = variable->space == CG_SPACE_CONST ? CG_SPACE_GLOBAL : variable->space;
    CG_PUSH(arena, b->program->kept, copy);
    return (struct binding){.is_kept = true};
  }
  uint64_t address = 0;
  const cg_retile_request *request = b->request;
  if (variable->is_extern || variable->space == CG_SPACE_LOCAL ||
      (request->find_variable &&
       !request->find_variable(request->context, variable->name, &address)))
    cg_arena_throw(arena,
                   "the kernel uses the variable %.200s, which was not found in the loaded module",
                   variable->name);
  return (struct binding){.address = address};
}

static void bind_operand(void *context, cg_ptx_operand *operand) {
  binder *b = context;
  if (operand->kind != CG_OPERAND_VARIABLE)
    return;
  const cg_ptx_variable *variable = operand->variable;
  if (variable->in_function && variable->space < CG_SPACE_SHARED)
    cg_arena_throw(b->program->arena,
                   "the kernel declares the global variable %.200s inside a function",
                   variable->name);
  if (variable->in_function)
    return;
  cg_span name = cg_make_span(variable->name);
  if (!cg_names_find(&b->seen, 0, name)) {
    cg_names_set(b->program->arena, &b->seen, 0, name, b->bindings.count);
    CG_PUSH(b->program->arena, b->bindings, resolve_variable(b, variable));
  }
  struct binding binding = b->bindings.items[*cg_names_find(&b->seen, 0, name)];
  if (!binding.is_kept)
    replace_with_address(b->editor, operand,
                         cg_emit_value(b->editor, ".u64", "mov.u64", "%" PRIu64, binding.address));
}

// A copy of __constant__ memory would go stale, so the original is read as the global memory that
// it is. No kernel writes it, which lets the loads use the read-only cache.
static void read_constants_as_global(cg_editor *editor, cg_ptx_statement *statement) {
  if (cg_ptx_get_space(statement) != CG_SPACE_CONST)
    return;
  if (!cg_ptx_has_opcode(statement, "ld cvta"))
    cg_arena_throw(editor->arena,
                   "the kernel uses %s%s, which would not see a __constant__ address",
                   statement->opcode, statement->modifiers);
  bool is_cached = cg_ptx_has_opcode(statement, "ld") && editor->module->header.sm >= 32;
  cg_replace_modifier(editor->arena, statement, ".const", is_cached ? ".global.nc" : ".global");
}

void cg_bind_variables(cg_program *program, const cg_retile_request *request) {
  binder b = {.program = program, .request = request};
  for (CG_EACH(routine, program->routines)) {
    if (!(*routine)->is_called)
      continue;
    b.editor = &(*routine)->editor;
    cg_ptx_statements body = cg_take_body(b.editor);
    for (CG_EACH(statement, body)) {
      cg_visit_operands(statement, bind_operand, &b);
      read_constants_as_global(b.editor, statement);
      cg_append_statement(b.editor, statement);
    }
  }
}

typedef struct {
  cg_editor *editor;
  uint32_t *bases; // by variable
} local_mapper;

static void map_local_operand(void *context, cg_ptx_operand *operand) {
  local_mapper *l = context;
  if (operand->kind == CG_OPERAND_VARIABLE && operand->variable->space == CG_SPACE_LOCAL)
    replace_with_address(l->editor, operand, l->bases[operand->variable->index]);
}

void cg_replicate_local_variables(cg_editor *editor, const cg_retile_plan *plan) {
  uint32_t count = editor->function->variables.count;
  local_mapper l = {editor, CG_NEW(editor->arena, uint32_t, count)};
  cg_ptx_statements body = cg_take_body(editor);
  uint64_t total = 0;
  for (uint32_t i = 0; i < count; i++) {
    cg_ptx_variable *variable = editor->function->variables.items[i];
    if (variable->space != CG_SPACE_LOCAL || variable->is_removed)
      continue;
    uint32_t alignment = CG_MAX(variable->alignment, 1);
    uint64_t stride = cg_round_up(CG_MAX(variable->size, 1), alignment);
    total += stride * plan->part_count;
    if (total > MAX_LOCAL_BYTES)
      cg_arena_throw(
          editor->arena,
          "the local arrays of %u threads would take over %d KiB in the thread that emulates them; "
          "launch a block within the limits",
          plan->part_count, MAX_LOCAL_BYTES / 1024);
    variable->is_removed = true;
    const cg_ptx_variable *all =
        cg_create_array(editor, cg_arena_printf(editor->arena, ".local .align %u .b8", alignment),
                        stride * plan->part_count);
    uint32_t first = cg_emit_value(editor, ".u64", "mov.u64", "&%u", all->index);
    uint32_t virtual_index = cg_emit_value(editor, ".u32", "mov.u32", "%s", CG_VIRTUAL_INDEX);
    l.bases[i] = cg_emit_value(editor, ".u64", "mad.wide.u32", "#%u, %" PRIu64 ", #%u",
                               virtual_index, stride, first);
  }
  for (CG_EACH(statement, body)) {
    cg_visit_operands(statement, map_local_operand, &l);
    cg_append_statement(editor, statement);
  }
}
