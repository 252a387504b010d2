// The simulated GPU's processor: an interpreter for PTX. Device addresses are host addresses.
#pragma once

#include "base/text.h"
#include "check/limits.h"

typedef struct sim_program sim_program;

typedef struct {
  uint32_t offset, size;
} sim_parameter;

// A kernel, as its PTX describes it.
typedef struct {
  cg_kernel_limits limits; // the register count is an estimate
  uint32_t local_bytes;
  size_t parameter_count, parameter_bytes;
  sim_parameter *parameters;
} sim_entry;

// How a kernel ends. The values are the driver's error codes.
typedef enum {
  SIM_FINISHED = 0,
  SIM_ILLEGAL_ADDRESS = 700,
  SIM_TIMEOUT = 702,
  SIM_ASSERT = 710,
  SIM_MISALIGNED = 716,
  SIM_INVALID_PC = 718,
  SIM_TRAP = 719
} sim_outcome;

// Allocates the module's variables. Returns NULL if the text does not parse.
sim_program *sim_program_load(const char *ptx, size_t length, cg_message *why);
void sim_program_free(sim_program *program);

// The virtual architecture: 75 for compute_75.
uint32_t sim_program_get_target(const sim_program *program);

// NULL if there is no such kernel.
const sim_entry *sim_program_get_entry(sim_program *program, const char *name);
bool sim_program_find_variable(const sim_program *program, const char *name, void **address,
                               size_t *size);

// Runs a whole grid. A `watchdog` other than 0 is the most instructions that it may take.
sim_outcome sim_run(const sim_entry *entry, const cg_shape *shape, const void *parameters,
                    uint64_t watchdog);
