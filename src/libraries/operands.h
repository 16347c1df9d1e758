/* operands.h: holds the memory that a library's call will touch to its object, or to its block of a pool. An error is
 * found before the call runs, and reported once the library has not refused the call. Thread-safe. */
#ifndef GS_LIBRARIES_OPERANDS_H
#define GS_LIBRARIES_OPERANDS_H
#include "base/vocabulary.h"
#include "cuda/objects/objects.h"
#include "libraries/call.h"

enum { GS_MAX_OPERAND_AXES = 9 };

/* The names are for the report, and must outlive the call. Either may be NULL. */
typedef struct {
    const char *count_name;
    int64_t count;
    const char *stride_name;
    int64_t stride; /* in elements. A negative one leads below the operand's address. */
} gs_axis;

typedef enum {
    GS_ON_DEVICE, /* kernels use it */
    GS_ON_HOST,   /* the library itself uses it during the call */
    GS_ANYWHERE,  /* either will do */
} gs_residence;

/* An array with no elements is no error, wherever it points. With no axes, it is one element. The report multiplies
 * out the axes: {"m", 128, NULL, 1}, {"n", 128, "ldc", 128} gives "ldc 128 x n 128 x 4 = 65,536 bytes". */
typedef struct {
    const char *name;
    uint64_t address;
    gs_access access; /* a write, if it is also read */
    gs_residence residence;
    uint32_t element_bits; /* 0 for a type that is unknown, which leaves the call unchecked */
    uint32_t axis_count;
    const gs_axis *axes;   /* innermost first */
    bool may_be_scattered; /* the last axis is a batch, whose stride may lead from one object to another */
    bool is_scratch;       /* the library may use it, but need not */
} gs_operand;

/* Returns false if it has found an error. */
bool gs_call_touch(gs_call *call, const gs_operand *operand);
/* The same for so many bytes on the device. */
bool gs_call_touch_bytes(gs_call *call, const char *name, uint64_t address, gs_access access, const char *size_name,
                         uint64_t size_bytes);
/* The same for a workspace, which may be null. */
bool gs_call_touch_workspace(gs_call *call, const char *name, uint64_t address, const char *size_name,
                             uint64_t size_bytes);

/* The live block of a pool, or else the live object, that an operand at this address is held to. */
bool gs_operand_holder(uint64_t address, gs_object *holder);

/* The size of a cudaDataType, or 0 if it is unknown. */
uint32_t gs_data_type_bits(int type);
#endif
