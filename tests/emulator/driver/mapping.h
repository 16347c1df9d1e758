/* mapping.h: what is known of memory that was mapped with cuMemMap. Needs the driver's lock. */
#ifndef DRIVER_MAPPING_H
#define DRIVER_MAPPING_H
#include "driver/state.h"

typedef struct {
    CUmemAllocationProp properties;
    unsigned devices; /* a bit for each that has access */
} mapping_facts;

bool find_mapping(uint64_t address, mapping_facts *facts);
#endif
