/* The tables below list each event's fields once, and both directions walk them.
 *
 * A number is 8 bytes in the machine's order. A string is its size with the NUL (0 for NULL), then those bytes.
 * A list is its length, then its items. */
#include "events/encoding.h"

#include <string.h>

typedef enum {
    FIELD_END,
    FIELD_FLAG,
    FIELD_U32,
    FIELD_U64,
    FIELD_STRING,
    FIELD_BYTES,
    FIELD_STRUCT,
    FIELD_LIST
} field_kind;

typedef struct field {
    field_kind kind;
    uint32_t limit; /* the highest valid number, or the greatest length */
    size_t offset;
    size_t length_offset;        /* of the size_t that counts a list's items, or bytes */
    size_t item_bytes;           /* of a list */
    const struct field *members; /* of a struct, or of a list's item */
} field;

/* The offset of a member. It does not compile unless the member has the size of `as`. */
#define AT(type, member, as)                                                                                           \
    (offsetof(type, member) + 0 * sizeof(char[sizeof(((type *)0)->member) == sizeof(as) ? 1 : -1]))

/* clang-format off */
#define FLAG(type, member)            {.kind = FIELD_FLAG, .offset = AT(type, member, bool), .limit = 1}
#define ENUM(type, member, highest)   {.kind = FIELD_U32, .offset = AT(type, member, uint32_t), .limit = (highest)}
#define U32(type, member)             ENUM(type, member, UINT32_MAX)
#define U64(type, member)             {.kind = FIELD_U64, .offset = AT(type, member, uint64_t)}
#define STRING(type, member)          {.kind = FIELD_STRING, .offset = offsetof(type, member)}
#define STRUCT(type, member, fields)  {.kind = FIELD_STRUCT, .offset = offsetof(type, member), .members = (fields)}
#define BYTES(type, member, length)   {.kind = FIELD_BYTES, .offset = offsetof(type, member), \
                                       .length_offset = AT(type, length, size_t), .limit = GS_MAX_EVENT_BYTES}
#define LIST(type, member, length, fields, most) \
                                      {.kind = FIELD_LIST, .offset = offsetof(type, member), \
                                       .length_offset = AT(type, length, size_t), .limit = (most), \
                                       .item_bytes = sizeof *((type *)0)->member, .members = (fields)}
#define END                           {.kind = FIELD_END}

static const field source_frame_fields[] = {
    STRING(gs_source_frame, function),
    STRING(gs_source_frame, file),
    U32(gs_source_frame, line),
    U32(gs_source_frame, column),
    END,
};

static const field host_frame_fields[] = {
    STRING(gs_host_frame, module),
    U64(gs_host_frame, address),
    STRUCT(gs_host_frame, source, source_frame_fields),
    ENUM(gs_host_frame, role, GS_FRAME_ROLE_COUNT - 1),
    END,
};

static const field object_fields[] = {
    FLAG(gs_event_object, has_size),
    U64(gs_event_object, size_bytes),
    U64(gs_event_object, base),
    STRING(gs_event_object, name),
    U32(gs_event_object, argument),
    STRING(gs_event_object, argument_name),
    STRING(gs_event_object, pool),
    LIST(gs_event_object, allocated.frames, allocated.count, host_frame_fields, GS_MAX_FRAMES),
    LIST(gs_event_object, freed.frames, freed.count, host_frame_fields, GS_MAX_FRAMES),
    LIST(gs_event_object, allocated_in_kernel.frames, allocated_in_kernel.depth, source_frame_fields, GS_MAX_FRAMES),
    LIST(gs_event_object, freed_in_kernel.frames, freed_in_kernel.depth, source_frame_fields, GS_MAX_FRAMES),
    END,
};

static const field reuse_fields[] = {
    U64(gs_event_reuse, base),
    U64(gs_event_reuse, size_bytes),
    LIST(gs_event_reuse, allocated.frames, allocated.count, host_frame_fields, GS_MAX_FRAMES),
    LIST(gs_event_reuse, used.frames, used.count, host_frame_fields, GS_MAX_FRAMES),
    U64(gs_event_reuse, stream),
    U64(gs_event_reuse, earlier_stream),
    END,
};

static const field suspect_fields[] = {
    STRING(gs_suspected_launch, kernel),
    LIST(gs_suspected_launch, stack.frames, stack.count, host_frame_fields, GS_MAX_SUSPECT_FRAMES),
    END,
};

static const field error_fields[] = {
    ENUM(gs_error_event, kind, GS_ERROR_KIND_COUNT - 1),
    ENUM(gs_error_event, space, GS_SPACE_IMAGE),
    ENUM(gs_error_event, access, GS_ACCESS_ATOMIC),
    U64(gs_error_event, size_bytes),
    U64(gs_error_event, count),
    U64(gs_error_event, leaked_bytes),
    FLAG(gs_error_event, has_address),
    FLAG(gs_error_event, has_offset),
    FLAG(gs_error_event, has_object),
    FLAG(gs_error_event, has_thread),
    U64(gs_error_event, address),
    U64(gs_error_event, offset),
    STRUCT(gs_error_event, object, object_fields),
    FLAG(gs_error_event, has_hit),
    STRUCT(gs_error_event, hit, object_fields),
    U64(gs_error_event, hit_offset),
    STRUCT(gs_error_event, reuse, reuse_fields),
    STRING(gs_error_event, kernel),
    STRING(gs_error_event, call),
    STRING(gs_error_event, operand),
    STRING(gs_error_event, arithmetic),
    U32(gs_error_event, block[0]),
    U32(gs_error_event, thread[0]),
    U32(gs_error_event, block[1]),
    U32(gs_error_event, thread[1]),
    U32(gs_error_event, block[2]),
    U32(gs_error_event, thread[2]),
    LIST(gs_error_event, device_stack, device_depth, source_frame_fields, GS_MAX_FRAMES),
    U32(gs_error_event, ptx_line),
    FLAG(gs_error_event, has_code_offset),
    U32(gs_error_event, code_offset),
    U32(gs_error_event, first_code_offset),
    LIST(gs_error_event, stack.frames, stack.count, host_frame_fields, GS_MAX_FRAMES),
    LIST(gs_error_event, captured.frames, captured.count, host_frame_fields, GS_MAX_FRAMES),
    STRING(gs_error_event, source_line),
    FLAG(gs_error_event, is_opencl),
    FLAG(gs_error_event, in_red_zone),
    STRING(gs_error_event, note),
    FLAG(gs_error_event, is_trap),
    STRING(gs_error_event, assertion.expression),
    STRUCT(gs_error_event, assertion.place, source_frame_fields),
    LIST(gs_error_event, suspects, suspect_count, suspect_fields, GS_MAX_SUSPECTS),
    FLAG(gs_error_event, rank.is_known),
    U32(gs_error_event, rank.number),
    U32(gs_error_event, listener),
    END,
};

static const field gap_fields[] = {
    STRING(gs_gap_event, subject),
    STRING(gs_gap_event, reason),
    STRING(gs_gap_event, advice),
    ENUM(gs_gap_event, way, GS_WAY_COUNT - 1),
    FLAG(gs_gap_event, hides_nothing),
    FLAG(gs_gap_event, is_about_call),
    END,
};

static const field traffic_fields[] = {
    FLAG(gs_traffic_event, is_raw),
    U32(gs_traffic_event, local_bytes),
    U32(gs_traffic_event, resident_blocks),
    BYTES(gs_traffic_event, bytes, length),
    END,
};

static const field kernel_fields[] = {
    U64(gs_kernel_event, id),
    STRING(gs_kernel_event, kernel),
    U32(gs_kernel_event, site_count),
    U32(gs_kernel_event, site),
    STRING(gs_kernel_event, reason),
    STRING(gs_kernel_event, file),
    U32(gs_kernel_event, line),
    END,
};

static const field listener_fields[] = {
    ENUM(gs_listener_event, step, GS_LISTENER_CLOSES),
    U32(gs_listener_event, id),
    U32(gs_listener_event, parent),
    U32(gs_listener_event, error),
    ENUM(gs_listener_event, verdict, GS_VERDICT_EXPECTED),
    END,
};

static const field compilation_fields[] = {
    STRING(gs_compilation_event, kernel),
    U32(gs_compilation_event, thread),
    FLAG(gs_compilation_event, has_ended),
    END,
};
/* clang-format on */

static const field *const event_fields[] = {
    [GS_EVENT_ERROR] = error_fields,       [GS_EVENT_GAP] = gap_fields,
    [GS_EVENT_TRAFFIC] = traffic_fields,   [GS_EVENT_KERNEL] = kernel_fields,
    [GS_EVENT_LISTENER] = listener_fields, [GS_EVENT_COMPILATION] = compilation_fields,
};

/* All kinds of event share a union, so their fields start at the same offset. */
enum { BODY_OFFSET = offsetof(gs_event, error), LAST_TYPE = sizeof event_fields / sizeof event_fields[0] - 1 };

/* A member is reached by its offset, so it is copied as bytes. */
#define LOAD(type, address) (*(type *)memcpy(&(type){0}, address, sizeof(type)))
#define STORE(type, address, value) memcpy(address, &(type){value}, sizeof(type))

enum { PENDING_NUMBERS = 32 };

/* Consecutive numbers are appended in one call, which is faster. */
typedef struct {
    gs_text *text;
    size_t pending_count;
    uint64_t pending[PENDING_NUMBERS];
} writer;

static void flush(writer *out)
{
    gs_text_append(out->text, out->pending, out->pending_count * sizeof out->pending[0]);
    out->pending_count = 0;
}

static void put_number(writer *out, uint64_t number)
{
    if (out->pending_count == PENDING_NUMBERS)
        flush(out);
    out->pending[out->pending_count++] = number;
}

static void put_bytes(writer *out, const void *bytes, size_t length)
{
    flush(out);
    gs_text_append(out->text, bytes, length);
}

static void put_string(writer *out, const char *string)
{
    size_t length = string ? strnlen(string, GS_MAX_STRING_BYTES) : 0;
    put_number(out, string ? length + 1 : 0);
    if (string) {
        put_bytes(out, string, length);
        gs_text_append(out->text, "", 1);
    }
}

static void put_fields(writer *out, const field *fields, const char *record)
{
    for (const field *at = fields;; at++) {
        const char *member = record + at->offset;
        size_t length;
        switch (at->kind) {
        case FIELD_END:
            return;
        case FIELD_FLAG:
            put_number(out, LOAD(bool, member));
            break;
        case FIELD_U32:
            put_number(out, LOAD(uint32_t, member));
            break;
        case FIELD_U64:
            put_number(out, LOAD(uint64_t, member));
            break;
        case FIELD_STRING:
            put_string(out, LOAD(const char *, member));
            break;
        case FIELD_BYTES:
            length = LOAD(size_t, record + at->length_offset);
            put_number(out, length);
            put_bytes(out, LOAD(const char *, member), length);
            break;
        case FIELD_STRUCT:
            put_fields(out, at->members, member);
            break;
        case FIELD_LIST:
            length = LOAD(size_t, record + at->length_offset);
            length = length < at->limit ? length : at->limit;
            put_number(out, length);
            for (size_t i = 0; i < length; i++)
                put_fields(out, at->members, LOAD(const char *, member) + i * at->item_bytes);
            break;
        }
    }
}

bool gs_event_encode(const gs_event *event, gs_text *bytes)
{
    writer out;
    out.text = bytes;
    out.pending_count = 0;
    put_number(&out, event->type);
    put_fields(&out, event_fields[event->type], (const char *)event + BODY_OFFSET);
    flush(&out);
    return !bytes->failed && bytes->length <= GS_MAX_EVENT_BYTES;
}

/* The bytes come from a program that may have corrupted them, so nothing is trusted. */
typedef struct {
    const char *next;
    size_t left;
    bool failed; /* then every read yields zero or NULL */
    char *room;  /* for the items of lists */
    size_t room_bytes;
} reader;

static const char *take(reader *in, size_t length)
{
    in->failed |= length > in->left;
    if (in->failed)
        return NULL;
    in->next += length;
    in->left -= length;
    return in->next - length;
}

static inline uint64_t get_number(reader *in, uint64_t highest)
{
    const char *bytes = take(in, sizeof(uint64_t));
    uint64_t number = bytes ? LOAD(uint64_t, bytes) : 0;
    in->failed |= number > highest;
    return in->failed ? 0 : number;
}

static const char *get_string(reader *in)
{
    size_t size = get_number(in, GS_MAX_STRING_BYTES + 1);
    const char *string = size ? take(in, size) : NULL;
    in->failed |= string && strnlen(string, size) != size - 1;
    return in->failed ? NULL : string;
}

static void get_fields(reader *in, const field *fields, char *record);

static void get_list(reader *in, const field *list, char *record)
{
    size_t length = get_number(in, list->limit);
    size_t size_bytes = length * list->item_bytes;
    if (size_bytes > in->room_bytes) {
        in->failed = true;
        return;
    }
    char *items = in->room;
    in->room += size_bytes;
    in->room_bytes -= size_bytes;
    STORE(char *, record + list->offset, items);
    STORE(size_t, record + list->length_offset, length);
    for (size_t i = 0; i < length; i++)
        get_fields(in, list->members, items + i * list->item_bytes);
}

static void get_fields(reader *in, const field *fields, char *record)
{
    for (const field *at = fields;; at++) {
        char *member = record + at->offset;
        size_t length;
        switch (at->kind) {
        case FIELD_END:
            return;
        case FIELD_FLAG:
            STORE(bool, member, get_number(in, at->limit) != 0);
            break;
        case FIELD_U32:
            STORE(uint32_t, member, (uint32_t)get_number(in, at->limit));
            break;
        case FIELD_U64:
            STORE(uint64_t, member, get_number(in, UINT64_MAX));
            break;
        case FIELD_STRING:
            STORE(const char *, member, get_string(in));
            break;
        case FIELD_BYTES:
            length = get_number(in, at->limit);
            STORE(size_t, record + at->length_offset, length);
            STORE(const char *, member, take(in, length));
            break;
        case FIELD_STRUCT:
            get_fields(in, at->members, member);
            break;
        case FIELD_LIST:
            get_list(in, at, record);
            break;
        }
    }
}

bool gs_event_decode(const void *bytes, size_t length, gs_decoded_event *decoded)
{
    reader in = {.next = bytes, .left = length, .room = decoded->lists, .room_bytes = sizeof decoded->lists};
    gs_event *event = &decoded->event;
    *event = (gs_event){.type = (gs_event_type)get_number(&in, LAST_TYPE)};
    get_fields(&in, event_fields[event->type], (char *)event + BODY_OFFSET);
    return !in.failed && in.left == 0 && (event->type != GS_EVENT_GAP || event->gap.reason);
}
