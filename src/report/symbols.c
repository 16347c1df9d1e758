#include "report/symbols.h"

#include <dwarf.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "report/demangle.h"
#include "report/fields.h"
#include "report/source.h"
#include "report/system_code.h"

enum { MAX_CACHED_ADDRESSES = 65536 };

typedef struct {
    const char *file;
    int line, column;
} source_place;

static void close_modules(gs_symbols *symbols)
{
    for (size_t i = 0; i < symbols->module_count; i++) {
        free(symbols->modules[i].path);
        dwfl_end(symbols->modules[i].session);
    }
    symbols->module_count = 0;
}

static void open_module(gs_symbol_module *module)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo,
                                             .section_address = dwfl_offline_section_address};
    /* libdw has no other way to turn downloads off. The program was started earlier, so it keeps the variable. */
    unsetenv("DEBUGINFOD_URLS");
    module->session = dwfl_begin(&callbacks);
    int file = module->session ? gs_open_regular_file(module->path) : -1;
    if (file < 0)
        return;
    module->contents = dwfl_report_elf(module->session, module->path, module->path, file, 0, true);
    if (!module->contents)
        close(file);
    dwfl_report_end(module->session, NULL, NULL);
}

static Dwfl_Module *find_module(gs_symbols *symbols, const char *path)
{
    for (size_t i = 0; i < symbols->module_count; i++)
        if (strcmp(symbols->modules[i].path, path) == 0)
            return symbols->modules[i].contents;
    if (symbols->module_count == GS_MAX_OPEN_MODULES)
        close_modules(symbols);
    gs_symbol_module *module = &symbols->modules[symbols->module_count];
    *module = (gs_symbol_module){.path = strdup(path)};
    if (!module->path)
        return NULL;
    symbols->module_count++;
    open_module(module);
    return module->contents;
}

/* The caller frees the name. Suffixes such as ".isra.0" and "@GLIBC_2.34" are left off. */
static char *symbol_name(Dwfl_Module *module, Dwarf_Addr address)
{
    GElf_Off offset = 0;
    GElf_Sym symbol;
    const char *name = dwfl_module_addrinfo(module, address, &offset, &symbol, NULL, NULL, NULL);
    return name && offset < symbol.st_size ? strndup(name, strcspn(name, ".@")) : NULL;
}

static Dwarf_Die *find_unit(Dwfl_Module *module, Dwarf_Addr address, Dwarf_Addr *bias)
{
    Dwarf_Die *unit = dwfl_module_addrdie(module, address, bias);
    if (unit && dwarf_haspc(unit, address - *bias) > 0)
        return unit;
    /* clang writes no index of addresses. */
    for (unit = dwfl_module_nextcu(module, NULL, bias); unit; unit = dwfl_module_nextcu(module, unit, bias))
        if (dwarf_haspc(unit, address - *bias) > 0)
            return unit;
    return NULL;
}

static const char *string_attribute(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

static int number_attribute(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    return dwarf_formudata(dwarf_attr(entry, name, &attribute), &number) == 0 ? (int)number : 0;
}

static source_place place_of_address(Dwarf_Die *unit, Dwarf_Addr address)
{
    source_place place = {0};
    Dwarf_Line *line = dwarf_getsrc_die(unit, address);
    if (line) {
        place.file = dwarf_linesrc(line, NULL, NULL);
        dwarf_lineno(line, &place.line);
        dwarf_linecol(line, &place.column);
    }
    return place;
}

static source_place place_of_inlined_call(Dwarf_Die *unit, Dwarf_Die *call)
{
    source_place place = {.line = number_attribute(call, DW_AT_call_line),
                          .column = number_attribute(call, DW_AT_call_column)};
    Dwarf_Files *files = NULL;
    if (dwarf_getsrcfiles(unit, &files, NULL) == 0)
        place.file = dwarf_filesrc(files, number_attribute(call, DW_AT_call_file), NULL, NULL);
    return place;
}

static void append_frame(json_t *frames, gs_host_frame raw, const char *function, Dwarf_Die *unit, source_place place)
{
    json_t *frame = json_object();
    json_object_set_new(frame, "function", gs_demangled_value(function));
    if (place.file) {
        const char *folder = place.file[0] == '/' ? NULL : string_attribute(unit, DW_AT_comp_dir);
        gs_text path = {0};
        gs_text_printf(&path, "%s%s%s", folder ? folder : "", folder ? "/" : "", place.file);
        gs_set_source_place(frame, path.bytes, place.line, place.column, NULL);
        gs_text_release(&path);
    }
    gs_set_string(frame, "module", raw.module);
    gs_set_address(frame, "address", raw.address);
    gs_set_flag(frame, "system", gs_is_system_module(raw.module) || (!place.file && gs_is_system_function(function)));
    json_array_append_new(frames, frame);
}

/* Returns the place, in the function that holds them, where the outermost of the inlined calls is made. */
static source_place append_inlined_calls(json_t *frames, gs_host_frame raw, Dwarf_Die *unit, Dwarf_Addr address)
{
    source_place place = place_of_address(unit, address);
    /* The first list leads to an inlined function's definition; the second leads to its callers. */
    Dwarf_Die *lexical = NULL;
    Dwarf_Die *scopes = NULL;
    int count = dwarf_getscopes(unit, address, &lexical) > 0 ? dwarf_getscopes_die(&lexical[0], &scopes) : 0;
    for (int i = 0; i < count && dwarf_tag(&scopes[i]) != DW_TAG_subprogram; i++) {
        if (dwarf_tag(&scopes[i]) != DW_TAG_inlined_subroutine)
            continue;
        const char *mangled = string_attribute(&scopes[i], DW_AT_linkage_name);
        append_frame(frames, raw, mangled ? mangled : string_attribute(&scopes[i], DW_AT_name), unit, place);
        place = place_of_inlined_call(unit, &scopes[i]);
    }
    free(lexical);
    free(scopes);
    return place;
}

static json_t *look_up(gs_symbols *symbols, gs_host_frame raw)
{
    /* A return address may already belong to the next line, or to the next function. */
    Dwarf_Addr call = raw.address - 1;
    Dwarf_Addr bias = 0;
    Dwfl_Module *module = raw.module ? find_module(symbols, raw.module) : NULL;
    Dwarf_Die *unit = module ? find_unit(module, call, &bias) : NULL;

    json_t *frames = json_array();
    source_place place = unit ? append_inlined_calls(frames, raw, unit, call - bias) : (source_place){0};
    char *function = module ? symbol_name(module, call) : NULL;
    append_frame(frames, raw, function, unit, place);
    free(function);
    return frames;
}

static json_t *python_frame(gs_source_frame source, gs_frame_role role)
{
    static const char *const roles[] = {[GS_FORWARD_FRAME] = "forward", [GS_BACKWARD_FRAME] = "backward"};
    json_t *frame = json_object();
    gs_set_string(frame, "function", source.function);
    gs_set_source_place(frame, source.file, source.line, 0, NULL);
    /* torch.compile makes such a function with exec for each of its kernels. */
    bool is_launcher =
        strcmp(source.file, "<string>") == 0 && source.function && strcmp(source.function, "launcher") == 0;
    gs_set_flag(frame, "system", is_launcher || gs_is_system_module(source.file));
    gs_set_string(frame, "autograd", roles[role]);
    return frame;
}

void gs_symbolise(gs_symbols *symbols, gs_host_frame frame, json_t *stack)
{
    if (frame.source.file) {
        json_array_append_new(stack, python_frame(frame.source, frame.role));
        return;
    }
    if (!symbols->cache)
        symbols->cache = json_object();
    if (json_object_size(symbols->cache) == MAX_CACHED_ADDRESSES)
        json_object_clear(symbols->cache);
    gs_text key = {0};
    gs_text_printf(&key, "%" PRIx64 " %s", frame.address, frame.module ? frame.module : "");
    if (!json_object_get(symbols->cache, key.bytes))
        json_object_set_new_nocheck(symbols->cache, key.bytes, look_up(symbols, frame));
    json_array_extend(stack, json_object_get(symbols->cache, key.bytes));
    gs_text_release(&key);
}

void gs_symbols_release(gs_symbols *symbols)
{
    close_modules(symbols);
    json_decref(symbols->cache);
    symbols->cache = NULL;
}
