// The functions that the driver supplies to device code.
#include <inttypes.h>
#include <stdio.h>

#include "thread.h"

static const char *read_string(sim_thread *thread, uint64_t address) {
  const char *text = sim_access(thread, CG_SPACE_GENERIC, address, 1);
  return text ? text : "";
}

// Takes the next argument from printf's buffer, where each is aligned to its size.
static uint64_t read_argument(sim_thread *thread, uint64_t *offset, size_t size) {
  uint64_t value = 0;
  *offset = cg_round_up(*offset, size);
  const void *bytes = sim_access(thread, CG_SPACE_GENERIC, *offset, size);
  if (bytes)
    memcpy(&value, bytes, size);
  *offset += size;
  return value;
}

static void print_conversion(sim_thread *thread, const char *conversion, uint64_t *offset) {
  char letter = conversion[strlen(conversion) - 1];
  if (letter == '%')
    putchar('%');
  else if (letter == 's')
    printf(conversion, read_string(thread, read_argument(thread, offset, 8)));
  else if (strchr("aAeEfgG", letter))
    printf(conversion, sim_to_double(read_argument(thread, offset, 8), 64));
  else
    printf(conversion, read_argument(thread, offset, strpbrk(conversion, "lzp") ? 8 : 4));
}

static void print_formatted(sim_thread *thread, const char *format, uint64_t arguments) {
  while (*format) {
    if (*format != '%') {
      putchar(*format++);
      continue;
    }
    char conversion[32];
    size_t length = 1 + strspn(format + 1, "#0123456789-+ .hlz");
    length += format[length] != '\0';
    snprintf(conversion, sizeof conversion, "%.*s", (int)length, format);
    print_conversion(thread, conversion, &arguments);
    format += length;
  }
}

static void fail_assertion(sim_thread *thread, const uint64_t *arguments) {
  fprintf(stderr, "%s:%" PRIu64 ": %s: Assertion `%s` failed.\n", read_string(thread, arguments[1]),
          arguments[2], read_string(thread, arguments[3]), read_string(thread, arguments[0]));
  sim_fault(thread, SIM_ASSERT);
}

uint64_t sim_call_builtin(sim_thread *thread, const char *name, const uint64_t *arguments) {
  if (strcmp(name, "malloc") == 0)
    return (uintptr_t)sim_heap_allocate(arguments[0], thread->block->kernel->program);
  if (strcmp(name, "free") == 0) {
    sim_heap_free(arguments[0]);
    thread->block->recent = (sim_region){0};
  } else if (strcmp(name, "vprintf") == 0) {
    print_formatted(thread, read_string(thread, arguments[0]), arguments[1]);
  } else if (strcmp(name, "__assertfail") == 0) {
    fail_assertion(thread, arguments);
  } else {
    sim_die("unknown external function %s", name);
  }
  return 0;
}
