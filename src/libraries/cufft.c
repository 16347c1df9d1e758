/* cuFFT. It has no getters for a plan's layout, so that is noted as the plan is made. */
#include "base/arena.h"
#include "cuda/guard/library_calls.h"
#include "libraries/handles.h"
#include "libraries/operand_errors.h"

enum {
    CUFFT_INVALID_PLAN = 1,
    CUFFT_INVALID_TYPE = 3,
    CUFFT_INVALID_VALUE = 4,
    CUFFT_INVALID_SIZE = 8,
    CUFFT_UNALIGNED_DATA = 9,
    CUFFT_INVALID_DEVICE = 11,
    CUFFT_NO_WORKSPACE = 13,
    CUFFT_NOT_IMPLEMENTED = 14,
    CUFFT_NOT_SUPPORTED = 16,
};
enum { CUFFT_R2C = 0x2a, CUFFT_C2R = 0x2c, CUFFT_D2Z = 0x6a, CUFFT_Z2D = 0x6c, CUFFT_Z2Z = 0x69 };
enum { CUFFT_CB_ST_COMPLEX = 4 };
enum { CUDA_C_32F = 4, CUDA_C_64F = 5, CUDA_C_16F = 6, CUDA_C_16BF = 15 };

enum { MAX_RANK = 3 };
enum { INPUT, OUTPUT };
enum { GET_SIZE };

/* A row's variant is the plan's rank, or one of these. */
enum { MANY = MAX_RANK + 1, MANY_64, MANY_XT, FORM_MASK = 7, CREATES = 8 };

typedef struct {
    uint32_t element_bits;
    bool is_complex;
    int64_t embed[MAX_RANK], stride, distance; /* of the advanced layout */
} side;

typedef struct {
    int form, rank;
    int64_t sizes[MAX_RANK], batch;
    bool is_advanced;
    bool has_one_embed; /* the manual is unclear about which strides then count */
    side sides[2];
} layout;

typedef struct {
    layout layout; /* its rank is 0 until the plan is made */
    CUstream stream;
    uint64_t work_area;    /* if it is the program's */
    uint32_t callbacks[2]; /* a bit for each type */
} plan;

static plan *plan_of(const gs_call *call)
{
    return gs_handle_state(call, (uint32_t)call->words[0], sizeof(plan));
}

static plan *add_plan(const gs_call *call)
{
    return gs_handle_add(call, *(const uint32_t *)gs_call_pointer(call, 0), sizeof(plan), NULL);
}

static void create(gs_call *call)
{
    add_plan(call);
}

static void set_transform(layout *made, int type)
{
    bool is_double = type == CUFFT_D2Z || type == CUFFT_Z2D || type == CUFFT_Z2Z;
    made->sides[INPUT].is_complex = type != CUFFT_R2C && type != CUFFT_D2Z;
    made->sides[OUTPUT].is_complex = type != CUFFT_C2R && type != CUFFT_Z2D;
    for (int i = INPUT; i <= OUTPUT; i++)
        made->sides[i].element_bits = 32U << is_double << made->sides[i].is_complex;
}

static int64_t number_at(const gs_call *call, const layout *made, size_t index)
{
    return made->form == MANY ? gs_call_int(call, index) : (int64_t)call->words[index];
}

static void read_numbers(const layout *made, const void *array, int64_t *numbers)
{
    for (int i = 0; i < made->rank; i++)
        numbers[i] = made->form == MANY ? ((const int32_t *)array)[i] : ((const int64_t *)array)[i];
}

static void read_many(const gs_call *call, layout *made)
{
    made->rank = gs_call_int(call, 1);
    if (made->rank < 1 || made->rank > MAX_RANK) {
        made->rank = 0;
        return;
    }
    read_numbers(made, gs_call_pointer(call, 2), made->sizes);
    size_t next = 3;
    for (side *one = made->sides; one <= &made->sides[OUTPUT]; one++) {
        const void *embed = gs_call_pointer(call, next++);
        made->is_advanced = embed != NULL;
        made->has_one_embed ^= embed != NULL;
        if (embed)
            read_numbers(made, embed, one->embed);
        one->stride = number_at(call, made, next++);
        one->distance = number_at(call, made, next++);
        if (made->form == MANY_XT) {
            int type = gs_call_int(call, next++);
            one->element_bits = gs_data_type_bits(type);
            one->is_complex = type == CUDA_C_32F || type == CUDA_C_64F || type == CUDA_C_16F || type == CUDA_C_16BF;
        }
    }
    if (made->form != MANY_XT)
        set_transform(made, gs_call_int(call, next++));
    made->batch = number_at(call, made, next);
}

static void make(gs_call *call)
{
    int variant = call->bound->row->variant;
    plan *target = variant & CREATES ? add_plan(call) : plan_of(call);
    if (!target)
        return;
    layout made = {.form = variant & FORM_MASK};
    if (made.form > MAX_RANK) {
        read_many(call, &made);
    } else {
        made.rank = made.form;
        for (int i = 0; i < made.rank; i++)
            made.sizes[i] = gs_call_int(call, 1 + i);
        set_transform(&made, gs_call_int(call, 1 + made.rank));
        made.batch = made.rank == 1 ? gs_call_int(call, 3) : 1;
    }
    target->layout = made;
    target->work_area = 0;
}

static void set_stream(gs_call *call)
{
    plan *target = plan_of(call);
    if (target)
        target->stream = gs_call_pointer(call, 1);
}

static void set_work_area(gs_call *call)
{
    plan *target = plan_of(call);
    if (target)
        target->work_area = call->words[1];
}

/* The row's variant is the place of the callback's type. Only cufftXtClearCallback has it second. */
static void note_callback(gs_call *call)
{
    plan *target = plan_of(call);
    int place = call->bound->row->variant;
    uint32_t type = (uint32_t)call->words[place];
    if (!target)
        return;
    uint32_t *callbacks = &target->callbacks[type < CUFFT_CB_ST_COMPLEX ? INPUT : OUTPUT];
    *callbacks = place == 1 ? *callbacks & ~(1U << type % 32) : *callbacks | 1U << type % 32;
}

static const char *size_name(const layout *shape, int dimension, bool is_halved)
{
    static const char *const names[][2][MAX_RANK] = {
        {{"nx", "ny", "nz"}, {"(nx/2+1)", "(ny/2+1)", "(nz/2+1)"}},
        {{"n[0]", "n[1]", "n[2]"}, {"(n[0]/2+1)", "(n[1]/2+1)", "(n[2]/2+1)"}}};
    return names[shape->form > MAX_RANK][is_halved][dimension];
}

static bool touch_side(gs_call *call, const layout *shape, int which, const char *name, gs_access access)
{
    const side *own = &shape->sides[which];
    /* The complex side of a real transform holds only the half that symmetry does not give. */
    bool is_halved = own->is_complex && !shape->sides[!which].is_complex;
    gs_axis axes[MAX_RANK + 1];
    gs_axis *axis = axes;
    uint64_t stride = shape->is_advanced ? (uint64_t)own->stride : 1;
    const char *stride_name = !shape->is_advanced ? NULL : which == INPUT ? "istride" : "ostride";
    for (int i = shape->rank - 1; i >= 0 && i < MAX_RANK; i--, axis++, is_halved = false) {
        int64_t count = is_halved ? shape->sizes[i] / 2 + 1 : shape->sizes[i];
        *axis = (gs_axis){size_name(shape, i, is_halved), count, stride_name, (int64_t)stride};
        stride *= (uint64_t)(shape->is_advanced ? own->embed[i] : count);
        stride_name = axis == axes && !shape->is_advanced ? axis->count_name : NULL;
    }
    *axis = shape->is_advanced ? (gs_axis){"batch", shape->batch, which == INPUT ? "idist" : "odist", own->distance}
                               : (gs_axis){"batch", shape->batch, stride_name, (int64_t)stride};
    gs_operand operand = {.name = name,
                          .address = call->words[1 + which],
                          .access = access,
                          .element_bits = own->element_bits,
                          .axis_count = (uint32_t)shape->rank + 1,
                          .axes = axes,
                          .may_be_scattered = shape->is_advanced};
    if (gs_call_touch(call, &operand))
        return true;
    /* A transform to real numbers may overwrite its input. What that does to a red zone is the same error. */
    if (which == INPUT && !shape->sides[OUTPUT].is_complex)
        gs_operand_errors_excuse(
            &(gs_operand_error){.access = GS_ACCESS_WRITE, .address = operand.address, gs_footprint_of(&operand)},
            gs_library_call_number(), gs_call_is_captured(call));
    return false;
}

static void touch_data(gs_call *call, const plan *known)
{
    static const char *const names[][2] = {{"idata", "odata"}, {"input", "output"}};
    const char *const *name = names[call->bound->row->variant];
    const layout *shape = &known->layout;
    if (shape->has_one_embed) {
        gs_call_skip(call, "its plan has only one of inembed and onembed");
        return;
    }
    if (known->callbacks[INPUT] || known->callbacks[OUTPUT])
        gs_call_skip(call, "a callback of its plan decides what is read or written");
    bool is_in_place = call->words[1] == call->words[2];
    bool has_output = !known->callbacks[OUTPUT];
    /* In place, the real side's rows are padded to the length of the complex side's, which then covers it. */
    if (is_in_place && !shape->is_advanced && !shape->sides[OUTPUT].is_complex && has_output &&
        !known->callbacks[INPUT] && (shape->rank > 1 || shape->batch > 1)) {
        touch_side(call, shape, INPUT, name[OUTPUT], GS_ACCESS_WRITE);
        return;
    }
    if (has_output && !touch_side(call, shape, OUTPUT, name[OUTPUT], GS_ACCESS_WRITE) && is_in_place)
        return;
    if (!known->callbacks[INPUT])
        touch_side(call, shape, INPUT, name[INPUT], GS_ACCESS_READ);
}

static void execute(gs_call *call)
{
    const plan *known = plan_of(call);
    if (!known || !known->layout.rank) {
        gs_call_skip(call, "gpusan did not see its plan being made");
        return;
    }
    /* The library refuses a null pointer, but with the status of a launch that has failed. */
    if (!call->words[1] || !call->words[2])
        return;
    call->stream = known->stream;
    touch_data(call, known);
    int (*get_size)(int, size_t *) = (int (*)(int, size_t *))gs_call_getter(call, GET_SIZE);
    size_t size_bytes;
    if (known->work_area && get_size && get_size(gs_call_int(call, 0), &size_bytes) == 0)
        gs_call_touch_workspace(call, "workArea", known->work_area, "workSize", size_bytes);
}

static void execute_on_several(gs_call *call)
{
    gs_call_skip(call, "its data is spread over several GPUs");
}

#define MANY_LAYOUT "plan rank n inembed istride idist onembed ostride odist type batch"
#define JIT_CALLBACK "plan lto_callback_symbol_name lto_callback_fatbin lto_callback_fatbin_size type caller_info"

static const gs_call_row rows[] = {
    {"cufftCreate", "handle", NULL, create, 0},
    {"cufftDestroy", "plan", gs_handle_destroy, NULL, GS_HANDLE_IS_INT},
    {"cufftPlan1d", "plan nx type batch", NULL, make, 1 | CREATES},
    {"cufftPlan2d", "plan nx ny type", NULL, make, 2 | CREATES},
    {"cufftPlan3d", "plan nx ny nz type", NULL, make, 3 | CREATES},
    {"cufftPlanMany", MANY_LAYOUT, NULL, make, MANY | CREATES},
    {"cufftMakePlan1d", "plan nx type batch workSize", NULL, make, 1},
    {"cufftMakePlan2d", "plan nx ny type workSize", NULL, make, 2},
    {"cufftMakePlan3d", "plan nx ny nz type workSize", NULL, make, 3},
    {"cufftMakePlanMany", MANY_LAYOUT " workSize", NULL, make, MANY},
    {"cufftMakePlanMany64", MANY_LAYOUT " workSize", NULL, make, MANY_64},
    {"cufftXtMakePlanMany",
     "plan rank n inembed istride idist inputtype onembed ostride odist outputtype batch workSize executiontype", NULL,
     make, MANY_XT},
    {"cufftSetStream", "plan stream", NULL, set_stream, 0},
    {"cufftSetWorkArea", "plan workArea", NULL, set_work_area, 0},
    {"cufftXtClearCallback", "plan cbType", NULL, note_callback, 1},
    {"cufftXtSetCallback", "plan callback_routine cbType caller_info", NULL, note_callback, 2},
    {"cufftXtSetJITCallback", JIT_CALLBACK, NULL, note_callback, 4},
    {"__cufftXtSetJITCallback_12_7", JIT_CALLBACK, NULL, note_callback, 4}, /* its name in CUDA 12 */

    {"cufftExecC2C", "plan idata odata direction", execute, NULL, 0},
    {"cufftExecZ2Z", "plan idata odata direction", execute, NULL, 0},
    {"cufftExecR2C", "plan idata odata", execute, NULL, 0},
    {"cufftExecC2R", "plan idata odata", execute, NULL, 0},
    {"cufftExecD2Z", "plan idata odata", execute, NULL, 0},
    {"cufftExecZ2D", "plan idata odata", execute, NULL, 0},
    {"cufftXtExec", "plan input output direction", execute, NULL, 1},

    {"cufftXtExecDescriptor", "plan input output direction", execute_on_several, NULL, 0},
    {"cufftXtExecDescriptorC2C", "plan input output direction", execute_on_several, NULL, 0},
    {"cufftXtExecDescriptorZ2Z", "plan input output direction", execute_on_several, NULL, 0},
    {"cufftXtExecDescriptorR2C", "plan input output", execute_on_several, NULL, 0},
    {"cufftXtExecDescriptorC2R", "plan input output", execute_on_several, NULL, 0},
    {"cufftXtExecDescriptorD2Z", "plan input output", execute_on_several, NULL, 0},
    {"cufftXtExecDescriptorZ2D", "plan input output", execute_on_several, NULL, 0},
};

const gs_library gs_cufft = {
    .file = "cufft",
    .rows = rows,
    .row_count = GS_COUNT_OF(rows),
    .getters = {[GET_SIZE] = "cufftGetSize"},
    .refusals = 1 << CUFFT_INVALID_PLAN | 1 << CUFFT_INVALID_TYPE | 1 << CUFFT_INVALID_VALUE | 1 << CUFFT_INVALID_SIZE |
                1 << CUFFT_UNALIGNED_DATA | 1 << CUFFT_INVALID_DEVICE | 1 << CUFFT_NO_WORKSPACE |
                1 << CUFFT_NOT_IMPLEMENTED | 1 << CUFFT_NOT_SUPPORTED,
};
