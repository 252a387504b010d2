// Makes failing launches through the driver, then ends in a chosen way. Each argument is a step,
// NAME or NAME=VALUE.
#undef NDEBUG
#include "launcher.h"

#include <assert.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "base/common.h"

enum { THREAD_COUNT = 8, SETUP_FAILED = 99 };

static void *driver, *context, *plugin;
static int (*set_current_context)(void *context);
static launch_target target;
static pthread_barrier_t start_barrier;
static volatile int last_error;

#define CALL_DRIVER(name, parameters, ...)                                                         \
  if (((int(*) parameters)dlsym(driver, name))(__VA_ARGS__))                                       \
  exit(SETUP_FAILED)

static void initialize_cuda(void) {
  void *module;
  driver = dlopen("libcuda.so.1", RTLD_NOW);
  CALL_DRIVER("cuInit", (unsigned), 0);
  CALL_DRIVER("cuDevicePrimaryCtxRetain", (void **, int), &context, 0);
  set_current_context = dlsym(driver, "cuCtxSetCurrent");
  set_current_context(context);
  CALL_DRIVER("cuModuleLoadData", (void **, const void *), &module,
              ".version 7.0\n.target sm_52\n.address_size 64\n.global .u32 total;\n"
              ".visible .entry fill()\n{\nred.global.add.u32 [total], 1;\nret;\n}\n");
  CALL_DRIVER("cuModuleGetFunction", (void **, void *, const char *), &target.kernel, module,
              "fill");
  target.launch = dlsym(driver, "cuLaunchKernel");
}

CG_NOINLINE static void fail_at_first_site(long count) {
  while (count--)
    last_error = LAUNCH_OVERSIZED(&target);
}

CG_NOINLINE static void fail_at_second_site(long count) {
  while (count--)
    last_error = -LAUNCH_OVERSIZED(&target);
}

// Each exec function runs a shell that prints its argument and a variable.
static void execute_shell(const char *method) {
  char *argv[] = {"sh", "-c", "echo $0 $ORIGIN", "argument", nullptr};
  char *envp[] = {"ORIGIN=given", nullptr};
  unsetenv("LD_PRELOAD");
  setenv("ORIGIN", "inherited", true);
#define TRY(name, ...) (strcmp(method, #name) == 0 ? name(__VA_ARGS__) : 0)
  TRY(execl, "/bin/sh", argv[0], argv[1], argv[2], argv[3], nullptr);
  TRY(execlp, "sh", argv[0], argv[1], argv[2], argv[3], nullptr);
  TRY(execle, "/bin/sh", argv[0], argv[1], argv[2], argv[3], nullptr, envp);
  TRY(execv, "/bin/sh", argv);
  TRY(execve, "/bin/sh", argv, envp);
  TRY(execvp, "sh", argv);
  TRY(execvpe, "sh", argv, envp);
  TRY(fexecve, open("/bin/sh", O_RDONLY), argv, envp);
}

#define IS(step) (strcmp(name, step) == 0)

static void terminate_process(const char *name, int status) {
  assert(!IS("assert"));
  if (IS("exit"))
    exit(status);
  if (IS("_exit"))
    _exit(status);
  if (IS("_Exit"))
    _Exit(status);
  if (IS("quick_exit"))
    quick_exit(status);
  if (IS("abort"))
    abort();
  if (IS("signal"))
    raise(status);
  execute_shell(name);
  exit(SETUP_FAILED);
}

// As an error-checking macro does, the thread that sees an error ends the process.
static void *fail_and_terminate(void *method) {
  set_current_context(context);
  pthread_barrier_wait(&start_barrier);
  fail_at_first_site(1);
  if (method)
    terminate_process(method, SIGKILL);
  return nullptr;
}

static pthread_t start_threads(int count, const char *method) {
  pthread_t thread;
  pthread_barrier_init(&start_barrier, nullptr, (unsigned)count);
  while (count--)
    pthread_create(&thread, nullptr, fail_and_terminate, (void *)method);
  return thread;
}

// Runs with the loader's lock held, while another thread makes the same failing launch.
static void fail_in_constructor(void) {
  pthread_t thread = start_threads(1, nullptr);
  fail_at_first_site(1);
  pthread_join(thread, nullptr);
}

// Unlike ru_maxrss, this does not include the program that ran before exec.
static long read_peak_kib(void) {
  char status[4096] = "";
  int fd = open("/proc/self/status", O_RDONLY);
  last_error = read(fd, status, sizeof status - 1) < 0 || close(fd);
  return strtol(strstr(status, "VmHWM:") + strlen("VmHWM:"), nullptr, 10);
}

// For bench/report: prints the CPU nanoseconds for each failure in the plugin, and the growth of
// the peak memory.
static void measure_failures(long count) {
  bool (*launch)(const launch_target *) = dlsym(plugin, "launch_in_plugin");
  struct timespec start, end;
  long start_kib = read_peak_kib();
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
  for (long i = 0; i < count; i++)
    last_error = launch(&target);
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &end);
  printf("%ld %ld\n",
         ((end.tv_sec - start.tv_sec) * 1000000000 + end.tv_nsec - start.tv_nsec) / count,
         read_peak_kib() - start_kib);
}

static void run_step(const char *name, const char *value) {
  char address[32];
  snprintf(address, sizeof address, "%p", (void *)fail_in_constructor);
  if (IS("fail"))
    fail_at_first_site(strtol(value, nullptr, 10));
  else if (IS("fail_elsewhere"))
    fail_at_second_site(strtol(value, nullptr, 10));
  else if (IS("measure"))
    measure_failures(strtol(value, nullptr, 10));
  else if (IS("lock_memory"))
    last_error = mlockall(MCL_CURRENT | MCL_FUTURE);
  else if (IS("threads"))
    pthread_join(start_threads(THREAD_COUNT, value), nullptr);
  else if (IS("arm_constructor"))
    setenv(CONSTRUCTOR_VARIABLE, address, true);
  else if (IS("load"))
    plugin = dlopen(value, RTLD_NOW);
  else if (IS("unload"))
    dlclose(plugin);
  else if (IS("call"))
    last_error = ((bool (*)(const launch_target *))dlsym(plugin, value))(&target);
  else if (IS("replace"))
    rename("replacement.so", value);
  else if (IS("chdir"))
    last_error = chdir(value);
  else if (IS("exec_missing"))
    execl("/missing", "missing", nullptr);
  else if (IS("pause"))
    last_error = write(STDOUT_FILENO, "paused\n", 7) != 7 || read(STDIN_FILENO, address, 1) != 1;
  else
    terminate_process(name, (int)strtol(value, nullptr, 10));
}

int main(int argc, char **argv) {
  initialize_cuda();
  for (int i = 1; i < argc; i++) {
    char *value = argv[i], *name = strsep(&value, "=");
    run_step(name, value ? value : "0");
  }
  return 0;
}
