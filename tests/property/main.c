/* trials FIRST COUNT  runs those seeds under the oracle and through the driver, and prints a line of JSON for each.
 * trials SEED         prints that trial's launch and PTX.
 *
 * With --machine-code before these, the driver gets a cubin, and `trials SEED FILE.cubin` writes that.
 * With --stand-ins, the cubin keeps its PTX. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "assembled.h"
#include "driven.h"
#include "edges.h"
#include "reference.h"
#include "source.h"
#include "translation.h"

typedef struct {
    gs_arena arena;
    gs_string_map printed;
    bool may_differ;
} fault_list;

/* In the words of gpusan's records. */
static void print_fault(const vm_sighting *sighting, int object, void *context)
{
    static const char *const kinds[] = {
        [VM_DEAD] = "use-after-free", [VM_OUTSIDE] = "out-of-bounds", [VM_ASKEW] = "misaligned"};
    static const char *const accesses[] = {
        [GS_ACCESS_READ] = "read", [GS_ACCESS_WRITE] = "write", [GS_ACCESS_ATOMIC] = "atomic"};
    static const char *const spaces[] = {
        [GS_PTX_GLOBAL] = "global", [GS_PTX_SHARED] = "shared", [GS_PTX_LOCAL] = "local", [GS_PTX_CONST] = "constant"};
    fault_list *faults = context;
    if (sighting->verdict == VM_FINE)
        return;
    faults->may_differ |= sighting->access != GS_ACCESS_WRITE || object_kinds[object].space != GS_PTX_GLOBAL;

    const char *text = gs_arena_printf(
        &faults->arena,
        "{\"line\":%u,\"kind\":\"%s\",\"space\":\"%s\",\"access\":\"%s\",\"size\":%u,\"offset\":%" PRId64
        ",\"object_size\":%" PRIu64 ",\"is_generic\":%d}",
        sighting->statement->location->line, kinds[sighting->verdict], spaces[object_kinds[object].space],
        accesses[sighting->access], sighting->size_bytes, sighting->offset, sighting->object->size_bytes,
        gs_ptx_space_of(sighting->statement->text) == GS_PTX_GENERIC);
    gs_string_map_item *entry = gs_string_map_entry(&faults->arena, &faults->printed, text, strlen(text));
    if (!entry->value)
        printf("%s%s", faults->printed.count > 1 ? "," : "", text);
    entry->value = faults;
}

/* A bad read may give any value, and a bad write on the chip goes ahead in whatever lies beside its array. After
 * either, the bytes say nothing. */
static void judge(const trial *subject, gs_text image, const trial_memory *unpatched)
{
    static trial_memory expected;
    static trial_memory found;
    fault_list faults = {0};
    run_through_driver(subject, image.bytes, &found);
    printf("{\"seed\":%" PRIu64 ",\"faults\":[", subject->seed);
    run_reference(subject, &expected, print_fault, &faults);
    faults.may_differ |= may_race(subject) && faults.printed.count;
    bool is_same = have_same_bytes(subject, may_race(subject) ? unpatched : &expected, &found);
    printf("],\"may_race\":%d,\"same_bytes\":%s}\n", may_race(subject),
           faults.may_differ ? "null"
           : is_same         ? "true"
                             : "false");
    gs_arena_release(&faults.arena);
}

static void run(const trial *subject)
{
    static trial_memory unpatched;
    gs_text image = subject->is_for_machine_code ? assemble_trial(subject) : write_module(subject);
    if (subject->is_for_machine_code && !is_translated_faithfully(subject, image, &unpatched))
        printf("{\"seed\":%" PRIu64 ",\"is_mistranslated\":true}\n", subject->seed);
    else
        judge(subject, image, &unpatched);
    (void)fflush(stdout);
    gs_text_release(&image);
}

static int write_cubin(const trial *subject, const char *path)
{
    gs_text cubin = assemble_trial(subject);
    FILE *file = fopen(path, "wb");
    bool is_written = file && fwrite(cubin.bytes, cubin.length, 1, file) == 1;
    if ((file && fclose(file) != 0) || !is_written) {
        perror(path);
        return 1;
    }
    printf("ptxas %s\n", ptxas_option(subject));
    return 0;
}

static void show(const trial *subject)
{
    printf("// %u blocks of %u threads; fields.narrow is %d, wide is %" PRId64 "\n", subject->blocks, subject->threads,
           subject->narrow_argument, subject->wide_argument);
    for (int i = 0; i < OBJECT_COUNT; i++)
        printf("// %s: %d bytes, pointer at %d%s\n", object_kinds[i].name, subject->objects[i].size_bytes,
               subject->objects[i].pointer_offset, subject->objects[i].is_freed ? ", freed" : "");
    gs_text ptx = write_module(subject);
    printf("%s", ptx.bytes);
    gs_text_release(&ptx);
}

int main(int count, char **arguments)
{
    bool as_machine_code = count > 1 && strcmp(arguments[1], "--machine-code") == 0;
    bool for_stand_ins = count > 1 && strcmp(arguments[1], "--stand-ins") == 0;
    trial (*draw)(uint64_t) = as_machine_code ? trial_for_machine_code
                              : for_stand_ins ? trial_for_stand_in
                                              : trial_near_the_edge;
    count -= as_machine_code || for_stand_ins;
    arguments += as_machine_code || for_stand_ins;
    if (count != 2 && count != 3) {
        (void)fputs("usage: trials [--machine-code | --stand-ins] FIRST COUNT | SEED | SEED FILE.cubin\n", stderr);
        return 2;
    }
    uint64_t first = strtoull(arguments[1], NULL, 10);
    if (count == 2 || strstr(arguments[2], ".cubin")) {
        trial subject = draw(first);
        if (count == 3)
            return write_cubin(&subject, arguments[2]);
        show(&subject);
        return 0;
    }
    start_driver();
    for (uint64_t i = 0; i < strtoull(arguments[2], NULL, 10); i++) {
        trial subject = draw(first + i);
        run(&subject);
    }
    return 0;
}
