/* svg.h: what the panels of a chart draw with. */
#ifndef GS_CLI_SIM_SVG_H
#define GS_CLI_SIM_SVG_H
#include <jansson.h>

#include "base/text.h"

enum { GS_SVG_MARGIN = 16, GS_SVG_ROW = 24, GS_SVG_LETTER = 7, GS_SVG_COLOURS = 9 };

#define GS_SVG_BOLD " font-weight=\"bold\""
#define GS_SVG_RIGHT " text-anchor=\"end\""
#define GS_SVG_MIDDLE " text-anchor=\"middle\""

/* Panels go one below the other. Valid when zeroed. */
typedef struct {
    gs_text body;
    double width, height; /* so far */
} gs_svg;

/* The first is a grey. */
extern const char *const gs_svg_colours[GS_SVG_COLOURS];

/* Makes the picture wide enough for a text that starts at x. */
void gs_svg_label(gs_svg *svg, double x, double y, const char *attributes, const char *format, ...)
    __attribute__((format(printf, 5, 6)));
void gs_svg_box(gs_svg *svg, double x, double y, double width, double height, const char *colour);
/* Also releases the picture. */
void gs_svg_finish(gs_svg *svg, gs_text *out);

/* Zero it, set the origin, and add the values that it must show. */
typedef struct {
    double origin, longest, second; /* the last two are distances from the origin */
    size_t count;
} gs_chart_axis;

void gs_axis_add(gs_chart_axis *axis, double value);
/* One outlier among several values is cut off, so that the rest can be read. */
double gs_axis_end(const gs_chart_axis *axis);

void gs_draw_bars(gs_svg *svg, const json_t *records);
/* The records sweep one setting. */
void gs_draw_curves(gs_svg *svg, const json_t *records);
#endif
