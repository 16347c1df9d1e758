/* The bits of the instructions that compute and that access memory, and the registers that each uses. */
#include "sass/builder/state.h"

/* An opcode of fewer than ten bits is completed by the form of its operand `b`. */
enum {
    MOV = 0x002,
    P2R = 0x003,
    R2P = 0x004,
    SEL = 0x007,
    ISETP = 0x00c,
    IADD3 = 0x010,
    LEA = 0x011,
    LOP3 = 0x012,
    SHF = 0x019,
    IMAD = 0x024,
    IMAD_WIDE = 0x025,
    FLO = 0x100,
    LDG = 0x381,
    STG = 0x386,
    STL = 0x387,
    ATOMG = 0x3a8,
    QSPC = 0x3aa,
    CGAERRBAR = 0x5ab,
    VOTE = 0x806,
    PLOP3 = 0x81c,
    S2R = 0x919,
    LDL = 0x983,
    CCTL = 0x98f,
    MEMBAR = 0x992,
    ERRBAR = 0x9ab,
    LDC = 0xb82,
};
enum { REGISTER_FORM = 0x200, IMMEDIATE_FORM = 0x800, CONSTANT_FORM = 0xa00, UNIFORM_FORM = 0xc00 };

enum {
    D_BIT = 16,
    A_BIT = 24,
    B_BIT = 32,
    CONSTANT_OFFSET_BIT = 38,
    OFFSET_BIT = 40,
    BANK_BIT = 54,
    NEGATES_B_BIT = 63,
    C_BIT = 64,
    MODIFIER_BIT = 72,
    SIZE_BIT = 73,
    ORDERING_BIT = 77,
    PREDICATE_RESULT_BIT = 81,
    SECOND_PREDICATE_RESULT_BIT = 84,
    EVICTION_BIT = 84,
    PREDICATE_SOURCE_BIT = 87,
    IS_UNIFORM_BIT = 91,
};

/* Places among a draft's sources. */
enum { SOURCE_A, SOURCE_B, SOURCE_C, SOURCE_PREDICATE };
enum { ALWAYS = 7, NEVER = 15, ALL_PREDICATES = 0x7f };

bool gs_sass_takes_constants(gs_sass_family family)
{
    return family < GS_SASS_SM100;
}

/* Every field starts as zero, and is set once. */
static inline void put(gs_sass_draft *draft, unsigned bit, uint64_t value)
{
    if (bit < 64)
        draft->word.low |= value * (UINT64_C(1) << bit);
    else
        draft->word.high |= value << (bit - 64);
}

static inline gs_sass_span span(unsigned first, unsigned count)
{
    return (gs_sass_span){(uint16_t)first, (uint16_t)count};
}

static inline void put_result(gs_sass_draft *draft, unsigned d, unsigned count)
{
    put(draft, D_BIT, d);
    draft->results[0] = span(d, count);
}

static inline void put_register(gs_sass_draft *draft, unsigned source, unsigned reg, unsigned count)
{
    put(draft, source == SOURCE_A ? A_BIT : source == SOURCE_B ? B_BIT : C_BIT, reg);
    draft->sources[source] = span(reg, count);
}

static inline void put_predicate_result(gs_sass_draft *draft, unsigned p)
{
    put(draft, PREDICATE_RESULT_BIT, p - GS_SASS_P0);
    draft->results[1] = span(p, 1);
}

static inline void put_predicate(gs_sass_draft *draft, unsigned source, unsigned bit, gs_sass_operand predicate)
{
    put(draft, bit, gs_sass_predicate_bits(predicate));
    draft->sources[source] = span(predicate.reg, predicate.kind != GS_SASS_ABSENT);
}

static inline void put_constant(gs_sass_draft *draft, gs_sass_operand constant)
{
    put(draft, CONSTANT_OFFSET_BIT, (uint16_t)constant.value);
    put(draft, BANK_BIT, constant.bank);
}

static inline gs_sass_draft with_b(const gs_sass_builder *builder, unsigned opcode, gs_sass_operand b)
{
    gs_sass_draft draft = {{opcode, 0}, .pipe = GS_SASS_ALU_PIPE};
    if (b.kind == GS_SASS_IMMEDIATE) {
        put(&draft, 0, IMMEDIATE_FORM);
        put(&draft, B_BIT, (uint32_t)b.value);
    } else if (b.kind == GS_SASS_CONSTANT) {
        put(&draft, 0, CONSTANT_FORM);
        put_constant(&draft, b);
    } else if (b.reg >= GS_SASS_UR0) {
        unsigned zero = builder->family >= GS_SASS_SM100 ? 255 : 63;
        put(&draft, 0, UNIFORM_FORM);
        put(&draft, IS_UNIFORM_BIT, 1);
        put(&draft, B_BIT, b.reg == GS_SASS_URZ ? zero : b.reg - (unsigned)GS_SASS_UR0);
        draft.sources[SOURCE_B] = span(b.reg, 1);
    } else {
        put(&draft, 0, REGISTER_FORM);
        put_register(&draft, SOURCE_B, b.reg, 1);
    }
    return draft;
}

static inline gs_sass_draft with_d_a_b(const gs_sass_builder *builder, unsigned opcode, unsigned d, unsigned a,
                                       gs_sass_operand b)
{
    gs_sass_draft draft = with_b(builder, opcode, b);
    put_result(&draft, d, opcode == IMAD_WIDE ? 2 : 1);
    put_register(&draft, SOURCE_A, a, 1);
    return draft;
}

static unsigned size_code(unsigned size_bytes)
{
    return size_bytes == 1 ? 0 : size_bytes == 2 ? 2 : size_bytes == 4 ? 4 : size_bytes == 8 ? 5 : 6;
}

static unsigned words_in(unsigned size_bytes)
{
    return (size_bytes + 3) / 4;
}

static void load_constant(gs_sass_builder *builder, unsigned d, gs_sass_operand constant)
{
    gs_sass_draft draft = {{LDC, 0}, .pipe = GS_SASS_VARIABLE_PIPE};
    put_result(&draft, d, constant.count);
    put_register(&draft, SOURCE_A, constant.reg, 1);
    put_constant(&draft, constant);
    put(&draft, SIZE_BIT, size_code(constant.count * 4U));
    gs_sass_issue(builder, &draft);
}

static void move_word(gs_sass_builder *builder, unsigned d, gs_sass_operand b)
{
    gs_sass_draft draft = with_b(builder, MOV, b);
    put_result(&draft, d, 1);
    put(&draft, MODIFIER_BIT, 0xf); /* all four lanes of a quad */
    gs_sass_issue(builder, &draft);
}

void gs_sass_move(gs_sass_builder *builder, unsigned d, gs_sass_operand b)
{
    if (b.kind == GS_SASS_CONSTANT && (b.reg != GS_SASS_RZ || !gs_sass_takes_constants(builder->family))) {
        load_constant(builder, d, b);
        return;
    }
    gs_sass_operand guard = builder->guard;
    move_word(builder, d, b);
    if (b.count != 2)
        return;
    if (b.kind == GS_SASS_CONSTANT)
        b.value += 4;
    else if (!gs_sass_is_fixed(b.reg))
        b.reg++;
    gs_sass_only_if(builder, guard);
    move_word(builder, d + 1, b);
}

/* The hardware negates by adding the complement and a carry, so the upper half adds only the complement. */
static void add(gs_sass_builder *builder, unsigned d, unsigned carry, unsigned a, gs_sass_operand b, bool is_upper)
{
    if (b.kind == GS_SASS_IMMEDIATE && b.is_negated) {
        /* Adding zero would lose that carry. */
        b = b.value ? gs_sass_immediate((int32_t)(~(uint32_t)b.value + !is_upper))
                    : gs_sass_not(gs_sass_register(GS_SASS_RZ));
    }
    gs_sass_draft draft = with_d_a_b(builder, IADD3, d, a, b);
    put(&draft, NEGATES_B_BIT, b.is_negated);
    put(&draft, C_BIT, GS_SASS_RZ);
    put(&draft, 74, is_upper);
    put(&draft, 77, NEVER); /* the second carry in */
    put_predicate_result(&draft, is_upper ? GS_SASS_PT : carry);
    put(&draft, SECOND_PREDICATE_RESULT_BIT, ALWAYS);
    if (is_upper && carry != GS_SASS_PT)
        put_predicate(&draft, SOURCE_PREDICATE, PREDICATE_SOURCE_BIT, gs_sass_register(carry));
    else
        put(&draft, PREDICATE_SOURCE_BIT, NEVER);
    gs_sass_issue(builder, &draft);
}

void gs_sass_add(gs_sass_builder *builder, unsigned d, unsigned carry, unsigned a, gs_sass_operand b)
{
    add(builder, d, carry, a, b, false);
}

void gs_sass_add_upper(gs_sass_builder *builder, unsigned d, unsigned carry, unsigned a, gs_sass_operand b)
{
    add(builder, d, carry, a, b, true);
}

void gs_sass_rotate_add(gs_sass_builder *builder, unsigned d, unsigned a, unsigned bits, gs_sass_operand b)
{
    enum { SHIFT_BIT = 75, GIVES_UPPER_BIT = 80 };
    gs_sass_draft draft = with_d_a_b(builder, LEA, d, a, b);
    put_register(&draft, SOURCE_C, bits ? a : GS_SASS_RZ, 1);
    put(&draft, SHIFT_BIT, -bits % 32);
    put(&draft, GIVES_UPPER_BIT, bits != 0);
    put(&draft, PREDICATE_RESULT_BIT, ALWAYS);
    put(&draft, PREDICATE_SOURCE_BIT, NEVER);
    gs_sass_issue(builder, &draft);
}

static void multiply(gs_sass_builder *builder, gs_sass_draft draft, unsigned c, bool is_signed)
{
    draft.pipe = GS_SASS_MULTIPLY_PIPE;
    put_register(&draft, SOURCE_C, c, draft.results[0].count);
    put(&draft, 73, is_signed);
    put(&draft, PREDICATE_RESULT_BIT, ALWAYS);
    put(&draft, PREDICATE_SOURCE_BIT, NEVER);
    gs_sass_issue(builder, &draft);
}

void gs_sass_multiply_add(gs_sass_builder *builder, unsigned d, unsigned a, gs_sass_operand b, unsigned c)
{
    multiply(builder, with_d_a_b(builder, IMAD, d, a, b), c, true);
}

void gs_sass_multiply_wide(gs_sass_builder *builder, unsigned d, unsigned a, gs_sass_operand b, unsigned c,
                           bool is_signed)
{
    multiply(builder, with_d_a_b(builder, IMAD_WIDE, d, a, b), c, is_signed);
}

static void logic(gs_sass_builder *builder, gs_sass_draft draft, unsigned c, int table, unsigned p,
                  gs_sass_operand other)
{
    put_register(&draft, SOURCE_C, c, 1);
    put(&draft, MODIFIER_BIT, (uint8_t)table);
    put_predicate_result(&draft, p);
    if (other.kind == GS_SASS_ABSENT)
        put(&draft, PREDICATE_SOURCE_BIT, NEVER);
    else
        put_predicate(&draft, SOURCE_PREDICATE, PREDICATE_SOURCE_BIT, other);
    gs_sass_issue(builder, &draft);
}

void gs_sass_logic(gs_sass_builder *builder, unsigned d, unsigned a, gs_sass_operand b, unsigned c, int table)
{
    logic(builder, with_d_a_b(builder, LOP3, d, a, b), c, table, GS_SASS_PT, (gs_sass_operand){0});
}

void gs_sass_test_bits(gs_sass_builder *builder, unsigned p, unsigned a, gs_sass_operand b, gs_sass_operand other)
{
    logic(builder, with_d_a_b(builder, LOP3, GS_SASS_RZ, a, b), GS_SASS_RZ, GS_SASS_A & GS_SASS_B, p, other);
}

enum { SHIFTS_U64 = 0x002, SHIFTS_S32 = 0x004, SHIFTS_U32 = 0x006, SHIFTS_RIGHT = 0x010, GIVES_UPPER = 0x100 };

static void shift(gs_sass_builder *builder, gs_sass_draft draft, unsigned high, unsigned modifiers)
{
    put_register(&draft, SOURCE_C, high, 1);
    put(&draft, MODIFIER_BIT, modifiers);
    gs_sass_issue(builder, &draft);
}

void gs_sass_shift_right(gs_sass_builder *builder, unsigned d, unsigned low, unsigned high, gs_sass_operand b,
                         bool gives_upper)
{
    shift(builder, with_d_a_b(builder, SHF, d, gives_upper ? GS_SASS_RZ : low, b), high,
          SHIFTS_RIGHT | (gives_upper ? SHIFTS_U32 | GIVES_UPPER : SHIFTS_U64));
}

void gs_sass_shift_right_signed(gs_sass_builder *builder, unsigned d, unsigned a, gs_sass_operand b)
{
    shift(builder, with_d_a_b(builder, SHF, d, GS_SASS_RZ, b), a, SHIFTS_RIGHT | SHIFTS_S32 | GIVES_UPPER);
}

void gs_sass_shift_left(gs_sass_builder *builder, unsigned d, unsigned a, gs_sass_operand b)
{
    shift(builder, with_d_a_b(builder, SHF, d, a, b), GS_SASS_RZ, SHIFTS_U32);
}

void gs_sass_find_highest_bit(gs_sass_builder *builder, unsigned d, gs_sass_operand b)
{
    gs_sass_draft draft = with_b(builder, FLO, b);
    draft.pipe = GS_SASS_VARIABLE_PIPE;
    put_result(&draft, d, 1);
    put(&draft, PREDICATE_RESULT_BIT, ALWAYS);
    gs_sass_issue(builder, &draft);
}

void gs_sass_select(gs_sass_builder *builder, unsigned d, unsigned a, gs_sass_operand b, gs_sass_operand p)
{
    gs_sass_draft draft = with_d_a_b(builder, SEL, d, a, b);
    put_predicate(&draft, SOURCE_PREDICATE, PREDICATE_SOURCE_BIT, p);
    gs_sass_issue(builder, &draft);
}

static void compare(gs_sass_builder *builder, unsigned p, unsigned a, gs_sass_operand b, gs_sass_test test,
                    gs_sass_operand lower)
{
    gs_sass_draft draft = with_b(builder, ISETP, b);
    put_register(&draft, SOURCE_A, a, 1);
    put_predicate(&draft, SOURCE_C, 68, lower);
    put(&draft, 72, lower.kind != GS_SASS_ABSENT);
    put(&draft, 73, test.is_signed);
    put(&draft, 74, test.is_or && test.other.kind != GS_SASS_ABSENT);
    put(&draft, 76, test.relation);
    put_predicate_result(&draft, p);
    put(&draft, SECOND_PREDICATE_RESULT_BIT, ALWAYS);
    put_predicate(&draft, SOURCE_PREDICATE, PREDICATE_SOURCE_BIT, test.other);
    gs_sass_issue(builder, &draft);
}

void gs_sass_compare(gs_sass_builder *builder, unsigned p, unsigned a, gs_sass_operand b, gs_sass_test test)
{
    compare(builder, p, a, b, test, (gs_sass_operand){0});
}

void gs_sass_compare_upper(gs_sass_builder *builder, unsigned p, unsigned a, gs_sass_operand b, gs_sass_test test,
                           unsigned lower)
{
    compare(builder, p, a, b, test, gs_sass_register(lower));
}

void gs_sass_predicate_logic(gs_sass_builder *builder, unsigned p, gs_sass_operand a, gs_sass_operand b,
                             gs_sass_operand c, int table)
{
    gs_sass_draft draft = {{PLOP3, 0}, .pipe = GS_SASS_ALU_PIPE};
    put_predicate(&draft, SOURCE_A, PREDICATE_SOURCE_BIT, a);
    put_predicate(&draft, SOURCE_B, 77, b);
    put_predicate(&draft, SOURCE_C, 68, c);
    put(&draft, 67, c.kind != GS_SASS_ABSENT && c.reg >= GS_SASS_UP0);
    put(&draft, 64, (uint8_t)table & 7U);
    put(&draft, 72, (uint8_t)table >> 3);
    put_predicate_result(&draft, p);
    put(&draft, SECOND_PREDICATE_RESULT_BIT, ALWAYS);
    gs_sass_issue(builder, &draft);
}

void gs_sass_vote_any(gs_sass_builder *builder, unsigned p, gs_sass_operand predicate)
{
    gs_sass_draft draft = {{VOTE, 0}, .pipe = GS_SASS_DISPATCH_PIPE};
    put(&draft, D_BIT, GS_SASS_RZ);
    put(&draft, MODIFIER_BIT, 1);
    put_predicate_result(&draft, p);
    put_predicate(&draft, SOURCE_PREDICATE, PREDICATE_SOURCE_BIT, predicate);
    gs_sass_issue(builder, &draft);
}

void gs_sass_save_predicates(gs_sass_builder *builder, unsigned d)
{
    gs_sass_draft draft = with_d_a_b(builder, P2R, d, GS_SASS_RZ, gs_sass_immediate(ALL_PREDICATES));
    draft.pipe = GS_SASS_DISPATCH_PIPE;
    draft.sources[SOURCE_PREDICATE] = span(GS_SASS_P0, GS_SASS_PT - GS_SASS_P0);
    gs_sass_issue(builder, &draft);
}

void gs_sass_restore_predicates(gs_sass_builder *builder, unsigned a, unsigned mask)
{
    gs_sass_draft draft = with_b(builder, R2P, gs_sass_immediate((int32_t)(mask & ALL_PREDICATES)));
    draft.pipe = GS_SASS_DISPATCH_PIPE;
    put_register(&draft, SOURCE_A, a, 1);
    draft.results[0] = span(GS_SASS_P0, GS_SASS_PT - GS_SASS_P0);
    gs_sass_issue(builder, &draft);
}

void gs_sass_read_special(gs_sass_builder *builder, unsigned d, unsigned special)
{
    gs_sass_draft draft = {{S2R, 0}, .pipe = GS_SASS_VARIABLE_PIPE};
    put_result(&draft, d, 1);
    put(&draft, MODIFIER_BIT, special);
    gs_sass_issue(builder, &draft);
}

static gs_sass_draft memory_access(unsigned opcode, unsigned a, unsigned address_words, int32_t offset)
{
    gs_sass_draft draft = {{opcode, 0}, .pipe = GS_SASS_VARIABLE_PIPE};
    put_register(&draft, SOURCE_A, a, address_words);
    put(&draft, OFFSET_BIT, (uint32_t)offset & 0xffffff);
    put(&draft, MODIFIER_BIT, address_words == 2);
    put(&draft, EVICTION_BIT, 1); /* the normal priority */
    return draft;
}

enum { RELAXED_ON_DEVICE = GS_SASS_VOLATILE + 1 };

/* These are the forms that have no uniform register, and so no descriptor. */
static gs_sass_draft global_access(const gs_sass_builder *builder, unsigned opcode, unsigned a, int32_t offset,
                                   unsigned ordering)
{
    static const uint8_t turing[] = {
        [GS_SASS_READ_ONLY] = 3, [GS_SASS_WEAK] = 7, [GS_SASS_VOLATILE] = 11, [RELAXED_ON_DEVICE] = 10};
    static const uint8_t later[] = {
        [GS_SASS_READ_ONLY] = 4, [GS_SASS_WEAK] = 0, [GS_SASS_VOLATILE] = 10, [RELAXED_ON_DEVICE] = 7};
    gs_sass_draft draft = memory_access(opcode, a, 2, offset);
    put(&draft, ORDERING_BIT, (builder->family == GS_SASS_SM75 ? turing : later)[ordering]);
    if (opcode != STG)
        put(&draft, PREDICATE_RESULT_BIT, ALWAYS);
    return draft;
}

static void load(gs_sass_builder *builder, gs_sass_draft draft, unsigned d, unsigned size_bytes)
{
    put_result(&draft, d, words_in(size_bytes));
    put(&draft, SIZE_BIT, size_code(size_bytes));
    gs_sass_issue(builder, &draft);
}

static void store(gs_sass_builder *builder, gs_sass_draft draft, unsigned value, unsigned size_bytes)
{
    put_register(&draft, SOURCE_B, value, words_in(size_bytes));
    put(&draft, SIZE_BIT, size_code(size_bytes));
    gs_sass_issue(builder, &draft);
}

void gs_sass_is_shared(gs_sass_builder *builder, unsigned p, unsigned a)
{
    enum { BLOCK_WINDOW = 2, CLUSTER_WINDOW = 3 };
    gs_sass_draft draft = {{QSPC, 0}, .pipe = GS_SASS_VARIABLE_PIPE};
    put_register(&draft, SOURCE_A, a, 2);
    put_result(&draft, GS_SASS_RZ, 1);
    put_predicate_result(&draft, p);
    put(&draft, MODIFIER_BIT, 1);
    put(&draft, SIZE_BIT, builder->family >= GS_SASS_SM90 ? CLUSTER_WINDOW : BLOCK_WINDOW);
    gs_sass_issue(builder, &draft);
}

void gs_sass_load_local(gs_sass_builder *builder, unsigned d, unsigned a, int32_t offset, unsigned size_bytes)
{
    load(builder, memory_access(LDL, a, 1, offset), d, size_bytes);
}

void gs_sass_store_local(gs_sass_builder *builder, unsigned a, int32_t offset, unsigned value, unsigned size_bytes)
{
    store(builder, memory_access(STL, a, 1, offset), value, size_bytes);
}

void gs_sass_load_ordered(gs_sass_builder *builder, unsigned d, unsigned a, int32_t offset, unsigned size_bytes,
                          gs_sass_ordering ordering)
{
    load(builder, global_access(builder, LDG, a, offset, ordering), d, size_bytes);
}

void gs_sass_load_global(gs_sass_builder *builder, unsigned d, unsigned a, int32_t offset, unsigned size_bytes)
{
    gs_sass_load_ordered(builder, d, a, offset, size_bytes, GS_SASS_READ_ONLY);
}

void gs_sass_store_global(gs_sass_builder *builder, unsigned a, int32_t offset, unsigned value, unsigned size_bytes,
                          gs_sass_ordering ordering)
{
    store(builder, global_access(builder, STG, a, offset, ordering), value, size_bytes);
}

void gs_sass_atomic(gs_sass_builder *builder, unsigned d, unsigned a, int32_t offset, unsigned value,
                    unsigned size_bytes, gs_sass_atomic_operation operation)
{
    gs_sass_draft draft = global_access(builder, ATOMG, a, offset, RELAXED_ON_DEVICE);
    put_result(&draft, d, words_in(size_bytes));
    put_register(&draft, SOURCE_B, value, words_in(size_bytes));
    put(&draft, C_BIT, GS_SASS_RZ);
    put(&draft, 74, size_bytes == 8);
    put(&draft, 87, operation);
    gs_sass_issue(builder, &draft);
}

/* The sequence and the stalls are those of ptxas. It ends by invalidating the first-level cache. */
void gs_sass_fence(gs_sass_builder *builder, bool is_system_wide)
{
    gs_sass_only_if(builder, (gs_sass_operand){0});
    gs_sass_drain(builder, 0, false);
    gs_sass_issue_with_stall(builder, (gs_sass_word){MEMBAR, is_system_wide ? 0x3000 : 0x2000}, 7);
    gs_sass_issue_with_stall(builder, (gs_sass_word){ERRBAR, 0}, 0);
    if (builder->family >= GS_SASS_SM90)
        gs_sass_issue_with_stall(builder, (gs_sass_word){CGAERRBAR, 0}, 6);
    gs_sass_issue_with_stall(builder, (gs_sass_word){CCTL | (uint64_t)GS_SASS_RZ << A_BIT, 0x2000000}, 11);
}
