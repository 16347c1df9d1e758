#include "report/record.h"

#include <string.h>

#include "report/demangle.h"
#include "report/fields.h"
#include "report/source.h"
#include "report/system_code.h"
#include "report/trim.h"

static const char *const space_names[] = {
    [GS_SPACE_GLOBAL] = "global",     [GS_SPACE_SHARED] = "shared", [GS_SPACE_LOCAL] = "local",
    [GS_SPACE_CONSTANT] = "constant", [GS_SPACE_HEAP] = "heap",     [GS_SPACE_IMAGE] = "image",
};

/* Returns what gs_trim_stack does. */
static json_t *set_host_stack(json_t *record, const char *key, gs_host_stack raw, gs_symbols *symbols)
{
    json_t *stack = json_array();
    for (size_t i = 0; i < raw.count; i++)
        gs_symbolise(symbols, raw.frames[i], stack);
    json_t *call = gs_trim_stack(stack, gs_field_string(record, "kernel"));
    gs_set_array(record, key, stack);
    return call;
}

/* `kernel` names an outermost frame that has no name, and `source_line` is the text of the innermost. */
static json_t *device_stack(gs_device_stack frames, const char *kernel, const char *source_line)
{
    json_t *stack = json_array();
    for (size_t i = 0; i < frames.depth; i++) {
        const gs_source_frame *source = &frames.frames[i];
        bool is_kernel = !source->function && i + 1 == frames.depth;
        json_t *frame = json_object();
        json_object_set_new(frame, "function", gs_demangled_value(is_kernel ? kernel : source->function));
        gs_set_source_place(frame, source->file, source->line, source->column, i ? NULL : source_line);
        json_array_append_new(stack, frame);
    }
    return stack;
}

static json_t *object_record(const gs_event_object *object, gs_symbols *symbols)
{
    json_t *record = json_object();
    if (object->has_size)
        gs_set_number(record, "size", object->size_bytes);
    if (object->base)
        gs_set_address(record, "address", object->base);
    json_object_set_new(record, "name", gs_demangled_value(object->name));
    gs_set_nonzero(record, "argument", object->argument);
    gs_set_string(record, "argument_name", object->argument_name);
    gs_set_string(record, "pool", object->pool);
    json_decref(set_host_stack(record, "allocated", object->allocated, symbols));
    json_decref(set_host_stack(record, "freed", object->freed, symbols));
    if (object->allocated_in_kernel.depth)
        json_object_set_new(record, "allocated", device_stack(object->allocated_in_kernel, NULL, NULL));
    if (object->freed_in_kernel.depth)
        json_object_set_new(record, "freed", device_stack(object->freed_in_kernel, NULL, NULL));
    return record;
}

static json_t *hit_record(const gs_error_event *error, gs_symbols *symbols)
{
    json_t *record = object_record(&error->hit, symbols);
    json_object_set_new(record, "offset", json_integer(error->hit_offset));
    return record;
}

/* CUDA's handles for its two default streams are 1 and 2. */
static void set_stream(json_t *record, uint64_t stream)
{
    if (stream > 2)
        gs_set_address(record, "stream", stream);
    else if (stream)
        gs_set_string(record, "stream", stream == 1 ? "default" : "per-thread");
}

static json_t *reuse_record(const gs_event_reuse *reuse, gs_symbols *symbols)
{
    gs_event_object block = {true, reuse->size_bytes, reuse->base, .allocated = reuse->allocated};
    json_t *record = object_record(&block, symbols);
    json_decref(set_host_stack(record, "used", reuse->used, symbols));
    set_stream(record, reuse->stream);
    return record;
}

static json_t *suspect_records(const gs_error_event *error, gs_symbols *symbols)
{
    json_t *records = json_array();
    for (size_t i = 0; i < error->suspect_count; i++) {
        json_t *record = json_object();
        json_object_set_new(record, "kernel", gs_demangled_value(error->suspects[i].kernel));
        json_decref(set_host_stack(record, "stack", error->suspects[i].stack, symbols));
        json_array_append_new(records, record);
    }
    return records;
}

static json_t *assertion_record(const gs_event_assertion *assertion)
{
    json_t *record = json_object();
    gs_set_string(record, "expression", assertion->expression);
    gs_set_string(record, "function", assertion->place.function);
    gs_set_string(record, "file", assertion->place.file);
    gs_set_nonzero(record, "line", assertion->place.line);
    return record;
}

static json_t *coordinates(const uint32_t axes[3])
{
    return json_pack("[III]", (json_int_t)axes[0], (json_int_t)axes[1], (json_int_t)axes[2]);
}

static void set_user_place(json_t *record)
{
    const json_t *stack = gs_faulty_stack(record);
    const json_t *frame = json_array_get(stack, gs_user_frame_index(stack));
    json_object_set(record, "file", json_object_get(frame, "file"));
    json_object_set(record, "line", json_object_get(frame, "line"));
}

json_t *gs_error_record(const gs_error_event *error, gs_symbols *symbols)
{
    json_t *record = json_pack("{ssss}", "type", "error", "kind", gs_kind_name(error->kind));
    gs_set_string(record, "space", space_names[error->space]);
    gs_set_string(record, "access", gs_access_name(error->access));
    gs_set_nonzero(record, "size", error->size_bytes);
    if (error->has_offset)
        json_object_set_new(record, "offset", json_integer(error->offset));
    if (error->has_address)
        gs_set_address(record, "address", error->address);
    gs_set_number(record, "count", error->count);
    gs_set_nonzero(record, "leaked_bytes", error->leaked_bytes);
    json_object_set_new(record, "kernel", gs_demangled_value(error->kernel));
    gs_set_nonzero(record, "ptx_line", error->ptx_line);
    if (error->has_code_offset)
        gs_set_number(record, "code_offset", error->code_offset);
    if (error->has_code_offset && error->first_code_offset && error->first_code_offset != error->code_offset)
        gs_set_number(record, "first_code_offset", error->first_code_offset);
    if (error->is_opencl)
        gs_set_string(record, "api", "opencl");
    if (error->in_red_zone)
        gs_set_flag(record, "red_zone", true);
    if (error->rank.is_known)
        gs_set_number(record, "rank", error->rank.number);
    gs_set_string(record, "operand", error->operand);
    gs_set_string(record, "arithmetic", error->arithmetic);
    gs_set_string(record, "note", error->note);
    if (error->is_trap)
        gs_set_flag(record, "trap", true);
    if (error->assertion.expression)
        json_object_set_new(record, "assertion", assertion_record(&error->assertion));
    if (error->has_thread) {
        json_object_set_new(record, "block", coordinates(error->block));
        json_object_set_new(record, "thread", coordinates(error->thread));
    }
    if (error->has_object)
        json_object_set_new(record, "object", object_record(&error->object, symbols));
    if (error->has_hit)
        json_object_set_new(record, "hit", hit_record(error, symbols));
    set_stream(record, error->reuse.earlier_stream);
    if (error->reuse.base)
        json_object_set_new(record, "reuse", reuse_record(&error->reuse, symbols));
    gs_set_array(
        record, "device_stack",
        device_stack((gs_device_stack){error->device_stack, error->device_depth}, error->kernel, error->source_line));

    json_t *runtime_call = set_host_stack(record, "stack", error->stack, symbols);
    if (!error->kernel)
        gs_set_string(record, "call", runtime_call ? json_string_value(runtime_call) : error->call);
    json_decref(runtime_call);
    json_decref(set_host_stack(record, "captured", error->captured, symbols));
    gs_set_array(record, "suspects", suspect_records(error, symbols));
    set_user_place(record);
    return record;
}

const json_t *gs_faulty_stack(const json_t *record)
{
    if (gs_has_field(record, "kernel"))
        return json_object_get(record, "device_stack");
    const char *kind = gs_field_string(record, "kind");
    const json_t *allocated = json_object_get(json_object_get(record, "object"), "allocated");
    return kind && strcmp(kind, gs_kind_name(GS_LEAK)) == 0 && allocated ? allocated : json_object_get(record, "stack");
}

static void append_key_string(gs_text *key, const json_t *record, const char *field)
{
    const char *string = gs_field_string(record, field);
    gs_text_printf(key, "%zu:%s", string ? strlen(string) : 0, string ? string : "");
}

static void append_key_place(gs_text *key, const json_t *frame)
{
    if (gs_has_field(frame, "line")) {
        append_key_string(key, frame, "file");
        gs_text_printf(key, ":%lld:%lld;", gs_field_number(frame, "line"), gs_field_number(frame, "column"));
    } else {
        append_key_string(key, frame, "function");
        append_key_string(key, frame, "module");
        append_key_string(key, frame, "address");
    }
}

/* These errors have no position in the kernel, so they are told apart by the object, and by which side of it was
 * hit. */
static void append_key_object(gs_text *key, const json_t *record)
{
    const json_t *object = json_object_get(record, "object");
    gs_text_printf(key, "argument %lld%c", gs_field_number(object, "argument"),
                   gs_field_number(record, "offset") < 0 ? '-' : '+');
    const json_t *allocated = gs_has_field(object, "argument") ? NULL : json_object_get(object, "allocated");
    for (size_t i = 0; i < json_array_size(allocated); i++)
        append_key_place(key, json_array_get(allocated, i));
}

/* An OpenCL kernel's places have no column, so a line's errors are told apart by the object. */
static void append_key_variable(gs_text *key, const json_t *object)
{
    gs_text_printf(key, "argument %lld", gs_field_number(object, "argument"));
    append_key_string(key, object, "name");
}

uint64_t gs_occurrences(const json_t *record)
{
    return gs_has_field(record, "count") ? (uint64_t)gs_field_number(record, "count") : 1;
}

bool gs_is_opencl(const json_t *record)
{
    const char *api = gs_field_string(record, "api");
    return api && strcmp(api, "opencl") == 0;
}

bool gs_is_assertion(const json_t *record)
{
    const char *kind = gs_field_string(record, "kind");
    return kind && strcmp(kind, gs_kind_name(GS_ASSERTION)) == 0;
}

bool gs_asserts_in_absent_source(const json_t *record)
{
    const json_t *stack = gs_faulty_stack(record);
    return gs_has_field(record, "assertion") &&
           !gs_has_field(json_array_get(stack, gs_user_frame_index(stack)), "source");
}

uint32_t gs_first_code_offset(const json_t *record)
{
    return (uint32_t)gs_field_number(record,
                                     gs_has_field(record, "first_code_offset") ? "first_code_offset" : "code_offset");
}

void gs_append_place_key(gs_text *key, const json_t *record)
{
    append_key_string(key, record, "kind");
    append_key_string(key, record, "space");
    append_key_string(key, record, "access");
    append_key_string(key, record, "kernel");
    append_key_string(key, record, "call");
    append_key_string(key, json_object_get(record, "assertion"), "expression");
    const json_t *stack = gs_faulty_stack(record);
    for (size_t i = 0; i < json_array_size(stack); i++)
        append_key_place(key, json_array_get(stack, i));
    if (gs_field_flag(record, "red_zone"))
        append_key_object(key, record);
    else if (gs_is_opencl(record) && gs_has_field(record, "kernel"))
        append_key_variable(key, json_object_get(record, "object"));
    else if (!gs_has_field(record, "line") && gs_has_field(record, "code_offset"))
        gs_text_printf(key, "code %u", gs_first_code_offset(record));
    else if (!gs_has_field(record, "line"))
        gs_text_printf(key, "ptx %lld", gs_field_number(record, "ptx_line"));
    else if (!json_array_size(stack))
        append_key_place(key, record);
}
