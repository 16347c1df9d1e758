/* Any bytes, as a cubin, give a reason, or a twin and a plan that the host can use. The last two bytes choose the
 * kernel and the variant. */
#include <string.h>

#include "binary/elf_file.h"
#include "instrument/sass/rewrite.h"
#include "plan/site.h"
#include "sass/decode.h"
#include "target.h"

enum { MEMORY_BYTES = 256 << 20, MOST_CHANGES = 8 };

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t length, size_t capacity);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t length, size_t capacity, unsigned seed);

static size_t below(size_t limit, unsigned *seed)
{
    return limit ? (size_t)rand_r(seed) % limit : 0;
}

/* Returns NULL if it has none. */
static const char *chosen_kernel(const gs_cubin_index *index, gs_span cubin)
{
    size_t count = 0;
    while (index && gs_cubin_kernel_name(index, count))
        count++;
    return count ? gs_cubin_kernel_name(index, cubin.bytes[cubin.size - 1] % count) : NULL;
}

/* A section of code whose name contains `part`. It is empty if the cubin has none. */
static gs_span some_code(gs_span cubin, const char *part, unsigned *seed)
{
    gs_elf elf;
    gs_problem unused;
    gs_span chosen = {0};
    size_t count = gs_elf_open(cubin, &elf, &unused) ? elf.section_count : 0;
    for (size_t i = 0, found = 0; i < count; i++) {
        gs_elf_section section = gs_elf_section_at(&elf, i);
        if (section.flags & SHF_EXECINSTR && section.contents.size >= GS_SASS_WORD_BYTES && section.name &&
            strstr(section.name, part) && !below(++found, seed))
            chosen = section.contents;
    }
    return chosen;
}

/* Mostly the chosen kernel's, though it may call any. */
static gs_span code_to_change(gs_span cubin, unsigned *seed)
{
    static jmp_buf on_exhausted;
    static gs_arena arena;
    static const char *name;
    gs_problem unused;
    arena = (gs_arena){.limit_bytes = MEMORY_BYTES, .on_exhausted = &on_exhausted};
    name = NULL;
    if (setjmp(on_exhausted) == 0)
        name = chosen_kernel(gs_cubin_index_read(&arena, cubin, &unused), cubin);
    gs_span code = some_code(cubin, name && below(4, seed) ? name : "", seed);
    gs_arena_release(&arena);
    return code;
}

/* Takes a whole instruction from elsewhere, or one of its bytes, or flips a bit. */
static void change_word(uint8_t *word, const uint8_t *other, unsigned *seed)
{
    size_t byte = below(GS_SASS_WORD_BYTES, seed);
    size_t way = below(4, seed);
    if (way == 0)
        memmove(word, other, GS_SASS_WORD_BYTES);
    else if (way == 1)
        word[byte] = below(2, seed) ? other[byte] : (uint8_t)(UINT8_MAX - below(4, seed));
    else
        word[byte] ^= 1 << below(8, seed);
}

/* Few of libFuzzer's own changes leave the file whole, so most here are to instructions. */
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t length, size_t capacity, unsigned seed)
{
    gs_span cubin = {.bytes = bytes, .size = length};
    if (length > 1 && !below(4, &seed))
        bytes[length - 1 - below(2, &seed)] = (uint8_t)rand_r(&seed);
    gs_span code = code_to_change(cubin, &seed);
    if (!code.size || !below(4, &seed))
        return LLVMFuzzerMutate(bytes, length, capacity);
    gs_span donor = some_code(cubin, "", &seed);
    for (size_t changes = 1 + below(MOST_CHANGES, &seed); donor.bytes && changes--;) {
        change_word(bytes + (code.bytes - bytes) + below(code.size / GS_SASS_WORD_BYTES, &seed) * GS_SASS_WORD_BYTES,
                    donor.bytes + below(donor.size / GS_SASS_WORD_BYTES, &seed) * GS_SASS_WORD_BYTES, &seed);
    }
    return length;
}

static bool is_every_other(const gs_proved *proved, const char *function, size_t statement)
{
    (void)proved;
    (void)function;
    return statement % 2;
}

static gs_variant variant_of(uint8_t bits)
{
    static const gs_proved proved = {.includes = is_every_other};
    return (gs_variant){.by_address = bits & 3,
                        .unwatched_inputs = bits & 4 ? UINT32_MAX : 0,
                        .max_registers = bits & 8 ? 32 : 0,
                        .allows_cross_object = bits & 16,
                        .proved = bits >> 5 == 7 ? &proved : NULL};
}

static void use_plan(gs_arena *arena, const gs_plan *plan)
{
    require(plan->block_offset + plan->block_bytes <= GS_MAX_PARAMETER_BYTES);
    GS_EACH (const gs_plan_input, input, plan->inputs)
        require(input->variable ||
                (input->parameter < plan->parameters.count &&
                 input->offset_in_parameter + sizeof(uint64_t) <= plan->parameters.items[input->parameter].size_bytes));
    gs_plan_fill_block(plan, &(gs_launch_header){0}, GS_NEW(arena, gs_bounds, plan->inputs.count + 1),
                       GS_NEW(arena, uint64_t, plan->block_bytes / sizeof(uint64_t) + 1));
    gs_fault fault;
    for (uint32_t site = 0; site < plan->sites.count; site++)
        require(gs_plan_explain(plan, &(gs_fault_record){.site = site, .flags = GS_HAS_EVIDENCE}, &fault));
}

typedef struct {
    gs_arena arena;
    gs_text twin;
    gs_plan plan;
} resources;

static void try_cubin(resources *held, gs_span bytes)
{
    gs_problem problem = {0};
    const gs_cubin_index *index = gs_cubin_index_read(&held->arena, bytes, &problem);
    const char *name = chosen_kernel(index, bytes);
    if (!name)
        return;
    gs_variant variant = variant_of(bytes.bytes[bytes.size - 2]);
    const gs_cubin_bindings *bindings;
    gs_plan plan;
    if (!gs_rewrite_machine_code(index, name, &variant, &held->twin, &bindings, &plan, &problem)) {
        require(problem.message[0]);
        return;
    }
    held->plan = plan;
    use_plan(&held->arena, &plan);
    gs_span twin = {.bytes = (unsigned char *)held->twin.bytes, .size = held->twin.length};
    gs_elf elf;
    require(gs_elf_open(twin, &elf, &problem));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    static jmp_buf on_exhausted;
    static resources held;
    held = (resources){.arena = {.limit_bytes = MEMORY_BYTES, .on_exhausted = &on_exhausted}};
    if (setjmp(on_exhausted) == 0)
        try_cubin(&held, (gs_span){.bytes = bytes, .size = length});
    gs_plan_release(&held.plan);
    gs_text_release(&held.twin);
    gs_arena_release(&held.arena);
    return 0;
}
