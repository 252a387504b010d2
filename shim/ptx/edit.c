#include "ptx/edit.h"

#include <string.h>

#include "ptx/parser.h"

cg_ptx_statements cg_take_body(cg_editor *editor) {
  cg_ptx_statements body = editor->function->body;
  editor->function->body = (cg_ptx_statements){0};
  return body;
}

void cg_append_statement(cg_editor *editor, const cg_ptx_statement *statement) {
  if (editor->function->body.count == CG_PTX_MAX_STATEMENTS)
    cg_arena_throw(editor->arena,
                   "a function in the PTX has, or would grow to, more than %d statements",
                   CG_PTX_MAX_STATEMENTS);
  CG_PUSH(editor->arena, editor->function->body, *statement);
}

void cg_emit(cg_editor *editor, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const char *text = cg_arena_vprintf(editor->arena, format, arguments);
  va_end(arguments);
  cg_parser parser = {.lexer = cg_make_lexer(editor->arena, text, text),
                      .arena = editor->arena,
                      .module = editor->module,
                      .function = editor->function,
                      .is_generated = true};
  while (parser.lexer.kind != CG_TOKEN_END) {
    cg_ptx_statement statement = cg_parse_instruction(&parser);
    cg_append_statement(editor, &statement);
  }
}

uint32_t cg_emit_value(cg_editor *editor, const char *type, const char *instruction,
                       const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const char *sources = cg_arena_vprintf(editor->arena, format, arguments);
  va_end(arguments);
  uint32_t result = cg_create_register(editor, type);
  cg_emit(editor, "%s #%u, %s;", instruction, result, sources);
  return result;
}

void cg_emit_label(cg_editor *editor, uint32_t label) {
  cg_append_statement(
      editor,
      &(cg_ptx_statement){.kind = CG_PTX_LABEL, .label = label, .opcode = "", .modifiers = ""});
}

uint32_t cg_create_register(cg_editor *editor, const char *type) {
  cg_ptx_register shape = {cg_ptx_parse_type(cg_make_span(type)), 1};
  CG_PUSH(editor->arena, editor->function->registers, shape);
  return editor->function->registers.count - 1;
}

uint32_t cg_create_label(cg_editor *editor) { return editor->function->label_count++; }

cg_ptx_variable *cg_create_variable(cg_editor *editor, const cg_ptx_variable *model) {
  cg_ptx_variable *variable = CG_NEW(editor->arena, cg_ptx_variable, 1);
  *variable = *model;
  variable->in_function = true;
  variable->index = editor->function->variables.count;
  CG_PUSH(editor->arena, editor->function->variables, variable);
  return variable;
}

cg_ptx_variable *cg_create_array(cg_editor *editor, const char *attributes, uint64_t elements) {
  cg_lexer lexer = cg_make_lexer(editor->arena, attributes, attributes);
  cg_ptx_variable model = cg_parse_attributes(&lexer);
  model.name = "";
  model.is_array = true;
  model.elements = elements;
  model.size *= elements;
  return cg_create_variable(editor, &model);
}

static void visit_operand_list(cg_ptx_operand *operands, uint32_t count, cg_operand_visitor *visit,
                               void *context) {
  for (uint32_t i = 0; i < count; i++)
    if (operands[i].count)
      visit_operand_list(operands[i].items, operands[i].count, visit, context);
    else
      visit(context, &operands[i]);
}

static uint32_t visit_index(cg_ptx_operand_kind kind, uint32_t index, cg_operand_visitor *visit,
                            void *context) {
  cg_ptx_operand operand = {.kind = kind, .index = index};
  visit(context, &operand);
  return operand.index;
}

void cg_visit_operands(cg_ptx_statement *statement, cg_operand_visitor *visit, void *context) {
  if (statement->kind == CG_PTX_LABEL)
    statement->label = visit_index(CG_OPERAND_LABEL, statement->label, visit, context);
  if (statement->is_guarded)
    statement->guard = visit_index(CG_OPERAND_REGISTER, statement->guard, visit, context);
  visit_operand_list(statement->operands, statement->count, visit, context);
}

static cg_ptx_operand *copy_operands(cg_arena *arena, const cg_ptx_operand *from, uint32_t count) {
  cg_ptx_operand *to = CG_NEW(arena, cg_ptx_operand, count);
  for (uint32_t i = 0; i < count; i++) {
    to[i] = from[i];
    if (from[i].count)
      to[i].items = copy_operands(arena, from[i].items, from[i].count);
  }
  return to;
}

cg_ptx_statement cg_copy_statement(cg_arena *arena, const cg_ptx_statement *statement) {
  cg_ptx_statement copy = *statement;
  copy.operands = copy_operands(arena, statement->operands, statement->count);
  return copy;
}

void cg_replace_modifier(cg_arena *arena, cg_ptx_statement *statement, const char *modifier,
                         const char *replacement) {
  const char *position = cg_ptx_find_modifier(statement, modifier);
  if (position)
    statement->modifiers =
        cg_arena_printf(arena, "%.*s%s%s", (int)(position - statement->modifiers),
                        statement->modifiers, replacement, strchrnul(position + 1, '.'));
}

const char *cg_format_guard(cg_editor *editor, const cg_ptx_statement *statement) {
  if (!statement->is_guarded)
    return "";
  return cg_arena_printf(editor->arena, "@%s#%u", statement->guard_negated ? "!" : "",
                         statement->guard);
}

uint32_t cg_emit_and(cg_editor *editor, uint32_t a, uint32_t b) {
  return cg_emit_value(editor, ".pred", "and.pred", "#%u, #%u", a, b);
}

uint32_t cg_emit_and_guard(cg_editor *editor, uint32_t condition,
                           const cg_ptx_statement *statement) {
  if (!statement->is_guarded)
    return condition;
  uint32_t guard = statement->guard;
  if (statement->guard_negated)
    guard = cg_emit_value(editor, ".pred", "not.pred", "#%u", guard);
  return cg_emit_and(editor, condition, guard);
}

void cg_branch_unless_guard(cg_editor *editor, const cg_ptx_statement *statement, uint32_t label) {
  if (statement->is_guarded)
    cg_emit(editor, "@%s#%u bra ^%u;", statement->guard_negated ? "" : "!", statement->guard,
            label);
}
