// Warp operations and barriers. As from sm_70, lanes may meet at different instructions of one
// kind, and a thread that has exited is not waited for.
#include "thread.h"

// The lanes that have met, and the first source operand of each.
typedef struct {
  uint32_t members;
  uint64_t values[CG_WARP_SIZE];
} rendezvous;

// Gives one lane its result.
typedef void collective(sim_thread *thread, const sim_instruction *instruction,
                        const rendezvous *group);

#define COLLECTIVE(name)                                                                           \
  static void name(sim_thread *thread, const sim_instruction *instruction, const rendezvous *group)

// Visits the lanes in a mask.
#define EACH_LANE(lane, mask)                                                                      \
  uint32_t rest = (mask), lane;                                                                    \
  rest && ((lane) = __builtin_ctz(rest), true);                                                    \
  rest &= rest - 1

SIM_STEP(wait_for_warp) {
  (void)instruction;
  thread->state = SIM_AT_WARP_OPERATION;
}

SIM_STEP(wait_for_block) {
  (void)instruction;
  thread->state = SIM_AT_BARRIER;
}

static const sim_instruction *get_blocked_instruction(const sim_thread *thread) {
  return thread->next - 1;
}

static uint32_t find_lanes_with(const rendezvous *group, uint64_t value) {
  uint32_t lanes = 0;
  for (EACH_LANE(lane, group->members))
    lanes |= (uint32_t)(group->values[lane] == value) << lane;
  return lanes;
}

static uint64_t get_own_value(const sim_thread *thread, const rendezvous *group) {
  return group->values[thread->specials[SIM_LANEID]];
}

COLLECTIVE(shuffle) {
  int lane = (int)thread->specials[SIM_LANEID], b = (int)(OPERAND(2) & 31);
  int segment = (int)(OPERAND(3) >> 8 & 31), first = lane & segment;
  int bound = first | ((int)OPERAND(3) & 31 & ~segment);
  const cg_ptx_statement *statement = instruction->statement;
  bool is_up = cg_ptx_has_modifier(statement, ".up");
  int from = is_up                                     ? lane - b
             : cg_ptx_has_modifier(statement, ".down") ? lane + b
             : cg_ptx_has_modifier(statement, ".bfly") ? lane ^ b
                                                       : first | (b & ~segment);
  bool is_in_range = is_up ? from >= bound : from <= bound;
  from = is_in_range ? from : lane;
  OPERAND(0) = group->members >> from & 1 ? group->values[from] : SIM_POISON;
  thread->slots[instruction->paired] = is_in_range;
}

COLLECTIVE(ballot) { OPERAND(0) = find_lanes_with(group, 1); }

COLLECTIVE(vote_any) { OPERAND(0) = find_lanes_with(group, 1) != 0; }

COLLECTIVE(vote_all) { OPERAND(0) = find_lanes_with(group, 0) == 0; }

COLLECTIVE(vote_same) { OPERAND(0) = !find_lanes_with(group, 0) || !find_lanes_with(group, 1); }

COLLECTIVE(match_any) { OPERAND(0) = find_lanes_with(group, get_own_value(thread, group)); }

COLLECTIVE(match_all) {
  bool agree = find_lanes_with(group, get_own_value(thread, group)) == group->members;
  OPERAND(0) = agree ? group->members : 0;
  thread->slots[instruction->paired] = agree;
}

COLLECTIVE(active_mask) { OPERAND(0) = group->members; }

COLLECTIVE(synchronize_only) { (void)thread, (void)instruction, (void)group; }

#define REDUCTION(name, combined)                                                                  \
  COLLECTIVE(name) {                                                                               \
    uint64_t a = group->values[__builtin_ctz(group->members)];                                     \
    for (EACH_LANE(lane, group->members & (group->members - 1))) {                                 \
      uint64_t b = group->values[lane];                                                            \
      a = (combined);                                                                              \
    }                                                                                              \
    OPERAND(0) = a;                                                                                \
  }

REDUCTION(reduce_add, a + b)
REDUCTION(reduce_min, sim_is_less(instruction, a, b) ? a : b)
REDUCTION(reduce_max, sim_is_less(instruction, a, b) ? b : a)
REDUCTION(reduce_and, (a & b))
REDUCTION(reduce_or, a | b)
REDUCTION(reduce_xor, a ^ b)

static bool has_member_mask(const sim_instruction *instruction) {
  return instruction->operation->detail != (void (*)(void))active_mask;
}

static uint32_t get_member_mask(const sim_thread *thread) {
  const sim_instruction *instruction = get_blocked_instruction(thread);
  return OPERAND(instruction->count - 1);
}

static bool is_same_rendezvous(const sim_thread *a, const sim_thread *b) {
  const sim_instruction *x = get_blocked_instruction(a), *y = get_blocked_instruction(b);
  return b->state == SIM_AT_WARP_OPERATION &&
         (has_member_mask(x)
              ? x->operation == y->operation && get_member_mask(a) == get_member_mask(b)
              : x == y);
}

static void complete_rendezvous(sim_thread *lanes, uint32_t members) {
  rendezvous group = {.members = members};
  for (EACH_LANE(lane, members)) {
    const sim_instruction *instruction = get_blocked_instruction(&lanes[lane]);
    bool is_vote = instruction->statement->opcode[0] == 'v';
    group.values[lane] = is_vote ? sim_get_predicate(&lanes[lane], instruction, 1)
                                 : sim_get_integer(&lanes[lane], instruction, 1);
  }
  for (EACH_LANE(lane, members)) {
    const sim_instruction *instruction = get_blocked_instruction(&lanes[lane]);
    ((collective *)instruction->operation->detail)(&lanes[lane], instruction, &group);
    lanes[lane].state = SIM_RUNNING;
  }
}

static bool try_rendezvous(sim_thread *lanes, unsigned count, unsigned first) {
  const sim_thread *thread = &lanes[first];
  bool is_named = has_member_mask(get_blocked_instruction(thread));
  uint32_t expected = is_named ? get_member_mask(thread) : UINT32_MAX, members = 0;
  if (!(expected >> first & 1))
    sim_die("a lane runs %s with a mask that leaves it out",
            get_blocked_instruction(thread)->statement->opcode);
  for (EACH_LANE(lane, expected)) {
    if (lane >= count || lanes[lane].state == SIM_EXITED)
      continue;
    if (is_same_rendezvous(thread, &lanes[lane]))
      members |= 1U << lane;
    else if (is_named)
      return false;
  }
  complete_rendezvous(lanes, members);
  return true;
}

bool sim_release_warp(sim_thread *lanes, unsigned count) {
  bool released = false;
  for (unsigned lane = 0; lane < count; lane++)
    if (lanes[lane].state == SIM_AT_WARP_OPERATION)
      released |= try_rendezvous(lanes, count, lane);
  return released;
}

// bar.sync id [, threads]      bar.red result, id [, threads], predicate
static bool is_reduction(const sim_instruction *instruction) { return instruction->last_type; }

static uint32_t get_barrier_id(const sim_thread *thread) {
  const sim_instruction *instruction = get_blocked_instruction(thread);
  return OPERAND(is_reduction(instruction)) % 16;
}

typedef struct {
  size_t arrived, expected, votes;
} barrier;

static void record_arrival(const sim_thread *thread, barrier *state) {
  const sim_instruction *instruction = get_blocked_instruction(thread);
  state->arrived++;
  if (instruction->count == (is_reduction(instruction) ? 4U : 2U))
    state->expected = (uint32_t)OPERAND(is_reduction(instruction) + 1);
  if (is_reduction(instruction))
    state->votes += sim_get_predicate(thread, instruction, instruction->count - 1);
}

static void release_thread(sim_thread *thread, const barrier *state) {
  const sim_instruction *instruction = get_blocked_instruction(thread);
  thread->state = SIM_RUNNING;
  if (is_reduction(instruction))
    OPERAND(0) = cg_ptx_has_modifier(instruction->statement, ".popc") ? state->votes
                 : cg_ptx_has_modifier(instruction->statement, ".or")
                     ? state->votes > 0
                     : state->votes == state->arrived;
}

bool sim_release_barriers(sim_block *block) {
  sim_thread *end = block->threads + block->thread_count;
  barrier barriers[16] = {0};
  size_t running_count = 0;
  for (sim_thread *thread = block->threads; thread < end; thread++) {
    running_count += thread->state != SIM_EXITED;
    if (thread->state == SIM_AT_BARRIER)
      record_arrival(thread, &barriers[get_barrier_id(thread)]);
  }
  bool released = false;
  for (sim_thread *thread = block->threads; thread < end; thread++) {
    const barrier *state =
        thread->state == SIM_AT_BARRIER ? &barriers[get_barrier_id(thread)] : nullptr;
    if (state && (state->arrived == running_count ||
                  (state->expected && state->arrived >= state->expected))) {
      release_thread(thread, state);
      released = true;
    }
  }
  return released;
}

#define IN_WARP(function) wait_for_warp, (void (*)(void))(function)

// clang-format off
const sim_operation sim_warp_operations[] = {
    {"shfl",        ".sync.up",     "b",  "", IN_WARP(shuffle)},
    {"shfl",        ".sync.down",   "b",  "", IN_WARP(shuffle)},
    {"shfl",        ".sync.bfly",   "b",  "", IN_WARP(shuffle)},
    {"shfl",        ".sync.idx",    "b",  "", IN_WARP(shuffle)},
    {"vote",        ".sync.ballot", "b",  "", IN_WARP(ballot)},
    {"vote",        ".sync.any",    "p",  "", IN_WARP(vote_any)},
    {"vote",        ".sync.all",    "p",  "", IN_WARP(vote_all)},
    {"vote",        ".sync.uni",    "p",  "", IN_WARP(vote_same)},
    {"match",       ".sync.any",    "b",  "", IN_WARP(match_any)},
    {"match",       ".sync.all",    "b",  "", IN_WARP(match_all)},
    {"redux",       ".sync.add",    "us", "", IN_WARP(reduce_add)},
    {"redux",       ".sync.min",    "us", "", IN_WARP(reduce_min)},
    {"redux",       ".sync.max",    "us", "", IN_WARP(reduce_max)},
    {"redux",       ".sync.and",    "b",  "", IN_WARP(reduce_and)},
    {"redux",       ".sync.or",     "b",  "", IN_WARP(reduce_or)},
    {"redux",       ".sync.xor",    "b",  "", IN_WARP(reduce_xor)},
    {"activemask",  "",             "b",  "", IN_WARP(active_mask)},
    {"bar",         ".warp.sync",   "",   "", IN_WARP(synchronize_only)},
    {"bar barrier", ".sync",        "",   ".cta .aligned",                wait_for_block, nullptr},
    {"bar barrier", ".red",         "up", ".cta .aligned .popc .and .or", wait_for_block, nullptr},
    {0},
};
// clang-format on
