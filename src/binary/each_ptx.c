/* Walks a file down to its PTX: archive, host ELF file, fatbin, cubin. Each step returns false to end the walk,
 * either for a problem or because the visitor asks. */
#include <elf.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "binary/archive.h"
#include "binary/image.h"
#include "binary/pairing.h"
#include "binary/recover.h"
#include "binary/source.h"
#include "binary/unpack.h"

typedef struct {
    gs_ptx_visitor *visit;
    void *context;
    gs_problem *problem;
    bool is_stopped;
    bool skips_linked_text; /* the units that were linked are in the same file, and are visited themselves */
    uint64_t *seen;         /* a hash of each module visited */
    size_t seen_count;
} file_walk;

static uint64_t hash_of(const gs_ptx_source *source)
{
    return gs_hash_bytes(source->text, source->length) ^
           gs_hash_word(source->length << 1 | source->no_fused_multiply_add);
}

static bool visit_if_new(file_walk *walk, const gs_ptx_source *source)
{
    uint64_t hash = hash_of(source);
    for (size_t i = 0; i < walk->seen_count; i++)
        if (walk->seen[i] == hash)
            return true;
    uint64_t *seen = realloc(walk->seen, (walk->seen_count + 1) * sizeof *seen);
    if (!seen)
        return gs_fail(walk->problem, "out of memory after %zu PTX modules", walk->seen_count);
    walk->seen = seen;
    seen[walk->seen_count++] = hash;
    walk->is_stopped = !walk->visit(source, walk->context);
    return !walk->is_stopped;
}

static bool visit_and_release(file_walk *walk, gs_ptx_source *source)
{
    bool goes_on = visit_if_new(walk, source);
    gs_ptx_source_release(source);
    return goes_on;
}

static bool walk_cubin(file_walk *walk, const gs_cubin *cubin)
{
    for (size_t text = gs_cubin_next_text(cubin, 0); text; text = gs_cubin_next_text(cubin, text)) {
        gs_ptx_source source;
        if (walk->skips_linked_text && gs_cubin_text_is_relocatable(cubin, text))
            continue;
        if (!gs_recover_ptx(cubin, text, &source, walk->problem) || !visit_and_release(walk, &source))
            return false;
    }
    return true;
}

static bool walk_cubin_entry(file_walk *walk, gs_fatbin fatbin, const gs_fatbin_entry *entry)
{
    gs_unpacked unpacked;
    if (!gs_unpack(entry, &unpacked, walk->problem))
        return false;
    gs_cubin cubin;
    gs_fatbin_entry ptx;
    bool goes_on = gs_cubin_open(unpacked.contents, &cubin, walk->problem) &&
                   (gs_ptx_entry_behind(fatbin, entry, cubin.virtual_architecture, &ptx) || walk_cubin(walk, &cubin));
    if (!goes_on && !walk->is_stopped)
        gs_unpacked_place_problem(&unpacked, walk->problem);
    gs_unpacked_release(&unpacked);
    return goes_on;
}

static bool walk_entry(file_walk *walk, gs_fatbin fatbin, const gs_fatbin_entry *entry)
{
    gs_ptx_source source;
    if (entry->packing == GS_UNREADABLE)
        return true;
    if (entry->kind == GS_ENTRY_PTX)
        return gs_source_from_entry(entry, &source, walk->problem) && visit_and_release(walk, &source);
    return entry->kind != GS_ENTRY_CUBIN || walk_cubin_entry(walk, fatbin, entry);
}

static bool walk_fatbins(file_walk *walk, gs_span rest)
{
    while (rest.size) {
        gs_fatbin fatbin;
        if (!gs_fatbin_open(&rest, &fatbin, walk->problem))
            return false;
        gs_fatbin unvisited = fatbin;
        for (gs_fatbin_entry entry; gs_fatbin_next(&unvisited, &entry);)
            if (!walk_entry(walk, fatbin, &entry))
                return false;
    }
    return true;
}

static bool walk_elf(file_walk *walk, gs_span file)
{
    gs_elf elf;
    if (!gs_elf_open(file, &elf, walk->problem))
        return false;
    walk->skips_linked_text = false;
    if (elf.machine == EM_CUDA) {
        gs_cubin cubin;
        return gs_cubin_open(file, &cubin, walk->problem) && walk_cubin(walk, &cubin);
    }
    bool has_units = gs_elf_find_section(&elf, "__nv_relfatbin") != 0;
    for (size_t i = 1; i < elf.section_count; i++) {
        gs_elf_section section = gs_elf_section_at(&elf, i);
        bool holds_units = strcmp(section.name, "__nv_relfatbin") == 0;
        walk->skips_linked_text = has_units && !holds_units;
        if ((holds_units || strcmp(section.name, ".nv_fatbin") == 0) && !walk_fatbins(walk, section.contents))
            return false;
    }
    return true;
}

static bool walk_archive(file_walk *walk, gs_span file)
{
    gs_span members;
    if (!gs_archive_open(file, &members, walk->problem))
        return false;
    while (members.size) {
        gs_span member;
        if (!gs_archive_take(&members, &member, walk->problem) || (gs_is_elf(member) && !walk_elf(walk, member)))
            return false;
    }
    return true;
}

static bool walk_file(file_walk *walk, gs_span file)
{
    if (gs_is_archive(file))
        return walk_archive(walk, file);
    if (gs_is_elf(file))
        return walk_elf(walk, file);
    if (gs_is_fatbin(file))
        return walk_fatbins(walk, file);
    gs_ptx_source source;
    return gs_source_from_text(file, &source, walk->problem) && visit_and_release(walk, &source);
}

gs_ptx_search gs_image_each_ptx(gs_image file, gs_ptx_visitor *visit, void *context, gs_problem *problem)
{
    file_walk walk = {.visit = visit, .context = context, .problem = problem};
    bool is_finished = walk_file(&walk, (gs_span){.bytes = file.bytes, .size = file.size});
    free(walk.seen);
    if (!is_finished && !walk.is_stopped)
        return GS_PTX_MALFORMED;
    return walk.seen_count ? GS_PTX_FOUND : GS_PTX_ABSENT;
}
