// A test program that runs each command-line argument as a command and prints the results.
// script.c has the commands that need no CUDA; a back end adds those for the runtime or the driver.
#pragma once

#include "../tests/try.h"
#include "base/common.h"
#include "kernels.h"

// The state that commands modify. Each thread has its own copy.
typedef struct {
  enum kernel kernel;
  uint32_t grid[3], block[3], cluster[3];
  uint64_t shared, repeat;
  int shared_mode; // launch attribute 18, for the driver's via=ex
  bool cooperative, checks, quiet;
  const char *via;
  void *stream;
  uint32_t factor, offset; // as last written to the device
} script_settings;

extern _Thread_local script_settings script_state;

typedef struct {
  uint32_t *out;
  struct job work;
} kernel_arguments;

// The argument array for any kernel. Only eight_arguments reads more than two elements.
#define VALUES(arguments)                                                                          \
  ((void *[]){&(arguments)->out, &(arguments)->work, &(long){}, &(long){}, &(long){}, &(long){},   \
              &(long){}, &(long){}})

// The tables end in a row of zeros.
typedef struct {
  const char *name;
  void (*run)(const char *value); // `value` is the text after "=", or ""
} script_command;

// Runs the current kernel `script_state.repeat` times. Returns the first error.
typedef struct {
  const char *name;
  int (*launch)(kernel_arguments *arguments);
} launch_method;

extern const script_command backend_commands[];
extern const launch_method backend_launch_methods[];
int backend_allocate(uint32_t **out, size_t bytes);            // zeroed
int backend_read(void *to, const uint32_t *out, size_t bytes); // waits for all work first
int backend_free(uint32_t *out);
int backend_copy_variable(const char *name, uint32_t *value, bool writes);

const char *get_kernel_name(enum kernel kernel);
uint32_t get_expected_output(const struct job *work, uint64_t index);

// Prints one line of results, unless `script_state.quiet` is set.
CG_PRINTF(1, 2) void print_result(const char *format, ...);
[[noreturn]] CG_PRINTF(1, 2) void abort_with_message(const char *format, ...);
uint64_t parse_number(const char *text);

// Commands that inspect the process or emulate a profiler.
extern const script_command process_commands[];

CG_EXPORT int run_script(int count, char **commands);
