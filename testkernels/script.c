// The script interpreter, and the commands that configure, run and verify a launch.
#include "script.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_OUTPUT_COUNT = 1 << 20, MAX_THREAD_COUNT = 256, SMALL_STACK_BYTES = 128 << 10 };

_Thread_local script_settings script_state = {
    .grid = {1, 1, 1}, .block = {1, 1, 1}, .repeat = 1, .checks = true};

static unsigned long long failed_total, mismatch_total;

void print_result(const char *format, ...) {
  va_list values;
  va_start(values, format);
  if (!script_state.quiet) {
    flockfile(stdout);
    vprintf(format, values);
    putchar('\n');
    funlockfile(stdout);
  }
  va_end(values);
}

void abort_with_message(const char *format, ...) {
  va_list values;
  va_start(values, format);
  vfprintf(stderr, format, values);
  fputc('\n', stderr);
  va_end(values);
  abort();
}

uint64_t parse_number(const char *text) { return strtoull(text, nullptr, 0); }

static void parse_size(const char *text, uint32_t size[3]) {
  char *rest = (char *)text;
  for (int axis = 0; axis < 3; axis++)
    size[axis] = *rest ? strtoull(rest + (*rest == ','), &rest, 10) : 1;
}

// ---- Launching

static void set_kernel(const char *name) {
  for (script_state.kernel = 0; script_state.kernel < KERNEL_COUNT; script_state.kernel++)
    if (strcmp(get_kernel_name(script_state.kernel), name) == 0)
      return;
  abort_with_message("unknown kernel: %s", name);
}

static void set_grid(const char *value) { parse_size(value, script_state.grid); }
static void set_block(const char *value) { parse_size(value, script_state.block); }
static void set_cluster(const char *value) { parse_size(value, script_state.cluster); }
static void set_shared(const char *value) { script_state.shared = parse_number(value); }
static void set_shared_mode(const char *value) {
  script_state.shared_mode = (int)parse_number(value);
}
static void set_repeat(const char *value) { script_state.repeat = parse_number(value); }
static void set_cooperative(const char *value) { script_state.cooperative = parse_number(value); }
static void set_checks(const char *value) { script_state.checks = parse_number(value); }
static void set_quiet(const char *value) { script_state.quiet = parse_number(value); }
static void set_via(const char *value) { script_state.via = value; }

static struct job describe_job(void) {
  struct job work = {
      .salt = 7, .count = 1, .rounds = 2, .shared_words = (uint32_t)script_state.shared / 4};
  for (int axis = 0; axis < 3; axis++) {
    work.extent[axis] = script_state.grid[axis] * script_state.block[axis];
    work.count = cg_multiply_saturating(work.count, CG_MAX(work.extent[axis], 1));
  }
  work.count = script_state.checks ? CG_MIN(work.count, MAX_OUTPUT_COUNT) : 0;
  return work;
}

static int run_launch_method(kernel_arguments *arguments) {
  const launch_method *method = backend_launch_methods;
  while (method->name && script_state.via && *script_state.via &&
         strcmp(method->name, script_state.via) != 0)
    method++;
  if (!method->name)
    abort_with_message("unknown launch method: %s", script_state.via);
  return method->launch(arguments);
}

static uint64_t count_mismatches(const uint32_t *outputs, const struct job *work) {
  uint64_t wrong = 0;
  for (uint64_t i = 0; i < work->count; i++)
    wrong += outputs[i] != get_expected_output(work, i) * (uint32_t)script_state.repeat;
  return wrong;
}

// Without checks, the launch is the only CUDA call, and nothing waits for it.
static void launch_and_check(const char *unused) {
  (void)unused;
  const struct job work = describe_job();
  kernel_arguments arguments = {nullptr, work};
  size_t bytes = work.count * sizeof(uint32_t);
  if (script_state.checks)
    backend_allocate(&arguments.out, bytes + sizeof(uint32_t));
  int error = run_launch_method(&arguments);
  __atomic_fetch_add(&failed_total, error != 0, __ATOMIC_RELAXED);
  if (!script_state.checks)
    return print_result("launch error=%d", error);
  uint32_t *outputs = calloc(1, bytes + sizeof(uint32_t));
  if (!outputs)
    abort_with_message("out of memory");
  int sync_error = backend_read(outputs, arguments.out, bytes);
  uint64_t wrong = count_mismatches(outputs, &work);
  __atomic_fetch_add(&mismatch_total, wrong, __ATOMIC_RELAXED);
  print_result("launch error=%d sync=%d wrong=%" PRIu64, error, sync_error, wrong);
  backend_free(arguments.out);
  free(outputs);
}

static void write_variables(const char *value) {
  script_state.factor = parse_number(value);
  script_state.offset = script_state.factor + 100;
  backend_copy_variable("factor", &script_state.factor, true);
  backend_copy_variable("offset", &script_state.offset, true);
}

static void read_visits(const char *unused) {
  (void)unused;
  uint32_t visits = 0;
  backend_copy_variable("visits", &visits, false);
  print_result("visits count=%u", visits);
}

static void print_totals(const char *unused) {
  (void)unused;
  print_result("totals failed=%llu wrong=%llu", failed_total, mismatch_total);
}

static void exit_with_status(const char *status) { exit((int)parse_number(status)); }

static const script_command common_commands[] = {
    {"kernel", set_kernel},
    {"grid", set_grid},
    {"block", set_block},
    {"cluster", set_cluster},
    {"shared", set_shared},
    {"repeat", set_repeat},
    {"checks", set_checks},
    {"cooperative", set_cooperative},
    {"quiet", set_quiet},
    {"via", set_via},
    {"launch", launch_and_check},
    {"variables", write_variables},
    {"visits", read_visits},
    {"totals", print_totals},
    {"exit", exit_with_status},
    {"shared_mode", set_shared_mode},
    {0},
};

// ---- Blocks, as in "loop=3 [ launch ]".

typedef struct {
  char **first, **end;
  script_settings inherited;
} block;

static void run_commands(char **first, char **end);

static void *run_block(void *context) {
  const block *body = context;
  script_state = body->inherited;
  run_commands(body->first, body->end);
  return nullptr;
}

static void run_in_loop(block *body, uint64_t count) {
  while (count--)
    run_block(body);
}

static void run_in_threads(block *body, uint64_t count) {
  pthread_t threads[MAX_THREAD_COUNT];
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  if (count == 1)
    pthread_attr_setstacksize(&attributes, SMALL_STACK_BYTES);
  for (uint64_t i = 0; i < count; i++)
    if (i == MAX_THREAD_COUNT || pthread_create(&threads[i], &attributes, run_block, body))
      abort_with_message("cannot start a thread");
  while (count--)
    pthread_join(threads[count], nullptr);
}

static void run_in_child(block *body, uint64_t unused) {
  (void)unused;
  fflush(stdout);
  int status = -1;
  if (fork() == 0) {
    run_block(body);
    exit(0);
  }
  wait(&status);
  print_result("child status=%d", WIFEXITED(status) ? WEXITSTATUS(status) : -1);
}

static block exit_block, destructor_block;

static void run_exit_block(void) { run_block(&exit_block); }

__attribute__((destructor)) static void run_destructor_block(void) { run_block(&destructor_block); }

static void defer_to_exit_handler(block *body, uint64_t unused) {
  (void)unused;
  exit_block = *body;
  atexit(run_exit_block);
}

static void defer_to_destructor(block *body, uint64_t unused) {
  (void)unused;
  destructor_block = *body;
}

static const struct {
  const char *name;
  void (*run)(block *body, uint64_t count);
} block_commands[] = {{"loop", run_in_loop},
                      {"threads", run_in_threads},
                      {"fork", run_in_child},
                      {"at_exit", defer_to_exit_handler},
                      {"destructor", defer_to_destructor}};

// The value of "name=value", or NULL if `text` has another name.
static const char *get_command_value(const char *text, const char *name) {
  size_t length = strcspn(text, "=");
  bool matches = text[0] == name[0] && strncmp(text, name, length) == 0 && !name[length];
  return matches ? text + length + (text[length] == '=') : nullptr;
}

// Returns the closing bracket.
static char **run_block_command(char **at, char **end) {
  block body = {at + 2, at + 2, script_state};
  for (int depth = 1; body.end < end; body.end++)
    if (!(depth += (**body.end == '[') - (**body.end == ']')))
      break;
  for (size_t i = 0; i < CG_COUNT(block_commands); i++) {
    const char *value = get_command_value(*at, block_commands[i].name);
    if (value) {
      block_commands[i].run(&body, parse_number(value));
      script_state = body.inherited;
      return body.end;
    }
  }
  abort_with_message("unknown block command: %s", *at);
}

static void run_command(const char *text) {
  const script_command *const tables[] = {common_commands, backend_commands, process_commands};
  for (size_t i = 0; i < CG_COUNT(tables); i++)
    for (const script_command *known = tables[i]; known->name; known++) {
      const char *value = get_command_value(text, known->name);
      if (value)
        return known->run(value);
    }
  abort_with_message("unknown command: %s", text);
}

static void run_commands(char **first, char **end) {
  for (char **at = first; at < end; at++)
    if (at + 1 < end && *at[1] == '[')
      at = run_block_command(at, end);
    else
      run_command(*at);
}

int run_script(int count, char **commands) {
  run_commands(commands, commands + count);
  return 0;
}
