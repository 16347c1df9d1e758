/* Runs DWARF's line-number machine, with NVIDIA's opcodes for inlined calls. */
#include "binary/line_table.h"

#include <stdlib.h>

#include "base/string_map.h"
#include "binary/line_header.h"

enum {
    OP_EXTENDED = 0,
    OP_COPY = 1,
    OP_ADVANCE_PC = 2,
    OP_ADVANCE_LINE = 3,
    OP_SET_FILE = 4,
    OP_SET_COLUMN = 5,
    OP_CONST_ADD_PC = 8,
    OP_FIXED_ADVANCE_PC = 9,
};

enum {
    EXTENDED_END_SEQUENCE = 1,
    EXTENDED_SET_ADDRESS = 2,
    EXTENDED_INLINED_CALL = 0x90, /* the caller's row, counted from 1 in this sequence, and the callee's name */
    EXTENDED_SET_FUNCTION_NAME = 0x91,
};

typedef struct {
    gs_code_address address; /* in section 0 until a relocation says otherwise */
    uint64_t file, line, column, caller_row, name_offset;
} line_registers;

typedef struct {
    gs_arena *arena;
    gs_line_table *table;
    gs_relocations relocations;
    gs_span function_names;
    gs_string_map places;
    gs_line_header header;
    line_registers now;
    GS_VECTOR(gs_code_stretch) rows; /* of the current sequence, without sizes */
} line_machine;

static const gs_source_position *intern_place(line_machine *machine, const gs_source_position *place)
{
    gs_string_map_item *entry = gs_string_map_entry(machine->arena, &machine->places, place, sizeof *place);
    if (!entry->value) {
        gs_source_position *copy = GS_NEW(machine->arena, gs_source_position, 1);
        *copy = *place;
        entry->value = copy;
    }
    return entry->value;
}

/* Rows that cover no code only announce a call. Those without a section are for functions that the linker dropped. */
static void finish_last_row(line_machine *machine)
{
    if (machine->rows.count == 0)
        return;
    gs_code_stretch row = machine->rows.items[machine->rows.count - 1];
    gs_code_address end = machine->now.address;
    row.size = end.offset - row.start.offset;
    if (row.start.section && row.start.section == end.section && row.start.offset < end.offset)
        *GS_PUSH(machine->arena, *machine->table) = row;
}

static void add_row(line_machine *machine)
{
    const line_registers *now = &machine->now;
    gs_source_position place = {.line = (uint32_t)now->line, .column = (uint32_t)now->column};
    if (now->file > 0 && now->file <= machine->header.files.count)
        place.file = machine->header.files.items[now->file - 1];
    if (now->caller_row > 0 && now->caller_row <= machine->rows.count) {
        const char *name = gs_span_string(machine->function_names, machine->header.names_offset + now->name_offset);
        place.inlined_function = name ? name : "";
        place.inlined_at = machine->rows.items[now->caller_row - 1].place;
    }
    finish_last_row(machine);
    *GS_PUSH(machine->arena, machine->rows) =
        (gs_code_stretch){.start = now->address, .place = intern_place(machine, &place)};
}

static void start_sequence(line_machine *machine)
{
    machine->now = (line_registers){.file = 1, .line = 1};
    machine->rows.count = 0;
}

static void run_extended(line_machine *machine, gs_cursor *program)
{
    gs_cursor operands = {.rest = gs_take_bytes(program, gs_take_uleb128(program))};
    uint64_t opcode = gs_take_number(&operands, 1);
    if (opcode == EXTENDED_END_SEQUENCE) {
        finish_last_row(machine);
        start_sequence(machine);
    } else if (opcode == EXTENDED_SET_ADDRESS) {
        const gs_relocation *relocation = gs_relocation_at(&machine->relocations, operands.rest.position);
        machine->now.address = relocation ? relocation->target : (gs_code_address){0};
    } else if (opcode == EXTENDED_INLINED_CALL) {
        machine->now.caller_row = gs_take_uleb128(&operands);
        machine->now.name_offset = gs_take_uleb128(&operands);
    } else if (opcode == EXTENDED_SET_FUNCTION_NAME) {
        machine->now.name_offset = gs_take_uleb128(&operands);
    }
    program->overrun |= operands.overrun;
}

static void advance(line_machine *machine, uint64_t steps)
{
    machine->now.address.offset += steps * machine->header.address_step;
}

static void run_opcode(line_machine *machine, gs_cursor *program)
{
    const gs_line_header *header = &machine->header;
    unsigned opcode = (unsigned)gs_take_number(program, 1);
    if (opcode >= header->first_special_opcode) {
        unsigned special = opcode - header->first_special_opcode;
        advance(machine, special / header->line_range);
        machine->now.line += (uint64_t)header->line_base + special % header->line_range;
        add_row(machine);
        return;
    }
    switch (opcode) {
    case OP_EXTENDED:
        run_extended(machine, program);
        break;
    case OP_COPY:
        add_row(machine);
        break;
    case OP_ADVANCE_PC:
        advance(machine, gs_take_uleb128(program));
        break;
    case OP_ADVANCE_LINE:
        machine->now.line += gs_take_sleb128(program);
        break;
    case OP_SET_FILE:
        machine->now.file = gs_take_uleb128(program);
        break;
    case OP_SET_COLUMN:
        machine->now.column = gs_take_uleb128(program);
        break;
    case OP_CONST_ADD_PC:
        advance(machine, (255 - header->first_special_opcode) / header->line_range);
        break;
    case OP_FIXED_ADVANCE_PC:
        machine->now.address.offset += gs_take_number(program, 2);
        break;
    default:
        for (uint64_t left = gs_span_number(header->operand_counts, opcode - 1, 1); left > 0; left--)
            (void)gs_take_uleb128(program);
    }
}

static int compare_addresses(gs_code_address a, gs_code_address b)
{
    if (a.section != b.section)
        return a.section < b.section ? -1 : 1;
    return (a.offset > b.offset) - (a.offset < b.offset);
}

static int compare_starts(const void *a, const void *b)
{
    return compare_addresses(((const gs_code_stretch *)a)->start, ((const gs_code_stretch *)b)->start);
}

bool gs_line_table_read(gs_arena *arena, const gs_elf *elf, const char *section_name, gs_line_table *table,
                        gs_problem *problem)
{
    size_t section = gs_elf_find_section(elf, section_name);
    line_machine machine = {.arena = arena, .table = table};
    machine.function_names = gs_elf_section_at(elf, gs_elf_find_section(elf, ".debug_str")).contents;
    if (section && !gs_relocations_read(arena, elf, section, &machine.relocations, problem))
        return false;
    for (gs_span units = gs_elf_section_at(elf, section).contents; units.size;) {
        if (!gs_line_header_take(arena, &units, &machine.header, problem))
            return false;
        start_sequence(&machine);
        for (gs_cursor program = {.rest = machine.header.program}; program.rest.size;) {
            size_t position = program.rest.position;
            run_opcode(&machine, &program);
            if (program.overrun)
                return gs_fail(problem, "byte %zu: an opcode in %s is cut short", position, section_name);
        }
    }
    if (table->count)
        qsort(table->items, table->count, sizeof(gs_code_stretch), compare_starts);
    return true;
}

static int compare_with_stretch(const void *key, const void *item)
{
    gs_code_address address = *(const gs_code_address *)key;
    const gs_code_stretch *stretch = item;
    int order = compare_addresses(address, stretch->start);
    if (order > 0 && address.section == stretch->start.section &&
        address.offset - stretch->start.offset < stretch->size)
        return 0;
    return order;
}

const gs_code_stretch *gs_line_table_find(const gs_line_table *table, gs_code_address address)
{
    if (table->count == 0)
        return NULL;
    return bsearch(&address, table->items, table->count, sizeof(gs_code_stretch), compare_with_stretch);
}
