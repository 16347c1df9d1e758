/* A line for each series of a sweep. The values are evenly spaced, so a range that doubles has a logarithmic axis. */
#include <math.h>
#include <string.h>

#include "cli/sim/formats.h"
#include "cli/sim/svg.h"

enum { LEFT = 72, WIDTH = 520, HEIGHT = 260, INSET = 24, TICKS = 5, LABELS = 10, LEGEND_ROW = 18 };

typedef struct {
    gs_svg *svg;
    const char *key;
    json_t *by_value;
    double top, lowest, highest;
} plot;

static const char *series_of(const json_t *record)
{
    return gs_sim_text(json_object_get(record, "sweep"), "series");
}

static const char *value_of(const json_t *record)
{
    return gs_sim_text(json_object_get(record, "sweep"), "value");
}

static double x_of(const plot *on, const char *value)
{
    double position = 0;
    for (void *next = json_object_iter(on->by_value); strcmp(json_object_iter_key(next), value) != 0;
         next = json_object_iter_next(on->by_value, next))
        position++;
    return LEFT + INSET + position * (WIDTH - 2 * INSET) / fmax((double)json_object_size(on->by_value) - 1, 1);
}

static double y_of(const plot *on, double value)
{
    return on->top + HEIGHT * (on->highest - fmin(value, on->highest)) / (on->highest - on->lowest);
}

/* Only a whole series is an outlier, since the ends of one are what a sweep is for. */
static void choose_range(plot *on, json_t *by_series)
{
    gs_chart_axis axis = {.origin = 1};
    on->lowest = 1;
    for (void *next = json_object_iter(by_series); next; next = json_object_iter_next(by_series, next)) {
        const json_t *series = json_object_iter_value(next);
        double peak = 1;
        for (size_t i = 0; i < json_array_size(series); i++) {
            peak = fmax(peak, gs_sim_number(json_array_get(series, i), on->key));
            on->lowest = fmin(on->lowest, gs_sim_number(json_array_get(series, i), on->key));
        }
        gs_axis_add(&axis, peak);
    }
    on->highest = gs_axis_end(&axis);
}

/* The ticks are 1, 2 or 5 times a power of ten apart, and the range grows to end on them. */
static void draw_y_axis(plot *on)
{
    double least = (on->highest - on->lowest) / TICKS;
    double power = pow(10, floor(log10(least)));
    double step = power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
    long first = lround(floor(on->lowest / step + 1e-6));
    long last = lround(ceil(on->highest / step - 1e-6));
    on->lowest = (double)first * step;
    on->highest = (double)last * step;
    for (long tick = first; tick <= last; tick++) {
        double y = y_of(on, (double)tick * step);
        gs_svg_box(on->svg, LEFT, y, WIDTH, 1, "#dddddd");
        gs_svg_label(on->svg, LEFT - 8, y + 4, GS_SVG_RIGHT, "%g", (double)tick * step);
    }
}

static void draw_x_axis(const plot *on, const char *setting)
{
    size_t every = (json_object_size(on->by_value) + LABELS - 1) / LABELS;
    size_t position = 0;
    for (void *next = json_object_iter(on->by_value); next; next = json_object_iter_next(on->by_value, next))
        if (position++ % every == 0)
            gs_svg_label(on->svg, x_of(on, json_object_iter_key(next)), on->top + HEIGHT + 18, GS_SVG_MIDDLE, "%s",
                         json_object_iter_key(next));
    gs_svg_label(on->svg, LEFT + WIDTH / 2.0, on->top + HEIGHT + 38, GS_SVG_MIDDLE GS_SVG_BOLD, "%s", setting);
}

/* A point above the axis's end is hollow, and has its value below it. */
static void draw_series(const plot *on, const json_t *series, size_t number)
{
    static const char *const dashes[] = {"none", "6 3", "2 3"};
    const char *colour = gs_svg_colours[1 + number % (GS_SVG_COLOURS - 1)];
    gs_text *out = &on->svg->body;
    double legend_y = on->top + 6 + (double)number * LEGEND_ROW;
    gs_text_printf(out, "<g fill=\"none\" stroke=\"%s\" stroke-width=\"2\" stroke-dasharray=\"%s\">", colour,
                   dashes[number / (GS_SVG_COLOURS - 1) % GS_COUNT_OF(dashes)]);
    gs_text_printf(out, "<path d=\"M%d %.1fh24\"/><polyline points=\"", LEFT + WIDTH + GS_SVG_MARGIN, legend_y);
    for (size_t i = 0; i < json_array_size(series); i++)
        gs_text_printf(out, "%s%.1f,%.1f", i ? " " : "", x_of(on, value_of(json_array_get(series, i))),
                       y_of(on, gs_sim_number(json_array_get(series, i), on->key)));
    gs_text_puts(out, "\"/></g>\n");
    gs_svg_label(on->svg, LEFT + WIDTH + GS_SVG_MARGIN + 30, legend_y + 4, "", "%s",
                 series_of(json_array_get(series, 0)));
    for (size_t i = 0; i < json_array_size(series); i++) {
        double x = x_of(on, value_of(json_array_get(series, i)));
        double value = gs_sim_number(json_array_get(series, i), on->key);
        bool is_cut = value > on->highest * (1 + 1e-6);
        gs_text_printf(out, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"3\" stroke=\"%s\" fill=\"%s\"/>\n", x, y_of(on, value),
                       colour, is_cut ? "white" : colour);
        if (is_cut)
            gs_svg_label(on->svg, x, on->top + 16, GS_SVG_MIDDLE, "%.3f", value);
    }
}

void gs_draw_curves(gs_svg *svg, const json_t *records)
{
    const json_t *first = json_array_get(records, 0);
    bool is_timed = json_object_get(first, "slowdown");
    json_t *by_series = gs_group_sim_records(records, series_of);
    plot on = {svg, is_timed ? "slowdown" : "traffic", gs_group_sim_records(records, value_of),
               .top = svg->height + GS_SVG_ROW + 14};
    svg->body.failed |= !by_series || !on.by_value;
    size_t count = 0;
    if (by_series && on.by_value) {
        gs_svg_label(svg, LEFT, on.top - 14, GS_SVG_BOLD, is_timed ? "Slowdown" : "Traffic, relative to the baseline");
        choose_range(&on, by_series);
        draw_y_axis(&on);
        draw_x_axis(&on, gs_sim_text(json_object_get(first, "sweep"), "setting"));
        for (void *next = json_object_iter(by_series); next; next = json_object_iter_next(by_series, next))
            draw_series(&on, json_object_iter_value(next), count++);
    }
    svg->height = on.top + fmax(HEIGHT + 2 * GS_SVG_ROW, (double)count * LEGEND_ROW);
    json_decref(by_series);
    json_decref(on.by_value);
}
