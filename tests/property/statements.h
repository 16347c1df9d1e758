#ifndef PROPERTY_STATEMENTS_H
#define PROPERTY_STATEMENTS_H
#include "writer.h"

/* Writes up to this many statements: accesses, loops, branches, choices between pointers, and calls of "callee". */
void write_statements(writer *w, int most);
#endif
