/* A row for each scheme: its slowdown on the left, and its traffic by class on the right. */
#include <math.h>
#include <string.h>

#include "cli/sim/formats.h"
#include "cli/sim/svg.h"

enum { BAR = 16, PANEL = 300, VALUE_ROOM = 150, BREAK_INSET = 16 };

static double axis_length(const json_t *records, const char *key, double origin)
{
    gs_chart_axis axis = {.origin = origin};
    for (size_t i = 0; i < json_array_size(records); i++)
        gs_axis_add(&axis, gs_sim_number(json_array_get(records, i), key));
    return gs_axis_end(&axis) - origin;
}

/* A bar that is cut off gets a break, and its label has the whole value. */
static void end_bar(gs_svg *svg, double x, double y, double width, double value, bool is_extrapolated)
{
    if (width > PANEL + 0.5)
        gs_text_printf(&svg->body, "<path d=\"M%.1f %.1fl8 -%d\" stroke=\"white\" stroke-width=\"5\"/>\n",
                       x + PANEL - BREAK_INSET, y + BAR + 2, BAR + 4);
    gs_svg_label(svg, x + fmin(fmax(width, 0), PANEL) + 4, y + BAR - 4, "", "%.3f%s", value,
                 is_extrapolated ? " (extrapolated)" : "");
}

static void draw_slowdowns(gs_svg *svg, const json_t *records, double x, double y)
{
    double scale = PANEL / axis_length(records, "slowdown", 1);
    gs_svg_label(svg, x, y - 10, GS_SVG_BOLD, "Slowdown, from 1");
    for (size_t i = 0; i < json_array_size(records); i++) {
        const json_t *record = json_array_get(records, i);
        double slowdown = gs_sim_number(record, "slowdown");
        double top = y + (double)i * GS_SVG_ROW;
        gs_svg_box(svg, x, top, fmin((slowdown - 1) * scale, PANEL), BAR, "#4477aa");
        end_bar(svg, x, top, (slowdown - 1) * scale, slowdown, json_is_true(json_object_get(record, "extrapolated")));
    }
}

static void draw_traffic(gs_svg *svg, const json_t *records, double x, double y)
{
    double scale = PANEL / axis_length(records, "traffic", 0);
    gs_svg_label(svg, x, y - 10, GS_SVG_BOLD, "Traffic, relative to the baseline");
    for (size_t i = 0; i < json_array_size(records); i++) {
        const json_t *record = json_array_get(records, i);
        double top = y + (double)i * GS_SVG_ROW;
        double width = gs_sim_number(record, "traffic") * scale;
        double bytes = gs_sim_number(json_object_get(record, "kernels"), "bytes");
        double end = x;
        gs_svg_box(svg, x, top, bytes > 0 ? 0 : fmin(width, PANEL), BAR, gs_svg_colours[0]);
        for (gs_traffic_class traffic = 0; bytes > 0 && traffic < GS_TRAFFIC_CLASSES; traffic++) {
            double part = gs_sim_class_bytes(record, traffic) / bytes * fmin(width, PANEL);
            gs_svg_box(svg, end, top, part, BAR, gs_svg_colours[traffic]);
            end += part;
        }
        end_bar(svg, x, top, width, gs_sim_number(record, "traffic"), false);
    }
}

static void draw_legend(gs_svg *svg, const json_t *records, double x, double y)
{
    _Static_assert((int)GS_TRAFFIC_CLASSES <= (int)GS_SVG_COLOURS, "each class needs a colour");
    for (gs_traffic_class traffic = 0; traffic < GS_TRAFFIC_CLASSES; traffic++) {
        if (!gs_sim_has_class(records, traffic))
            continue;
        gs_svg_box(svg, x, y, BAR, BAR, gs_svg_colours[traffic]);
        gs_svg_label(svg, x + BAR + 4, y + BAR - 4, "", "%s", gs_traffic_class_names[traffic]);
        x += BAR + 4 + GS_SVG_LETTER * (double)strlen(gs_traffic_class_names[traffic]) + GS_SVG_MARGIN;
    }
}

void gs_draw_bars(gs_svg *svg, const json_t *records)
{
    size_t rows = json_array_size(records);
    double y = svg->height + GS_SVG_ROW + 10;
    double x = 0;
    for (size_t i = 0; i < rows; i++)
        x = fmax(x,
                 2 * GS_SVG_MARGIN + GS_SVG_LETTER * (double)strlen(gs_sim_text(json_array_get(records, i), "scheme")));
    for (size_t i = 0; i < rows; i++)
        gs_svg_label(svg, x - 8, y + (double)i * GS_SVG_ROW + BAR - 4, GS_SVG_RIGHT, "%s",
                     gs_sim_text(json_array_get(records, i), "scheme"));
    if (json_object_get(json_array_get(records, 0), "slowdown")) {
        draw_slowdowns(svg, records, x, y);
        x += PANEL + VALUE_ROOM;
    }
    draw_traffic(svg, records, x, y);
    draw_legend(svg, records, x, y + (double)rows * GS_SVG_ROW + 4);
    svg->height = y + (double)(rows + 1) * GS_SVG_ROW;
}
