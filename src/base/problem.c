#include "base/problem.h"

#include <stdarg.h>
#include <stdio.h>

bool gs_fail(gs_problem *problem, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(problem->message, sizeof problem->message, format, arguments);
    va_end(arguments);
    return false;
}
