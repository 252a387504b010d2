// Local variables -> registers, one for each field.
//
// A variable qualifies if its address is never taken, its stores cut it into fields in one way,
// and each load reads from the start of a field and stays within it.
#include "retile/passes.h"

enum { MAX_BYTES = 256, SMALLEST_REGISTER_BITS = 16 };

typedef struct {
  uint32_t start, size; // of the field that this byte lies in; 0 if it is never stored
  uint32_t reg;         // 1 + its register, at a field's first byte
} byte_use;

typedef struct {
  cg_editor *editor;
  byte_use **bytes; // by variable; NULL if it stays in memory
} promoter;

// One value that a load or store moves; a vector access has several.
typedef struct {
  const cg_ptx_variable *variable;
  const cg_ptx_type *type;
  const cg_ptx_operand *values;
  uint32_t count, offset;
  bool is_store;
} access;

static bool read_access(const promoter *p, const cg_ptx_statement *statement, access *a) {
  const cg_ptx_operand *address = cg_ptx_get_address(statement);
  if (!cg_ptx_has_opcode(statement, "ld st") || statement->count != 2 || statement->is_guarded ||
      !address || address->items[0].kind != CG_OPERAND_VARIABLE ||
      !address->items[0].variable->in_function)
    return false;
  a->variable = address->items[0].variable;
  a->type = cg_ptx_get_type(statement, 0);
  a->is_store = cg_ptx_has_opcode(statement, "st");
  const cg_ptx_operand *value = &statement->operands[a->is_store];
  a->values = value->kind == CG_OPERAND_VECTOR ? value->items : value;
  a->count = value->kind == CG_OPERAND_VECTOR ? value->count : 1;
  a->offset = (uint32_t)address->value;
  uint64_t size = cg_ptx_get_access_size(statement);
  return p->bytes[a->variable->index] && size && a->type->bits <= 64 &&
         size == (uint64_t)a->count * (a->type->bits / 8) && address->value >= 0 &&
         (uint64_t)address->value + size <= a->variable->size;
}

static void exclude_variable(void *context, cg_ptx_operand *operand) {
  if (operand->kind == CG_OPERAND_VARIABLE && operand->variable->in_function)
    ((promoter *)context)->bytes[operand->variable->index] = nullptr;
}

// Stores must all be seen before any load.
static bool fits_fields(byte_use *bytes, const access *a) {
  uint32_t size = a->type->bits / 8;
  for (uint32_t position = a->offset; position < a->offset + a->count * size; position++) {
    uint32_t start = position - (position - a->offset) % size;
    if (a->is_store && !bytes[position].size)
      bytes[position] = (byte_use){.start = start, .size = size};
    if (!bytes[position].size || bytes[position].start != start ||
        (a->is_store && bytes[position].size != size))
      return false;
  }
  return true;
}

static void check_uses(promoter *p, bool stores) {
  for (CG_EACH(statement, p->editor->function->body)) {
    access a;
    if (!read_access(p, statement, &a) ||
        (a.is_store == stores && !fits_fields(p->bytes[a.variable->index], &a)))
      cg_visit_operands(statement, exclude_variable, p);
  }
}

static unsigned get_bit_width(const cg_editor *editor, const cg_ptx_operand *operand,
                              unsigned fallback) {
  return operand->kind == CG_OPERAND_REGISTER
             ? editor->function->registers.items[operand->index].type->bits
             : fallback;
}

// As a load or store would: a wider register is cut short, and a wider result is extended.
static void emit_move(cg_editor *editor, const cg_ptx_operand *to, const cg_ptx_operand *from,
                      const cg_ptx_type *type) {
  unsigned to_bits = get_bit_width(editor, to, 0), from_bits = get_bit_width(editor, from, to_bits);
  const char *target = cg_format_operand(editor, to), *source = cg_format_operand(editor, from);
  char sign = type->kind == 's' ? 's' : 'u';
  if (!to_bits)
    return;
  if (from->kind == CG_OPERAND_FLOAT)
    cg_emit(editor, "mov.f%u %s, %s;", to_bits, target, source);
  else if (from->kind != CG_OPERAND_REGISTER || (to_bits == from_bits && to_bits == type->bits))
    cg_emit(editor, "mov.b%u %s, %s;", to_bits, target, source);
  else
    cg_emit(editor, "cvt.%c%u.%c%u %s, %s;", sign, to_bits, sign, type->bits, target, source);
}

static void rewrite_access(promoter *p, const access *a) {
  for (uint32_t i = 0; i < a->count; i++) {
    byte_use *field = &p->bytes[a->variable->index][a->offset + i * (a->type->bits / 8)];
    if (!field->reg) {
      unsigned bits = CG_MAX(8 * field->size, SMALLEST_REGISTER_BITS);
      field->reg =
          1 + cg_create_register(p->editor, cg_arena_printf(p->editor->arena, ".b%u", bits));
    }
    cg_ptx_operand reg = cg_make_register_operand(field->reg - 1);
    emit_move(p->editor, a->is_store ? &reg : &a->values[i], a->is_store ? &a->values[i] : &reg,
              a->type);
  }
}

void cg_promote_variables(cg_editor *editor, const cg_index_list *variables) {
  cg_ptx_variable **all = editor->function->variables.items;
  promoter p = {editor, CG_NEW(editor->arena, byte_use *, editor->function->variables.count)};
  for (CG_EACH(index, *variables))
    if (all[*index]->size <= MAX_BYTES)
      p.bytes[*index] = CG_NEW(editor->arena, byte_use, all[*index]->size);
  check_uses(&p, true);
  check_uses(&p, false);
  cg_ptx_statements body = cg_take_body(editor);
  for (CG_EACH(statement, body)) {
    access a;
    if (read_access(&p, statement, &a))
      rewrite_access(&p, &a);
    else
      cg_append_statement(editor, statement);
  }
  for (CG_EACH(index, *variables))
    all[*index]->is_removed = p.bytes[*index];
}
