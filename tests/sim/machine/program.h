// A module's PTX in the form that the interpreter runs.
#pragma once

#include "../support.h"
#include "machine.h"
#include "ptx/ptx.h"

// Where the other spaces appear among generic addresses. Global and constant memory are at 0.
#define SIM_WINDOW(space) ((uint64_t)(space) << 60)

// As on recent GPUs, a block's shared memory does not start at 0.
enum { SIM_SHARED_START = 1024 };

typedef struct sim_thread sim_thread;
typedef struct sim_instruction sim_instruction;
typedef void sim_step(sim_thread *thread, const sim_instruction *instruction);

// One row of an instruction table. A statement matches if it has the opcode and every `required`
// modifier, its last type is of one of the `kinds`, and its other modifiers are `optional`.
typedef struct {
  const char *opcode, *required, *kinds, *optional;
  sim_step *step;
  void (*detail)(void); // what the step applies; its type is the step's own business
} sim_operation;

// Each ends in a row of zeros.
extern const sim_operation sim_integer_operations[], sim_float_operations[], sim_move_operations[],
    sim_memory_operations[], sim_control_operations[], sim_warp_operations[];

enum { SIM_LESS = 1, SIM_EQUAL = 2, SIM_GREATER = 4, SIM_UNORDERED = 8 };

// Every operand is a slot in the frame: a register, a constant or a special register.
enum { SIM_SINK, SIM_ALWAYS, SIM_FIRST_REGISTER };

struct sim_instruction {
  sim_step *step;
  uint32_t guard;
  bool guard_negated;
  bool is_signed, flushes, saturates;
  uint8_t bits;              // of the last type
  uint8_t outcomes;          // of a comparison, for which it is true
  uint8_t negated;           // a bit for each operand
  uint8_t lanes;             // of the vector operand; else 1
  uint32_t count, *operands; // vectors spelt out; an address left out
  uint32_t paired;           // the q of p|q
  uint32_t base;             // of an address
  int64_t offset;
  cg_ptx_space space;
  int rounding; // as fenv.h numbers them
  const cg_ptx_type *first_type, *last_type;
  const sim_operation *operation;
  const cg_ptx_statement *statement;
};

typedef enum {
  SIM_TID = 0,
  SIM_NTID = 4,
  SIM_CTAID = 8,
  SIM_NCTAID = 12,
  SIM_LANEID = 16,
  SIM_WARPID,
  SIM_LANEMASK_EQ,
  SIM_LANEMASK_LT,
  SIM_LANEMASK_LE,
  SIM_LANEMASK_GT,
  SIM_LANEMASK_GE,
  SIM_DYNAMIC_SHARED_SIZE,
  SIM_DYNAMIC_SHARED_START,
  SIM_FRAME_START,
  SIM_SPECIAL_COUNT
} sim_special;

// A slot to which a special value is added when the frame is made.
typedef struct {
  uint32_t slot;
  sim_special special;
} sim_fixup;

// A kernel or device function. A label's slot holds the index of its instruction.
typedef struct {
  const cg_ptx_function *source;
  CG_LIST(sim_instruction) code;
  CG_LIST(uint64_t) slots; // as a new frame has them
  CG_LIST(sim_fixup) fixups;
  uint64_t *addresses; // of its variables; in the frame for local ones
  uint32_t frame_bytes;
} sim_routine;

// A kernel has its own copy of what it calls, since it lays out shared memory for them all.
typedef struct {
  sim_entry entry;
  sim_program *program;
  const cg_ptx_symbol *symbol;
  CG_LIST(sim_routine *) routines; // its own first
  cg_names shared_offsets;
} sim_kernel;

struct sim_program {
  char *text;
  cg_ptx_module *module;
  cg_arena arena;
  void **variables;     // by symbol
  sim_kernel **kernels; // by symbol
};

// Decodes a function for this kernel, if that has not been done. Call it inside cg_arena_try.
const sim_routine *sim_decode(sim_kernel *kernel, const cg_ptx_symbol *symbol);
const sim_routine *sim_get_routine(sim_kernel *kernel, const cg_ptx_symbol *symbol);

// Fills in all that the opcode and modifiers decide. An unknown instruction fails when it runs.
void sim_decode_operation(sim_instruction *instruction);
sim_step sim_step_unknown;

// The bits of a literal such as 0f3F800000, 1.5 or 7, as a value of this type.
uint64_t sim_parse_literal(const char *text, bool negated, const cg_ptx_type *type);

// Allocates and initialises the module's variables. Call it inside cg_arena_try.
void sim_make_variables(sim_program *program);

// The value of a function's or module variable's name.
uint64_t sim_get_symbol_address(const sim_program *program, const cg_ptx_symbol *symbol);
