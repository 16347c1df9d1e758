/* graph.h: a kernel reduced to the flow of its values, whether it came as PTX or as machine code.
 *
 * A step reads variables and bytes of the parameters, and writes variables. Blocks of steps make a control-flow graph,
 * whose entry is block 0. The arena must have on_exhausted set. */
#ifndef GS_INSTRUMENT_DEPENDENCE_GRAPH_H
#define GS_INSTRUMENT_DEPENDENCE_GRAPH_H
#include "base/post_dominators.h"
#include "plan/plan.h"

/* How much of a source a step's result depends on. That tells whether a pointer's very address matters. */
typedef enum {
    GS_READ_WHOLE,
    GS_READ_COPY,
    GS_READ_ADDEND,
    GS_READ_BITWISE,        /* the result's low bits come from its low bits alone */
    GS_READ_LOW_BITS,       /* it is masked by a number below GS_KEPT_ALIGNMENT */
    GS_READ_LOW_HALF,       /* 16 bits */
    GS_READ_FOR_UPPER_HALF, /* the low 16 bits of the result do not depend on it */
    GS_READ_ADDRESS,
    GS_READ_NULL_TEST,
} gs_reading;

typedef struct {
    uint32_t index;           /* a variable, or an offset in the packed parameters */
    uint16_t parameter_bytes; /* 0 for a variable, and only for that */
    uint8_t reading;
    bool is_table_read; /* then the index is its number */
} gs_step_operand;

enum {
    GS_STEP_IS_CHECKED = 1,       /* an access, which reads what its check does, and writes nothing */
    GS_STEP_BRANCHES = 2,         /* it chooses among its block's edges */
    GS_STEP_VARIES = 4,           /* its result can differ between two launches that are alike */
    GS_STEP_CROSSES_LANES = 8,    /* it reads the sources of the other threads that run it */
    GS_STEP_COPIES = 16,          /* its result is its source, unchanged */
    GS_STEP_NEEDS_ALL_LANES = 32, /* where lanes may be apart it varies, since it may pair with another step */
    GS_STEP_DIFFERS_BY_LANE = 64, /* whatever its sources are. Only for graphs that have the flag above */
    GS_STEP_BROADCASTS = 128,     /* lanes that run it together get one result, whatever its sources are */
    GS_STEP_OWN_FLAGS = 256,      /* this and higher bits are for the graph's maker */
};

/* A literal says that a predicate is true, or that it is false. Where variables are reused, the predicates are the
 * first GS_TRACKED_PREDICATES of them, and their number is a multiple of GS_VARIABLE_GROUP. */
enum { GS_TRACKED_PREDICATES = 14, GS_VARIABLE_GROUP = 4, GS_NO_LITERAL = 0 };

static inline uint32_t gs_literal_of(uint32_t predicate, bool is_negated)
{
    return 2 + 2 * predicate + is_negated;
}

static inline uint32_t gs_predicate_of(uint32_t literal)
{
    return literal / 2 - 1;
}

/* What a step's first result tells of its first source. It may be combined with another predicate. */
typedef struct {
    gs_word_test test;
    bool passes_if_true, fails_if_false;
} gs_graph_comparison;

typedef struct {
    uint32_t first_operand; /* those that it writes come first */
    uint16_t write_count, read_count;
    uint16_t flags;
    uint8_t guard;       /* a literal; only where variables are reused */
    uint16_t comparison; /* from 1, or 0 */
    /* For a load that is checked against one of these inputs: their tags. If all are null, a clean launch cannot have
     * made the load. */
    uint32_t pointers;
} gs_graph_step;

static inline bool gs_step_varies(const gs_graph_step *step, bool is_in_branch)
{
    return step->flags & (GS_STEP_VARIES | (is_in_branch ? GS_STEP_NEEDS_ALL_LANES : 0));
}

/* Targets besides blocks. A block with no edge ends the whole launch with an error. */
#define GS_TO_EXIT GS_TO_CALLER
#define GS_TO_RETURN (GS_TO_EXIT - 1)

typedef struct {
    uint32_t target;
    uint32_t callee;  /* the entry of a function that runs on the way, or 0 */
    uint32_t literal; /* which holds whenever the edge is taken */
} gs_graph_edge;

typedef struct {
    uint32_t first_step, step_count, first_edge, edge_count;
} gs_graph_block;

typedef struct {
    gs_arena *arena;
    uint32_t variable_count;
    bool reuses_variables; /* else each is treated as one value, which all its writers contribute to */
    GS_VECTOR(gs_step_operand) operands;
    GS_VECTOR(gs_graph_step) steps;
    GS_VECTOR(gs_graph_comparison) comparisons;
    GS_VECTOR(gs_table_read) table_reads;
    GS_VECTOR(gs_graph_edge) edges;
    GS_VECTOR(gs_graph_block) blocks;
    uint32_t open_block;
} gs_dependence_graph;

/* Returns the first of them. */
uint32_t gs_graph_add_blocks(gs_dependence_graph *graph, size_t count);

/* Nearly every instruction adds several items, so this saves the call while there is room. */
#define GS_GRAPH_APPEND(graph, vector)                                                                                 \
    ((vector).count < (vector).capacity ? &(vector).items[(vector).count++] : GS_PUSH((graph)->arena, vector))

/* Steps and edges go to this block until the next is opened. No block is opened twice. */
static inline void gs_graph_open_block(gs_dependence_graph *graph, uint32_t block)
{
    graph->open_block = block;
    graph->blocks.items[block].first_step = (uint32_t)graph->steps.count;
    graph->blocks.items[block].first_edge = (uint32_t)graph->edges.count;
}

static inline void gs_graph_add_edge(gs_dependence_graph *graph, gs_graph_edge edge)
{
    *GS_GRAPH_APPEND(graph, graph->edges) = edge;
    graph->blocks.items[graph->open_block].edge_count++;
}

static inline void gs_graph_add_step(gs_dependence_graph *graph, unsigned flags, uint8_t guard)
{
    *GS_GRAPH_APPEND(graph, graph->steps) =
        (gs_graph_step){(uint32_t)graph->operands.count, .flags = (uint16_t)flags, .guard = guard};
    graph->blocks.items[graph->open_block].step_count++;
}

/* Its writes, and then its reads. A graph may have no operand at all. */
static inline const gs_step_operand *gs_operands_of_step(const gs_dependence_graph *graph, const gs_graph_step *step)
{
    static const gs_step_operand none;
    return graph->operands.items ? &graph->operands.items[step->first_operand] : &none;
}

/* Adds a copy of an earlier step, with operands of its own. */
void gs_graph_repeat_step(gs_dependence_graph *graph, uint32_t earlier);

/* From here on, these add to the last step, writes before reads. */
static inline void gs_graph_write(gs_dependence_graph *graph, uint32_t variable)
{
    *GS_GRAPH_APPEND(graph, graph->operands) = (gs_step_operand){.index = variable};
    graph->steps.items[graph->steps.count - 1].write_count++;
}

static inline void gs_graph_add_source(gs_dependence_graph *graph, gs_step_operand source)
{
    *GS_GRAPH_APPEND(graph, graph->operands) = source;
    gs_graph_step *step = &graph->steps.items[graph->steps.count - 1];
    if (step->read_count == UINT16_MAX)
        step->flags |= GS_STEP_VARIES;
    else
        step->read_count++;
}

static inline void gs_graph_read(gs_dependence_graph *graph, uint32_t variable, gs_reading reading)
{
    gs_graph_add_source(graph, (gs_step_operand){variable, .reading = (uint8_t)reading});
}

void gs_graph_mark(gs_dependence_graph *graph, unsigned flags);
void gs_graph_compare(gs_dependence_graph *graph, gs_graph_comparison comparison);
void gs_graph_load_through(gs_dependence_graph *graph, const gs_plan *plan, uint64_t inputs);
void gs_graph_read_parameters(gs_dependence_graph *graph, uint32_t offset, uint32_t size_bytes, gs_reading reading);
void gs_graph_read_table(gs_dependence_graph *graph, uint32_t table_read);

/* Returns its number, which an equal one may have already. */
uint32_t gs_graph_add_table_read(gs_dependence_graph *graph, gs_table_read read);

static inline const gs_graph_edge *gs_graph_edges_of(const gs_dependence_graph *graph, uint32_t block)
{
    return &graph->edges.items[graph->blocks.items[block].first_edge];
}

/* How a value is read when it is masked by a constant of that many bits. */
gs_reading gs_reading_under_mask(uint64_t mask, unsigned bits);
#endif
