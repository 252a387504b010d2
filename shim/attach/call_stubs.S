// The entry points of the hooks in driver_calls.def and runtime_calls.def. Each is a stub of
// STUB_SIZE bytes that puts `id * stubs per function + variant` in a scratch register and jumps to
// a thunk. The thunk saves the arguments in a cg_entry_frame and calls dispatch.c.
#include "attach/branch_protection.inc"
#include "hooks/table.h"

#define STUB_SIZE 16
#define FRAME_FLOATS 128
#define FRAME_STACK_WORDS 144
#define FRAME_SIZE 160

.macro begin_function name
    .globl \name
    .hidden \name
    .type \name, %function
    .balign STUB_SIZE
\name:
    .cfi_startproc
.endm

.macro end_function name
    .cfi_endproc
    .size \name, . - \name
.endm

#ifdef __x86_64__

.macro jump_with_code thunk
    mov $code, %r11d
    jmp \thunk
.endm

// Defines `name`, which returns dispatcher(frame, scratch register).
.macro thunk name, dispatcher
    begin_function \name
    CG_LANDING_PAD
    push %rbp
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset %rbp, 0
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    sub $FRAME_SIZE, %rsp
    mov %rdi, (%rsp)
    mov %rsi, 8(%rsp)
    mov %rdx, 16(%rsp)
    mov %rcx, 24(%rsp)
    mov %r8, 32(%rsp)
    mov %r9, 40(%rsp)
    movq %xmm0, FRAME_FLOATS(%rsp)
    movq %xmm1, FRAME_FLOATS + 8(%rsp)
    lea 16(%rbp), %rax
    mov %rax, FRAME_STACK_WORDS(%rsp)
    mov 8(%rbp), %rax
    mov %rax, FRAME_STACK_WORDS + 8(%rsp)
    mov %rsp, %rdi
    mov %r11, %rsi
    call \dispatcher
    leave
    .cfi_def_cfa %rsp, 8
    .cfi_restore %rbp
    ret
    end_function \name
.endm

#else

.macro jump_with_code thunk
    mov w17, #code
    b \thunk
.endm

.macro thunk name, dispatcher
    begin_function \name
    CG_LANDING_PAD
    stp x29, x30, [sp, #-(FRAME_SIZE + 16)]!
    .cfi_adjust_cfa_offset FRAME_SIZE + 16
    .cfi_rel_offset x29, 0
    .cfi_rel_offset x30, 8
    mov x29, sp
    stp x0, x1, [sp, #16]
    stp x2, x3, [sp, #32]
    stp x4, x5, [sp, #48]
    stp x6, x7, [sp, #64]
    stp d0, d1, [sp, #(16 + FRAME_FLOATS)]
    add x9, sp, #(FRAME_SIZE + 16)
    stp x9, x30, [sp, #(16 + FRAME_STACK_WORDS)]
    add x0, sp, #16
    mov x1, x17
    bl \dispatcher
    ldp x29, x30, [sp], #(FRAME_SIZE + 16)
    .cfi_adjust_cfa_offset -(FRAME_SIZE + 16)
    .cfi_restore x29
    .cfi_restore x30
    ret
    end_function \name
.endm

#endif

// Emits the next stub.
.macro stub thunk
    CG_LANDING_PAD
    jump_with_code \thunk
    .balign STUB_SIZE
    .set code, code + 1
.endm

.macro exported_stub thunk, symbol
    .globl "\symbol"
    .type "\symbol", %function
    .size "\symbol", STUB_SIZE
"\symbol":
    stub \thunk
.endm

// The variants are those of cg_entry_kind.
.macro driver_stubs name
    exported_stub cg_driver_thunk, \name
    stub cg_driver_thunk
.endm

// One export for each version of the runtime, then the entry for a lookup. No export is the
// default version, so only a reference that was linked to libcudart binds to one.
.macro runtime_stubs name
#define VERSION(index, version) , version
    .irp version CG_RUNTIME_VERSIONS(VERSION)
    exported_stub cg_runtime_thunk, "\name@\version"
    .endr
    stub cg_runtime_thunk
.endm

    .text
    thunk cg_driver_thunk, cg_dispatch_driver_call
    thunk cg_runtime_thunk, cg_dispatch_runtime_call
    thunk cg_bound_call_entry, cg_dispatch_bound_call

    .set code, 0
    begin_function cg_driver_stubs
#define CG_ROW(symbol, ...) driver_stubs symbol;
#include "hooks/driver_calls.def"
#undef CG_ROW
    .cfi_endproc

    .set code, 0
    begin_function cg_runtime_stubs
#define CG_ROW(symbol, ...) runtime_stubs symbol;
#include "hooks/runtime_calls.def"
    .cfi_endproc
