#include "clc/prepare.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "cache/cache.h"
#include "clc/cpp.h"
#include "clc/lines.h"
#include "clc/macros.h"
#include "clc/options.h"

#define VERSION "__OPENCL_C_VERSION__"
#define DOUBLES "cl_khr_fp64"
#define NOT_DEFINED " is not defined"

enum { MAX_KEPT_ANSWER_BYTES = 1 << 20, OLDEST_VERSION = 110 };

typedef struct {
    gs_clc_options options;
    gs_clc_macros macros;
    gs_clc_strings folders; /* the options', then the current one */
    gs_string_map scanned;
    gs_clc_preprocessed output;
    size_t included_count;
} preparation;

static void learn_macros(preparation *work, gs_bytes request)
{
    gs_text text = {0};
    gs_message_add_string(&text, "macros", gs_message_string(request, "device"));
    gs_message_add_string(&text, "options", work->options.for_driver);
    gs_bytes key = gs_clc_keep(&text);
    gs_cache_get(key, &text);
    const char *kept = gs_clc_keep(&text).start;
    const char *answers = gs_message_string(request, "answers");
    gs_clc_learn_macros(&work->macros, kept);
    gs_clc_learn_macros(&work->macros, answers);
    if (!*answers)
        return;
    const char *all = GS_CLC_FORMAT("%s%s", strlen(kept) < MAX_KEPT_ANSWER_BYTES ? kept : "", answers);
    gs_cache_put(key, (gs_bytes){all, strlen(all)}, GS_CACHE_BYTES);
}

static void list_folders(preparation *work)
{
    char current[PATH_MAX];
    if (!getcwd(current, sizeof current))
        gs_clc_refuse(NULL, "the current folder has no name");
    GS_EACH (const char *, folder, work->options.folders)
        *GS_CLC_PUSH(work->folders) = **folder == '/' ? *folder : GS_CLC_FORMAT("%s/%s", current, *folder);
    *GS_CLC_PUSH(work->folders) = GS_CLC_FORMAT("%s", current);
}

static const char *directives(const preparation *work)
{
    const char *all = gs_clc_macro_directives(&work->macros);
    GS_EACH (const char *, name, work->options.escaped) {
        const char *value = gs_clc_macro_value(&work->macros, *name);
        all = GS_CLC_FORMAT("%s#undef %s\n#define %s %s\n", all, *name, *name, value ? value : "");
    }
    const char *sample = gs_clc_macro_value(&work->macros, GS_CLC_QUOTED_MACRO);
    GS_EACH (const char *, definition, work->options.quoted)
        all = GS_CLC_FORMAT("%s%s", all,
                            gs_clc_define(sample && *sample == '"' ? *definition : gs_clc_without_quotes(*definition)));
    return GS_CLC_FORMAT("%s%s", all, work->options.directives);
}

static void scan_file(preparation *work, const char *path)
{
    gs_string_map_item *entry = gs_string_map_entry(&gs_clc_arena, &work->scanned, path, strlen(path));
    if (entry->value)
        return;
    entry->value = work;
    gs_text file = {0};
    gs_read_file(path, &file);
    gs_clc_scan_conditionals(&work->macros, gs_clc_keep(&file).start);
}

/* A name may reach a conditional through other macros. Returns one whose value was needed but is opaque, or NULL. */
static const char *note_evaluated_names(preparation *work)
{
    const char *opaque = NULL;
    const char *messages = work->output.messages;
    for (const char *end = messages; (end = strstr(end + (end > messages), NOT_DEFINED));) {
        const char *start = end - 1;
        while (start > messages && gs_clc_word_length(start - 1))
            start--;
        const char *name = gs_clc_copy(start, gs_clc_word_length(start));
        gs_clc_note_tested(&work->macros, name, strlen(name));
        opaque = gs_clc_is_opaque(&work->macros, name) ? name : opaque;
    }
    return opaque;
}

/* Returns a probe, or NULL once the output rests on known macros alone. */
static const char *preprocess(preparation *work)
{
    for (size_t tested = 0; tested < work->macros.tested.count;) {
        tested = work->macros.tested.count;
        work->output = gs_clc_preprocess(directives(work), &work->folders);
        gs_clc_strings included = gs_clc_read_lines(work->output.text).included;
        work->included_count = included.count;
        GS_EACH (const char *, path, included)
            scan_file(work, *path);
        const char *opaque = note_evaluated_names(work);
        const char *probe = gs_clc_write_probe(&work->macros);
        if (probe)
            return probe;
        if (opaque)
            gs_clc_refuse(NULL, "its program depends on the value of the driver's macro %s", opaque);
    }
    if (!work->output.succeeded) {
        const char *error = strstr(work->output.messages, "error: ");
        error = error ? error + strlen("error: ") : "";
        gs_clc_refuse(NULL, "gpusan could not preprocess its program: %.*s", (int)strcspn(error, "\n"), error);
    }
    return NULL;
}

/* Drivers differ in whether they search the current folder first or last. */
static void require_one_meaning(const preparation *work)
{
    if (work->folders.count == 1 || work->included_count <= 1)
        return;
    gs_clc_strings turned = {0};
    for (size_t i = 0; i < work->folders.count; i++)
        *GS_CLC_PUSH(turned) = work->folders.items[(i + work->folders.count - 1) % work->folders.count];
    gs_clc_lines one = gs_clc_read_lines(work->output.text);
    gs_clc_lines other = gs_clc_read_lines(gs_clc_preprocess(directives(work), &turned).text);
    for (const char *a = one.text, *b = other.text; *a || *b; a++, b++) {
        a += strspn(a, " \n");
        b += strspn(b, " \n");
        if (*a != *b)
            gs_clc_refuse(NULL, "its program includes a file that is both in the current folder and in one of -I");
        if (!*a)
            break;
    }
}

static gs_bytes make_unit(const preparation *work, gs_bytes request)
{
    const char *value = gs_clc_macro_value(&work->macros, VERSION);
    long version = value ? strtol(value, NULL, 10) : OLDEST_VERSION;
    const char *generic = gs_clc_macro_value(&work->macros, GS_CLC_GENERIC_ANSWER);
    bool has_generic = version >= 200 && generic && *generic == '1';
    /* PoCL has a version 2.0 without the generic space, which for libclang is optional only from 3.0. */
    if (version >= 200 && !has_generic)
        version = 300;
    gs_text unit = {0};
    gs_message_add_string(&unit, "text", work->output.text);
    gs_message_add_string(&unit, "source", gs_message_string(request, "source"));
    gs_message_add_string(&unit, "options", work->options.for_driver);
    gs_message_add_string(&unit, "version", GS_CLC_FORMAT("%ld.%ld", version / 100, version / 10 % 10));
    if (has_generic)
        gs_message_add_string(&unit, "generic", NULL);
    if (!gs_clc_macro_value(&work->macros, DOUBLES) ||
        strstr(work->options.for_driver, "-cl-single-precision-constant"))
        gs_message_add_string(&unit, "single", NULL);
    return gs_clc_keep(&unit);
}

gs_bytes gs_clc_prepare(gs_bytes request)
{
    preparation work = {.options = gs_clc_split_options(gs_message_string(request, "options"))};
    learn_macros(&work, request);
    gs_clc_note_tested(&work.macros, VERSION, strlen(VERSION));
    gs_clc_note_tested(&work.macros, DOUBLES, strlen(DOUBLES));
    if (work.options.quoted.count)
        gs_clc_note_tested(&work.macros, GS_CLC_QUOTED_MACRO, strlen(GS_CLC_QUOTED_MACRO));
    GS_EACH (const char *, name, work.options.escaped)
        gs_clc_note_tested(&work.macros, *name, strlen(*name));
    list_folders(&work);
    gs_clc_lay_out(request);
    scan_file(&work, GS_CLC_SOURCE_NAME);

    const char *probe = preprocess(&work);
    if (!probe)
        require_one_meaning(&work);
    gs_bytes unit = probe ? (gs_bytes){0} : make_unit(&work, request);
    gs_text reply = {0};
    if (probe) {
        gs_message_add_string(&reply, "probe", probe);
        gs_message_add_string(&reply, "options", work.options.for_driver);
    } else {
        gs_message_add(&reply, "unit", unit);
    }
    return gs_clc_keep(&reply);
}
