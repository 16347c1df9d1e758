/* The calls of NVIDIA's libraries that keep state. Every handle and descriptor is an array of attributes. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { ATTRIBUTES = 64, POINTER_MODE = 0, BATCH_COUNT = 5, AUX_DATA_TYPE = 22, BIAS_DATA_TYPE = 26 };

typedef int64_t *handle;

static int create(handle *made)
{
    *made = calloc(ATTRIBUTES, sizeof **made);
    return !*made;
}

static int set(handle it, int attribute, const void *value, size_t size)
{
    memcpy(&it[attribute], value, size);
    return 0;
}

static int get(handle it, int attribute, void *value, size_t size)
{
    memcpy(value, &it[attribute], size);
    return 0;
}

#define ALIAS(name, function) __typeof__(function) name __attribute__((alias(#function)))
ALIAS(cublasCreate_v2, create);
ALIAS(cublasLtMatrixTransformDescCreate, create);
ALIAS(curandCreateGenerator, create);
ALIAS(ncclCommInitAll, create);
ALIAS(cublasLtMatrixLayoutSetAttribute, set);
ALIAS(cublasLtMatmulDescSetAttribute, set);
ALIAS(cublasLtMatrixLayoutGetAttribute, get);
ALIAS(cublasLtMatmulDescGetAttribute, get);
ALIAS(cublasLtMatrixTransformDescGetAttribute, get);

int curandCreateGeneratorHost(handle *made)
{
    return create(made);
}

int cublasSetPointerMode_v2(handle it, int mode)
{
    return set(it, POINTER_MODE, &mode, sizeof mode);
}

int cublasGetPointerMode_v2(handle it, int *mode)
{
    return get(it, POINTER_MODE, mode, sizeof *mode);
}

int cublasLtMatrixLayoutCreate(handle *made, int type, int64_t rows, int64_t columns, int64_t leading)
{
    int status = create(made);
    memcpy(*made, (int64_t[]){type, 0, rows, columns, leading, [BATCH_COUNT] = 1}, (BATCH_COUNT + 1) * sizeof rows);
    return status;
}

int cublasLtMatmulDescCreate(handle *made)
{
    int status = create(made);
    (*made)[AUX_DATA_TYPE] = (*made)[BIAS_DATA_TYPE] = -1;
    return status;
}

int ncclCommCount(handle it, int *count)
{
    *count = 4;
    return !it;
}

int ncclCommUserRank(handle it, int *rank)
{
    *rank = 1;
    return !it;
}
