// Post-dominators, by Cooper, Harvey and Kennedy's "A Simple, Fast Dominance Algorithm" on the
// reversed graph. Its root is one more block, which follows every goal.
#include "ptx/graph.h"

typedef struct {
  const cg_graph *graph;
  cg_path_target target;
  uint32_t root;
  cg_index_list order;       // postorder of the reversed graph
  uint32_t *postorder_index; // the position in `order`
  uint32_t *dominator;       // the current estimate, or CG_NO_INDEX
} search;

static bool is_target(const search *s, uint32_t block) {
  const cg_block *b = &s->graph->blocks.items[block];
  return s->target == CG_TO_BARRIER ? b->is_barrier : b->is_return;
}

// Iterative, because the calling thread may have a small stack.
static void build_postorder(search *s, uint32_t target, bool *is_seen, uint32_t *edges_done,
                            cg_index_list *path) {
  cg_arena *arena = s->graph->arena;
  CG_PUSH(arena, *path, target);
  while (path->count) {
    uint32_t block = path->items[path->count - 1];
    const cg_index_list *previous = &s->graph->blocks.items[block].previous;
    if (edges_done[block] == previous->count) {
      s->postorder_index[block] = s->order.count;
      CG_PUSH(arena, s->order, block);
      path->count--;
      continue;
    }
    uint32_t before = previous->items[edges_done[block]++];
    if (!is_seen[before] && !is_target(s, before))
      CG_PUSH(arena, *path, before);
    is_seen[before] = true;
  }
}

static uint32_t intersect_dominators(const search *s, uint32_t a, uint32_t b) {
  while (a != b) {
    cg_arena_count_steps(s->graph->arena, 1);
    if (s->postorder_index[a] < s->postorder_index[b])
      a = s->dominator[a];
    else
      b = s->dominator[b];
  }
  return a;
}

static bool update_dominator(search *s, uint32_t block) {
  uint32_t dominator = CG_NO_INDEX;
  if (is_target(s, block))
    dominator = s->root;
  else
    for (CG_EACH(next, s->graph->blocks.items[block].next))
      if (s->dominator[*next] != CG_NO_INDEX)
        dominator = dominator == CG_NO_INDEX ? *next : intersect_dominators(s, dominator, *next);
  bool changed = dominator != s->dominator[block];
  s->dominator[block] = dominator;
  return changed;
}

cg_join *cg_find_joins(const cg_graph *graph, cg_path_target target) {
  cg_arena *arena = graph->arena;
  uint32_t count = graph->blocks.count;
  search s = {.graph = graph,
              .target = target,
              .root = count,
              .postorder_index = CG_NEW(arena, uint32_t, count + 1),
              .dominator = CG_NEW(arena, uint32_t, count)};
  bool *is_seen = CG_NEW(arena, bool, count);
  uint32_t *edges_done = CG_NEW(arena, uint32_t, count);
  cg_index_list path = {0};
  for (uint32_t block = 0; block < count; block++) {
    s.dominator[block] = CG_NO_INDEX;
    if (is_target(&s, block))
      build_postorder(&s, block, is_seen, edges_done, &path);
  }
  s.postorder_index[s.root] = count;
  for (bool changed = true; changed; cg_arena_count_steps(arena, count)) {
    changed = false;
    for (uint32_t i = s.order.count; i--;)
      changed |= update_dominator(&s, s.order.items[i]);
  }
  cg_join *joins = CG_NEW(arena, cg_join, count);
  for (uint32_t block = 0; block < count; block++) {
    uint32_t dominator = s.dominator[block];
    joins[block] =
        (cg_join){dominator == s.root ? CG_NO_INDEX : dominator, dominator != CG_NO_INDEX};
  }
  return joins;
}

cg_index_list *cg_find_control_dependences(const cg_graph *graph, const cg_join *joins) {
  cg_index_list *dependences = CG_NEW(graph->arena, cg_index_list, graph->blocks.count);
  for (uint32_t branch = 0; branch < graph->blocks.count; branch++)
    if (graph->blocks.items[branch].next.count > 1)
      for (CG_EACH(next, graph->blocks.items[branch].next))
        for (uint32_t b = *next; b != joins[branch].block && b != CG_NO_INDEX; b = joins[b].block)
          CG_PUSH(graph->arena, dependences[b], branch);
  return dependences;
}
