/* A libcuda.so.1 with just enough to be looked up. Each function returns a number of its own. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum { PER_THREAD = 2, NOT_FOUND = 500 };

int cuDeviceGetCount(void)
{
    return 1001;
}

int cuStreamQuery(void)
{
    return 1002;
}

int cuStreamQuery_ptsz(void)
{
    return 1003;
}

int cuEventQuery(void)
{
    return 1004;
}

static int unexported_event_query(void)
{
    return 1005;
}

static int event_query_of_the_future(void)
{
    return 1006;
}

int cuGetProcAddress(const char *symbol, void **answer, int version, uint64_t flags)
{
    if (strcmp(symbol, "cuDeviceGetCount") == 0)
        *answer = (void *)cuDeviceGetCount;
    else if (strcmp(symbol, "cuStreamQuery") == 0)
        *answer = (void *)(flags == PER_THREAD ? cuStreamQuery_ptsz : cuStreamQuery);
    else if (strcmp(symbol, "cuEventQuery") == 0)
        *answer = (void *)(version < 99000 ? unexported_event_query : event_query_of_the_future);
    else
        *answer = NULL;
    return *answer ? 0 : NOT_FOUND;
}
