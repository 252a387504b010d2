// Warp operations and counting barriers for virtual threads.
//
// The hardware does not wait for an exited lane. A lane whose virtual thread has returned is still
// running, so a warp operation must remove it from its mask to avoid a deadlock.
#include "retile/transform/virtual_threads.h"

static const cg_ptx_operand *get_mask(const cg_ptx_statement *statement) {
  return &statement->operands[statement->count - 1];
}

static cg_ptx_statement copy_with_mask(cg_editor *editor, const cg_ptx_statement *statement,
                                       uint32_t mask) {
  cg_ptx_statement copy = cg_copy_statement(editor->arena, statement);
  copy.operands[copy.count - 1] = cg_make_register_operand(mask);
  return copy;
}

static uint32_t emit_ballot(cg_editor *editor, uint32_t predicate) {
  return cg_emit_value(editor, ".b32", "vote.sync.ballot.b32", "#%u, -1", predicate);
}

static uint32_t emit_intersection(cg_editor *editor, uint32_t a, uint32_t b) {
  return cg_emit_value(editor, ".b32", "and.b32", "#%u, #%u", a, b);
}

static void emit_branch_unless_subset(cg_editor *editor, uint32_t lanes, uint32_t others,
                                      uint32_t label) {
  uint32_t differ = cg_emit_value(editor, ".pred", "setp.ne.b32", "#%u, #%u", lanes,
                                  emit_intersection(editor, lanes, others));
  cg_emit(editor, "@#%u bra ^%u;", differ, label);
}

typedef struct {
  uint32_t waiting;   // lanes that are at a warp operation, not at the rendezvous
  uint32_t same_mask; // lanes that gave this lane's mask
} lane_status;

// All lanes of the warp execute this, from different addresses: from sm_70 on, instructions of the
// same kind and mask synchronize with each other.
static lane_status emit_lane_poll(cg_editor *editor, bool is_waiting, uint32_t mask) {
  uint32_t answer = cg_emit_value(editor, ".pred", "mov.pred", "%d", is_waiting ? -1 : 0);
  uint32_t waiting = emit_ballot(editor, answer);
  return (lane_status){waiting,
                       cg_emit_value(editor, ".b32", "match.any.sync.b32", "#%u, -1", mask)};
}

void cg_emit_warp_operation(cg_editor *editor, const cg_retile_plan *plan,
                            const cg_ptx_statement *statement) {
  uint32_t mask = cg_emit_value(editor, ".b32", "mov.b32", "%s",
                                cg_format_operand(editor, get_mask(statement)));
  uint32_t active_lanes = cg_create_register(editor, ".b32");
  cg_emit(editor, "activemask.b32 #%u;", active_lanes);
  // Before sm_70, the lanes that take part have to arrive together.
  if (!plan->has_independent_lanes) {
    cg_ptx_statement masked =
        copy_with_mask(editor, statement, emit_intersection(editor, mask, active_lanes));
    cg_append_statement(editor, &masked);
    return;
  }
  uint32_t wait = cg_create_label(editor), done = cg_create_label(editor);
  emit_branch_unless_subset(editor, mask, active_lanes, wait);
  cg_append_statement(editor, statement);
  cg_emit(editor, "bra ^%u;", done);

  cg_emit_label(editor, wait);
  lane_status status = emit_lane_poll(editor, true, mask);
  uint32_t members = emit_intersection(editor, mask, status.waiting);
  emit_branch_unless_subset(editor, members, status.same_mask, wait);
  cg_ptx_statement masked = copy_with_mask(editor, statement, members);
  cg_append_statement(editor, &masked);
  cg_emit_label(editor, done);
}

void cg_emit_warp_rendezvous(cg_editor *editor, const cg_retile_plan *plan) {
  if (!plan->has_independent_lanes)
    return;
  uint32_t retry = cg_create_label(editor), no_mask = cg_emit_value(editor, ".b32", "mov.b32", "0");
  cg_emit_label(editor, retry);
  lane_status status = emit_lane_poll(editor, false, no_mask);
  // Both results are used, so that ptxas cannot eliminate the match.
  uint32_t others = cg_emit_value(editor, ".b32", "not.b32", "#%u", status.same_mask);
  uint32_t waiting = emit_intersection(editor, status.waiting, others);
  cg_emit(editor, "@#%u bra ^%u;", cg_emit_value(editor, ".pred", "setp.ne.b32", "#%u, 0", waiting),
          retry);
}

void cg_emit_for_active_lanes(cg_editor *editor, const cg_ptx_statement *statement,
                              uint32_t is_active) {
  uint32_t members =
      cg_emit_value(editor, ".b32", "and.b32", "#%u, %s", emit_ballot(editor, is_active),
                    cg_format_operand(editor, get_mask(statement)));
  cg_ptx_statement masked = copy_with_mask(editor, statement, members);
  masked.is_guarded = true;
  masked.guard = is_active;
  cg_append_statement(editor, &masked);
}

// `and` counts the threads that vote against.
uint32_t cg_emit_vote(cg_editor *editor, const cg_ptx_statement *barrier) {
  cg_ptx_operand predicate = barrier->operands[2];
  bool counts_true = !predicate.negated != cg_ptx_has_modifier(barrier, ".and");
  predicate.negated = 0;
  return cg_emit_value(editor, ".u32", "selp.u32", "%d, %d, %s", counts_true, !counts_true,
                       cg_format_operand(editor, &predicate));
}

// A barrier counts one bit from each thread, so the sum takes one barrier for each binary digit.
uint32_t cg_emit_block_sum(cg_editor *editor, uint32_t count, uint32_t maximum) {
  uint32_t sum = cg_emit_value(editor, ".u32", "mov.u32", "0");
  for (uint32_t weight = 1; weight <= maximum; weight *= 2) {
    uint32_t digit = cg_emit_value(editor, ".u32", "and.b32", "#%u, %u", count, weight);
    uint32_t is_set = cg_emit_value(editor, ".pred", "setp.ne.u32", "#%u, 0", digit);
    uint32_t threads = cg_emit_value(editor, ".u32", "bar.red.popc.u32", "0, #%u", is_set);
    sum = cg_emit_value(editor, ".u32", "mad.lo.u32", "#%u, %u, #%u", threads, weight, sum);
  }
  return sum;
}

void cg_emit_vote_result(cg_editor *editor, const cg_ptx_statement *barrier, uint32_t sum) {
  const char *result = cg_format_operand(editor, &barrier->operands[0]);
  if (cg_ptx_has_modifier(barrier, ".popc"))
    cg_emit(editor, "mov.u32 %s, #%u;", result, sum);
  else
    cg_emit(editor, "setp.%s.u32 %s, #%u, 0;", cg_ptx_has_modifier(barrier, ".and") ? "eq" : "ne",
            result, sum);
}
