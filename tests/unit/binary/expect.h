/* expect.h: cmocka, and the assertions that this module's tests share. */
#ifndef TEST_EXPECT_H
#define TEST_EXPECT_H
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "files.h"

/* The caller releases the result. */
gs_ptx_source expect_found(gs_image image, unsigned capability);
/* NULL: no PTX is found. */
void expect_ptx(gs_image image, unsigned capability, const char *text);
/* `texts` has each visited module, followed by "|". */
void expect_modules(gs_image file, const char *texts);
void expect_malformed(gs_image file, const char *message);

/* Every truncation of the image, and seeded changes to its bytes, give either PTX or a message with a place. */
void expect_damage_is_survived(gs_image image, unsigned mutations);
#endif
