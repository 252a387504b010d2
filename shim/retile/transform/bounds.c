// Keeps shared accesses inside their arrays.
//
// Source often assumes CUDA's limit, as `__shared__ float per_warp[32]` does, and a larger block
// then overflows the array. A certain overflow is refused. An access that is proved safe is left
// alone, and any other gets a run-time check.
#include <inttypes.h>

#include "retile/analysis/shared.h"

typedef struct {
  cg_editor *editor;
  cg_graph *graph;
  cg_pointers pointers;
  cg_shared_access *accesses; // by statement
  // For a register that may point into several arrays: 1 + a register that holds the index of the
  // actual one, or CG_MAX_SHARED_ARRAYS for an untraced value.
  uint32_t *tags;
  cg_checks *checks;
  cg_shared_requirement requirement;
} checker;

// An untraced shared address can belong only to an array whose address escaped. All dynamic arrays
// have the same bounds, so any one of them represents the others.
static uint32_t get_escaped_array(const checker *c) {
  cg_origins escaped = c->pointers.escaped;
  for (cg_origins rest = escaped; rest && !cg_is_one_array(escaped); rest &= rest - 1)
    if (!cg_is_dynamic(c->pointers.arrays.items[cg_get_first_origin(rest)]))
      cg_refuse_ambiguous_pointer(c->editor->arena);
  return cg_get_first_origin(escaped);
}

static void refuse_proven_overflow(checker *c, const cg_shared_access *access) {
  if (!cg_is_one_array(access->origins))
    return;
  const cg_ptx_variable *array = c->pointers.arrays.items[cg_get_first_origin(access->origins)];
  if (access->proven_low < 0)
    cg_arena_throw(
        c->editor->arena,
        "with this block the kernel would reach below the start of the shared array %.200s",
        array->name);
  if (!cg_is_dynamic(array) && (uint64_t)access->proven_high > array->size)
    cg_arena_throw(
        c->editor->arena,
        "with this block the kernel would run past the end of the shared array %.200s: it "
        "has %" PRIu64 " bytes and needs %" PRId64
        "; enlarge it, or launch a block within the limits",
        array->name, array->size, access->proven_high);
  if (cg_is_dynamic(array) && (uint64_t)access->proven_high > c->requirement.bytes)
    c->requirement = (cg_shared_requirement){(uint64_t)access->proven_high, array->name};
}

static bool is_proved_safe(const checker *c, const cg_shared_access *access) {
  if (!cg_is_one_array(access->origins))
    return false;
  const cg_ptx_variable *array = c->pointers.arrays.items[cg_get_first_origin(access->origins)];
  uint64_t size = cg_is_dynamic(array) ? c->requirement.bytes : array->size;
  return access->low >= 0 && (uint64_t)access->high <= size;
}

// Clears `origins` in the accesses that need no check of their own: the safe ones, and those that
// are merged into an earlier access of the same block through the same value of a register.
static void select_checked_accesses(checker *c) {
  const cg_graph *graph = c->graph;
  uint32_t *leaders = CG_NEW(graph->arena, uint32_t, graph->register_count); // 1 + a statement
  for (uint32_t position = 0; position < graph->body.count; position++) {
    cg_shared_access *access = &c->accesses[position];
    if (is_proved_safe(c, access))
      access->origins = 0;
    if (access->origins && access->base->kind == CG_OPERAND_REGISTER &&
        !graph->body.items[position].is_guarded) {
      uint32_t *leader = &leaders[access->base->index];
      if (*leader && graph->block_of[*leader - 1] == graph->block_of[position]) {
        cg_shared_access *earlier = &c->accesses[*leader - 1];
        earlier->start = CG_MIN(earlier->start, access->start);
        earlier->end = CG_MAX(earlier->end, access->end);
        access->origins = 0;
      } else {
        *leader = 1 + position;
      }
    }
    for (CG_EACH(reg, graph->writes[position]))
      leaders[*reg] = 0;
  }
}

static const char *get_tag(checker *c, const cg_ptx_operand *operand) {
  cg_origins origins = cg_get_origins(&c->pointers, operand);
  if (!origins || cg_is_one_array(origins))
    return cg_arena_printf(c->editor->arena, "%u", cg_get_first_origin(origins | CG_UNTRACED));
  if (!c->tags[operand->index])
    c->tags[operand->index] = 1 + cg_create_register(c->editor, ".u32");
  return cg_arena_printf(c->editor->arena, "#%u", c->tags[operand->index] - 1);
}

static void update_tag(checker *c, uint32_t position, uint32_t reg) {
  const cg_ptx_statement *statement = &c->graph->body.items[position];
  const cg_ptx_operand *operands = statement->operands, *source = &(cg_ptx_operand){0};
  for (unsigned i = 1; c->pointers.carriers[position] >> i; i++)
    if ((c->pointers.carriers[position] >> i & 1) && cg_get_origins(&c->pointers, &operands[i]))
      source = &operands[i];
  cg_ptx_operand result = cg_make_register_operand(reg);
  const char *guard = cg_format_guard(c->editor, statement), *tag = get_tag(c, &result);
  if (c->pointers.carriers[position] && cg_ptx_has_opcode(statement, "selp") &&
      statement->count == 4)
    cg_emit(c->editor, "%s selp.u32 %s, %s, %s, %s;", guard, tag, get_tag(c, &operands[1]),
            get_tag(c, &operands[2]), cg_format_operand(c->editor, &operands[3]));
  else
    cg_emit(c->editor, "%s mov.u32 %s, %s;", guard, tag, get_tag(c, source));
}

// The first offset at which an access of `length` bytes no longer fits.
static uint32_t emit_limit(cg_editor *editor, const cg_ptx_variable *array, uint64_t length) {
  if (!cg_is_dynamic(array))
    return cg_emit_value(editor, ".u32", "mov.u32", "%" PRIu64,
                         length > array->size ? 0 : array->size - length + 1);
  uint32_t size = cg_emit_value(editor, ".u32", "mov.u32", "%%dynamic_smem_size");
  uint32_t limit = cg_emit_value(editor, ".u32", "sub.s32", "#%u, %" PRIu64, size,
                                 CG_MIN(length - 1, INT32_MAX));
  return cg_emit_value(editor, ".u32", "max.s32", "#%u, 0", limit);
}

static uint32_t emit_is_outside(checker *c, const cg_shared_access *access, uint32_t number,
                                bool is_generic) {
  cg_editor *editor = c->editor;
  const cg_ptx_variable *array = c->pointers.arrays.items[number];
  uint32_t limit = emit_limit(editor, array, (uint64_t)(access->end - access->start));
  if (access->base->kind != CG_OPERAND_REGISTER)
    return cg_emit_value(editor, ".pred", "setp.le.u32", "#%u, %" PRId64, limit, access->start);
  unsigned bits = editor->function->registers.items[access->base->index].type->bits == 64 ? 64 : 32;
  const char *type = bits == 64 ? ".u64" : ".u32";
  uint32_t offset = cg_create_register(editor, type), outside = cg_create_register(editor, ".pred");
  cg_emit(
      editor, "mov%s #%u, %s;", type, offset,
      cg_format_operand(editor, &(cg_ptx_operand){.kind = CG_OPERAND_VARIABLE, .variable = array}));
  uint32_t first =
      is_generic ? cg_emit_value(editor, ".u64", "cvta.shared.u64", "#%u", offset) : offset;
  offset = cg_emit_value(editor, type, bits == 64 ? "sub.s64" : "sub.s32", "#%u, #%u",
                         access->base->index, first);
  offset = cg_emit_value(editor, type, bits == 64 ? "add.s64" : "add.s32", "#%u, %" PRId64, offset,
                         access->start);
  if (bits == 64)
    limit = cg_emit_value(editor, type, "cvt.u64.u32", "#%u", limit);
  cg_emit(editor, "setp.ge%s #%u, #%u, #%u;", type, outside, offset, limit);
  return outside;
}

static void emit_bounds_check(checker *c, uint32_t position, uint32_t origin) {
  const cg_shared_access *access = &c->accesses[position];
  cg_editor *editor = c->editor;
  const cg_ptx_statement *statement = &c->graph->body.items[position];
  bool is_traced = origin != CG_MAX_SHARED_ARRAYS, is_generic = !cg_ptx_get_space(statement);
  if (!is_traced && !c->pointers.escaped)
    return;
  uint32_t number = is_traced ? origin : get_escaped_array(c);
  uint32_t outside = emit_is_outside(c, access, number, is_generic);
  if (access->origins & (access->origins - 1))
    outside = cg_emit_and(
        editor, outside,
        cg_emit_value(editor, ".pred", "setp.eq.u32", "%s, %u", get_tag(c, access->base), origin));
  if (!is_traced && is_generic)
    outside =
        cg_emit_and(editor, outside,
                    cg_emit_value(editor, ".pred", "isspacep.shared", "#%u", access->base->index));
  cg_check check = {cg_arena_printf(editor->arena, "reached outside the shared array %.400s",
                                    c->pointers.arrays.items[number]->name),
                    "size the array for the block that is launched: the source seems to assume at "
                    "most 1024 threads"};
  cg_emit_check(editor, c->checks, cg_emit_and_guard(editor, outside, statement), check);
}

cg_shared_requirement cg_check_shared_bounds(cg_editor *editor, const cg_retile_plan *plan,
                                             cg_checks *checks) {
  cg_graph *graph = cg_build_graph(editor);
  checker c = {.editor = editor,
               .graph = graph,
               .pointers = cg_trace_pointers(graph),
               .tags = CG_NEW(editor->arena, uint32_t, graph->register_count),
               .checks = checks};
  cg_shared_analysis analysis = cg_analyze_shared_accesses(&c.pointers, plan->block);
  c.accesses = analysis.accesses;
  for (uint32_t position = 0; position < graph->body.count; position++)
    refuse_proven_overflow(&c, &c.accesses[position]);
  cg_check_block_size_assumptions(&analysis, plan->block);
  select_checked_accesses(&c);
  cg_take_body(editor);
  for (uint32_t position = 0; position < graph->body.count; position++) {
    for (cg_origins rest = c.accesses[position].origins; rest; rest &= rest - 1)
      emit_bounds_check(&c, position, cg_get_first_origin(rest));
    cg_append_statement(editor, &graph->body.items[position]);
    for (CG_EACH(reg, graph->writes[position]))
      if (c.pointers.of[*reg] && !cg_is_one_array(c.pointers.of[*reg]))
        update_tag(&c, position, *reg);
  }
  return c.requirement;
}
