#include "binary/listing.h"

#include <string.h>

/* Just enough of PTX's syntax to know where functions and statements begin and end. */
typedef struct {
    bool in_comment;
    bool in_statement, after_label;
    bool has_initialiser; /* of the current statement */
    bool in_section, in_debug_str;
    size_t operand_depth, scope_depth; /* open braces: of vectors and data, and of scopes */
    size_t function_count;
} scanner;

static void end_statement(scanner *scan)
{
    scan->in_statement = false;
    scan->has_initialiser = false;
}

static void open_brace(scanner *scan)
{
    bool holds_data = scan->scope_depth ? scan->in_statement : scan->has_initialiser || scan->in_section;
    if (holds_data) {
        scan->operand_depth++;
        return;
    }
    if (scan->scope_depth++ == 0)
        scan->function_count++;
    end_statement(scan);
}

static void close_brace(scanner *scan)
{
    if (scan->operand_depth)
        scan->operand_depth--;
    else if (scan->scope_depth)
        scan->scope_depth--;
    if (scan->operand_depth == 0)
        scan->in_section = scan->in_debug_str = false;
}

static size_t string_length(gs_span rest)
{
    size_t length = 1;
    while (length < rest.size && rest.bytes[length] != '"')
        length += rest.bytes[length] == '\\' ? 2 : 1;
    return length + 1;
}

/* Returns the number of bytes read. */
static size_t scan_code(scanner *scan, gs_span rest)
{
    unsigned char first = rest.bytes[0];
    bool is_qualifier = gs_span_starts_with(rest, "::");
    scan->after_label = first == ':' && !is_qualifier;
    if (first == '{')
        open_brace(scan);
    else if (first == '}')
        close_brace(scan);
    else if (first == ';' || scan->after_label)
        end_statement(scan);
    else
        scan->in_statement = true;
    scan->has_initialiser |= first == '=';
    if (first == '"')
        return string_length(rest);
    return is_qualifier ? 2 : 1;
}

static void scan_line(scanner *scan, gs_span rest)
{
    while (rest.size) {
        size_t length = 1;
        if (gs_span_starts_with(rest, scan->in_comment ? "*/" : "/*")) {
            scan->in_comment = !scan->in_comment;
            length = 2;
        } else if (!scan->in_comment && gs_span_starts_with(rest, "//")) {
            length = rest.size;
        } else if (!scan->in_comment && rest.bytes[0] > ' ') {
            length = scan_code(scan, rest);
        }
        rest = gs_span_from(rest, length);
    }
}

static gs_span without_indent(gs_span text)
{
    while (text.size && text.bytes[0] <= ' ')
        text = gs_span_from(text, 1);
    return text;
}

static void note_section(scanner *scan, gs_span text)
{
    static const char directive[] = ".section";
    if (scan->in_comment || scan->scope_depth || !gs_span_starts_with(text, directive))
        return;
    scan->in_section = true;
    scan->in_debug_str = gs_span_starts_with(without_indent(gs_span_from(text, strlen(directive))), ".debug_str");
}

/* The label in front of .branchtargets or .callprototype is part of that directive. */
static bool is_between_statements(const scanner *scan, gs_span text)
{
    return !scan->in_comment && !scan->in_statement && !(scan->after_label && gs_span_starts_with(text, "."));
}

gs_listing gs_listing_read(gs_arena *arena, gs_span section)
{
    gs_listing listing = {0};
    scanner scan = {0};
    bool continues_paragraph = false;
    while (section.size) {
        gs_listing_line *line = GS_PUSH(arena, listing.lines);
        line->text = gs_span_before_nul(section);
        section = gs_span_from(section, line->text.size + 1);
        line->text = without_indent(line->text);

        note_section(&scan, line->text);
        line->is_debug_str = scan.in_debug_str;
        line->function = scan.scope_depth ? scan.function_count : 0;
        if (line->function && line->text.size) {
            listing.paragraph_count += !continues_paragraph;
            line->paragraph = listing.paragraph_count;
            line->takes_loc = is_between_statements(&scan, line->text);
        }
        scan_line(&scan, line->text);
        continues_paragraph = line->paragraph && scan.scope_depth;
    }
    return listing;
}
