#include "sim/nvm/recovery.h"

#include <string.h>

#include "base/hash.h"

typedef struct {
    gs_keyed keyed;
    gs_sealed_line sealed;
    uint64_t recovered_store;
} stored_line;

typedef struct {
    gs_keyed keyed;
    gs_nvm_counters counters;
} stored_page;

typedef struct {
    gs_keyed keyed;
    uint64_t hashes[GS_NVM_LINE_BYTES / sizeof(uint64_t)]; /* 0 for an untouched child */
} node;

static const gs_nvm_counters untouched;

static gs_mac_context context_of(uint32_t line, const gs_nvm_counters *counters)
{
    return (gs_mac_context){
        GS_MAC_OF_LINE, {0, line}, gs_make_counter(counters->major, counters->minors[line % GS_NVM_PAGE_LINES])};
}

static uint64_t mac_of(gs_crypto *crypto, gs_mac_context context, const gs_sealed_line *sealed)
{
    return gs_compute_mac(crypto, context, sealed->ciphertext, GS_NVM_LINE_BYTES, sizeof sealed->mac);
}

static void make_plaintext(uint64_t store, uint8_t *bytes)
{
    for (size_t at = 0; at < GS_NVM_LINE_BYTES; at += sizeof store) {
        uint64_t word = at ? gs_hash_word(store * at) : store;
        memcpy(bytes + at, &word, sizeof word);
    }
}

gs_sealed_line gs_seal_store(gs_crypto *crypto, uint32_t line, const gs_nvm_counters *counters, uint64_t store)
{
    gs_mac_context context = context_of(line, counters);
    gs_sealed_line sealed;
    make_plaintext(store, sealed.ciphertext);
    gs_apply_pad(crypto, context.place, context.counter, sealed.ciphertext, GS_NVM_LINE_BYTES);
    sealed.mac = mac_of(crypto, context, &sealed);
    return sealed;
}

gs_sealed_line *gs_nvm_line(gs_nvm_contents *contents, uint32_t line)
{
    size_t count = contents->lines.count;
    stored_line *stored = gs_index_get(&contents->lines, contents->arena, line, sizeof *stored);
    if (contents->lines.count != count)
        stored->sealed = gs_seal_store(contents->crypto, line, &untouched, 0);
    return &stored->sealed;
}

gs_nvm_counters *gs_nvm_page(gs_nvm_contents *contents, uint32_t page)
{
    return &((stored_page *)gs_index_get(&contents->pages, contents->arena, page, sizeof(stored_page)))->counters;
}

uint64_t gs_hash_into_tree(const gs_nvm_contents *contents, gs_index *nodes, gs_arena *arena, uint32_t page,
                           const gs_nvm_counters *counters)
{
    unsigned shift = contents->shape->arity_shift;
    uint64_t hash = 0;
    gs_compute_hash(contents->crypto, page, counters, sizeof *counters, &hash, sizeof hash);
    for (uint64_t level = 1, child = page; level < contents->shape->levels; level++, child >>= shift) {
        node *parent = gs_index_get(nodes, arena, level << 32 | child >> shift, sizeof *parent);
        parent->hashes[child % (1U << shift)] = hash;
        gs_compute_hash(contents->crypto, parent->keyed.key, parent->hashes, sizeof parent->hashes, &hash, sizeof hash);
    }
    return hash;
}

static uint64_t rebuilt_root(gs_nvm_contents *contents)
{
    gs_index nodes = {0};
    uint64_t root = 0;
    contents->scratch.on_exhausted = contents->arena->on_exhausted;
    for (const gs_keyed *page = NULL; (page = gs_index_after(&contents->pages, page));)
        root = gs_hash_into_tree(contents, &nodes, &contents->scratch, (uint32_t)page->key,
                                 &((const stored_page *)page)->counters);
    gs_arena_release(&contents->scratch);
    return root;
}

/* Sets the line's store to UINT64_MAX if its plaintext is that of none. Returns whether its MAC is right. */
static bool recover_line(gs_nvm_contents *contents, stored_line *stored)
{
    uint32_t line = (uint32_t)stored->keyed.key;
    const stored_page *page = gs_index_find(&contents->pages, line / GS_NVM_PAGE_LINES);
    gs_mac_context context = context_of(line, page ? &page->counters : &untouched);
    gs_sealed_line plain = stored->sealed;
    gs_apply_pad(contents->crypto, context.place, context.counter, plain.ciphertext, GS_NVM_LINE_BYTES);
    memcpy(&stored->recovered_store, plain.ciphertext, sizeof stored->recovered_store);
    uint8_t expected[GS_NVM_LINE_BYTES];
    make_plaintext(stored->recovered_store, expected);
    if (memcmp(expected, plain.ciphertext, sizeof expected) != 0)
        stored->recovered_store = UINT64_MAX;
    return mac_of(contents->crypto, context, &stored->sealed) == stored->sealed.mac;
}

gs_recovery gs_recover(gs_nvm_contents *contents, const gs_logged_store *log, size_t log_length)
{
    gs_recovery found = {.has_tree_error = rebuilt_root(contents) != contents->root, .is_prefix = true};
    for (gs_keyed *next = NULL; (next = gs_index_after(&contents->lines, next));) {
        stored_line *stored = (stored_line *)next;
        found.has_mac_error |= !recover_line(contents, stored);
        uint64_t store = stored->recovered_store;
        if (store > log_length || (store && log[store - 1].line != next->key))
            found.is_prefix = false;
        else if (store > found.stores)
            found.stores = store;
    }
    /* No line is newer than the prefix, so it remains to see that none is older than it should be. */
    for (uint64_t store = 1; store <= found.stores; store++) {
        const stored_line *stored = gs_index_find(&contents->lines, log[store - 1].line);
        found.is_prefix &= stored && stored->recovered_store >= store;
    }
    found.is_prefix &= !found.stores || log[found.stores - 1].ends_prefix;
    return found;
}
