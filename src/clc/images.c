#include "clc/images.h"

#include "clc/abi.h"
#include "clc/bounds.h"

enum { KINDS_PER_ACCESS = CXType_OCLImage1dWO - CXType_OCLImage1dRO };

/* A read clamps the layer of an array, so that is not among its axes. Multi-sample images have none. */
#define KIND(name) [CXType_OCLImage##name##RO - CXType_OCLImage1dRO]
static const struct axes {
    int read, written;
} axes_by_kind[KINDS_PER_ACCESS] = {
    KIND(1d) = {1, 1},      KIND(1dArray) = {1, 2}, KIND(1dBuffer) = {1, 1},     KIND(2d) = {2, 2},
    KIND(2dArray) = {2, 3}, KIND(2dDepth) = {2, 2}, KIND(2dArrayDepth) = {2, 3}, KIND(3d) = {3, 3},
};

static struct axes axes_of(const gs_clc_node *image)
{
    return axes_by_kind[(image->type.kind - CXType_OCLImage1dRO) % KINDS_PER_ACCESS];
}

typedef struct {
    const char *scalar; /* NULL if no image function takes it */
    long long lanes;
    bool is_real;
} value_type;

static value_type type_of(const gs_clc_node *node)
{
    bool is_vector = node->type.kind == CXType_ExtVector;
    enum CXTypeKind kind =
        is_vector ? gs_clang.getCanonicalType(gs_clang.getElementType(node->type)).kind : node->type.kind;
    const char *scalar = kind == CXType_Int     ? "int"
                         : kind == CXType_UInt  ? "uint"
                         : kind == CXType_Float ? "float"
                         : kind == CXType_Half  ? "half"
                                                : NULL;
    return (value_type){scalar, is_vector ? gs_clang.getNumElements(node->type) : 1, kind == CXType_Float};
}

static const char *declaration(value_type type, const char *name)
{
    return GS_CLC_FORMAT("%s%s %s = ", type.scalar, type.lanes > 1 ? GS_CLC_FORMAT("%lld", type.lanes) : "", name);
}

/* An expression that says whether gpusan_at is inside the image, and notes it if not. */
static const char *test_of(gs_clc_function *function, gs_clc_node *call, value_type at, const char *sampler,
                           gs_access access)
{
    gs_clc_node *image = call->children.items[1];
    const char *bounds = gs_bounds_of_pointer(function, image);
    const char *lengths = GS_CLC_FORMAT("gpusan_lengths(%s, %d)", bounds,
                                        access == GS_ACCESS_WRITE ? axes_of(image).written : axes_of(image).read);
    const char *wide = GS_CLC_FORMAT("(%s4)(gpusan_at%s)", at.scalar, at.lanes == 2 ? ", gpusan_at" : "");
    if (at.is_real)
        wide = GS_CLC_FORMAT("gpusan_pixel_at(%s, %s, %s)", wide, lengths, sampler);
    return GS_CLC_FORMAT("gpusan_in_image(%s, %s, %s, %s)", wide, lengths, bounds,
                         gs_site_arguments(function, call, access));
}

/* Devices read outside an image without harm, so the read goes ahead. */
static bool check_read(gs_clc_function *function, gs_clc_node *call)
{
    bool is_sampled = call->children.count == 4 && gs_is_sampler(call->children.items[2]);
    value_type at = type_of(gs_last(call));
    if (!at.scalar || (!is_sampled && call->children.count != 3))
        return false;
    const char *sampler = is_sampled ? gs_bounds_of_pointer(function, call->children.items[2]) : NULL;
    const char *condition = is_sampled ? GS_CLC_FORMAT("if (%s.size != %d) ", sampler, GS_CLC_ANYWHERE) : "";
    gs_edit_wrap(
        &function->unit->edits, gs_last(call), GS_CLC_FORMAT("({ %s", declaration(at, "gpusan_at")),
        GS_CLC_FORMAT("; %s%s; gpusan_at; })", condition, test_of(function, call, at, sampler, GS_ACCESS_READ)));
    return true;
}

static bool check_write(gs_clc_function *function, gs_clc_node *call, const char *name)
{
    if (call->children.count != 4)
        return false;
    const gs_clc_node *place = call->children.items[2];
    const gs_clc_node *colour = gs_last(call);
    if (!type_of(place).scalar || !type_of(colour).scalar)
        return false;
    gs_edits *edits = &function->unit->edits;
    gs_edit_replace(edits, call, call->start, place->start,
                    GS_CLC_FORMAT("({ %s", declaration(type_of(place), "gpusan_at")));
    gs_edit_replace(edits, call, place->end, colour->start,
                    GS_CLC_FORMAT("; %s", declaration(type_of(colour), "gpusan_colour")));
    gs_edit_replace(edits, call, colour->end, call->end,
                    GS_CLC_FORMAT("; if (%s) %s(%s, gpusan_at, gpusan_colour); })",
                                  test_of(function, call, type_of(place), NULL, GS_ACCESS_WRITE), name,
                                  gs_edit_copy_of(call->children.items[1])));
    return true;
}

bool gs_check_image_call(gs_clc_function *function, gs_clc_node *call, const char *name)
{
    gs_clc_node *image = call->children.items[1];
    if (!gs_is_image(image) || gs_bare(image)->kind != GS_NODE_NAME || !axes_of(image).read)
        return false;
    return gs_starts_with(name, "read") ? check_read(function, call) : check_write(function, call, name);
}
