#include "binary/recover.h"

#include "binary/annotate.h"
#include "binary/attribute.h"
#include "binary/source.h"

static const size_t most_working_bytes = (size_t)4 << 30;

/* Lives outside the function that calls setjmp, so that it keeps its value across the jump. */
typedef struct {
    gs_arena arena;
    jmp_buf on_exhausted;
    gs_text ptx, lines;
} recovery;

static bool rebuild(recovery *work, const gs_elf *elf, gs_elf_section section, gs_problem *problem)
{
    gs_arena *arena = &work->arena;
    gs_line_evidence evidence = {.listing_name = section.name};
    if (!gs_line_table_read(arena, elf, ".nv_debug_line_sass", &evidence.to_ptx, problem) ||
        !gs_line_table_read(arena, elf, ".debug_line", &evidence.to_source, problem))
        return false;
    gs_listing listing = gs_listing_read(arena, section.contents);
    gs_annotate(arena, &listing, gs_attribute_paragraphs(arena, &listing, &evidence), &work->ptx, &work->lines);
    if (work->ptx.failed)
        longjmp(work->on_exhausted, 1);
    return work->ptx.length || gs_fail(problem, "byte %zu: the cubin's PTX is blank", section.contents.position);
}

static bool too_large(gs_span text, gs_problem *problem)
{
    return gs_fail(problem, "byte %zu: no memory to recover the cubin's %zu bytes of PTX", text.position, text.size);
}

static bool rebuild_within_limit(recovery *work, const gs_elf *elf, gs_elf_section section, gs_problem *problem)
{
    work->arena = (gs_arena){.limit_bytes = most_working_bytes, .on_exhausted = &work->on_exhausted};
    if (setjmp(work->on_exhausted))
        return too_large(section.contents, problem);
    return rebuild(work, elf, section, problem);
}

bool gs_recover_ptx(const gs_cubin *cubin, size_t text_section, gs_ptx_source *source, gs_problem *problem)
{
    recovery work = {0};
    bool is_rebuilt = rebuild_within_limit(&work, &cubin->elf, gs_elf_section_at(&cubin->elf, text_section), problem);
    gs_arena_release(&work.arena);
    if (!is_rebuilt) {
        gs_text_release(&work.ptx);
        gs_text_release(&work.lines);
        return false;
    }
    *source = gs_source_adopt(work.ptx.bytes, work.ptx.length);
    source->listing_lines = (uint32_t *)work.lines.bytes;
    gs_source_apply_options(source, cubin->options);
    return true;
}
