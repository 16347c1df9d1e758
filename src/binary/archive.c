#include "binary/archive.h"

#include <ar.h>

static const char thin_magic[] = "!<thin>\n";

bool gs_is_archive(gs_span file)
{
    return gs_span_starts_with(file, ARMAG) || gs_span_starts_with(file, thin_magic);
}

bool gs_archive_open(gs_span file, gs_span *members, gs_problem *problem)
{
    if (gs_span_starts_with(file, thin_magic))
        return gs_fail(problem, "byte %zu: a thin archive only names its objects; give those instead", file.position);
    *members = gs_span_from(file, SARMAG);
    return true;
}

bool gs_archive_take(gs_span *members, gs_span *member, gs_problem *problem)
{
    if (!gs_span_starts_with(gs_span_from(*members, offsetof(struct ar_hdr, ar_fmag)), ARFMAG))
        return gs_fail(problem, "byte %zu: expected the header of an archive member", members->position);
    uint64_t size = gs_span_decimal(gs_span_from(*members, offsetof(struct ar_hdr, ar_size)));
    if (!gs_span_slice(*members, sizeof(struct ar_hdr), size, member))
        return gs_fail(problem, "byte %zu: an archive member runs past the end", members->position);
    *members = gs_span_from(*members, sizeof(struct ar_hdr) + size + size % 2);
    return true;
}
