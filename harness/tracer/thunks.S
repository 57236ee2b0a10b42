// One trampoline serves every signature, so a function that the model lacks is forwarded as
// faithfully as one that it has. System V, x86-64; `struct frame` is in calls.h.
#include "targets.h"

    .text
    .globl thunks, forward_call, call_on_stack
    .hidden thunks, forward_call, call_on_stack

    .balign THUNK_SIZE
    .type thunks, @function
thunks:
    .cfi_startproc
    .set slot, 0
    .rept THUNK_COUNT
    endbr64
    movl $slot, %r11d
    jmp spill
    .balign THUNK_SIZE
    .set slot, slot + 1
    .endr

// Stores the argument registers just below the arguments on the stack, making one `struct frame`.
spill:
    pushq %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    movq %rsp, %rbp
    .cfi_def_cfa_register %rbp
    subq $112, %rsp
    .set offset, 0
    .irp register, rdi, rsi, rdx, rcx, r8, r9, xmm0, xmm1, xmm2, xmm3, xmm4, xmm5, xmm6, xmm7
    movq %\register, offset(%rsp)
    .set offset, offset + 8
    .endr
    movq %rsp, %rdi
    movl %r11d, %esi
    call traced_call
    leave
    .cfi_def_cfa %rsp, 8
    ret
    .cfi_endproc
    .size thunks, . - thunks

// uint64_t forward_call(const struct frame *frame, void *function, size_t stack_words)
    .type forward_call, @function
forward_call:
    .cfi_startproc
    pushq %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    movq %rsp, %rbp
    .cfi_def_cfa_register %rbp
    movq %rdi, %r10
    movq %rsi, %r11
    testb $1, %dl
    jz 2f
    pushq $0 // keeps the stack aligned to 16 bytes
1:  pushq 120(%r10, %rdx, 8)
    decq %rdx
2:  testq %rdx, %rdx
    jnz 1b
    .set offset, 0
    .irp register, rdi, rsi, rdx, rcx, r8, r9, xmm0, xmm1, xmm2, xmm3, xmm4, xmm5, xmm6, xmm7
    movq offset(%r10), %\register
    .set offset, offset + 8
    .endr
    call *%r11
    leave
    .cfi_def_cfa %rsp, 8
    ret
    .cfi_endproc
    .size forward_call, . - forward_call

// void call_on_stack(void *subject, void (*work)(void *), void *top)
    .type call_on_stack, @function
call_on_stack:
    .cfi_startproc
    pushq %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    movq %rsp, %rbp
    .cfi_def_cfa_register %rbp
    movq %rdx, %rsp
    call *%rsi
    leave
    .cfi_def_cfa %rsp, 8
    ret
    .cfi_endproc
    .size call_on_stack, . - call_on_stack

    .section .note.GNU-stack, "", @progbits
