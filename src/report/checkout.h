/* checkout.h: a source file's path as a code host knows it. */
#ifndef GS_REPORT_CHECKOUT_H
#define GS_REPORT_CHECKOUT_H

/* The nearest folder with a .git, at or above the current one; or else the one that CI names, or the current one.
 * To be freed. NULL if there is none. */
char *gs_checkout_root(void);

/* The path from `root` for a file below it, and otherwise the path as it is known. To be freed. */
char *gs_checkout_path(const char *root, const char *file);
#endif
