/* sanitizer_flags.h: compute-sanitizer's options that have no meaning here. The others are in the option table. */
#ifndef GS_CLI_SANITIZER_FLAGS_H
#define GS_CLI_SANITIZER_FLAGS_H
#include <stdbool.h>
#include <stddef.h>

#include "base/problem.h"

typedef struct {
    const char *name;
    bool takes_value;
    const char *remark; /* what the user should know, or NULL */
} gs_sanitizer_flag;

/* Its last row has no name. */
extern const gs_sanitizer_flag gs_sanitizer_flags[];

const gs_sanitizer_flag *gs_find_sanitizer_flag(const char *name, size_t length);
/* What an option of its older versions is called now, or NULL. */
const char *gs_present_name(const char *name, size_t length);
/* Accepts NULL and memcheck. */
bool gs_check_tool(const char *tool, gs_problem *problem);
#endif
