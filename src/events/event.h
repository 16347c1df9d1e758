/* event.h: what a checked process tells the gpusan process. Events borrow their strings and arrays.
 * A NULL string, an empty stack or a false has_ flag means that the field does not apply. */
#ifndef GS_EVENTS_EVENT_H
#define GS_EVENTS_EVENT_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/vocabulary.h"
#include "events/rank.h"

/* In a backward pass of PyTorch, the thread's own frames are followed by those of the operator's forward call, and
 * then by those of the call that started the pass. */
typedef enum { GS_OWN_FRAME, GS_FORWARD_FRAME, GS_BACKWARD_FRAME, GS_FRAME_ROLE_COUNT } gs_frame_role;

typedef struct {
    const char *module;     /* absolute path of the program or library */
    uint64_t address;       /* a return address minus the module's load bias */
    gs_source_frame source; /* for a Python frame, which has a file and no module or address */
    gs_frame_role role;
} gs_host_frame;

/* Innermost first, from the caller of the driver outwards. It still holds the CUDA runtime's own frames. */
typedef struct {
    const gs_host_frame *frames;
    size_t count;
} gs_host_stack;

typedef struct {
    bool has_size;
    uint64_t size_bytes;
    uint64_t base;     /* 0 if unknown */
    const char *name;  /* of a variable, often mangled */
    uint32_t argument; /* the kernel argument that it came in, from 1; 0 if none */
    const char *argument_name;
    const char *pool; /* whose allocator it is a block of, or NULL */
    gs_host_stack allocated, freed;
    gs_device_stack allocated_in_kernel, freed_in_kernel; /* used instead of the host stacks for the device heap */
} gs_event_object;

/* One of several launches that may have made an error. */
typedef struct {
    const char *kernel; /* mangled */
    gs_host_stack stack;
} gs_suspected_launch;

enum { GS_MAX_SUSPECTS = 16 };

/* The block of a pool that has been given a freed object's memory. */
typedef struct {
    uint64_t base, size_bytes; /* 0 if there is none */
    gs_host_stack allocated, used;
    uint64_t stream, earlier_stream; /* of that use and of the error's own, as CUDA's handles; or 0 */
} gs_event_reuse;

/* As the kernel gave it to the driver. */
typedef struct {
    const char *expression;
    gs_source_frame place;
} gs_event_assertion;

typedef struct {
    gs_error_kind kind;
    gs_space space;
    gs_access access;
    uint64_t size_bytes;   /* of the access; 0 if there is none */
    uint64_t count;        /* threads or calls that this event adds to its faulty place; leaked objects for a leak */
    uint64_t leaked_bytes; /* of all `count` objects together */
    bool has_address, has_offset, has_object, has_thread, has_code_offset;
    uint64_t address;
    int64_t offset; /* of the access's first byte from the object's start */
    gs_event_object object;
    bool has_hit;
    gs_event_object hit; /* another live object that the access landed in, so that it was not defused */
    int64_t hit_offset;  /* of the access's first byte from that object's start */
    gs_event_reuse reuse;
    const char *kernel;               /* mangled; NULL for an error in a host call */
    const char *call;                 /* the driver call that erred, such as "cuMemcpyDtoH" */
    const char *operand, *arithmetic; /* of a library's call: "C", and "C needs ... bytes, and has ..." */
    uint32_t block[3], thread[3];
    const gs_source_frame *device_stack; /* innermost first */
    size_t device_depth;
    uint32_t ptx_line;          /* tells a kernel's places apart when there is no line information */
    uint32_t code_offset;       /* does the same in a kernel that was checked from machine code */
    uint32_t first_code_offset; /* of the first instruction that counts as the same place, or 0 */
    gs_host_stack stack;        /* the host call that launched or erred */
    gs_host_stack captured;     /* the call that made the kernel a node of the graph that was launched */
    const char *source_line;    /* the text of the innermost frame's line, if that is in no file */
    bool is_opencl;
    bool in_red_zone; /* found after the launch, so the offset and size span the bytes that changed */
    const char *note; /* a clause that the other fields have no place for */
    bool is_trap;     /* these two are for GS_ASSERTION */
    gs_event_assertion assertion;
    const gs_suspected_launch *suspects;
    size_t suspect_count;
    gs_rank rank; /* gs_send fills in these two */
    uint32_t listener;
} gs_error_event;

typedef enum { GS_WAY_PROVED, GS_WAY_CHECKED, GS_WAY_GUARDED, GS_WAY_UNCHECKED, GS_WAY_COUNT } gs_way;

/* Something that was not checked exactly. The summary lists each reason once, with its subjects. */
typedef struct {
    const char *subject; /* a mangled kernel name, or NULL */
    const char *reason;  /* a clause such as "it has no PTX for this GPU" */
    const char *advice;  /* what the user can do about it, or NULL */
    gs_way way;          /* of the subject's launches: GS_WAY_CHECKED means checked in part */
    bool hides_nothing;  /* --require-exact accepts it, as when it is only about what the program may notice */
    bool is_about_call;  /* the subject is a library's call, whose arguments were not all checked */
} gs_gap_event;

/* For `gpusan trace`: one encoded item of the trace, or raw records of the kernel that is open. */
typedef struct {
    bool is_raw;
    uint32_t local_bytes;     /* of each of that kernel's threads */
    uint32_t resident_blocks; /* that the whole GPU holds at once */
    const void *bytes;        /* not aligned */
    size_t length;
} gs_traffic_event;

/* For --stats: a fact about a kernel. Its launches are counted in the channel, and arrive last in an event that has
 * only its id. */
typedef struct {
    uint64_t id;
    const char *kernel; /* mangled */
    uint64_t launches[GS_WAY_COUNT];
    uint64_t lighter_launches;      /* of the checked ones, those that were proved in part */
    uint64_t machine_code_launches; /* of the proved and checked ones */
    uint32_t site_count;            /* how many accesses the kernel has; 0 if this is not about a proof */
    uint32_t site; /* an access that was not proved, from 1; 0 if the reason applies to the whole kernel */
    const char *reason, *file;
    uint32_t line; /* in the PTX, if there is no file */
} gs_kernel_event;

/* A listener is a process that wants to be told of its errors, and of its descendants', as a test runner does.
 * It takes these steps. */
typedef enum {
    GS_LISTENER_JOINS,
    GS_LISTENER_OPENS, /* from now on, errors are held for it */
    GS_LISTENER_TAKES, /* gpusan writes those that it has not seen to a file */
    GS_LISTENER_JUDGES,
    GS_LISTENER_CLOSES,
} gs_listener_step;

/* What became of an error that a listener took. python/gpusan/_library.py has the same numbers. */
typedef enum {
    GS_VERDICT_UNCLAIMED, /* it counts as if nobody had listened */
    GS_VERDICT_FAILED,    /* it failed a test, so the program's own status tells of it */
    GS_VERDICT_RAISED,    /* it is the program's to handle, and leaves the status alone */
    GS_VERDICT_EXPECTED,  /* it counts as suppressed */
} gs_error_verdict;

typedef struct {
    gs_listener_step step;
    uint32_t id;     /* from 1 */
    uint32_t parent; /* as it joins: the nearest listener among its ancestors, or 0 */
    uint32_t error;  /* the number of the one that it judges */
    gs_error_verdict verdict;
} gs_listener_event;

/* A thread of the program begins or ends a wait for checks to be compiled. Sent only under `shows_progress`. */
typedef struct {
    const char *kernel; /* mangled; NULL for a whole OpenCL program */
    uint32_t thread;
    bool has_ended;
} gs_compilation_event;

typedef enum {
    GS_EVENT_ERROR,
    GS_EVENT_GAP,
    GS_EVENT_TRAFFIC,
    GS_EVENT_KERNEL,
    GS_EVENT_LISTENER,
    GS_EVENT_COMPILATION,
} gs_event_type;

typedef struct {
    gs_event_type type;
    union {
        gs_error_event error;
        gs_gap_event gap;
        gs_traffic_event traffic;
        gs_kernel_event kernel;
        gs_listener_event listener;
        gs_compilation_event compilation;
    };
} gs_event;
#endif
