#include "report/details.h"

#include <stdlib.h>
#include <string.h>

#include "base/demangle.h"
#include "base/escape.h"

enum { MAX_SUSPECTS = 32 };

typedef struct cg_details_block {
  struct cg_details_block *next;
  uint64_t data[];
} block;

cg_resolved_site cg_resolve_key_site(const cg_finding_key *key) {
  if (key->has_no_site)
    return (cg_resolved_site){0};
  return cg_resolve_site(key->site.stack || key->site.python ? key->site : cg_capture_site(),
                         key->kernel);
}

static void *allocate_block(cg_finding_details *details, size_t size) {
  block *added = size ? calloc(1, sizeof *added + size) : nullptr;
  details->is_incomplete |= size && !added;
  if (!added)
    return nullptr;
  added->next = details->blocks;
  details->blocks = added;
  return added->data;
}

static void *copy_bytes(cg_finding_details *details, const void *bytes, size_t size) {
  void *copy = bytes ? allocate_block(details, size) : nullptr;
  return copy ? memcpy(copy, bytes, size) : nullptr;
}

// An empty string becomes NULL. One byte past the truncated length is kept, to mark a truncation.
static const char *copy_string(cg_finding_details *details, const char *string) {
  size_t size = string && *string ? cg_get_truncated_length(string) + 1 : 0;
  char *copy = size ? allocate_block(details, size + 1) : nullptr;
  return copy ? memcpy(copy, string, size) : nullptr;
}

static const char *copy_demangled(cg_finding_details *details, const char *symbol) {
  char *name = symbol ? cg_demangle_name(symbol) : nullptr;
  details->is_incomplete |= symbol && !name;
  const char *copy = copy_string(details, name);
  free(name);
  return copy;
}

static void copy_suspects(cg_finding_details *details, cg_finding *finding) {
  size_t count = CG_MIN(finding->suspect_count, MAX_SUSPECTS);
  cg_suspect *suspects = copy_bytes(details, finding->suspects, count * sizeof *suspects);
  cg_resolved_site *sites = allocate_block(details, count * sizeof *sites);
  for (size_t i = 0; suspects && sites && i < count; i++) {
    sites[i] = cg_resolve_site(suspects[i].site, suspects[i].kernel);
    suspects[i].kernel = copy_demangled(details, suspects[i].kernel);
    suspects[i].evidence = copy_string(details, suspects[i].evidence);
  }
  details->omitted_suspect_count = finding->suspect_count - count;
  details->suspect_sites = sites;
  finding->suspects = suspects;
  finding->suspect_count = count;
}

static void copy_history(cg_finding_details *details, cg_finding *finding) {
  size_t count = finding->history_count;
  cg_history_step *steps = copy_bytes(details, finding->history, count * sizeof *steps);
  cg_resolved_site *sites = allocate_block(details, count * sizeof *sites);
  for (size_t i = 0; steps && sites && i < count; i++) {
    sites[i] = cg_resolve_site(steps[i].site, steps[i].kernel);
    steps[i].kernel = copy_demangled(details, steps[i].kernel);
    steps[i].description = copy_string(details, steps[i].description);
  }
  details->history_sites = sites;
  finding->history = steps;
}

static void copy_members(cg_finding_details *details, cg_finding *finding) {
  const char **strings[] = {&finding->key.call,   &finding->key.target,      &finding->cause,
                            &finding->fix,        &finding->error_name,      &finding->error_text,
                            &finding->driver_log, &finding->refusal,         &finding->assumes,
                            &finding->file,       &finding->argument.problem};
  for (size_t i = 0; i < CG_COUNT(strings); i++)
    *strings[i] = copy_string(details, *strings[i]);
  finding->key.kernel = copy_demangled(details, finding->key.kernel);
  finding->key.shape = copy_bytes(details, finding->key.shape, sizeof(cg_shape));
  finding->ran_as = copy_bytes(details, finding->ran_as, sizeof(cg_shape));
  finding->device = copy_bytes(details, finding->device, sizeof(cg_device));
  finding->verdict = copy_bytes(details, finding->verdict, sizeof(cg_verdict));
  copy_suspects(details, finding);
  copy_history(details, finding);
}

cg_finding_details *cg_create_details(const cg_finding *finding, cg_resolved_site site) {
  cg_finding_details *details = malloc(sizeof *details);
  if (!details)
    return nullptr;
  *details = (cg_finding_details){.finding = *finding, .site = site};
  copy_members(details, &details->finding);
  if (!details->is_incomplete)
    return details;
  cg_free_details(details);
  return nullptr;
}

void cg_free_details(cg_finding_details *details) {
  for (block *next, *current = details ? details->blocks : nullptr; current; current = next) {
    next = current->next;
    free(current);
  }
  free(details);
}
