/* cuDNN's graph API. Tensors go into operations, those into a graph, and the graph through engines and their
 * configurations into a plan. Most of these have no getters, so gpusan follows the same way as attributes are set. All
 * the arithmetic is done when the graph gets its operations. */
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "libraries/cudnn/serialised.h"
#include "libraries/handles.h"

enum {
    CUDNN_BACKEND_ENGINE_DESCRIPTOR = 2,
    CUDNN_BACKEND_ENGINECFG_DESCRIPTOR = 3,
    CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR = 4,
    CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR = 5,
    CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR = 15,
    CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR = 16,
    CUDNN_BACKEND_TENSOR_DESCRIPTOR = 17,
};
enum {
    CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH = 201,
    CUDNN_ATTR_ENGINEHEUR_RESULTS = 202,
    CUDNN_ATTR_ENGINECFG_ENGINE = 300,
    CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG = 401,
    CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE = 402,
    CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION = 405,
    CUDNN_ATTR_OPERATIONGRAPH_OPS = 801,
    CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT = 900,
    CUDNN_ATTR_TENSOR_DATA_TYPE = 901,
    CUDNN_ATTR_TENSOR_DIMENSIONS = 902,
    CUDNN_ATTR_TENSOR_STRIDES = 903,
    CUDNN_ATTR_TENSOR_VECTOR_COUNT = 904,
    CUDNN_ATTR_TENSOR_VECTORIZED_DIMENSION = 905,
    CUDNN_ATTR_TENSOR_UNIQUE_ID = 906,
    CUDNN_ATTR_TENSOR_IS_VIRTUAL = 907,
    CUDNN_ATTR_TENSOR_IS_BY_VALUE = 908,
    CUDNN_ATTR_TENSOR_REORDERING_MODE = 909,
    CUDNN_ATTR_TENSOR_RAGGED_OFFSET_DESC = 913,
    CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS = 1000,
    CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS = 1001,
    CUDNN_ATTR_VARIANT_PACK_INTERMEDIATES = 1002,
    CUDNN_ATTR_VARIANT_PACK_WORKSPACE = 1003,
    CUDNN_ATTR_ENGINE_OPERATION_GRAPH = 1300,
};
enum { CUDNN_TYPE_INT64 = 3, CUDNN_TYPE_BACKEND_DESCRIPTOR = 15 };
enum { CUDNN_STATUS_NOT_INITIALIZED = 1001, CUDNN_STATUS_INTERNAL_ERROR = 4000 };
enum { VERSION_8_BAD_PARAM = 3, VERSION_8_NOT_SUPPORTED = 9 };

enum { GET_STREAM, GET_ATTRIBUTE };
enum { RUNS_NOW, RUNS_LATER };
enum { MAX_PACK_TENSORS = 48 };

/* A tensor is first in its own list, before its ragged offsets. An operation lists those of all its tensors. */
typedef struct {
    gs_tensor *tensors;
    size_t count;
    bool is_tensor, is_incomplete;
} graph_part;

/* A graph, or one of the steps from there to a plan. */
typedef struct {
    gs_graph_operands *operands;     /* NULL if they are unknown */
    _Atomic int64_t workspace_bytes; /* of a plan; -1 until it is first executed */
} graph_holder;

typedef struct {
    int64_t uid_count, pointer_count;
    bool overrides_shapes;
    uint64_t workspace;
    int64_t uids[MAX_PACK_TENSORS];
    uint64_t pointers[MAX_PACK_TENSORS];
} variant_pack;

_Static_assert(sizeof(graph_part) != sizeof(graph_holder), "handles.h tells states apart by their sizes");

typedef struct {
    int name, type;
    int64_t count;
    const void *values;
} attribute;

static graph_part *part_of(const gs_call *call, uint64_t descriptor)
{
    return gs_handle_state(call, descriptor, sizeof(graph_part));
}

static graph_holder *holder_of(const gs_call *call, uint64_t descriptor)
{
    return gs_handle_state(call, descriptor, sizeof(graph_holder));
}

static variant_pack *pack_of(const gs_call *call, uint64_t descriptor)
{
    return gs_handle_state(call, descriptor, sizeof(variant_pack));
}

static void release_part(void *state)
{
    free(((graph_part *)state)->tensors);
}

static void release_holder(void *state)
{
    gs_graph_operands_release(((graph_holder *)state)->operands);
}

static void append(graph_part *to, const graph_part *from)
{
    to->is_incomplete |= !from || from->is_incomplete;
    if (!from || !from->count)
        return;
    gs_tensor *tensors = realloc(to->tensors, (to->count + from->count) * sizeof *tensors);
    to->is_incomplete |= !tensors;
    if (tensors) {
        memcpy(tensors + to->count, from->tensors, from->count * sizeof *tensors);
        to->tensors = tensors;
        to->count += from->count;
    }
}

static void create(gs_call *call)
{
    uint64_t descriptor = *(const uintptr_t *)gs_call_pointer(call, 1);
    int type = gs_call_int(call, 0);
    if (type == CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR) {
        gs_handle_add(call, descriptor, sizeof(variant_pack), NULL);
    } else if ((type >= CUDNN_BACKEND_ENGINE_DESCRIPTOR && type <= CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR) ||
               type == CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR) {
        gs_handle_add(call, descriptor, sizeof(graph_holder), release_holder);
    } else {
        graph_part *part = gs_handle_add(call, descriptor, sizeof *part, release_part);
        if (part && type == CUDNN_BACKEND_TENSOR_DESCRIPTOR) {
            part->is_tensor = true;
            append(part, &(graph_part){&(gs_tensor){.data_type = -1}, .count = 1});
        }
    }
}

static uint32_t copy_numbers(int64_t *to, const attribute *set)
{
    if (set->count > GS_CUDNN_MAX_RANK)
        return 0;
    memcpy(to, set->values, (size_t)set->count * sizeof *to);
    return (uint32_t)set->count;
}

static void set_of_tensor(gs_tensor *tensor, const attribute *set)
{
    switch (set->name) {
    case CUDNN_ATTR_TENSOR_DATA_TYPE:
        tensor->data_type = *(const int *)set->values;
        break;
    case CUDNN_ATTR_TENSOR_DIMENSIONS:
        tensor->rank = copy_numbers(tensor->sizes, set);
        break;
    case CUDNN_ATTR_TENSOR_STRIDES:
        tensor->stride_count = copy_numbers(tensor->strides, set);
        break;
    case CUDNN_ATTR_TENSOR_VECTOR_COUNT:
        tensor->vector_count = *(const int64_t *)set->values;
        break;
    case CUDNN_ATTR_TENSOR_UNIQUE_ID:
        tensor->uid = *(const int64_t *)set->values;
        break;
    case CUDNN_ATTR_TENSOR_IS_VIRTUAL:
    case CUDNN_ATTR_TENSOR_IS_BY_VALUE:
        tensor->is_not_in_memory |= *(const char *)set->values != 0;
        break;
    case CUDNN_ATTR_TENSOR_REORDERING_MODE:
        tensor->has_own_layout |= *(const int *)set->values != 0;
        break;
    case CUDNN_ATTR_TENSOR_RAGGED_OFFSET_DESC:
        tensor->is_ragged = true;
        break;
    case CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT:
    case CUDNN_ATTR_TENSOR_VECTORIZED_DIMENSION:
        break;
    default:
        tensor->has_own_layout = true;
    }
}

/* The tensors take the place of any that had this role. */
static void add_tensors(const gs_call *call, graph_part *part, const attribute *set)
{
    size_t kept = 0;
    for (size_t i = 0; i < part->count; i++)
        if (part->tensors[i].role != set->name)
            part->tensors[kept++] = part->tensors[i];
    part->count = kept;
    for (int64_t i = 0; i < set->count; i++) {
        const graph_part *added = part_of(call, ((const uintptr_t *)set->values)[i]);
        size_t first = part->count;
        append(part, added);
        if (part->count > first && added->is_tensor)
            part->tensors[first].role = set->name;
    }
}

static void hold(graph_holder *holder, gs_graph_operands *operands)
{
    gs_graph_operands_release(holder->operands);
    holder->operands = operands;
    holder->workspace_bytes = -1;
}

static bool leads_to_plan(int name)
{
    return name == CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH || name == CUDNN_ATTR_ENGINEHEUR_RESULTS ||
           name == CUDNN_ATTR_ENGINE_OPERATION_GRAPH || name == CUDNN_ATTR_ENGINECFG_ENGINE ||
           name == CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG;
}

static gs_graph_operands *share_from(const graph_holder *holder)
{
    return holder ? gs_graph_operands_share(holder->operands) : NULL;
}

static void set_of_holder(const gs_call *call, graph_holder *holder, const attribute *set)
{
    const uintptr_t *descriptors = set->values;
    if (set->name == CUDNN_ATTR_OPERATIONGRAPH_OPS) {
        graph_part all = {0};
        for (int64_t i = 0; i < set->count; i++)
            append(&all, part_of(call, descriptors[i]));
        hold(holder, all.is_incomplete ? NULL : gs_graph_operands_make(all.tensors, all.count));
        release_part(&all);
    } else if (set->name == CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION) {
        hold(holder, gs_graph_operands_parse(set->values, (size_t)set->count));
    } else if (leads_to_plan(set->name)) {
        hold(holder, share_from(holder_of(call, *descriptors)));
    }
}

/* GCC would turn memcpy into an instruction that is slow for a few words. */
static void set_of_pack(variant_pack *pack, const attribute *set)
{
    size_t size_bytes = (size_t)(set->count < MAX_PACK_TENSORS ? set->count : MAX_PACK_TENSORS) * sizeof(uint64_t);
    if (set->name == CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS) {
        memmove(pack->uids, set->values, size_bytes);
        pack->uid_count = set->count;
    } else if (set->name == CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS) {
        memmove(pack->pointers, set->values, size_bytes);
        pack->pointer_count = set->count;
    } else if (set->name == CUDNN_ATTR_VARIANT_PACK_WORKSPACE) {
        pack->workspace = *(const uintptr_t *)set->values;
    } else if (set->name != CUDNN_ATTR_VARIANT_PACK_INTERMEDIATES) {
        pack->overrides_shapes = true;
    }
}

static void set_attribute(gs_call *call)
{
    attribute set = {gs_call_int(call, 1), gs_call_int(call, 2), (int64_t)call->words[3], gs_call_pointer(call, 4)};
    if (set.count < 1 || !set.values)
        return;
    variant_pack *pack = pack_of(call, call->words[0]);
    graph_part *part = pack ? NULL : part_of(call, call->words[0]);
    graph_holder *holder = pack || part ? NULL : holder_of(call, call->words[0]);
    if (pack)
        set_of_pack(pack, &set);
    if (holder)
        set_of_holder(call, holder, &set);
    if (part && part->is_tensor && part->count)
        set_of_tensor(part->tensors, &set);
    if (part && set.type == CUDNN_TYPE_BACKEND_DESCRIPTOR)
        add_tensors(call, part, &set);
}

/* The library fills in the program's descriptors, as with the configurations that a heuristic proposes. */
static void get_attribute(gs_call *call)
{
    const uintptr_t *descriptors = gs_call_pointer(call, 5);
    const int64_t *found = gs_call_pointer(call, 4);
    int64_t count = found && *found < (int64_t)call->words[3] ? *found : (int64_t)call->words[3];
    if (gs_call_int(call, 2) != CUDNN_TYPE_BACKEND_DESCRIPTOR || !descriptors)
        return;
    const graph_holder *source = leads_to_plan(gs_call_int(call, 1)) ? holder_of(call, call->words[0]) : NULL;
    for (int64_t i = 0; i < count; i++) {
        graph_holder *holder = holder_of(call, descriptors[i]);
        graph_part *part = holder ? NULL : part_of(call, descriptors[i]);
        if (holder)
            hold(holder, share_from(source));
        if (part)
            part->is_incomplete = true;
    }
}

static uint64_t workspace_bytes_of(const gs_call *call, graph_holder *plan)
{
    typedef int getter(void *, int, int, int64_t, int64_t *, void *);
    getter *get = (getter *)gs_call_getter(call, GET_ATTRIBUTE);
    if (plan->workspace_bytes < 0) {
        int64_t count;
        int64_t size_bytes = 0;
        if (get)
            get(gs_call_pointer(call, 1), CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1, &count,
                &size_bytes);
        plan->workspace_bytes = size_bytes;
    }
    return (uint64_t)plan->workspace_bytes;
}

/* A plan that is put into a CUDA graph runs later, and perhaps with other addresses or with memory of the graph's own.
 * So only what exists now is checked, and that is no use yet. */
static bool can_check(gs_call *call, uint64_t address)
{
    gs_object holder;
    if (call->bound->row->variant == RUNS_NOW || gs_operand_holder(address, &holder))
        return true;
    gs_call_skip(call, "it is given memory that is not allocated yet");
    return false;
}

static void touch_tensor(gs_call *call, const gs_graph_operand *tensor, uint64_t address)
{
    if (tensor->why_unchecked)
        gs_call_skip(call, tensor->why_unchecked);
    else if (can_check(call, address))
        gs_call_touch(call, &(gs_operand){.name = tensor->name,
                                          .address = address,
                                          .access = tensor->access,
                                          .element_bits = tensor->element_bits,
                                          .axis_count = tensor->axis_count,
                                          .axes = tensor->axes,
                                          .is_scratch = call->bound->row->variant == RUNS_LATER});
}

/* cudnn-frontend warms a plan up in a capture that it throws away, with one small buffer for all the program's tensors
 * and the workspace. No graph that is meant to run writes to where most of its operands start. */
static bool is_dry_run(const gs_call *call, const variant_pack *pack, const gs_graph_operand *const *tensors,
                       int64_t count)
{
    for (int64_t written = 0; gs_captures_may_exist && written < count; written++) {
        if (!tensors[written] || tensors[written]->access != GS_ACCESS_WRITE)
            continue;
        uint64_t address = pack->pointers[written];
        int there = 0;
        int elsewhere = 0;
        for (int64_t i = 0; i < count; i++) {
            there += tensors[i] && pack->pointers[i] == address;
            elsewhere += tensors[i] && pack->pointers[i] != address;
        }
        if (pack->workspace == address || (there > 1 && there >= elsewhere))
            return gs_call_is_captured(call);
    }
    return false;
}

static void execute(gs_call *call)
{
    graph_holder *plan = holder_of(call, call->words[1]);
    const variant_pack *pack = pack_of(call, call->words[2]);
    if (!plan || !plan->operands || !pack || pack->overrides_shapes) {
        gs_call_skip(call, pack && pack->overrides_shapes ? "its variant pack overrides the shapes of the plan"
                                                          : "gpusan could not tell which tensors its plan has");
        return;
    }
    int (*get_stream)(void *, CUstream *) = (int (*)(void *, CUstream *))gs_call_getter(call, GET_STREAM);
    if (get_stream && call->words[0])
        get_stream(gs_call_pointer(call, 0), &call->stream);
    int64_t count = pack->uid_count < pack->pointer_count ? pack->uid_count : pack->pointer_count;
    if (count > MAX_PACK_TENSORS) {
        gs_call_skip(call, "it has more tensors than gpusan keeps");
        count = MAX_PACK_TENSORS;
    }
    /* A pack may hold more than the plan uses, and null for a tensor that the engine has no use for. */
    const gs_graph_operand *tensors[MAX_PACK_TENSORS];
    for (int64_t i = 0; i < count; i++)
        tensors[i] = pack->pointers[i] ? gs_graph_operand_find(plan->operands, pack->uids[i]) : NULL;
    if (is_dry_run(call, pack, tensors, count)) {
        gs_call_skip(call, "it is captured with one buffer for most of its tensors, as for a warm-up that never runs");
        return;
    }
    for (int64_t i = 0; i < count; i++)
        if (tensors[i])
            touch_tensor(call, tensors[i], pack->pointers[i]);
    uint64_t workspace_bytes = pack->workspace ? workspace_bytes_of(call, plan) : 0;
    if (workspace_bytes && can_check(call, pack->workspace))
        gs_call_touch_workspace(call, "workspace", pack->workspace, "WORKSPACE_SIZE", workspace_bytes);
}

static const gs_call_row rows[] = {
    {"cudnnBackendCreateDescriptor", "descriptorType descriptor", NULL, create, 0},
    {"cudnnBackendDestroyDescriptor", "descriptor", gs_handle_destroy, NULL, 0},
    {"cudnnBackendInitialize", "descriptor", NULL, gs_handle_destroy, 0},
    {"cudnnBackendSetAttribute", "descriptor attributeName attributeType elementCount arrayOfElements", NULL,
     set_attribute, 0},
    {"cudnnBackendGetAttribute",
     "descriptor attributeName attributeType requestedElementCount elementCount arrayOfElements", NULL, get_attribute,
     0},
    {"cudnnBackendExecute", "handle executionPlan variantPack", execute, NULL, RUNS_NOW},
    {"cudnnBackendPopulateCudaGraph", "handle executionPlan variantPack graph", execute, NULL, RUNS_LATER},
    {"cudnnBackendUpdateCudaGraph", "handle executionPlan variantPack graph", execute, NULL, RUNS_LATER},
};

const gs_library gs_cudnn = {
    .file = "cudnn",
    .rows = rows,
    .row_count = GS_COUNT_OF(rows),
    .getters = {[GET_STREAM] = "cudnnGetStream", [GET_ATTRIBUTE] = "cudnnBackendGetAttribute"},
    .refusals = 1 << VERSION_8_BAD_PARAM | 1 << VERSION_8_NOT_SUPPORTED,
    .first_refusal = CUDNN_STATUS_NOT_INITIALIZED,
    .last_refusal = CUDNN_STATUS_INTERNAL_ERROR - 1,
};
