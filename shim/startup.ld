/* Every process pays a page fault, about 3 microseconds, for each page that loading this library
   touches. This script gathers the code, constants and variables of the files that run at the start
   and the end of a process without CUDA. A file that is missing here only costs time. */
SECTIONS {
  .fini.at_startup : { KEEP(*(SORT_NONE(.fini))) }
  .text.at_startup : {
    */redirect/on_load.o(.text* .rodata*)
    */attach/descriptor_hooks.o(.text* .rodata*)
    */attach/exit_hooks.o(.text* .rodata*)
    */callsite/backtrace_state.o(.text*)
    */base/loader.o(.text* .rodata*)
    */base/lock.o(.text*)
    */report/streams.o(.text*)
    */state/exit.o(.text*)
    *libc_nonshared.a:*(.text*)
    *libgcc_eh.a:*(.text.exit .text.startup)
  }
} INSERT AFTER .init;

SECTIONS {
  .data.at_startup : {
    */attach/descriptor_hooks.o(.bss*)
    */attach/exit_hooks.o(.bss*)
    */callsite/backtrace_state.o(.bss*)
    */base/loader.o(.bss*)
    */base/lock.o(.bss*)
    */report/streams.o(.bss*)
    */state/exit.o(.bss*)
    *libgcc_eh.a:*(.bss*)
  }
} INSERT AFTER .data;
