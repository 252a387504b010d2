// Editing a parsed function. A pass detaches the old body and appends to a new one.
#pragma once

#include "ptx/ptx.h"

typedef struct {
  cg_arena *arena;
  const cg_ptx_module *module;
  cg_ptx_function *function;
} cg_editor;

// Returns the function's body and replaces it with an empty one.
cg_ptx_statements cg_take_body(cg_editor *editor);
void cg_append_statement(cg_editor *editor, const cg_ptx_statement *statement);

// Appends instructions written as PTX, in which #7 is register 7, ^7 label 7 and &7 variable 7.
CG_PRINTF(2, 3) void cg_emit(cg_editor *editor, const char *format, ...);
// Appends an instruction that sets a new register of `type`, and returns that register.
// cg_emit_value(editor, ".u32", "add.u32", "#%u, 4", other)
CG_PRINTF(4, 5)
uint32_t cg_emit_value(cg_editor *editor, const char *type, const char *instruction,
                       const char *format, ...);
void cg_emit_label(cg_editor *editor, uint32_t label);
// Returns `operand` in the syntax of cg_emit. The arena owns the string.
const char *cg_format_operand(cg_editor *editor, const cg_ptx_operand *operand);

uint32_t cg_create_register(cg_editor *editor, const char *type);
uint32_t cg_create_label(cg_editor *editor);
cg_ptx_variable *cg_create_variable(cg_editor *editor, const cg_ptx_variable *model);
// `attributes` and the array's size as in PTX: ".param .align 4 .b8", 12.
cg_ptx_variable *cg_create_array(cg_editor *editor, const char *attributes, uint64_t elements);

static inline cg_ptx_operand cg_make_register_operand(uint32_t index) {
  return (cg_ptx_operand){.kind = CG_OPERAND_REGISTER, .index = index};
}

// Calls `visit` on each simple operand. The guard and a defined label count as operands.
typedef void cg_operand_visitor(void *context, cg_ptx_operand *operand);
void cg_visit_operands(cg_ptx_statement *statement, cg_operand_visitor *visit, void *context);
// Returns a deep copy of `statement`.
cg_ptx_statement cg_copy_statement(cg_arena *arena, const cg_ptx_statement *statement);

// Replaces `modifier` with `replacement`, if `statement` has it.
void cg_replace_modifier(cg_arena *arena, cg_ptx_statement *statement, const char *modifier,
                         const char *replacement);

// "@!#7", or "" if the statement has no guard.
const char *cg_format_guard(cg_editor *editor, const cg_ptx_statement *statement);
// These return a predicate register: `a` AND `b`; `condition` AND the guard of `statement`.
uint32_t cg_emit_and(cg_editor *editor, uint32_t a, uint32_t b);
uint32_t cg_emit_and_guard(cg_editor *editor, uint32_t condition,
                           const cg_ptx_statement *statement);
// Appends a branch to `label` that is taken when the statement's guard would skip it.
void cg_branch_unless_guard(cg_editor *editor, const cg_ptx_statement *statement, uint32_t label);
