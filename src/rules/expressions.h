/* expressions.h: regular expressions. They are POSIX extended ones, with the \d and (?: that scripts take for granted.
 */
#ifndef GS_RULES_EXPRESSIONS_H
#define GS_RULES_EXPRESSIONS_H
#include <regex.h>

#include "base/problem.h"

/* After success, release it with regfree. */
bool gs_expression_compile(regex_t *compiled, const char *expression, gs_problem *problem);
bool gs_expression_occurs(const regex_t *compiled, const char *text);
/* In the name as it is, or demangled. */
bool gs_expression_occurs_in_name(const regex_t *compiled, const char *mangled);
#endif
