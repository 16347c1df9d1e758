#include "cuda/kernels/variables.h"

#include <string.h>

#include "binary/elf_file.h"
#include "cuda/kernels/cubins.h"
#include "cuda/objects/objects.h"
#include "ptx/ir.h"

static void note(const gs_context *context, const gs_module *module, const char *name)
{
    CUdeviceptr address;
    size_t size_bytes;
    if (gs_module_variable(module, name, &address, &size_bytes))
        gs_objects_add_unnamed(module->handle, context, address, size_bytes);
}

typedef struct {
    const gs_context *context;
    const gs_module *module;
} loaded_module;

static void note_in_cubin(const gs_unpacked *cubin, void *argument)
{
    const loaded_module *loaded = argument;
    gs_elf elf;
    gs_problem unused;
    gs_elf_symbols symbols =
        gs_elf_open(cubin->contents, &elf, &unused) ? gs_elf_symbols_of(&elf) : (gs_elf_symbols){0};
    Elf64_Sym symbol;
    for (const char *name; (name = gs_elf_next_symbol(&symbols, &symbol));) {
        const char *section = symbol.st_size ? gs_elf_section_at(&elf, symbol.st_shndx).name : NULL;
        if (section && (strncmp(section, ".nv.global", strlen(".nv.global")) == 0 || !strcmp(section, ".nv.constant3")))
            note(loaded->context, loaded->module, name);
    }
}

static void note_in_ptx(const gs_context *context, const gs_module *module)
{
    gs_ptx_source source;
    gs_problem unused;
    if (gs_image_ptx_for_device(module->image, context->device.capability, &source, &unused) != GS_PTX_FOUND)
        return;
    gs_ptx_module *ptx = gs_ptx_parse_for("", source.text, source.length, &unused);
    gs_ptx_source_release(&source);
    if (!ptx)
        return;
    GS_EACH (const gs_ptx_variable *, variable, ptx->variables)
        if ((*variable)->space == GS_PTX_GLOBAL || (*variable)->space == GS_PTX_CONST)
            note(context, module, (*variable)->source_name);
    gs_ptx_release(ptx);
}

void gs_variables_note_all(const gs_context *context, const gs_module *module)
{
    gs_problem unused;
    if (gs_module_has_image(module, &unused) && gs_objects_begin_unnamed(module->handle, context) &&
        !gs_cubins_read(module, context->device.capability, note_in_cubin, &(loaded_module){context, module}))
        note_in_ptx(context, module);
}
