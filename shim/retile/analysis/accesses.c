// Finds each shared-memory access, and the range of offsets that it touches.
#include "retile/analysis/usage.h"

static cg_origins get_access_origins(const cg_pointers *pointers, const cg_ptx_statement *statement,
                                     const cg_ptx_operand *base) {
  cg_ptx_space space = cg_ptx_get_space(statement);
  cg_origins origins = cg_get_origins(pointers, base);
  if (!cg_ptx_has_opcode(statement, "ld ldu st atom red") || (space && space != CG_SPACE_SHARED))
    return 0;
  if (origins || (pointers->escaped && base->kind == CG_OPERAND_REGISTER))
    return origins ? origins : CG_UNTRACED;
  if (space == CG_SPACE_SHARED)
    cg_refuse_ambiguous_pointer(pointers->graph->arena);
  return 0;
}

static cg_shared_access decode_access(const cg_pointers *pointers,
                                      const cg_ptx_statement *statement) {
  const cg_ptx_operand *address = cg_ptx_get_address(statement);
  cg_origins origins = address ? get_access_origins(pointers, statement, address->items) : 0;
  if (!origins)
    return (cg_shared_access){0};
  uint32_t size = cg_ptx_get_access_size(statement);
  if (!size || address->value < INT32_MIN || address->value > INT32_MAX)
    cg_arena_throw(pointers->graph->arena, "the kernel's %s%s cannot be checked", statement->opcode,
                   statement->modifiers);
  return (cg_shared_access){.origins = origins,
                            .base = address->items,
                            .start = address->value,
                            .end = address->value + size,
                            .is_store = cg_ptx_has_opcode(statement, "st"),
                            .is_atomic = cg_ptx_has_opcode(statement, "atom red")};
}

static int64_t saturate_to_int64(__int128 value) {
  return (int64_t)CG_MAX(CG_MIN(value, INT64_MAX), INT64_MIN);
}

static void record_access(void *context, const cg_trace_event *event) {
  const cg_shared_analysis *analysis = context;
  cg_shared_access *access = &analysis->accesses[event->position];
  access->low = CG_MIN(access->low, saturate_to_int64(event->value.low + access->start));
  access->high = CG_MAX(access->high, saturate_to_int64(event->value.high + access->end));
  if (event->is_certain) {
    access->proven_low =
        CG_MIN(access->proven_low, saturate_to_int64(event->value.high + access->start));
    access->proven_high =
        CG_MAX(access->proven_high, saturate_to_int64(event->value.low + access->end));
  }
  cg_record_usage(analysis->usage, event);
}

cg_shared_analysis cg_analyze_shared_accesses(const cg_pointers *pointers, cg_dim3 block) {
  const cg_graph *graph = pointers->graph;
  cg_shared_access *accesses = CG_NEW(graph->arena, cg_shared_access, graph->body.count);
  const cg_ptx_operand **probes = CG_NEW(graph->arena, const cg_ptx_operand *, graph->body.count);
  bool has_probes = false;
  for (uint32_t position = 0; position < graph->body.count; position++) {
    accesses[position] = decode_access(pointers, &graph->body.items[position]);
    if (cg_is_one_array(accesses[position].origins)) {
      probes[position] = accesses[position].base;
      has_probes = true;
    }
  }
  cg_shared_analysis analysis = {.pointers = pointers, .accesses = accesses};
  if (!has_probes)
    return analysis;
  cg_find_consumers(graph, accesses, probes);
  analysis.tracer = cg_create_tracer(pointers, probes);
  // What an incomplete trace has recorded stays valid: it only widens the ranges.
  for (cg_trace_precision precision = 0; precision <= CG_TRACE_BLOCK; precision++) {
    analysis.usage = cg_create_usage(&analysis);
    if (cg_trace_block(analysis.tracer, block, precision, record_access, &analysis)) {
      analysis.usage = precision == CG_TRACE_BLOCK ? nullptr : analysis.usage;
      return analysis;
    }
  }
  analysis.usage = nullptr;
  for (uint32_t position = 0; position < graph->body.count; position++) {
    accesses[position].low = INT64_MIN;
    accesses[position].high = INT64_MAX;
  }
  return analysis;
}
