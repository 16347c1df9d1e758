/* Python's own functions for this need the GIL, which frameworks release around a launch. */
#include "runtime/python_frames.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/string_map.h"
#include "events/sender.h"
#include "runtime/striped_lock.h"

enum { MAX_DEPTH = 64, MAX_DEPOT_BYTES = 64 << 20, MAX_NAME_CHARACTERS = 1024, NONE = -1 };
enum { RECENT_SETS = 512, RECENT_WAYS = 8, CODE_BITS = 1 << 16, WORD_BITS = 64 };
/* From the stable ABI. */
enum { OBJECT_TYPE = 8, TYPE_BASIC_SIZE = 32, TYPE_DESTRUCTOR = 48, SLOT_MEMBERS = 72 };
enum { STRING_LENGTH = 16, STRING_STATE = 32, STRING_IS_COMPACT = 1 << 5, STRING_IS_ASCII = 1 << 6 };

typedef struct {
    const char *name;
    int type;
    intptr_t offset;
    int flags;
    const char *doc;
} member;

/* Offsets in the thread's state and in a frame, and the sizes of the two headers of a string. */
typedef struct {
    int minor;
    int c_frame, top_frame;
    int previous, code, instruction;
    int ascii_header, compact_header;
} layout;

static const layout layouts[] = {
    {10, NONE, 24, 24, 32, 96, 48, 72}, {11, 56, 8, 48, 32, 56, 48, 72},  {12, 56, 0, 8, 0, 56, 40, 56},
    {13, NONE, 72, 8, 0, 56, 40, 56},   {14, NONE, 72, 8, 0, 56, 40, 56}, {15, NONE, 72, 8, 0, 56, 40, 56},
};

static struct {
    atomic_bool was_sought;
    const layout *layout; /* NULL if there is no Python that can be read */
    const char *(*own_state)(void);
    int (*line_at)(const void *code, int offset);
    char *code_type;
    void (*destroy_code)(void *code);
    _Atomic uint64_t codes_destroyed;
    intptr_t file_offset, name_offset, instructions_offset;
} python;

typedef struct {
    const char *code;
    int line;
    const char *file, *name; /* these also distinguish a code object from an earlier one at its address */
} place;

static gs_mutex lock = GS_MUTEX(GS_RANK_PYTHON_FRAMES);
static gs_arena depot = {.limit_bytes = MAX_DEPOT_BYTES};
static gs_device_stack stacks[GS_MAX_PYTHON_STACKS];
static uint16_t parts[GS_MAX_PYTHON_STACKS][GS_FRAME_ROLE_COUNT]; /* the numbers of a stack's frames of each role */

static _Thread_local struct {
    gs_stack_origin origin;
    uint32_t last_set, last_depth;
    const char *last_frames[MAX_DEPTH];
} thread GS_QUICK_TLS;

static gs_map numbers, texts; /* both by hash */
/* Read without the lock. Each is from gs_python_stack_entry. */
static _Alignas(64) _Atomic uint64_t recent[RECENT_SETS][RECENT_WAYS];
static _Atomic uint16_t next_sets[RECENT_SETS]; /* the other set that was last wanted after each */
/* A bit for each code object that has been in a stack, by its address's hash. */
static _Atomic uint64_t met_codes[CODE_BITS / WORD_BITS];

static const char *pointer_at(const char *object, intptr_t offset)
{
    const char *pointer;
    memcpy(&pointer, object + offset, sizeof pointer);
    return pointer;
}

static intptr_t member_offset(const member *members, const char *name)
{
    for (; members && members->name; members++)
        if (strcmp(members->name, name) == 0)
            return members->offset;
    return 0;
}

static void find_layout(const char *version)
{
    void *(*slot_of)(const void *, int) = (void *(*)(const void *, int))dlsym(RTLD_DEFAULT, "PyType_GetSlot");
    python.own_state = (const char *(*)(void))dlsym(RTLD_DEFAULT, "PyGILState_GetThisThreadState");
    python.line_at = (int (*)(const void *, int))dlsym(RTLD_DEFAULT, "PyCode_Addr2Line");
    python.code_type = dlsym(RTLD_DEFAULT, "PyCode_Type");
    /* Builds with no GIL lay their objects out otherwise, and so did those that trace references. */
    bool is_unusual = dlsym(RTLD_DEFAULT, "_Py_DecRefShared") || dlsym(RTLD_DEFAULT, "PyModule_Create2TraceRefs");
    dlerror();
    if (is_unusual || !slot_of || !python.own_state || !python.line_at || !python.code_type ||
        strncmp(version, "3.", 2) != 0)
        return;
    for (size_t i = 0; i < GS_COUNT_OF(layouts); i++) {
        if (layouts[i].minor != strtol(version + 2, NULL, 10))
            continue;
        const member *members = slot_of(python.code_type, SLOT_MEMBERS);
        python.file_offset = member_offset(members, "co_filename");
        python.name_offset = member_offset(members, layouts[i].minor > 10 ? "co_qualname" : "co_name");
        python.instructions_offset = (intptr_t)pointer_at(python.code_type, TYPE_BASIC_SIZE);
        python.layout = python.file_offset && python.name_offset ? &layouts[i] : NULL;
    }
}

static size_t bit_of(const void *code)
{
    return gs_hash_word((uintptr_t)code) % CODE_BITS;
}

static void destroy_code(void *code)
{
    size_t bit = bit_of(code);
    if (met_codes[bit / WORD_BITS] >> bit % WORD_BITS & 1)
        python.codes_destroyed++;
    python.destroy_code(code);
}

static void watch_code_objects(void)
{
    void (**destructor)(void *) = (void (**)(void *))(python.code_type + TYPE_DESTRUCTOR);
    python.destroy_code = *destructor;
    __atomic_store_n(destructor, destroy_code, __ATOMIC_RELEASE);
}

static void find_python(void)
{
    enum { REASON_BYTES = 160 };
    const char *(*version_of)(void) = (const char *(*)(void))dlsym(RTLD_DEFAULT, "Py_GetVersion");
    dlerror();
    if (!version_of)
        return;
    const char *version = version_of();
    find_layout(version);
    if (python.layout) {
        watch_code_objects();
        return;
    }
    char reason[REASON_BYTES];
    (void)snprintf(reason, sizeof reason,
                   "host stacks have no lines of Python, since gpusan cannot read the frames of Python %.*s%s",
                   (int)strcspn(version, " "), version, strstr(version, "free-threading") ? ", free-threaded" : "");
    gs_send(&(gs_event){.type = GS_EVENT_GAP,
                        .gap = {.reason = reason,
                                .advice = "it reads those of CPython 3.10 to 3.15, built with the GIL",
                                .way = GS_WAY_CHECKED,
                                .hides_nothing = true}});
}

static intptr_t instruction_offset(const char *frame, const char *code)
{
    if (python.layout->minor > 10)
        return pointer_at(frame, python.layout->instruction) - code - python.instructions_offset;
    int index;
    memcpy(&index, frame + python.layout->instruction, sizeof index);
    return 2 * (intptr_t)index;
}

static const char *top_frame(void)
{
    const char *holder = python.own_state();
    if (holder && python.layout->c_frame != NONE)
        holder = pointer_at(holder, python.layout->c_frame);
    return holder ? pointer_at(holder, python.layout->top_frame) : NULL;
}

/* Newer versions keep flags in the low bits. */
static const char *code_of(const char *frame)
{
    return (const char *)((uintptr_t)pointer_at(frame, python.layout->code) & ~(uintptr_t)3);
}

/* This must be fast: PyTorch captures the stack three times for each operation. So it reads no code object. Their
 * addresses tell them apart until one is destroyed, and since 3.11 a frame's instruction lies inside its own. */
static uint64_t hash_of_frames(const char *frame)
{
    const layout at = *python.layout;
    /* Most frames are where they were last time, so their cache misses can overlap. */
    for (uint32_t i = 0; i < thread.last_depth; i++) {
        __builtin_prefetch(thread.last_frames[i] + at.previous);
        __builtin_prefetch(thread.last_frames[i] + at.instruction);
    }
    uint64_t hash = gs_hash_word(python.codes_destroyed);
    uint32_t depth = 0;
    for (; frame && depth < MAX_DEPTH; frame = pointer_at(frame, at.previous)) {
        thread.last_frames[depth++] = frame;
        uint64_t word = at.minor > 10 ? (uintptr_t)pointer_at(frame, at.instruction)
                                      : (uintptr_t)code_of(frame) + ((uint64_t)instruction_offset(frame, NULL) << 44);
        hash = (hash + word) * 0x9e3779b97f4a7c15U; /* gs_hash_step would take longer than the walk */
    }
    thread.last_depth = depth;
    return gs_hash_word(hash);
}

/* Calls from C have frames of their own, with no code object. Returns the number of places. */
static size_t read_places(const char *frame, place places[MAX_DEPTH])
{
    size_t count = 0;
    for (size_t depth = 0; frame && depth < MAX_DEPTH; depth++, frame = pointer_at(frame, python.layout->previous)) {
        const char *code = code_of(frame);
        if (code && pointer_at(code, OBJECT_TYPE) == python.code_type)
            places[count++] = (place){code, python.line_at(code, (int)instruction_offset(frame, code)),
                                      pointer_at(code, python.file_offset), pointer_at(code, python.name_offset)};
    }
    return count;
}

/* Python represents a path's byte that is not valid UTF-8 as a lone surrogate. */
static char *put_character(char *out, uint32_t character)
{
    if (character < 0x80 || (character >= 0xdc80 && character <= 0xdcff)) {
        *out++ = (char)character;
        return out;
    }
    int more = character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
    *out++ = (char)(0xff << (7 - more) | character >> 6 * more);
    while (more--)
        *out++ = (char)(0x80 | (character >> 6 * more & 0x3f));
    return out;
}

static const char *text_of(const char *string)
{
    unsigned state = (unsigned char)string[STRING_STATE];
    size_t width = state >> 2 & 7;
    size_t length = (size_t)pointer_at(string, STRING_LENGTH);
    if (!(state & STRING_IS_COMPACT) || width > sizeof(uint32_t) || length > MAX_NAME_CHARACTERS)
        return NULL;
    const char *characters =
        string + (state & STRING_IS_ASCII ? python.layout->ascii_header : python.layout->compact_header);
    char text[4 * MAX_NAME_CHARACTERS];
    char *end = text;
    for (size_t i = 0; i < length; i++) {
        uint32_t character = 0;
        memcpy(&character, characters + i * width, width);
        end = put_character(end, character);
    }
    uint64_t hash = gs_hash_bytes(text, (size_t)(end - text));
    char *kept = gs_map_get(&texts, hash);
    if (!kept && (kept = gs_arena_strndup(&depot, text, (size_t)(end - text))))
        gs_map_put(&texts, hash, kept);
    return kept;
}

static uint32_t intern(uint64_t hash, const place *places, size_t depth)
{
    uint32_t number = (uint32_t)numbers.count + 1;
    gs_source_frame *frames = number < GS_MAX_PYTHON_STACKS ? GS_NEW(&depot, gs_source_frame, depth) : NULL;
    if (!frames || !gs_map_put(&numbers, hash, (void *)(uintptr_t)number))
        return 0;
    size_t count = 0;
    for (size_t i = 0; i < depth; i++) {
        const char *file = text_of(places[i].file);
        if (!file || strcmp(file, "<shim>") == 0 || strcmp(file, "__init__") == 0)
            continue;
        int line = places[i].line;
        frames[count++] = (gs_source_frame){text_of(places[i].name), file, line > 0 ? (uint32_t)line : 0, 0};
    }
    stacks[number] = (gs_device_stack){frames, count};
    parts[number][GS_OWN_FRAME] = (uint16_t)number;
    return number;
}

/* Not inlined, since it is rare and its frame is large. */
static __attribute__((noinline)) uint32_t number_of(const char *frame)
{
    place places[MAX_DEPTH];
    size_t depth = read_places(frame, places);
    if (!depth)
        return 0;
    for (size_t i = 0; i < depth; i++) {
        size_t bit = bit_of(places[i].code);
        met_codes[bit / WORD_BITS] |= UINT64_C(1) << bit % WORD_BITS;
    }
    uint64_t hash = 0;
    for (const place *at = places; at < places + depth; at++)
        hash = gs_hash_step(hash, (uintptr_t)at->code + ((uint64_t)at->line << 44) + 3 * (uintptr_t)at->name +
                                      5 * (uintptr_t)at->file);
    hash = gs_hash_word(hash);
    gs_mutex_lock(&lock);
    uint32_t number = (uint32_t)(uintptr_t)gs_map_get(&numbers, hash);
    if (!number)
        number = intern(hash, places, depth);
    gs_mutex_unlock(&lock);
    return number;
}

static bool recall(uint64_t hash, uint32_t *number)
{
    for (size_t way = 0; way < RECENT_WAYS; way++)
        if (gs_python_stack_in_entry(recent[hash % RECENT_SETS][way], hash, number))
            return true;
    return false;
}

static uint32_t remember(uint64_t hash, uint32_t number)
{
    _Atomic uint64_t *set = recent[hash % RECENT_SETS];
    for (size_t way = RECENT_WAYS - 1; way > 0; way--)
        set[way] = set[way - 1];
    set[0] = gs_python_stack_entry(hash, number);
    return number;
}

/* Programs repeat themselves, so the set for the next stack can be fetched long before it is wanted. */
static void expect_next(uint32_t set)
{
    if (set == thread.last_set)
        return;
    if (atomic_load_explicit(&next_sets[thread.last_set], memory_order_relaxed) != set)
        atomic_store_explicit(&next_sets[thread.last_set], (uint16_t)set, memory_order_relaxed);
    thread.last_set = set;
    __builtin_prefetch(recent[atomic_load_explicit(&next_sets[set], memory_order_relaxed)]);
}

uint32_t gs_python_own_stack(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!python.was_sought && pthread_once(&once, find_python) == 0)
        python.was_sought = true;
    const char *frame = python.layout ? top_frame() : NULL;
    if (!frame)
        return 0;
    uint64_t hash = hash_of_frames(frame);
    uint32_t number;
    expect_next(hash % RECENT_SETS);
    return recall(hash, &number) ? number : remember(hash, number_of(frame));
}

gs_stack_origin *gs_python_origin(void)
{
    return &thread.origin;
}

/* Once there are too many stacks, the nearest part stands for the whole. */
static uint32_t join(uint64_t hash, uint32_t own, gs_stack_origin origin)
{
    gs_mutex_lock(&lock);
    uint32_t number = (uint32_t)(uintptr_t)gs_map_get(&numbers, hash);
    uint32_t next = (uint32_t)numbers.count + 1;
    if (!number && next < GS_MAX_PYTHON_STACKS && gs_map_put(&numbers, hash, (void *)(uintptr_t)next)) {
        number = next;
        parts[number][GS_OWN_FRAME] = (uint16_t)own;
        parts[number][GS_FORWARD_FRAME] = (uint16_t)origin.forward;
        parts[number][GS_BACKWARD_FRAME] = (uint16_t)origin.backward;
    }
    gs_mutex_unlock(&lock);
    return number ? number : own ? own : origin.forward;
}

uint32_t gs_python_stack_capture(void)
{
    uint32_t own = gs_python_own_stack();
    gs_stack_origin origin = thread.origin;
    if (!origin.forward && !origin.backward)
        return own;
    /* The thread that started the pass may run it too. */
    own = own == origin.backward ? 0 : own;
    uint64_t hash = gs_hash_word(((uint64_t)own << 40) + ((uint64_t)origin.forward << 20) + origin.backward);
    uint32_t number;
    return recall(hash, &number) ? number : remember(hash, join(hash, own, origin));
}

gs_device_stack gs_python_stack(uint32_t number, gs_frame_role role)
{
    gs_mutex_lock(&lock);
    gs_device_stack stack = stacks[parts[number < GS_MAX_PYTHON_STACKS ? number : 0][role]];
    gs_mutex_unlock(&lock);
    return stack;
}

uintptr_t gs_python_interpreter(void)
{
    return (uintptr_t)python.line_at;
}
