/* cuRAND's host API. It has no getters, so this file remembers each generator's stream, and where it writes. */
#include "base/arena.h"
#include "libraries/handles.h"
#include "libraries/operands.h"

enum { VERSION_MISMATCH = 100, DOUBLE_PRECISION_REQUIRED = 106 };

typedef struct {
    CUstream stream;
    gs_residence residence;
} generator;

static void create(gs_call *call)
{
    generator *created = gs_handle_add(call, *(const uint64_t *)gs_call_pointer(call, 0), sizeof *created, NULL);
    if (created)
        created->residence = call->bound->row->variant;
}

static void set_stream(gs_call *call)
{
    generator *known = gs_handle_state(call, call->words[0], sizeof *known);
    if (known)
        known->stream = gs_call_pointer(call, 1);
}

static void generate(gs_call *call)
{
    const generator *known = gs_handle_state(call, call->words[0], sizeof *known);
    if (!known) {
        gs_call_skip(call, "gpusan did not see its generator created");
        return;
    }
    call->stream = known->stream;
    gs_call_touch(call, &(gs_operand){.name = "outputPtr",
                                      .address = call->words[1],
                                      .access = GS_ACCESS_WRITE,
                                      .residence = known->residence,
                                      .element_bits = (uint32_t)call->bound->row->variant,
                                      .axis_count = 1,
                                      .axes = &(gs_axis){"n", gs_call_size(call, 2), NULL, 1}});
}

/* The variant of a call that generates is the bits of each number. */
static const gs_call_row rows[] = {
    {"curandCreateGenerator", "generator rng_type", NULL, create, GS_ON_DEVICE},
    {"curandCreateGeneratorHost", "generator rng_type", NULL, create, GS_ON_HOST},
    {"curandDestroyGenerator", "generator", gs_handle_destroy, NULL, 0},
    {"curandSetStream", "generator stream", NULL, set_stream, 0},
    {"curandGenerateSeeds", "generator", NULL, NULL, 0},
    {"curandGenerate", "generator outputPtr num", generate, NULL, 32},
    {"curandGenerateLongLong", "generator outputPtr num", generate, NULL, 64},
    {"curandGenerateUniform", "generator outputPtr num", generate, NULL, 32},
    {"curandGenerateUniformDouble", "generator outputPtr num", generate, NULL, 64},
    {"curandGenerateNormal", "generator outputPtr n", generate, NULL, 32},
    {"curandGenerateNormalDouble", "generator outputPtr n", generate, NULL, 64},
    {"curandGenerateLogNormal", "generator outputPtr n", generate, NULL, 32},
    {"curandGenerateLogNormalDouble", "generator outputPtr n", generate, NULL, 64},
    {"curandGeneratePoisson", "generator outputPtr n", generate, NULL, 32},
    {"curandGeneratePoissonMethod", "generator outputPtr n method", generate, NULL, 32},
    {"curandGenerateBinomial", "generator outputPtr num n", generate, NULL, 32},
    {"curandGenerateBinomialMethod", "generator outputPtr num n method", generate, NULL, 32},
};

const gs_library gs_curand = {
    .file = "curand",
    .rows = rows,
    .row_count = GS_COUNT_OF(rows),
    .first_refusal = VERSION_MISMATCH,
    .last_refusal = DOUBLE_PRECISION_REQUIRED,
};
