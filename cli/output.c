#include "output.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/escape.h"
#include "command.h"

char *cli_copy_string(const char *text) { return cli_check_allocation(strdup(text)); }

static char *format_va_list(const char *format, va_list arguments) {
  char *text;
  return cli_check_allocation(vasprintf(&text, format, arguments) < 0 ? nullptr : text);
}

char *cli_format_string(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *text = format_va_list(format, arguments);
  va_end(arguments);
  return text;
}

char *cli_escape_for_terminal(const char *text) {
  cg_text plain = {0};
  cg_append_printable(&plain, text);
  return cli_check_allocation(plain.failed ? nullptr : plain.data);
}

char *cli_vformat_for_terminal(const char *format, va_list arguments) {
  char *raw = format_va_list(format, arguments), *plain = cli_escape_for_terminal(raw);
  free(raw);
  return plain;
}

#define PRINT_LINE(stream, prefix, format)                                                         \
  va_list arguments;                                                                               \
  va_start(arguments, format);                                                                     \
  char *line = cli_vformat_for_terminal(format, arguments);                                        \
  va_end(arguments);                                                                               \
  fprintf(stream, prefix "%s\n", line);                                                            \
  free(line)

void cli_print_line(const char *format, ...) { PRINT_LINE(stdout, "", format); }

void cli_warn(const char *format, ...) { PRINT_LINE(stderr, "cudaguard: ", format); }

void cli_fail(const char *format, ...) {
  PRINT_LINE(stderr, "cudaguard: ", format);
  exit(CLI_BAD_INPUT);
}

void cli_exit_out_of_memory(void) {
  fputs("cudaguard: out of memory\n", stderr);
  _Exit(CLI_BAD_INPUT);
}

int cli_flush_output(int status) {
  if (fflush(stdout) != 0 || ferror(stdout))
    cli_fail("cannot write the output: %s", strerror(errno));
  return status;
}
