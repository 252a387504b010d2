// A host for the reporter. Each argument is a step, NAME or NAME=VALUE, from the table below.
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <syslog.h>
#include <unistd.h>

#include "cudaguard.h"
#include "faults.h"
#include "report/status.h"
#include "sample.h"
#include "state/exit.h"

#define REQUIRE(condition) ((condition) ? (void)0 : fail_test(#condition))
#define STEP(name) static void name(__attribute__((unused)) const char *value)

static const char *kernel = SAMPLE_KERNEL;
static _Atomic uint64_t failures;
static atomic_bool is_stopping;

[[noreturn]] static void fail_test(const char *condition) {
  dprintf(STDOUT_FILENO, "failed: %s\n", condition);
  _exit(99);
}

static uint64_t parse_count(const char *value) { return *value ? strtoull(value, nullptr, 10) : 1; }

static void fail_once(const char *name, uint64_t grid_x) {
  errno = EDOM;
  sample_fail(name, (uint32_t)grid_x);
  REQUIRE(errno == EDOM);
  failures++;
}

static void fail_numbered(uint64_t index) {
  char name[32];
  snprintf(name, sizeof name, "_Z8k%07" PRIu64 "Pf", index);
  fail_once(name, 1);
}

STEP(start) { cg_start_reporting(); }
STEP(finish) { cg_finish_reporting(&(cg_totals){failures + 2, failures, 0, 0}); }
STEP(set_kernel) { kernel = value; }

STEP(fail) {
  for (uint64_t left = parse_count(value); left > 0; left--)
    fail_once(kernel, 1);
}

STEP(shapes) {
  for (uint64_t i = 1, count = parse_count(value); i <= count; i++)
    fail_once(kernel, i);
}

STEP(kernels) {
  for (uint64_t i = 0, count = parse_count(value); i < count; i++)
    fail_numbered(i);
}

STEP(trace) {
  for (uint64_t i = 1, count = parse_count(value); i <= count; i++) {
    cg_shape shape = sample_shape((uint32_t)i);
    cg_report_launch(kernel, &shape, &sample_device, 0);
  }
}

STEP(clamp) {
  cg_shape shape = sample_shape(1), ran_as = {.grid = {1, 1, 1}, .block = {32, 32, 1}};
  cg_finding finding = sample_finding(kernel, &shape);
  finding.key = (cg_finding_key){CG_RULE_BLOCK_THREADS, CG_LEVEL_WARNING, CG_ACTION_CLAMPED,
                                 .kernel = kernel, .shape = &shape};
  finding.error_name = finding.error_text = nullptr;
  finding.ran_as = &ran_as;
  finding.assumes = "the kernel has a grid-stride loop";
  finding.threads_dropped = 3072;
  sample_report(&finding);
}

STEP(huge_shared) {
  cg_shape shape = {.grid = {1, 1, 1}, .block = {1, 1, 1}, .shared_bytes = (uint64_t)-4};
  cg_finding finding = sample_finding(kernel, &shape);
  finding.refusal = "-5";
  sample_report(&finding);
}

STEP(target) {
  cg_shape shape = sample_shape(1);
  cg_finding finding = {.key = {CG_RULE_REGISTERS, CG_LEVEL_WARNING, .kernel = kernel,
                                .target = "jetson-nano", .shape = &shape}};
  for (uint64_t left = parse_count(value); left > 0; left--)
    sample_report(&finding);
}

STEP(fault) {
  const cg_suspect suspects[] = {{"_Z5scalePf", {8, 1, 1}, {256, 1, 1}, .in_graph = true},
                                 {"fill", {1, 1, 1}, {32, 1, 1}, .in_graph = false}};
  sample_report(&(cg_finding){.key = {CG_RULE_KERNEL_FAULT, CG_LEVEL_ERROR, CG_ACTION_FAILED,
                                      .call = "cudaMemcpy", .error_code = 700},
                              .suspects = suspects,
                              .suspect_count = CG_COUNT(suspects)});
}

static CG_NOINLINE cg_site save_site(void) {
  return (cg_site){cg_capture_stack(), cg_capture_python_location()};
}

STEP(likely_fault) {
  const cg_suspect suspect = {
      "fill", {1, 1, 1}, {32, 1, 1}, .site = save_site(), .evidence = "argument 1 is null"};
  sample_report(&(cg_finding){
      .key = {CG_RULE_KERNEL_FAULT, CG_LEVEL_ERROR, CG_ACTION_FAILED, .kernel = "fill"},
      .argument = {true, 1, "null"},
      .driver_log = "bad address",
      .elapsed_milliseconds = 1500,
      .suspects = &suspect,
      .suspect_count = 1,
      .certain = *value});
}

STEP(history) {
  const cg_history_step history[] = {{.description = "allocated"},
                                     {"written by", "_Z5scalePf", save_site()}};
  sample_report(&(cg_finding){.key = {CG_RULE_ZERO_OUTPUT, CG_LEVEL_WARNING},
                              .history = history,
                              .history_count = CG_COUNT(history)});
}

STEP(finish_with_faults) {
  cg_finish_reporting(&(cg_totals){.launches = 1, .faults = parse_count(value)});
}

STEP(allocation) {
  sample_report(&(cg_finding){.key = {CG_RULE_CALL_FAILED, CG_LEVEL_INFO, CG_ACTION_FAILED,
                                      .call = "cudaMalloc", .error_code = 2},
                              .bytes = 1ULL << 40});
}

static void *fail_in_thread(void *count) {
  for (uint64_t i = 0; i < parse_count(count); i++) {
    fail_once(kernel, 1 + i % 40);
    fail_numbered(i % 600);
  }
  return nullptr;
}

STEP(threads) {
  pthread_t thread[64];
  for (size_t i = 0; i < CG_COUNT(thread); i++)
    REQUIRE(pthread_create(&thread[i], nullptr, fail_in_thread, (void *)value) == 0);
  for (size_t i = 0; i < CG_COUNT(thread); i++)
    pthread_join(thread[i], nullptr);
}

static void *fail_once_in_thread(void *cancelled) {
  if (cancelled)
    pthread_cancel(pthread_self());
  fail("1");
  return nullptr;
}

static void run_thread(size_t stack_size, void *cancelled) {
  pthread_t thread;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, CG_MAX(stack_size, (size_t)PTHREAD_STACK_MIN));
  REQUIRE(pthread_create(&thread, &attributes, fail_once_in_thread, cancelled) == 0);
  pthread_join(thread, nullptr);
}

STEP(small_stack) { run_thread(parse_count(value), nullptr); }
STEP(cancelled) { run_thread(1 << 20, &failures); }

static void *log_until_stopped(void *unused) {
  for (uint64_t i = 0; !is_stopping; i++) {
    fail_numbered(i % 400);
    trace("1");
  }
  return unused;
}

STEP(forks) {
  for (uint64_t left = parse_count(value); left > 0; left--) {
    pid_t child = fork();
    if (child == 0) {
      REQUIRE(!cg_has_unrepaired_error());
      failures = 0;
      fail("3");
      finish("");
      _exit(0);
    }
    int status;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
  }
}

STEP(busy_forks) {
  pthread_t thread;
  REQUIRE(pthread_create(&thread, nullptr, log_until_stopped, nullptr) == 0);
  forks(value);
  is_stopping = true;
  pthread_join(thread, nullptr);
}

static void finish_in_handler(int signal) {
  (void)signal;
  finish("");
  _exit(0);
}

// As a program does that calls exit on Ctrl-C.
STEP(exit_on_alarm) {
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = finish_in_handler}, nullptr);
  ualarm((useconds_t)parse_count(value), 0);
  log_until_stopped(nullptr);
}

STEP(close_descriptors) {
  for (int fd = (int)parse_count(value); fd < 256; fd++)
    close(fd);
}

// Fills the lowest descriptors with empty files of the host's own.
STEP(open_files) {
  for (int i = 0; i < 8; i++) {
    char name[16];
    snprintf(name, sizeof name, "own%d", i);
    REQUIRE(open(name, O_WRONLY | O_CREAT | (*value ? O_CLOEXEC : 0), 0600) >= 0);
  }
}

static int create_file(const char *path) {
  int fd = open(path, O_WRONLY | O_CREAT, 0600);
  REQUIRE(fd >= 0);
  return fd;
}

STEP(redirect) { REQUIRE(dup2(create_file(value), STDERR_FILENO) >= 0); }

STEP(redirect_dup2) {
  int fd = create_file(value);
  REQUIRE(dup2(fd, STDERR_FILENO) >= 0 && close(fd) == 0);
}

STEP(redirect_dup3) {
  int fd = create_file(value);
  REQUIRE(dup3(fd, STDERR_FILENO, O_CLOEXEC) >= 0 && close(fd) == 0);
}

STEP(redirect_dup) {
  int fd = create_file(value);
  REQUIRE(close(STDERR_FILENO) == 0 && dup(fd) == STDERR_FILENO && close(fd) == 0);
}

// As Python's subprocess does.
STEP(redirect_in_vfork_child) {
  int fd = create_file(value), status;
  pid_t child = vfork(); // NOLINT(*vfork*,*unsafe-functions,cert-*)
  if (child == 0)
    _exit(dup2(fd, STDERR_FILENO) < 0); // NOLINT(*Vfork*)
  REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

STEP(enable_exit_report) { cg_enable_exit_report(); }

static void print_callback_name(void) { puts("exit callback"); }
STEP(exit_callback) { cg_register_exit_callback(print_callback_name); }

static void exit_immediately(int signal) { _exit(signal - SIGALRM); }

// The handler often interrupts malloc, which holds its lock once a second thread has existed.
STEP(exit_during_malloc) {
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = exit_immediately}, nullptr);
  ualarm(2000, 0);
  faults_forbid_allocations();
  for (;;)
    malloc_trim(0);
}

STEP(reopen) { REQUIRE(freopen(value, "w", stderr)); }

STEP(keep_streams_from_children) {
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
    fcntl(fd, F_SETFD, FD_CLOEXEC);
}

STEP(limit_files) {
  struct rlimit limit = {parse_count(value), parse_count(value)};
  REQUIRE(setrlimit(RLIMIT_FSIZE, &limit) == 0);
}

STEP(limit_descriptors) { REQUIRE(setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, 3}) == 0); }

STEP(check_untouched) {
  sigset_t blocked, pending;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  sigemptyset(&pending); // the kernel fills only its start
  sigpending(&pending);
  REQUIRE(!sigismember(&blocked, SIGPIPE) && !sigismember(&blocked, SIGXFSZ));
  REQUIRE(sigisemptyset(&pending));
  REQUIRE(!(fcntl(STDERR_FILENO, F_GETFL) & O_NONBLOCK));
}

// Lets the test act between two steps.
STEP(pause_for_test) {
  char byte;
  REQUIRE(write(STDOUT_FILENO, "paused\n", 7) == 7 && read(STDIN_FILENO, &byte, 1) == 1);
}

static void print_finding(const cudaguard_finding *finding, void *context) {
  printf("%s %s %s %s %d %" PRIu64 " %s|%s\n", (const char *)context, finding->level, finding->rule,
         finding->action, finding->error_code, finding->count, finding->kernel, finding->json);
}

STEP(callback) { cudaguard_set_callback(*value ? print_finding : nullptr, (void *)value); }
STEP(visit) { cudaguard_visit_findings(print_finding, (void *)value); }
STEP(print_has_error) { printf("%d\n", cg_has_unrepaired_error()); }
STEP(print_status) {
  cg_text json_lines = {0};
  cg_message why;
  puts(cg_read_process_status((pid_t)parse_count(value), &json_lines, &why) ? json_lines.data
                                                                            : why.text);
  cg_text_free(&json_lines);
}

STEP(secure) { printf("%lu\n", getauxval(AT_SECURE)); }
STEP(heap) { printf("%zu\n", faults_get_heap_bytes()); }
STEP(allocations) { printf("%" PRIu64 "\n", faults_count_allocations()); }
STEP(refuse_allocations) { faults_refuse_allocations(parse_count(value), UINT64_MAX); }
STEP(refuse_one_allocation) { faults_refuse_allocations(parse_count(value), 1); }
STEP(allow_allocations) { faults_refuse_allocations(0, 0); }
STEP(skip_seconds) { faults_skip_seconds(parse_count(value)); }
STEP(change_directory) { REQUIRE(chdir(value) == 0); }
STEP(open_syslog) { openlog("host", 0, LOG_LOCAL3); }
STEP(write_syslog) { syslog(LOG_NOTICE, "%s", value); }
STEP(kill_self) { raise(SIGKILL); }

#define ROW(name) {#name, name}

static const struct {
  const char *name;
  void (*run)(const char *value);
} steps[] = {ROW(start),
             ROW(finish),
             ROW(set_kernel),
             ROW(fail),
             ROW(shapes),
             ROW(kernels),
             ROW(trace),
             ROW(clamp),
             ROW(huge_shared),
             ROW(target),
             ROW(fault),
             ROW(likely_fault),
             ROW(history),
             ROW(finish_with_faults),
             ROW(allocation),
             ROW(threads),
             ROW(small_stack),
             ROW(cancelled),
             ROW(forks),
             ROW(busy_forks),
             ROW(close_descriptors),
             ROW(open_files),
             ROW(redirect),
             ROW(redirect_dup2),
             ROW(redirect_dup3),
             ROW(redirect_dup),
             ROW(redirect_in_vfork_child),
             ROW(enable_exit_report),
             ROW(exit_callback),
             ROW(exit_during_malloc),
             ROW(visit),
             ROW(exit_on_alarm),
             ROW(reopen),
             ROW(keep_streams_from_children),
             ROW(limit_files),
             ROW(limit_descriptors),
             ROW(check_untouched),
             ROW(pause_for_test),
             ROW(callback),
             ROW(print_has_error),
             ROW(print_status),
             ROW(secure),
             ROW(heap),
             ROW(allocations),
             ROW(refuse_allocations),
             ROW(refuse_one_allocation),
             ROW(allow_allocations),
             ROW(skip_seconds),
             ROW(change_directory),
             ROW(open_syslog),
             ROW(write_syslog),
             ROW(kill_self)};

static void run_step(const char *step) {
  size_t length = strcspn(step, "=");
  for (size_t i = 0; i < CG_COUNT(steps); i++)
    if (strncmp(step, steps[i].name, length) == 0 && !steps[i].name[length]) {
      steps[i].run(step + length + (step[length] == '='));
      return;
    }
  fail_test(step);
}

int main(int argc, char **argv) {
  setvbuf(stdout, nullptr, _IONBF, 0);
  for (int i = 1; i < argc; i++)
    run_step(argv[i]);
  return 0;
}
