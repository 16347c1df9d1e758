#include "binary/source.h"

#include <stdlib.h>
#include <string.h>

#include "binary/unpack.h"

enum { HIGHEST_OPTIMISATION_LEVEL = 4, HIGHEST_ARCHITECTURE = 9999, MOST_REGISTERS = 255 };

static const char *skip_blanks_and_comments(const char *text)
{
    for (;;) {
        text += strspn(text, " \t\r\n");
        if (strncmp(text, "//", 2) == 0) {
            text += strcspn(text, "\n");
        } else if (strncmp(text, "/*", 2) == 0) {
            const char *end = strstr(text + 2, "*/");
            text = end ? end + 2 : "";
        } else {
            return text;
        }
    }
}

/* A module starts with .version and .target, so the architecture is among its first words. */
static unsigned target_of(const char *text)
{
    for (int words = 0; words < 8; words++) {
        text = skip_blanks_and_comments(text);
        size_t length = strcspn(text, " \t\r\n,/");
        gs_span word = {.bytes = (const unsigned char *)text, .size = length};
        if (gs_span_starts_with(word, "sm_") || gs_span_starts_with(word, "compute_")) {
            uint64_t number = gs_span_decimal(gs_span_from(word, strcspn(text, "_") + 1));
            return number <= HIGHEST_ARCHITECTURE ? (unsigned)number : 0;
        }
        text += length + (text[length] == ',');
    }
    return 0;
}

gs_ptx_source gs_source_adopt(char *text, size_t length)
{
    return (gs_ptx_source){.text = text, .length = length, .architecture = target_of(text), .optimisation_level = -1};
}

bool gs_source_from_text(gs_span text, gs_ptx_source *source, gs_problem *problem)
{
    size_t length = gs_span_before_nul(text).size;
    if (text.size == 0)
        return gs_fail(problem, "byte %zu: expected PTX, but found nothing", text.position);
    bool is_text = length > 0;
    for (size_t i = length; i < text.size && is_text; i++)
        is_text = text.bytes[i] == '\0';
    if (!is_text)
        return gs_fail(problem, "byte %zu: a NUL, so this is not PTX; nor is it a fatbin, ELF file or archive",
                       text.position + length);
    char *copy = strndup((const char *)text.bytes, length);
    if (!copy)
        return gs_fail(problem, "byte %zu: no memory for %zu bytes of PTX", text.position, length);
    *source = gs_source_adopt(copy, length);
    return true;
}

bool gs_source_from_entry(const gs_fatbin_entry *entry, gs_ptx_source *source, gs_problem *problem)
{
    gs_unpacked unpacked;
    if (!gs_unpack(entry, &unpacked, problem))
        return false;
    bool is_read = gs_source_from_text(gs_span_before_nul(unpacked.contents), source, problem);
    if (is_read)
        gs_source_apply_options(source, entry->options);
    else
        gs_unpacked_place_problem(&unpacked, problem);
    gs_unpacked_release(&unpacked);
    return is_read;
}

/* `=` separates words too, so that `-fmad=false` and `-fmad false` are read alike. */
static gs_span take_word(gs_span *line)
{
    while (line->size && (line->bytes[0] == ' ' || line->bytes[0] == '='))
        *line = gs_span_from(*line, 1);
    gs_span word = *line;
    word.size = 0;
    while (word.size < line->size && line->bytes[word.size] != ' ' && line->bytes[word.size] != '=')
        word.size++;
    *line = gs_span_from(*line, word.size);
    return word;
}

static void set_optimisation_level(gs_ptx_source *source, gs_span value)
{
    if (value.size == 1 && value.bytes[0] >= '0' && value.bytes[0] <= '0' + HIGHEST_OPTIMISATION_LEVEL)
        source->optimisation_level = value.bytes[0] - '0';
}

void gs_source_apply_options(gs_ptx_source *source, gs_span command_line)
{
    for (gs_span rest = gs_span_before_nul(command_line); rest.size;) {
        gs_span option = take_word(&rest);
        if (gs_span_starts_with(option, "--"))
            option = gs_span_from(option, 1);
        if (gs_span_equals(option, "-O") || gs_span_equals(option, "-opt-level")) {
            set_optimisation_level(source, take_word(&rest));
        } else if (gs_span_starts_with(option, "-O")) {
            set_optimisation_level(source, gs_span_from(option, 2));
        } else if (gs_span_equals(option, "-fmad")) {
            source->no_fused_multiply_add = gs_span_equals(take_word(&rest), "false");
        } else if (gs_span_equals(option, "-dlcm") || gs_span_equals(option, "-def-load-cache")) {
            gs_span policy = take_word(&rest);
            source->bypasses_l1 = gs_span_equals(policy, "cg") || gs_span_equals(policy, "cv");
        } else if (gs_span_equals(option, "-maxrregcount")) {
            uint64_t count = gs_span_decimal(take_word(&rest));
            source->max_registers = count <= MOST_REGISTERS ? (unsigned)count : 0;
        } else if (gs_span_equals(option, "-sanitize")) {
            source->is_sanitized = true;
        } else if (gs_span_equals(option, "-g") || gs_span_equals(option, "-device-debug")) {
            source->device_debug = true;
        }
    }
    if (source->device_debug && source->optimisation_level < 0)
        source->optimisation_level = 0;
}

void gs_ptx_source_release(gs_ptx_source *source)
{
    free(source->text);
    free(source->listing_lines);
    *source = (gs_ptx_source){0};
}
