#include "base/vocabulary.h"

#include <string.h>

static const struct {
    const char *name;
    bool is_access;
} kinds[GS_ERROR_KIND_COUNT] = {
    [GS_OUT_OF_BOUNDS] = {"out-of-bounds", true},
    [GS_USE_AFTER_FREE] = {"use-after-free", true},
    [GS_USE_AFTER_SCOPE] = {"use-after-scope", true},
    [GS_DOUBLE_FREE] = {"double-free", false},
    [GS_INVALID_FREE] = {"invalid-free", false},
    [GS_MISALIGNED] = {"misaligned", true},
    [GS_WILD_ACCESS] = {"wild-access", true},
    [GS_LEAK] = {"leak", false},
    [GS_API_ERROR] = {"api-error", false},
    [GS_ASSERTION] = {"assertion", false},
};

const char *gs_kind_name(gs_error_kind kind)
{
    return kinds[kind].name;
}

bool gs_is_access_kind(gs_error_kind kind)
{
    return kinds[kind].is_access;
}

const char *gs_access_name(gs_access access)
{
    static const char *const names[] = {
        [GS_ACCESS_READ] = "read", [GS_ACCESS_WRITE] = "write", [GS_ACCESS_ATOMIC] = "atomic"};
    return names[access];
}

bool gs_is_known_kind(const char *name)
{
    for (gs_error_kind kind = 0; name && kind < GS_ERROR_KIND_COUNT; kind++)
        if (strcmp(name, gs_kind_name(kind)) == 0)
            return true;
    return false;
}

bool gs_is_known_access(const char *name)
{
    for (gs_access access = GS_ACCESS_READ; name && access <= GS_ACCESS_ATOMIC; access++)
        if (strcmp(name, gs_access_name(access)) == 0)
            return true;
    return false;
}
