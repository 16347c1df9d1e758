/* usage: check_hazards ORIGINAL TWIN...
 * Holds each patched cubin to its kernel in the original cubin, prints what is wrong, and then exits with 1.
 *
 * ptxas knows more than the rules here do, such as that two guards exclude each other. So one of the program's own
 * instructions, or a copy of it, may use a register as soon as it did in the original. */
#include "base/files.h"
#include "base/hash.h"
#include "base/map.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "hazards.h"

enum { MOST_PRINTED = 5, RESERVED_REGISTERS = 2 };

typedef struct {
    followed_code original, twin;
    gs_map excuses; /* the original's shortest hazard, by excuse_key */
    gs_map copied;  /* into the original's ends_in_order, by key_of */
    const char *path;
    unsigned findings;
} comparison;

/* A copy may have another guard, and other stalls and waits. */
static uint64_t key_of(gs_sass_word word, unsigned extra)
{
    gs_sass_set_field(&word, GS_SASS_GUARD_BIT, 4, 0);
    gs_sass_set_field(&word, GS_SASS_STALL_BIT, 128 - GS_SASS_STALL_BIT, extra);
    return gs_hash_bytes(&word, sizeof word) | 1;
}

/* A branch that replaces an instruction stands for it. A copied branch has another distance, so those on one uniform
 * predicate count as alike. */
static uint64_t excuse_key(const comparison *c, const hazard *found)
{
    const followed_code *code = found->second < c->original.count ? &c->original : &c->twin;
    const gs_sass_instruction *user = &code->instructions[found->second];
    bool is_uniform_branch = user->operation == GS_SASS_BRANCH && found->reg >= GS_SASS_UP0;
    return key_of(is_uniform_branch ? (gs_sass_word){0} : user->word, found->reg << 4 | found->use << 2 | found->kind);
}

static bool is_too_soon(const followed_code *code, const hazard *found)
{
    return found->kind != HAZARD_STALL ||
           found->cycles < cycles_needed(code->family, code->pipes[found->first], code->pipes[found->second],
                                         file_of(found->reg), found->use);
}

static __attribute__((format(printf, 3, 4))) void complain(comparison *c, uint32_t index, const char *format, ...)
{
    if (c->findings++ >= MOST_PRINTED)
        return;
    va_list arguments;
    va_start(arguments, format);
    printf("%s: %s at 0x%x ", c->path, c->twin.instructions[index].name, index * GS_SASS_WORD_BYTES);
    vprintf(format, arguments);
    putchar('\n');
    va_end(arguments);
}

static void describe(comparison *c, const hazard *found)
{
    static const char *const uses[USES] = {"reads", "is guarded by", "overwrites", "overwrites the source"};
    static const char *const files[FILES] = {"R", "UR", "P", "UP"};
    static const unsigned firsts[FILES] = {0, GS_SASS_UR0, GS_SASS_P0, GS_SASS_UP0};
    const char *first = c->twin.instructions[found->first].name;
    unsigned at = found->first * GS_SASS_WORD_BYTES;
    register_file file = file_of(found->reg);
    if (found->kind == HAZARD_EARLY_WAIT)
        complain(c, found->second, "waits too soon after %s at 0x%x", first, at);
    else if (found->kind == HAZARD_NO_WAIT)
        complain(c, found->second, "%s %s%u with no wait for %s at 0x%x", uses[found->use], files[file],
                 found->reg - firsts[file], first, at);
    else
        complain(c, found->second, "%s %s%u only %u cycles after %s at 0x%x", uses[found->use], files[file],
                 found->reg - firsts[file], found->cycles, first, at);
}

/* The patcher may give a scoreboard to an instruction that had none. The program still relies on its order. */
static void match_copies(comparison *c)
{
    for (uint32_t i = 0; i < c->original.count; i++) {
        uint64_t key = key_of(c->original.instructions[i].word, 0);
        if (c->original.ends_in_order[i] || !gs_map_get(&c->copied, key))
            gs_map_put(&c->copied, key, &c->original.ends_in_order[i]);
    }
    for (uint32_t i = 0; i < c->twin.count; i++) {
        const bool *ends_in_order = gs_map_get(&c->copied, key_of(c->twin.instructions[i].word, 0));
        c->twin.ends_in_order[i] |= ends_in_order && *ends_in_order;
    }
}

/* ptxas often overwrites a queued instruction's uniform source with no wait, by rules that are not known. Inserted code
 * writes no uniform register. */
static bool is_own_uniform_overwrite(const hazard *found)
{
    return found->use == USE_OVERWRITE_SOURCE && file_of(found->reg) == FILE_UNIFORM;
}

static void check_timing(comparison *c)
{
    GS_EACH (hazard, found, c->original.hazards) {
        const hazard *shortest = gs_map_get(&c->excuses, excuse_key(c, found));
        if (is_too_soon(&c->original, found) && (!shortest || found->cycles < shortest->cycles))
            gs_map_put(&c->excuses, excuse_key(c, found), found);
    }
    GS_EACH (const hazard, found, c->twin.hazards) {
        if (!is_too_soon(&c->twin, found) || is_own_uniform_overwrite(found))
            continue;
        const hazard *excuse = gs_map_get(&c->excuses, excuse_key(c, found));
        if (!excuse || (found->kind == HAZARD_STALL && found->cycles < excuse->cycles))
            describe(c, found);
    }
}

static bool is_replaced(const comparison *c, uint32_t index)
{
    return key_of(c->twin.instructions[index].word, 0) != key_of(c->original.instructions[index].word, 0) &&
           c->twin.instructions[index].operation == GS_SASS_BRANCH;
}

/* A reuse bit keeps a source for the instructions that follow, until another of the same slot is read. */
static void check_reuse(comparison *c)
{
    for (uint32_t i = 0; i < c->twin.count; i++)
        if (gs_sass_field(c->twin.instructions[i].word, GS_SASS_REUSE_BIT, 4) &&
            (i + 1 >= c->original.count || is_replaced(c, i) || is_replaced(c, i + 1)))
            complain(c, i, "keeps a source for an instruction that no longer follows it");
}

static void check_operands(comparison *c, uint32_t index, const gs_sass_operand *operands, unsigned count)
{
    for (const gs_sass_operand *operand = operands; operand < operands + count; operand++)
        if (operand->kind == GS_SASS_REGISTER && operand->reg < GS_SASS_RZ &&
            operand->reg + operand->count + RESERVED_REGISTERS > (int)c->twin.kernel->registers)
            complain(c, index, "uses R%d, beyond a count of %u", operand->reg + operand->count - 1,
                     c->twin.kernel->registers);
}

static void check_register_count(comparison *c)
{
    for (uint32_t i = 0; i < c->twin.count; i++) {
        const gs_sass_instruction *instruction = &c->twin.instructions[i];
        if (gs_map_get(&c->copied, key_of(instruction->word, 0)))
            continue;
        check_operands(c, i, instruction->results, instruction->result_count);
        check_operands(c, i, instruction->sources, instruction->source_count);
    }
    if (c->twin.kernel->registers < c->original.kernel->registers)
        complain(c, 0, "has fewer registers than the original");
}

static const gs_cubin_index *read_cubin(gs_arena *arena, const char *path, gs_text *bytes, gs_problem *problem)
{
    if (!gs_read_file(path, bytes)) {
        gs_fail(problem, "it cannot be read");
        return NULL;
    }
    return gs_cubin_index_read(arena, (gs_span){(const uint8_t *)bytes->bytes, bytes->length, 0}, problem);
}

static bool check_twin(const gs_cubin_index *originals, const char *path, jmp_buf *on_exhausted)
{
    gs_arena arena = {.on_exhausted = on_exhausted};
    gs_text bytes = {0};
    gs_problem problem = {"it has no kernel"};
    gs_kernel_code original, twin;
    comparison c = {.path = path};
    const gs_cubin_index *index = read_cubin(&arena, path, &bytes, &problem);
    const char *name = index ? gs_cubin_kernel_name(index, 0) : NULL;
    bool is_read = name && gs_kernel_code_read(&arena, originals, name, &original, &problem) &&
                   gs_kernel_code_read(&arena, index, name, &twin, &problem) &&
                   decode_code(&arena, &original, &c.original, &problem) &&
                   decode_code(&arena, &twin, &c.twin, &problem);
    if (is_read) {
        match_copies(&c);
        is_read = follow_code(&arena, &c.original, &problem) && follow_code(&arena, &c.twin, &problem);
    }
    if (is_read) {
        check_timing(&c);
        check_reuse(&c);
        check_register_count(&c);
    } else {
        printf("%s: %s\n", path, problem.message);
    }
    gs_map_release(&c.excuses);
    gs_map_release(&c.copied);
    gs_arena_release(&arena);
    gs_text_release(&bytes);
    return is_read && !c.findings;
}

int main(int count, char **words)
{
    static jmp_buf exhausted;
    if (count < 3 || setjmp(exhausted))
        return 2;
    gs_arena arena = {.on_exhausted = &exhausted};
    gs_text bytes = {0};
    gs_problem problem;
    const gs_cubin_index *originals = read_cubin(&arena, words[1], &bytes, &problem);
    int status = !originals;
    if (!originals)
        printf("%s: %s\n", words[1], problem.message);
    for (int i = 2; originals && i < count; i++)
        status |= !check_twin(originals, words[i], &exhausted);
    gs_arena_release(&arena);
    gs_text_release(&bytes);
    return status;
}
