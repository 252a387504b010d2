#include "guard/graph.h"

#include "driver/graph.h"
#include "guard/guard.h"
#include "repair/variants.h"
#include "state/graphs.h"

static void add_node(void *executable, cg_kernel_node *node) {
  if (cg_get_config()->repair == CG_REPAIR_RETILE)
    cg_restore_original_node(node);
  cg_add_graph_kernel(executable, (cg_graph_kernel){cg_make_launch_from_node(node).function,
                                                    node->grid, node->block});
}

void cg_record_graph_kernels(void *executable, void *graph) {
  cg_track_graph(executable);
  if (!cg_visit_kernel_nodes(graph, add_node, executable))
    cg_mark_graph_incomplete(executable);
}

typedef struct {
  int error;
  const void *caller;
  bool found;
} rejected_graph;

static void explain_node(void *context, cg_kernel_node *node) {
  rejected_graph *graph = context;
  cg_launch launch = cg_make_launch_from_node(node);
  launch.caller = graph->caller;
  cg_diagnosis d;
  cg_diagnose_launch(&launch, 0, &d);
  cg_rule rule = cg_get_primary_rule(&d);
  cg_release_diagnosis(&d);
  // A node's cluster is an attribute that was not read, so that rule cannot be judged here.
  if (rule != CG_RULE_UNEXPLAINED && rule != CG_RULE_CLUSTER) {
    graph->found = true;
    cg_handle_failed_launch(&launch, graph->error, 0);
  }
}

bool cg_diagnose_graph(void *graph, int error, const void *caller) {
  rejected_graph rejected = {.error = error, .caller = caller};
  cg_visit_kernel_nodes(graph, explain_node, &rejected);
  return rejected.found;
}
