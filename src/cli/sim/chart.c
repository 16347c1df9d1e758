/* An SVG with a row for each scheme: its extra time on the left, and its traffic by class on the right. */
#include <string.h>

#include "cli/sim/formats.h"
#include "report/escape.h"

enum { MARGIN = 16, ROW = 24, BAR = 16, HEAD = 68, PANEL = 300, VALUE_ROOM = 76, LETTER = 7 };

/* Paul Tol's muted scheme, which stays distinct for colour-blind readers, after a grey for data. */
static const char *const colours[GS_TRAFFIC_CLASSES] = {"#bbbbbb", "#cc6677", "#332288", "#88ccee", "#117733",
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

/* Draws the text and releases it. */
static void draw_text(gs_text *out, double x, size_t y, const char *attributes, gs_text *text)
{
    gs_text_printf(out, "<text x=\"%.1f\" y=\"%zu\"%s>", x, y, attributes);
    append_markup_text(out, text->bytes ? text->bytes : "");
    gs_text_puts(out, "</text>\n");
    out->failed |= text->failed;
    gs_text_release(text);
}

__attribute__((format(printf, 5, 6))) static void label(gs_text *out, double x, size_t y, const char *attributes,
                                                        const char *format, ...)
{
    gs_text text = {0};
    va_list arguments;
    va_start(arguments, format);
    gs_text_vprintf(&text, format, arguments);
    va_end(arguments);
    draw_text(out, x, y, attributes, &text);
}

static void draw_bar(gs_text *out, double x, size_t y, double width, const char *colour)
{
    if (width > 0)
        gs_text_printf(out, "<rect x=\"%.2f\" y=\"%zu\" width=\"%.2f\" height=\"%d\" fill=\"%s\"/>\n", x, y, width, BAR,
                       colour);
}

static double total_bytes(const json_t *record)
{
    return gs_sim_number(json_object_get(record, "kernels"), "bytes");
}

static double extra_time(const json_t *record)
{
    return gs_sim_number(record, "extra_time");
}

static double name_length(const json_t *record)
{
    return (double)strlen(gs_sim_text(record, "scheme"));
}

static double largest(const json_t *records, double (*measure)(const json_t *), double at_least)
{
    for (size_t i = 0; i < json_array_size(records); i++)
        if (measure(json_array_get(records, i)) > at_least)
            at_least = measure(json_array_get(records, i));
    return at_least;
}

static void draw_times(gs_text *out, const json_t *records, double x)
{
    double scale = PANEL / largest(records, extra_time, 0.1);
    label(out, x, HEAD - 10, " font-weight=\"bold\"", "Extra time");
    for (size_t i = 0; i < json_array_size(records); i++) {
        const json_t *record = json_array_get(records, i);
        double width = extra_time(record) > 0 ? extra_time(record) * scale : 0;
        draw_bar(out, x, HEAD + i * ROW, width, "#4477aa");
        label(out, x + width + 4, HEAD + i * ROW + BAR - 4, "", "%+.1f%%%s", 100 * extra_time(record),
              json_is_true(json_object_get(record, "extrapolated")) ? " (extrapolated)" : "");
    }
}

static void draw_traffic(gs_text *out, const json_t *records, double x)
{
    double unit_bytes = 0;
    double scale = PANEL / largest(records, total_bytes, 1);
    label(out, x, HEAD - 10, " font-weight=\"bold\"", "Memory traffic, %s", gs_sim_traffic_unit(records, &unit_bytes));
    for (size_t i = 0; i < json_array_size(records); i++) {
        const json_t *record = json_array_get(records, i);
        double end = x;
        for (gs_traffic_class traffic = 0; traffic < GS_TRAFFIC_CLASSES; traffic++) {
            draw_bar(out, end, HEAD + i * ROW, gs_sim_class_bytes(record, traffic) * scale, colours[traffic]);
            end += gs_sim_class_bytes(record, traffic) * scale;
        }
        label(out, end + 4, HEAD + i * ROW + BAR - 4, "", "%.1f", total_bytes(record) / unit_bytes);
    }
}

/* Returns where it ends. */
static double draw_legend(gs_text *out, const json_t *records, double x, size_t y)
{
    for (gs_traffic_class traffic = 0; traffic < GS_TRAFFIC_CLASSES; traffic++) {
        if (!gs_sim_has_class(records, traffic))
            continue;
        draw_bar(out, x, y, BAR, colours[traffic]);
        label(out, x + BAR + 4, y + BAR - 4, "", "%s", gs_traffic_class_names[traffic]);
        x += BAR + 4 + LETTER * (double)strlen(gs_traffic_class_names[traffic]) + MARGIN;
    }
    return x;
}

void gs_append_sim_chart(gs_text *out, const json_t *records)
{
    gs_text body = {0};
    gs_text title = {0};
    gs_append_sim_title(&title, records);
    draw_text(&body, MARGIN, 28, " font-size=\"16\" font-weight=\"bold\"", &title);
    double x = 2 * MARGIN + LETTER * largest(records, name_length, 0);
    size_t rows = json_array_size(records);
    for (size_t i = 0; i < rows; i++)
        label(&body, x - 8, HEAD + i * ROW + BAR - 4, " text-anchor=\"end\"", "%s",
              gs_sim_text(json_array_get(records, i), "scheme"));
    double legend_end = draw_legend(&body, records, x, HEAD + rows * ROW + 8);
    if (json_object_get(json_array_get(records, 0), "slowdown")) {
        draw_times(&body, records, x);
        x += PANEL + 2 * VALUE_ROOM + MARGIN;
    }
    draw_traffic(&body, records, x);

    double width = (legend_end > x + PANEL + VALUE_ROOM ? legend_end : x + PANEL + VALUE_ROOM) + MARGIN;
    size_t height = HEAD + (rows + 2) * ROW;
    gs_text_printf(out,
                   "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%.0f\" height=\"%zu\" viewBox=\"0 0 %.0f %zu\" "
                   "font-family=\"sans-serif\" font-size=\"12\">\n"
                   "<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n%s</svg>\n",
                   width, height, width, height, body.failed ? "" : body.bytes);
    out->failed |= body.failed;
    gs_text_release(&body);
}
