#include "ptx/token.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Not <ctype.h>, which follows the host's locale.
static bool is_digit(char c) { return c >= '0' && c <= '9'; }

static bool is_word_part(char c) {
  return ((c | 32) >= 'a' && (c | 32) <= 'z') || is_digit(c) || c == '_' || c == '$';
}

// Returns NUL at the end of the input. A caller may look one character past any other.
static char peek_character(const cg_lexer *lexer, const char *position) {
  return position == lexer->end ? '\0' : *position;
}

static bool has_pair(const cg_lexer *lexer, const char *position, const char *pair) {
  return peek_character(lexer, position) == pair[0] &&
         peek_character(lexer, position + 1) == pair[1];
}

static const char *skip_word(const cg_lexer *lexer, const char *position) {
  while (is_word_part(peek_character(lexer, position)))
    position++;
  return position;
}

static const char *find_line_end(const cg_lexer *lexer, const char *position) {
  while (peek_character(lexer, position) && *position != '\n')
    position++;
  return position;
}

// Returns `position` if no comment starts there.
static const char *skip_comment(const cg_lexer *lexer, const char *position) {
  if (has_pair(lexer, position, "//"))
    return find_line_end(lexer, position);
  if (!has_pair(lexer, position, "/*"))
    return position;
  for (position += 2; peek_character(lexer, position); position++)
    if (has_pair(lexer, position, "*/"))
      return position + 2;
  return position;
}

static const char *skip_whitespace(const cg_lexer *lexer, const char *position) {
  for (const char *before = nullptr; position != before; position = skip_comment(lexer, position)) {
    before = position;
    for (char c; (c = peek_character(lexer, position)) == ' ' || (c >= '\t' && c <= '\r');)
      position++;
  }
  return position;
}

static const char *skip_string(const cg_lexer *lexer, const char *position) {
  for (position++; peek_character(lexer, position) && *position != '"' && *position != '\n';
       position++)
    position += *position == '\\' && peek_character(lexer, position + 1);
  return position + (peek_character(lexer, position) == '"');
}

static const char *skip_directive(const cg_lexer *lexer, const char *position) {
  for (position = skip_word(lexer, position + 1); has_pair(lexer, position, "::");)
    position = skip_word(lexer, position + 2);
  return position;
}

static const char *skip_number(const cg_lexer *lexer, const char *position) {
  position = skip_word(lexer, position);
  if (peek_character(lexer, position) != '.')
    return position;
  position = skip_word(lexer, position + 1);
  char next = peek_character(lexer, position);
  bool has_signed_exponent = (position[-1] | 32) == 'e' && (next == '+' || next == '-');
  return has_signed_exponent ? skip_word(lexer, position + 1) : position;
}

static void read_token(cg_lexer *lexer, const char *from) {
  const char *start = skip_whitespace(lexer, from), *end = start;
  char first = peek_character(lexer, start);
  if (!first) {
    lexer->kind = CG_TOKEN_END;
  } else if (is_digit(first)) {
    lexer->kind = CG_TOKEN_NUMBER;
    end = skip_number(lexer, start);
  } else if (is_word_part(peek_character(lexer, start + (first == '%')))) {
    lexer->kind = CG_TOKEN_WORD;
    end = skip_word(lexer, start + 1);
  } else if (first == '.' && is_word_part(peek_character(lexer, start + 1))) {
    lexer->kind = CG_TOKEN_DIRECTIVE;
    end = skip_directive(lexer, start);
  } else if (first == '"') {
    lexer->kind = CG_TOKEN_STRING;
    end = skip_string(lexer, start);
  } else {
    lexer->kind = CG_TOKEN_MARK;
    end++;
  }
  lexer->previous_end = from;
  lexer->token = (cg_span){start, (size_t)(end - start)};
}

cg_lexer cg_make_lexer(cg_arena *arena, const char *text, const char *position) {
  cg_lexer lexer = {.arena = arena, .text = text};
  read_token(&lexer, position);
  return lexer;
}

cg_lexer cg_make_bounded_lexer(cg_arena *arena, cg_span text) {
  cg_lexer lexer = {.arena = arena, .text = text.start, .end = text.start + text.length};
  bool has_byte_order_mark = text.length >= 3 && !memcmp(text.start, "\xEF\xBB\xBF", 3);
  read_token(&lexer, text.start + (has_byte_order_mark ? 3 : 0));
  return lexer;
}

cg_span cg_lex_next(cg_lexer *lexer) {
  cg_span token = lexer->token;
  if (lexer->kind == CG_TOKEN_END)
    cg_lex_fail(lexer, "expected more");
  read_token(lexer, token.start + token.length);
  return token;
}

cg_span cg_make_span(const char *string) { return (cg_span){string, strlen(string)}; }

bool cg_span_equals(cg_span span, const char *string) {
  return span.length && span.start[0] == string[0] && !strncmp(span.start, string, span.length) &&
         !string[span.length];
}

bool cg_lex_is(const cg_lexer *lexer, const char *spelling) {
  return cg_span_equals(lexer->token, spelling);
}

bool cg_lex_accept(cg_lexer *lexer, const char *spelling) {
  if (!cg_lex_is(lexer, spelling))
    return false;
  cg_lex_next(lexer);
  return true;
}

void cg_lex_expect(cg_lexer *lexer, const char *spelling) {
  if (cg_lex_accept(lexer, spelling))
    return;
  char problem[64];
  (void)snprintf(problem, sizeof problem, "expected '%s'", spelling);
  cg_lex_fail(lexer, problem);
}

cg_span cg_lex_word(cg_lexer *lexer) {
  if (lexer->kind != CG_TOKEN_WORD)
    cg_lex_fail(lexer, "expected a name");
  return cg_lex_next(lexer);
}

// integer = (decimal | "0x" hex | "0b" binary | "0" octal) "U"?
uint64_t cg_lex_integer(cg_lexer *lexer) {
  char digits[80] = "", *end;
  if (lexer->kind != CG_TOKEN_NUMBER)
    cg_lex_fail(lexer, "expected an integer");
  memcpy(digits, lexer->token.start, CG_MIN(lexer->token.length, sizeof digits - 1));
  bool is_binary = digits[0] == '0' && (digits[1] | 32) == 'b' && is_digit(digits[2]);
  errno = 0;
  uint64_t value = is_binary ? strtoull(digits + 2, &end, 2) : strtoull(digits, &end, 0);
  if (errno || (size_t)(end - digits) + (*end == 'U') != lexer->token.length)
    cg_lex_fail(lexer, "expected a 64-bit integer");
  cg_lex_next(lexer);
  return value;
}

void cg_lex_skip_braces(cg_lexer *lexer) {
  static const bool is_significant[256] = {[0] = 1, ['{'] = 1, ['}'] = 1, ['/'] = 1, ['"'] = 1};
  if (!cg_lex_is(lexer, "{"))
    cg_lex_fail(lexer, "expected '{'");
  const char *position = lexer->token.start + 1;
  for (size_t depth = 1; depth;) {
    while (!is_significant[(uint8_t)peek_character(lexer, position)])
      position++;
    if (!peek_character(lexer, position))
      cg_lex_fail(lexer, "a brace is never closed");
    depth += (size_t)((*position == '{') - (*position == '}'));
    const char *next =
        *position == '"' ? skip_string(lexer, position) : skip_comment(lexer, position);
    position = CG_MAX(next, position + 1);
  }
  read_token(lexer, position);
}

void cg_lex_skip_line(cg_lexer *lexer) {
  read_token(lexer, find_line_end(lexer, lexer->token.start));
}

void cg_lex_skip_statement(cg_lexer *lexer) {
  while (!cg_lex_accept(lexer, ";"))
    cg_lex_next(lexer);
}

void cg_lex_fail(const cg_lexer *lexer, const char *problem) {
  size_t line = 1;
  for (const char *position = lexer->text; position < lexer->token.start; position++)
    line += *position == '\n';
  if (lexer->kind == CG_TOKEN_END)
    cg_arena_throw(lexer->arena, "cannot read the PTX: line %zu: %s, but the text ends", line,
                   problem);
  cg_arena_throw(lexer->arena, "cannot read the PTX: line %zu: %s, at '%.*s'", line, problem,
                 CG_SPAN(lexer->token));
}
