/* pattern.h: what red zones are filled with. Thread-safe.
 *
 * Every byte is one of 41 values that are not found in text, small numbers or common fill patterns. Read as a float
 * of any width, the pattern is tiny, so that adding to it changes it. Each object starts at its own phase, so that a
 * copy from one object's red zone into another's shows too. */
#ifndef GS_RUNTIME_PATTERN_H
#define GS_RUNTIME_PATTERN_H
#include <stddef.h>
#include <stdint.h>

enum { GS_ZONE_BYTES = 4096, GS_PATTERN_PHASES = 4096, GS_PATTERN_BYTES = GS_PATTERN_PHASES + GS_ZONE_BYTES };
/* Phases that are less than this apart differ in every byte. */
enum { GS_PATTERN_WINDOW = 32 };

/* GS_PATTERN_BYTES that never change or move. A zone holds GS_ZONE_BYTES of them, from its phase on. */
const unsigned char *gs_pattern(void);

/* The range of a zone that was overwritten. The bytes from `start` up to `end` include all that changed. Nothing
 * changed if `end` is 0. */
typedef struct {
    size_t start, end;
} gs_damage;

/* Beyond GS_ZONE_BYTES, the pattern repeats. */
void gs_pattern_fill(unsigned char *bytes, size_t size_bytes, uint32_t phase);
gs_damage gs_pattern_compare(const unsigned char *bytes, size_t size_bytes, uint32_t phase);

/* Adds bytes that lie after all earlier ones. */
static inline void gs_damage_extend(gs_damage *damage, size_t start, size_t end)
{
    *damage = (gs_damage){damage->end ? damage->start : start, end};
}
#endif
