/* The calls of cuFFT, cuDNN and cuSPARSE that keep state. A descriptor of cuSPARSE is the arguments that made it. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { BUFFER_BYTES = 200, INVALID_VALUE = 3, REFUSED_ALGORITHM = 99, MOST_WORDS = 10 };
enum { CSR = 1, CSC, COO, BLOCKED_ELL = 5, BSR, SLICED_ELL };

#define ALIAS(name, function) __typeof__(function) name __attribute__((alias(#function)))
#define WORDS(type) type a, type b, type c, type d, type e, type f, type g, type h, type i, type j
#define LIST a, b, c, d, e, f, g, h, i, j

typedef struct {
    int64_t words[MOST_WORDS], stride;
    int format, batches;
} descriptor;

static int make(descriptor **made, int format, WORDS(int64_t))
{
    *made = malloc(sizeof **made);
    if (*made)
        **made = (descriptor){{LIST}, .format = format, .batches = 1};
    return !*made;
}

/* The first `wide` answers have 64 bits, and the rest 32. */
static int tell(const descriptor *it, size_t wide, size_t count, WORDS(void *))
{
    void *answers[] = {LIST};
    for (size_t n = 0; n < count; n++)
        memcpy(answers[n], &it->words[n], n < wide ? sizeof(int64_t) : sizeof(int));
    return 0;
}

#define MAKER(name, format)                                                                                            \
    int name(descriptor **made, WORDS(int64_t))                                                                        \
    {                                                                                                                  \
        return make(made, format, LIST);                                                                               \
    }
#define GETTER(name, wide, count)                                                                                      \
    int name(const descriptor *it, WORDS(void *))                                                                      \
    {                                                                                                                  \
        return tell(it, wide, count, LIST);                                                                            \
    }
MAKER(cusparseCreate, 0)
MAKER(cusparseCreateDnVec, 0)
MAKER(cusparseCreateDnMat, 0)
MAKER(cusparseCreateSpVec, 0)
MAKER(cusparseCreateCsr, CSR)
MAKER(cusparseCreateCsc, CSC)
MAKER(cusparseCreateCoo, COO)
MAKER(cusparseCreateBlockedEll, BLOCKED_ELL)
MAKER(cusparseCreateBsr, BSR)
MAKER(cusparseCreateSlicedEll, SLICED_ELL)
GETTER(cusparseDnVecGet, 2, 3)
GETTER(cusparseDnMatGet, 4, 6)
GETTER(cusparseSpVecGet, 4, 7)
GETTER(cusparseCsrGet, 6, 10)
GETTER(cusparseCscGet, 6, 10)
GETTER(cusparseCooGet, 6, 9)
GETTER(cusparseBlockedEllGet, 6, 9)

int cusparseCsrSetPointers(descriptor *it, int64_t offsets, int64_t indices, int64_t values)
{
    memcpy(&it->words[3], (int64_t[]){offsets, indices, values}, 3 * sizeof values);
    return 0;
}

int cusparseSpMatGetFormat(const descriptor *it, int *format)
{
    *format = it->format;
    return 0;
}

/* gpusan asks this only of the formats that have no other getter. */
int cusparseSpMatGetValues(const descriptor *it, int64_t *values)
{
    *values = it->words[7];
    return 0;
}

int cusparseDnMatSetStridedBatch(descriptor *it, int batches, int64_t stride)
{
    it->batches = batches;
    it->stride = stride;
    return 0;
}

ALIAS(cusparseCooSetStridedBatch, cusparseDnMatSetStridedBatch);
ALIAS(cusparseCsrSetStridedBatch, cusparseDnMatSetStridedBatch);
ALIAS(cusparseBsrSetStridedBatch, cusparseDnMatSetStridedBatch);

int cusparseSpMatGetStridedBatch(const descriptor *it, int *batches)
{
    *batches = it->batches;
    return 0;
}

int cusparseDnMatGetStridedBatch(const descriptor *it, int *batches, int64_t *stride)
{
    *stride = it->stride;
    return cusparseSpMatGetStridedBatch(it, batches);
}

static void *stream;

int cusparseSetStream(void *handle, void *chosen)
{
    stream = chosen;
    return 0;
}

int cusparseGetStream(void *handle, void **chosen)
{
    *chosen = stream;
    return 0;
}

ALIAS(cudnnCreate, cusparseCreate);
ALIAS(cudnnSetStream, cusparseSetStream);
ALIAS(cudnnGetStream, cusparseGetStream);

int cusparseSetPointerMode(descriptor *handle, int mode)
{
    handle->format = mode;
    return 0;
}

ALIAS(cusparseGetPointerMode, cusparseSpMatGetFormat);

int cusparseSpMV(WORDS(int))
{
    return i == REFUSED_ALGORITHM ? INVALID_VALUE : 0;
}

#define SIZER(name, place)                                                                                             \
    int name(WORDS(size_t *), size_t *k)                                                                               \
    {                                                                                                                  \
        *(place) = BUFFER_BYTES;                                                                                       \
        return 0;                                                                                                      \
    }
SIZER(cusparseSpMV_bufferSize, j)
SIZER(cusparseSpMM_bufferSize, k)
SIZER(cusparseSDDMM_bufferSize, k)
SIZER(cusparseSpVV_bufferSize, g)
SIZER(cusparseSparseToDense_bufferSize, e)
SIZER(cufftGetSize, b)

/* Like the real library, this hands out the same few numbers again and again. */
int cufftCreate(int *plan)
{
    static int last;
    *plan = last = last % 4 + 1;
    return 0;
}

ALIAS(cufftPlan1d, cufftCreate);
ALIAS(cufftPlan2d, cufftCreate);
ALIAS(cufftPlan3d, cufftCreate);
ALIAS(cufftPlanMany, cufftCreate);

int cudnnBackendCreateDescriptor(int type, void **made)
{
    *made = malloc(1);
    return !*made;
}

int cudnnBackendDestroyDescriptor(void *it)
{
    free(it);
    return 0;
}

/* A heuristic has one result, and a plan a workspace. */
int cudnnBackendGetAttribute(void *it, int name, int type, int64_t wanted, int64_t *count, int64_t *values)
{
    enum { WORKSPACE_SIZE = 402 };
    *count = 1;
    if (name == WORKSPACE_SIZE)
        *values = BUFFER_BYTES;
    return 0;
}
