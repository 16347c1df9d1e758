/* oracle.h: judges each access of a running kernel against the object that its pointer came from.
 *
 * It shares no reasoning with src/instrument. Every value carries its object at run time, through registers, calls and
 * memory, so nothing is inferred from the code or from an address. A bad access is skipped, and a bad read gives zero,
 * unless it is aligned and starts inside its object. */
#ifndef VM_ORACLE_H
#define VM_ORACLE_H
#include "base/map.h"
#include "base/vocabulary.h"
#include "ptx/ir.h"

typedef struct {
    const char *name;
    uint64_t base; /* a generic address */
    uint64_t size_bytes;
    bool is_dead; /* freed, or out of scope */
} vm_object;

typedef struct {
    uint64_t bits;
    const vm_object *object; /* NULL for a number */
} vm_value;

typedef enum { VM_FINE, VM_DEAD, VM_OUTSIDE, VM_ASKEW, VM_UNTRACED } vm_verdict;

typedef struct {
    const gs_ptx_statement *statement;
    gs_access access;
    const vm_object *object; /* NULL if untraced */
    int64_t offset;
    uint32_t size_bytes;
    vm_verdict verdict;
} vm_sighting;

/* Valid when zeroed, once it has an observer. */
typedef struct {
    void (*observe)(const vm_sighting *sighting, void *context);
    void *context;
    gs_map pointers; /* objects, by where the host keeps a word that points to them */
    gs_arena arena;  /* the objects that kernels make: local arrays and heap blocks */
} vm_oracle;

/* Says which object, if any, the bytes at this host address now point to. */
void vm_oracle_note(vm_oracle *oracle, const void *bytes, const vm_object *object);
const vm_object *vm_oracle_recall(const vm_oracle *oracle, const void *bytes);

/* Shows the access to the observer, and returns whether it goes ahead. `pointer` is a generic address. */
bool vm_oracle_judge(vm_oracle *oracle, const gs_ptx_statement *statement, gs_access access, vm_value pointer,
                     uint32_t size_bytes);
void vm_oracle_release(vm_oracle *oracle);
#endif
