#include "guard/launch_record.h"

#include "base/demangle.h"
#include "diagnose/findings.h"
#include "driver/errors.h"
#include "repair/inexact.h"
#include "state/callers.h"
#include "state/exit.h"
#include "state/process.h"

// A legal launch from a late destructor fails only because its kernel has been unloaded.
static bool is_late_launch(const cg_diagnosis *d) { return !d->verdict.count && cg_is_exiting(); }

static cg_level get_failure_level(const cg_diagnosis *d) {
  return is_late_launch(d) ? CG_LEVEL_INFO : cg_get_failure_level(d->launch->caller);
}

cg_finding_key cg_make_launch_key(const cg_diagnosis *d, int error, const cg_repair_plan *plan) {
  return (cg_finding_key){.rule = cg_get_primary_rule(d),
                          .level = plan ? CG_LEVEL_WARNING : get_failure_level(d),
                          .action = plan ? plan->action : CG_ACTION_FAILED,
                          .kernel = d->name,
                          .shape = &d->launch->shape,
                          .error_code = plan ? 0 : error};
}

static cg_finding build_finding(const cg_diagnosis *d, cg_finding_key key, cg_message *cause,
                                cg_message *fix) {
  if (d->device) {
    cg_explain_verdict(&d->launch->shape, d->device, &d->limits, &d->verdict, cause, fix);
  } else {
    cg_message_set(cause, "CUDA rejected the launch, and this thread has no current context");
    cg_message_set(fix, "make the kernel's context current on this thread");
  }
  return (cg_finding){.key = key,
                      .device = d->device,
                      .verdict = &d->verdict,
                      .cause = cause->text,
                      .fix = fix->text};
}

static void suggest_retile(const cg_diagnosis *d, cg_message *fix) {
  cg_message why;
  cg_retile_feasibility feasibility = cg_can_retile(d, &why);
  if (feasibility == CG_RETILE_POSSIBLE)
    cg_message_add(fix, ", or rerun with CUDAGUARD_REPAIR=retile");
  else if (feasibility == CG_RETILE_UNKNOWN)
    cg_message_add(fix, "; CUDAGUARD_REPAIR=retile may run it as written");
}

// The fix for a launch that exceeds no limit; NULL if there is no evidence for one.
static const char *get_unexplained_advice(const cg_diagnosis *d, int error) {
  if (!d->launch->function && !d->launch->host)
    return "the kernel's handle is null: check the calls that load it and look it up";
  return is_late_launch(d)
             ? "the program is exiting, and CUDA has shut down: launch before main returns"
             : cg_get_error_advice(error);
}

void cg_report_launch_failure(cg_counter *counter, const cg_diagnosis *d, int error,
                              cg_message *refusal) {
  cg_message cause, fix;
  cg_finding finding = build_finding(d, cg_make_launch_key(d, error, nullptr), &cause, &fix);
  const char *advice = d->verdict.count ? nullptr : get_unexplained_advice(d, error);
  if (advice)
    cg_message_set(&fix, "%s", advice);
  if (cg_get_config()->repair != CG_REPAIR_RETILE)
    suggest_retile(d, &fix);
  if (refusal) {
    cg_demangle_words(refusal);
    finding.refusal = refusal->text;
  }
  finding.driver_log = d->launch->driver_log;
  cg_set_finding_error(&finding, d->launch->caller);
  cg_report_finding(counter, &finding);
}

void cg_report_launch_repair(cg_counter *counter, const cg_diagnosis *d,
                             const cg_repair_plan *plan) {
  cg_message cause, fix;
  cg_finding finding = build_finding(d, cg_make_launch_key(d, 0, plan), &cause, &fix);
  finding.ran_as = &plan->shape;
  if (plan->action != CG_ACTION_RETILED) {
    finding.assumes = plan->action == CG_ACTION_CLAMPED ? CG_CLAMP_ASSUMES : CG_RESHAPE_ASSUMES;
    finding.threads_dropped = cg_count_dropped_threads(&d->launch->shape, &plan->shape);
  }
  cg_report_finding(counter, &finding);
}
