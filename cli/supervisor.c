// Each process appends its records to a temporary file, through CUDAGUARD_TEE, before the failing
// call returns. The result therefore does not depend on how a process terminates.
#include "supervisor.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "command.h"
#include "environment.h"
#include "output.h"
#include "report/formats.h"
#include "report/log.h"

// Bounded, because a descendant may be a daemon that never exits.
enum { ORPHAN_TIMEOUT_SECONDS = 5 };

enum { MAX_LISTED_FINDINGS = 10 };

static char *tee_directory, *tee_path;

static void remove_tee_file(void) {
  unlink(tee_path);
  rmdir(tee_directory);
}

// A descendant may switch to another user, so anyone who knows the file's random name may append
// to it. The directory cannot be listed.
static void create_tee_file(void) {
  const char *temporary = cli_get_temporary_directory();
  char *parent = realpath(temporary, nullptr);
  if (parent && strchr(parent, ':'))
    cli_fail("--fail-on: TMPDIR must not contain a colon");
  tee_directory = cli_format_string("%s/cudaguard-XXXXXX", parent ? parent : temporary);
  free(parent);
  int descriptor = -1;
  if (mkdtemp(tee_directory))
    descriptor = mkstemp(tee_path = cli_format_string("%s/XXXXXX", tee_directory));
  if (descriptor < 0 || fchmod(descriptor, 0622) != 0 || chmod(tee_directory, 0711) != 0)
    cli_fail("--fail-on: cannot create a file in %s: %s", temporary, strerror(errno));
  close(descriptor);
  cli_prepend_to_variable("CUDAGUARD_TEE", tee_path);
}

// Job-control signals keep their default action, so that the shell sees the job stop.
static sigset_t get_awaited_signals(void) {
  static const int numbers[] = {SIGCHLD, SIGHUP,  SIGINT,  SIGQUIT, SIGABRT,
                                SIGUSR1, SIGUSR2, SIGALRM, SIGTERM, SIGWINCH};
  sigset_t signals;
  sigemptyset(&signals);
  for (size_t i = 0; i < CG_COUNT(numbers); i++)
    sigaddset(&signals, numbers[i]);
  return signals;
}

// Returns the wait status of `program`, and reaps any orphans meanwhile.
static int wait_for_program(pid_t program, const sigset_t *signals) {
  for (;;) {
    int status;
    for (pid_t child; (child = waitpid(-1, &status, WNOHANG)) > 0;)
      if (child == program)
        return status;
    siginfo_t info;
    int number = sigwaitinfo(signals, &info);
    // The terminal sends Ctrl-C to the whole process group, but SIGHUP to the session leader alone.
    bool is_for_group = number > 0 && info.si_code == SI_KERNEL &&
                        (number == SIGINT || number == SIGQUIT || number == SIGWINCH);
    if (number > 0 && number != SIGCHLD && !is_for_group)
      kill(program, number);
  }
}

// Returns false if a descendant is still running at the timeout, or when a signal interrupts.
static bool wait_for_orphans(const sigset_t *signals) {
  alarm(ORPHAN_TIMEOUT_SECONDS);
  for (;;) {
    pid_t child = waitpid(-1, nullptr, WNOHANG);
    if (child < 0)
      return true;
    int number = child ? SIGCHLD : sigwaitinfo(signals, nullptr);
    if (number > 0 && number != SIGCHLD && number != SIGWINCH)
      return false;
  }
}

// Lists the findings on stderr, since the log may be elsewhere.
static bool check_findings(cg_level threshold) {
  cli_totals *totals = cli_create_totals(&(cli_totals_options){0});
  cli_read_log(tee_path, totals);
  const cli_summary *summary = cli_finish_totals(totals);
  size_t failure_count = 0;
  for (const cli_row *row = summary->rows; row < summary->rows + summary->row_count; row++) {
    if (row->level > threshold || ++failure_count > MAX_LISTED_FINDINGS)
      continue;
    char *title = cli_format_row_title(row);
    cli_warn("--fail-on: %s (%s%" PRIu64 " time%s)", title, row->is_lower_bound ? "at least " : "",
             row->count, cli_get_plural_suffix(row->count));
    free(title);
  }
  if (failure_count > MAX_LISTED_FINDINGS)
    cli_warn("--fail-on: and %zu more", failure_count - MAX_LISTED_FINDINGS);
  cli_free_totals(totals);
  return failure_count;
}

CG_NORETURN static void terminate_with_signal(int number) {
  remove_tee_file();
  setrlimit(RLIMIT_CORE, &(struct rlimit){0}); // a core dump would overwrite the program's
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, number);
  signal(number, SIG_DFL);
  sigprocmask(SIG_UNBLOCK, &signals, nullptr);
  raise(number);
  _exit(128 + number); // process 1 of a container ignores its own signals
}

CG_NORETURN static void supervise_child(pid_t program, const sigset_t *signals,
                                        cg_level threshold) {
  atexit(remove_tee_file);
  signal(SIGPIPE, SIG_IGN);
  int status = wait_for_program(program, signals);
  if (WIFSIGNALED(status))
    terminate_with_signal(WTERMSIG(status));
  if (WEXITSTATUS(status))
    exit(WEXITSTATUS(status));
  if (!wait_for_orphans(signals))
    cli_warn("--fail-on: background processes are still running; their later findings are not "
             "counted");
  exit(check_findings(threshold) ? CLI_PROBLEM_FOUND : CLI_OK);
}

void cli_fork_under_supervisor(cg_level threshold) {
  create_tee_file();
  sigset_t signals = get_awaited_signals(), original_mask;
  sigprocmask(SIG_BLOCK, &signals, &original_mask);
  sighandler_t original_handler = signal(SIGCHLD, SIG_DFL); // SIG_IGN would discard the status
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  pid_t program = fork();
  if (program > 0)
    supervise_child(program, &signals, threshold);
  if (program < 0) {
    int error = errno;
    remove_tee_file();
    cli_fail("cannot create a process: %s", strerror(error));
  }
  prctl(PR_SET_PDEATHSIG, SIGKILL); // the one signal that the supervisor cannot forward
  signal(SIGCHLD, original_handler);
  sigprocmask(SIG_SETMASK, &original_mask, nullptr);
}
