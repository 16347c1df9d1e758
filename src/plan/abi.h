/* abi.h: the memory that a checked kernel (a "twin") shares with the host. */
#ifndef GS_PLAN_ABI_H
#define GS_PLAN_ABI_H
#include <stdbool.h>
#include <stdint.h>

/* A tagged pointer carries its size class in bits 46:41. Its slot is the aligned 2^class bytes around it. */
enum { GS_CLASS_SHIFT = 41, GS_TABLE_INDEX_BITS = 20 };

/* The bounds table has 2^GS_TABLE_INDEX_BITS entries. An entry applies to a pointer with a class if `base` lies in the
 * pointer's own slot. The launch's snapshot (snapshot.h) takes precedence. Any other pointer is unknown, and may go
 * anywhere from `lowest_address` up. */
typedef struct {
    uint64_t base;       /* 0: never used */
    uint64_t size_bytes; /* 0: freed */
} gs_table_entry;

static inline uint32_t gs_table_index(uint64_t address)
{
    return (uint32_t)(address >> (address >> GS_CLASS_SHIFT)) & ((1U << GS_TABLE_INDEX_BITS) - 1);
}

/* No address at or above this is valid. */
#define GS_ADDRESS_LIMIT (UINT64_C(1) << 57)

/* Faulty reads are turned to the first half of the sink, which stays zero, and faulty writes to the second. */
enum { GS_SINK_HALF_BYTES = 4096, GS_SINK_BYTES = 2 * GS_SINK_HALF_BYTES };

/* The bounds of shared and local pointers that are in memory: a hash table with this many index bits and 16-byte
 * entries, keyed by the location, the pointer and the thread. Each entry has a checksum, so the table need not be
 * zeroed. */
enum { GS_STORED_BOUNDS_BITS = 19, GS_STORED_BOUNDS_BYTES = 16 << GS_STORED_BOUNDS_BITS };

/* What twins know of the device heap. After this come `heap_mask` + 1 entries for 16 bytes of it each, indexed by the
 * address, and a quarter as many for 4 KiB each. An entry is a gs_table_entry in the low 48 bits of its words. The
 * upper bits number the calls that allocated and freed the block. The first 16 bytes of a block are never in a coarse
 * entry. The driver leaves at least 16 bytes between blocks, so an end pointer lies in none. */
enum { GS_HEAP_QUARANTINE_BLOCKS = 1024, GS_MAX_HEAP_CALLS = 0xffff, GS_HEAP_SPAN_SHIFT = 16 };

typedef struct {
    uint32_t is_off; /* the entries can no longer be trusted */
    uint32_t turn;
    uint64_t held_bytes, most_held_bytes;
    uint32_t inverted_first, end; /* around every block so far, and its end pointer; shifted by GS_HEAP_SPAN_SHIFT */
    uint64_t quarantine[GS_HEAP_QUARANTINE_BLOCKS];
} gs_device_heap;

/* The live map says which allocation holds an address. Only an access that has failed its check asks it. It is a trie
 * over the address's low 48 bits, in an array of 32-bit cells. A cell has the index of a word above its low four bits.
 * With all of those set, the word starts a node of 16 cells. With none, it starts a gs_live_leaf, whose first word is
 * that same cell. So every walk can take the same number of steps, and zeroed memory is an empty map. */
enum {
    GS_LIVE_DIGIT_BITS = 4,
    GS_LIVE_FANOUT = 1 << GS_LIVE_DIGIT_BITS,
    GS_LIVE_ADDRESS_BITS = 48,
    GS_LIVE_ROOT = GS_LIVE_FANOUT << GS_LIVE_DIGIT_BITS | (GS_LIVE_FANOUT - 1),
};

typedef struct {
    uint32_t cell;
    uint32_t is_freed;        /* in stream order, so only kernels that were queued earlier may use it */
    uint32_t is_part;         /* of an array that may go on in the next allocation */
    uint32_t following_bytes; /* of the parts right behind this one. They count in its size, as a copy may span them */
    uint64_t base, size_bytes;
} gs_live_leaf;

/* The leaf at this word is in no node. It is empty until the program shows that it has memory which the map lacks, and
 * then starts at GS_UNSEEN_BASE. An address in it counts as live, unless it has a class or is near the access's own
 * object. */
enum { GS_LIVE_UNSEEN_WORD = sizeof(gs_live_leaf) / sizeof(uint32_t), GS_UNSEEN_BASE = 1 << 16, GS_NEAR_BYTES = 4096 };

/* A pointer that is not at the start of the object that it points into is loose: it may be a biased pointer to another.
 * A pointer's tag is the bit of the input that it came from, or GS_LOOSE_TAG for any other loose one, or 0. */
enum { GS_TAGGED_INPUTS = 31 };
#define GS_LOOSE_TAG (UINT32_C(1) << GS_TAGGED_INPUTS)

/* Where the accesses through one input have landed. There is one of these for each input of each of the last launches,
 * indexed by the serial. A flag is set if it holds the launch's serial. */
enum { GS_USAGE_LAUNCHES = 64, GS_USAGE_SLOTS = GS_USAGE_LAUNCHES * (GS_TAGGED_INPUTS + 1) };

typedef struct {
    uint32_t is_inside;    /* one was in the input's own object */
    uint32_t is_told;      /* and a GS_USE_NOTICE record has said so */
    uint32_t home;         /* a hash of the last other object that one was in; */
    uint32_t is_elsewhere; /* these two change together */
} gs_usage;

/* An abort is a trap or a failed assertion. It kills the context, so each thread first leaves a mark in host memory.
 * Threads overwrite each other's marks, and may be killed halfway. So each half of a mark is written by one store, and
 * makes sense alone. A twin has GS_MARKS_PER_TWIN marks, which the plan's aborts take in turn. */
enum { GS_MARKS_PER_TWIN = 16, GS_MARK_FIELD_BITS = 16, GS_MARK_THREAD_BITS = 10 };
enum { GS_MAX_ABORTS = (1 << GS_MARK_FIELD_BITS) - 1 };

typedef struct {
    _Alignas(16) uint32_t block_x;
    uint16_t block_y, block_z;
    uint32_t thread; /* x, y and z, with GS_MARK_THREAD_BITS each */
    uint16_t abort;  /* in the plan, from 1 */
    uint16_t line;   /* the low bits of the one that an assertion passes, or 0 */
} gs_mark_place;

typedef struct {
    _Alignas(16) uint32_t twin_id;
    uint32_t launch_tag, node_tag, unused;
} gs_mark_launch;

typedef struct {
    gs_mark_place place;
    uint64_t callers;      /* as in gs_fault_record */
    gs_mark_launch launch; /* written last */
} gs_abort_mark;

/* A twin has one more parameter than its kernel: the launch block, which starts with this header. */
typedef struct {
    uint64_t sink;           /* GS_SINK_BYTES of zeroed device memory, 256-byte aligned */
    uint64_t table;          /* the bounds table; read only if the plan says uses_table */
    uint64_t lowest_address; /* nothing that a kernel may touch lies below */
    uint64_t mailbox;        /* GS_MAILBOX_RECORDS zeroed gs_fault_record in mapped host memory */
    uint64_t mailbox_head;   /* a zeroed uint32_t in device memory: records written so far */
    uint64_t hits;           /* zeroed device memory: the plan's gs_hit_counter, then a uint32_t for each site */
    uint64_t stored_bounds;  /* if the plan says stores_bounds or stores_map_bounds */
    uint64_t heap;           /* a gs_device_heap, if the plan says uses_heap; with the next two */
    uint64_t live_map;       /* in mapped host memory */
    uint64_t usage;          /* GS_USAGE_SLOTS gs_usage in device memory */
    uint64_t constant_bank;  /* the original module's, for a twin of machine code */
    uint64_t abort_marks;    /* GS_MARKS_PER_TWIN gs_abort_mark in mapped host memory */
    uint64_t snapshot;       /* these six: snapshot.h */
    uint64_t snapshot_classes, snapshot_cache;
    uint32_t snapshot_root, snapshot_note, snapshot_serial;
    uint32_t launch_serial;
    uint32_t loose_inputs;    /* a bit each, as in tags */
    uint32_t reported_inputs; /* the first access through each of these sends a record */
    uint32_t heap_mask;
    uint32_t first_heap_call;  /* the number for the first of the plan's heap_calls, or 0 */
    uint32_t stack_room_bytes; /* for calls that recur with checks, if the plan says recurs */
    uint32_t twin_id;          /* these two come back in each record */
    uint32_t launch_tag;
    uint32_t node_tag;             /* comes back in a mark; 0 unless the launch is a graph's node */
    uint32_t dynamic_shared_bytes; /* as the program asked */
    uint32_t shared_sink_offset;   /* set by gs_plan_fill_block */
} gs_launch_header;

/* Where one pointer may go. A freed object has its base and size 0; a wild pointer has itself and size 0. */
typedef struct {
    uint64_t pointer;
    uint64_t base, size_bytes;
} gs_bounds;

/* What a twin needs to check the copies through a tensor map that reaches outside its object. */
enum { GS_TENSOR_MAP_WORDS = 16, GS_MAX_TENSOR_RANK = 5, GS_MAX_TENSOR_LIMITS = 8 };
#define GS_TENSOR_HASH_FACTOR UINT64_C(0x9e3779b97f4a7c15)

typedef struct {
    uint64_t hash;             /* hash = hash * GS_TENSOR_HASH_FACTOR + word, over the map's words */
    uint64_t base, size_bytes; /* a base of 0: this entry and the later ones are unused */
    uint64_t tag;
} gs_tensor_limits;

/* On the device, an object that was freed there or is out of scope has ~size as its size. */

/* A site in a function has several counters, so that its callers are told apart. */
enum { GS_CALLER_BITS = 4, GS_MAX_CALLS = 0xffff };

/* A thread that has failed at a site adds 1 to both halves of its counter, in one atomic operation. The host writes
 * only `recent`, so it can read exact counts while kernels run. */
typedef struct {
    _Alignas(uint64_t) uint32_t recent;
    uint32_t total;
} gs_hit_counter;

/* The thread that found 0 in `recent` writes record number n = (*mailbox_head)++ at index n % GS_MAILBOX_RECORDS, and
 * last of all sets `sequence` to n + 1. So a site sends no other record until the host zeroes that word. */
enum { GS_MAILBOX_RECORDS = 8192 };

/* A failure that may be no error is not counted. Its site sends one sample in each launch, for the host to judge.
 * A record with this for its site says that inputs have led into their own objects: `tag` has the reported ones, and
 * `flags` those that have led elsewhere too. */
#define GS_USE_NOTICE UINT32_MAX

/* The flags that a twin passes to its failure handler. Above them is the site. */
enum { GS_ACCESS_MISALIGNMENT = 0xff, GS_ACCESS_IS_COUNTED = 0x100, GS_ACCESS_IS_RANGE = 0x200 };
enum { GS_ACCESS_SITE_SHIFT = 10 };
/* The handler's result. */
enum { GS_GOES_AHEAD = 1, GS_WAS_COUNTED = 2 };

typedef struct {
    uint32_t sequence;
    uint32_t twin_id, launch_tag, launch_serial;
    uint32_t tag; /* of the pointer, if it is loose */
    uint32_t site, counter;
    uint32_t block[3], thread[3];
    uint32_t flags; /* from here on, for gs_plan_explain */
    uint32_t dynamic_shared_bytes;
    uint32_t length_bytes;
    uint32_t heap_calls; /* that allocated the block, and in the upper half, that freed it */
    /* These two come from twins of machine code, and the first also from a site that names_input. It counts from 1, and
     * is 0 if it is not known. */
    uint32_t input, code_offset;
    uint32_t snapshot_note;
    uint64_t callers; /* the last four of the plan's calls, 16 bits each and from 1, the innermost lowest */
    uint64_t evidence;
    gs_bounds bounds;
    uint64_t hit_base, hit_bytes; /* the live memory that an access went ahead in */
    uint64_t anchor;              /* the pointer plus a distance that was added to it whole */
} gs_fault_record;
#endif
