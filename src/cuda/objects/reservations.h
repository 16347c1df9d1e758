/* reservations.h: the addresses that the program has reserved, to map memory there itself. Thread-safe. */
#ifndef GS_CUDA_OBJECTS_RESERVATIONS_H
#define GS_CUDA_OBJECTS_RESERVATIONS_H
#include <stdbool.h>
#include <stdint.h>

void gs_reservations_add(uint64_t base, uint64_t size_bytes);
void gs_reservations_remove(uint64_t base);

/* Reservations that abut can be used as one. Gives the ends of the run that holds the address. If there is none,
 * returns false and leaves them unchanged. */
bool gs_reservations_find(uint64_t address, uint64_t *start, uint64_t *end);
#endif
