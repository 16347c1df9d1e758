/* memo.h: each thread's recent answers from tables that every launch reads and that seldom lose an entry. A hit spares
 * the table's lock. Thread-safe. */
#ifndef GS_RUNTIME_MEMO_H
#define GS_RUNTIME_MEMO_H
#include <stdint.h>

/* Returns 0 if the answer is not remembered. */
uintptr_t gs_memo_get(const void *table, const void *key);
/* Call with the table locked, unless the entry cannot go meanwhile. */
void gs_memo_put(const void *table, const void *key, uintptr_t value);
/* Call with a table locked for writing, before any of its entries changes or goes. Every thread forgets everything. */
void gs_memo_forget(void);
#endif
