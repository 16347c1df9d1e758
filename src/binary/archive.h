/* archive.h: the members of a static library. */
#ifndef GS_BINARY_ARCHIVE_H
#define GS_BINARY_ARCHIVE_H
#include "base/problem.h"
#include "binary/span.h"

bool gs_is_archive(gs_span file);
bool gs_archive_open(gs_span file, gs_span *members, gs_problem *problem);
/* Removes the first member. The archive's own tables count as members. */
bool gs_archive_take(gs_span *members, gs_span *member, gs_problem *problem);
#endif
