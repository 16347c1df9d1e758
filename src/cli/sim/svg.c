#include "cli/sim/svg.h"

#include <math.h>
#include <string.h>

#include "report/escape.h"

/* Paul Tol's muted scheme, which stays distinct for colour-blind readers. */
const char *const gs_svg_colours[GS_SVG_COLOURS] = {"#bbbbbb", "#cc6677", "#332288", "#88ccee", "#117733",
                                                    "#ddcc77", "#882255", "#44aa99", "#999933"};

static void append_markup_text(gs_text *out, const char *text)
{
    gs_text printable = {0};
    gs_append_printable(&printable, text);
    out->failed |= printable.failed;
    for (size_t i = 0; i < printable.length; i++) {
        const char *next = &printable.bytes[i];
        if (strchr("<>&", *next))
            gs_text_printf(out, "&#%d;", *next);
        else if (strncmp(next, "\xef\xbf\xbe", 3) == 0 || strncmp(next, "\xef\xbf\xbf", 3) == 0)
            gs_text_printf(out, "\\xef\\xbf\\x%02x",
                           (unsigned char)printable.bytes[i += 2]); /* valid UTF-8, but not XML */
        else
            gs_text_append(out, next, 1);
    }
    gs_text_release(&printable);
}

void gs_svg_label(gs_svg *svg, double x, double y, const char *attributes, const char *format, ...)
{
    gs_text text = {0};
    va_list arguments;
    va_start(arguments, format);
    gs_text_vprintf(&text, format, arguments);
    va_end(arguments);
    gs_text_printf(&svg->body, "<text x=\"%.1f\" y=\"%.1f\"%s>", x, y, attributes);
    append_markup_text(&svg->body, text.bytes ? text.bytes : "");
    gs_text_puts(&svg->body, "</text>\n");
    svg->body.failed |= text.failed;
    double letter = strstr(attributes, "font-size") ? 1.5 * GS_SVG_LETTER : GS_SVG_LETTER;
    if (!strstr(attributes, "text-anchor"))
        svg->width = fmax(svg->width, x + letter * (double)text.length);
    gs_text_release(&text);
}

void gs_svg_box(gs_svg *svg, double x, double y, double width, double height, const char *colour)
{
    if (width > 0)
        gs_text_printf(&svg->body, "<rect x=\"%.2f\" y=\"%.1f\" width=\"%.2f\" height=\"%.0f\" fill=\"%s\"/>\n", x, y,
                       width, height, colour);
}

void gs_svg_finish(gs_svg *svg, gs_text *out)
{
    double width = svg->width + GS_SVG_MARGIN;
    double height = svg->height + GS_SVG_MARGIN;
    gs_text_printf(out,
                   "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%.0f\" height=\"%.0f\" viewBox=\"0 0 %.0f %.0f\" "
                   "font-family=\"sans-serif\" font-size=\"12\">\n"
                   "<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n%s</svg>\n",
                   width, height, width, height, svg->body.bytes ? svg->body.bytes : "");
    out->failed |= svg->body.failed;
    gs_text_release(&svg->body);
}

void gs_axis_add(gs_chart_axis *axis, double value)
{
    axis->second = fmax(axis->second, fmin(axis->longest, value - axis->origin));
    axis->longest = fmax(axis->longest, value - axis->origin);
    axis->count++;
}

/* Values that are all close to the origin have nothing to show. */
double gs_axis_end(const gs_chart_axis *axis)
{
    const double least = 0.01;
    bool has_outlier = axis->count > 2 && axis->second >= least && axis->longest > 3 * axis->second;
    return axis->origin + fmax(has_outlier ? 1.5 * axis->second : axis->longest, 2 * least);
}
