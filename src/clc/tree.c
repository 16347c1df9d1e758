#include "clc/tree.h"

typedef struct {
    gs_clc_node *parent;
    const char *text;
} growth;

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, " \t\r\n\f\v");
}

static bool has_same_extent(const gs_clc_node *a, const gs_clc_node *b)
{
    return a->start == b->start && a->end == b->end;
}

static const char *find_sign(const gs_clc_node *node, const char *text)
{
    enum CXCursorKind kind = gs_clang.getCursorKind(node->cursor);
    bool is_binary = kind == CXCursor_BinaryOperator || kind == CXCursor_CompoundAssignOperator;
    if (node->children.count != (is_binary ? 2 : 1) || !(is_binary || kind == CXCursor_UnaryOperator))
        return NULL;
    return node->start < gs_first(node)->start ? text + node->start : skip_blanks(text + gs_first(node)->end);
}

static gs_node_kind unary_kind(const char *sign)
{
    if (gs_starts_with(sign, "++") || gs_starts_with(sign, "--"))
        return GS_NODE_STEP;
    if (gs_starts_with(sign, "__extension__"))
        return GS_NODE_PARENTHESES;
    return *sign == '*' ? GS_NODE_DEREFERENCE : *sign == '&' ? GS_NODE_ADDRESS : GS_NODE_OTHER;
}

static gs_node_kind binary_kind(const char *sign)
{
    if (sign[0] == '=' && sign[1] != '=')
        return GS_NODE_ASSIGNMENT;
    return *sign == '+'   ? GS_NODE_SUM
           : *sign == '-' ? GS_NODE_DIFFERENCE
           : *sign == ',' ? GS_NODE_COMMA
                          : GS_NODE_OTHER;
}

static gs_node_kind unexposed_kind(const gs_clc_node *node, const char *text)
{
    if (node->children.count != 1 || gs_first(node)->start != node->start)
        return GS_NODE_OTHER;
    if (has_same_extent(node, gs_first(node)))
        return GS_NODE_IMPLICIT;
    const char *sign = skip_blanks(text + gs_first(node)->end);
    return *sign == '.' || gs_starts_with(sign, "->") ? GS_NODE_LANES : GS_NODE_OTHER;
}

static gs_node_kind kind_of(const gs_clc_node *node, const char *text)
{
    static const struct {
        enum CXCursorKind cursor;
        unsigned fewest_children;
        gs_node_kind kind;
    } plain[] = {
        {CXCursor_FunctionDecl, 0, GS_NODE_FUNCTION},      {CXCursor_ParmDecl, 0, GS_NODE_PARAMETER},
        {CXCursor_VarDecl, 0, GS_NODE_DECLARATION},        {CXCursor_CompoundStmt, 0, GS_NODE_BLOCK},
        {CXCursor_ReturnStmt, 1, GS_NODE_RETURN},          {CXCursor_GCCAsmStmt, 0, GS_NODE_ASSEMBLY},
        {CXCursor_DeclRefExpr, 0, GS_NODE_NAME},           {CXCursor_IntegerLiteral, 0, GS_NODE_INTEGER},
        {CXCursor_ParenExpr, 1, GS_NODE_PARENTHESES},      {CXCursor_CStyleCastExpr, 1, GS_NODE_CAST},
        {CXCursor_InitListExpr, 1, GS_NODE_LIST},          {CXCursor_ArraySubscriptExpr, 2, GS_NODE_SUBSCRIPT},
        {CXCursor_MemberRefExpr, 1, GS_NODE_MEMBER},       {CXCursor_CompoundAssignOperator, 2, GS_NODE_UPDATE},
        {CXCursor_ConditionalOperator, 3, GS_NODE_CHOICE}, {CXCursor_CallExpr, 1, GS_NODE_CALL},
        {CXCursor_UnaryExpr, 0, GS_NODE_SIZEOF},
    };
    enum CXCursorKind kind = gs_clang.getCursorKind(node->cursor);
    for (size_t i = 0; i < GS_COUNT_OF(plain); i++)
        if (plain[i].cursor == kind && node->children.count >= plain[i].fewest_children)
            return plain[i].kind;
    if (node->sign)
        return kind == CXCursor_UnaryOperator ? unary_kind(node->sign) : binary_kind(node->sign);
    return kind == CXCursor_UnexposedExpr ? unexposed_kind(node, text) : GS_NODE_OTHER;
}

/* libclang gives the type as it was declared to a parameter that is an array, and to every value made from it. */
static bool is_really_array(const gs_clc_node *node)
{
    enum CXCursorKind kind = gs_clang.getCursorKind(node->cursor);
    if (node->kind == GS_NODE_NAME)
        return gs_clang.getCursorKind(gs_clang.getCursorReferenced(node->cursor)) != CXCursor_ParmDecl;
    if (node->kind == GS_NODE_PARENTHESES)
        return gs_first(node)->is_array;
    return node->kind == GS_NODE_DECLARATION || node->kind == GS_NODE_MEMBER || node->kind == GS_NODE_SUBSCRIPT ||
           node->kind == GS_NODE_DEREFERENCE || kind == CXCursor_InitListExpr || kind == CXCursor_StringLiteral ||
           kind == CXCursor_CompoundLiteralExpr;
}

/* clang has (int4)(1) end before its last parenthesis, and so all that ends with it. */
static void correct_end(gs_clc_node *node, const char *text)
{
    const gs_clc_node *last = node->children.count ? gs_last(node) : NULL;
    if (!last || last->end < node->end)
        return;
    node->end = last->end;
    if (gs_clang.getCursorKind(node->cursor) != CXCursor_CStyleCastExpr)
        return;
    int open = 0;
    for (uint32_t i = node->start; i < last->start; i++)
        open += (text[i] == '(') - (text[i] == ')');
    for (; open > 0 && *skip_blanks(text + node->end) == ')'; open--)
        node->end = (uint32_t)(skip_blanks(text + node->end) + 1 - text);
}

static void classify(gs_clc_node *node, const char *text)
{
    enum CXCursorKind kind = gs_clang.getCursorKind(node->cursor);
    /* One of the driver's macros, such as NULL: all its parts have the one place. */
    if (gs_clang.isExpression(kind) && kind != CXCursor_UnexposedExpr && node->children.count &&
        has_same_extent(node, gs_first(node)))
        node->children.count = 0;
    node->sign = find_sign(node, text);
    node->kind = kind_of(node, text);
    bool has_array_type = node->type.kind == CXType_ConstantArray || node->type.kind == CXType_IncompleteArray;
    node->is_array = has_array_type && is_really_array(node);
    node->is_pointer = node->type.kind == CXType_Pointer || (has_array_type && !node->is_array);
    if (node->kind == GS_NODE_ADDRESS && gs_first(node)->is_pointer && gs_first(node)->type.kind != CXType_Pointer)
        gs_clc_refuse(NULL, "its program takes the address of a parameter that is declared as an array");
    if (kind == CXCursor_BlockExpr)
        gs_clc_refuse(NULL, "its program has blocks");
    if (node->kind == GS_NODE_FUNCTION && node->parent)
        gs_clc_refuse(NULL, "its program declares a function inside another");
}

static gs_clc_node *grow(CXCursor cursor, gs_clc_node *parent, const char *text);

static enum CXChildVisitResult add_child(CXCursor cursor, CXCursor unused, CXClientData context)
{
    (void)unused;
    const growth *place = context;
    enum CXCursorKind kind = gs_clang.getCursorKind(cursor);
    if (!gs_clang.isExpression(kind) && !gs_clang.isStatement(kind) && kind != CXCursor_VarDecl &&
        kind != CXCursor_ParmDecl && kind != CXCursor_FunctionDecl)
        return CXChildVisit_Continue;
    gs_clc_node *child = grow(cursor, place->parent, place->text);
    /* clang has `a ?: b` name its first operand three times. */
    bool is_repeated = gs_clang.getCursorKind(place->parent->cursor) == CXCursor_UnexposedExpr &&
                       place->parent->children.count && has_same_extent(child, gs_last(place->parent));
    if (!is_repeated)
        *GS_CLC_PUSH(place->parent->children) = child;
    return CXChildVisit_Continue;
}

static gs_clc_node *grow(CXCursor cursor, gs_clc_node *parent, const char *text)
{
    gs_clc_node *node = GS_NEW(&gs_clc_arena, gs_clc_node, 1);
    CXSourceRange extent = gs_clang.getCursorExtent(cursor);
    *node = (gs_clc_node){.cursor = cursor,
                          .type = gs_clang.getCanonicalType(gs_clang.getCursorType(cursor)),
                          .start = gs_clang_offset(gs_clang.getRangeStart(extent)),
                          .end = gs_clang_offset(gs_clang.getRangeEnd(extent)),
                          .depth = parent ? parent->depth + 1 : 0,
                          .parent = parent};
    gs_clang.visitChildren(cursor, add_child, &(growth){node, text});
    correct_end(node, text);
    classify(node, text);
    return node;
}

gs_clc_node *gs_clc_make_tree(CXCursor cursor, const char *text)
{
    return grow(cursor, NULL, text);
}

gs_clc_node *gs_bare(gs_clc_node *node)
{
    while (node->kind == GS_NODE_PARENTHESES || node->kind == GS_NODE_IMPLICIT)
        node = gs_first(node);
    return node;
}

const gs_clc_node *gs_user_of(const gs_clc_node *node)
{
    do
        node = node->parent;
    while (node->kind == GS_NODE_PARENTHESES);
    return node;
}

gs_clc_node *gs_subscripted(const gs_clc_node *node)
{
    return gs_last(node)->is_pointer ? gs_last(node) : gs_first(node);
}

gs_clc_node *gs_index(const gs_clc_node *node)
{
    return gs_last(node)->is_pointer ? gs_first(node) : gs_last(node);
}

gs_clc_node *gs_container(const gs_clc_node *node)
{
    if (node->kind == GS_NODE_PARENTHESES)
        return gs_first(node);
    if (node->kind == GS_NODE_MEMBER || node->kind == GS_NODE_LANES)
        return gs_first(node)->is_pointer ? NULL : gs_first(node);
    if (node->kind != GS_NODE_SUBSCRIPT)
        return NULL;
    gs_clc_node *base = gs_subscripted(node);
    return !base->is_pointer ? base : gs_bare(base)->is_array ? gs_bare(base) : NULL;
}

const gs_clc_node *gs_outermost(const gs_clc_node *lvalue)
{
    while (gs_container(lvalue))
        lvalue = gs_container(lvalue);
    return lvalue;
}

gs_clc_node *gs_pointer_to(const gs_clc_node *node)
{
    if (gs_container(node))
        return NULL;
    if (node->kind == GS_NODE_SUBSCRIPT)
        return gs_subscripted(node);
    bool goes_through =
        node->kind == GS_NODE_DEREFERENCE || node->kind == GS_NODE_MEMBER || node->kind == GS_NODE_LANES;
    return goes_through ? gs_first(node) : NULL;
}

gs_clc_node *gs_initialiser(const gs_clc_node *node)
{
    bool has_one = node->children.count && !gs_clang.Cursor_isNull(gs_clang.Cursor_getVarDeclInitializer(node->cursor));
    return has_one ? gs_last(node) : NULL;
}

gs_clc_space gs_space_of(CXType type)
{
    unsigned space = gs_clang.getAddressSpace(type);
    if (space > GS_IN_GENERIC)
        gs_clc_refuse(NULL, "its program uses an address space of its driver's own");
    return space ? (gs_clc_space)space : GS_IN_PRIVATE;
}

const char *gs_space_keyword(gs_clc_space space)
{
    static const char *const keywords[] = {[GS_IN_GLOBAL] = "global",
                                           [GS_IN_LOCAL] = "local",
                                           [GS_IN_CONSTANT] = "constant",
                                           [GS_IN_PRIVATE] = "private",
                                           [GS_IN_GENERIC] = "generic"};
    return keywords[space];
}

CXType gs_pointee(const gs_clc_node *node)
{
    return (node->type.kind == CXType_Pointer ? gs_clang.getPointeeType : gs_clang.getArrayElementType)(node->type);
}

gs_clc_space gs_pointee_space(const gs_clc_node *node)
{
    return gs_space_of(node->type.kind == CXType_Pointer ? gs_pointee(node) : node->type);
}

gs_clc_integer gs_integer_type_of(CXType type)
{
    static const struct {
        enum CXTypeKind kind;
        gs_clc_integer type;
    } integers[] = {
        {CXType_Char_S, {8, true}}, {CXType_SChar, {8, true}},    {CXType_UChar, {8, false}},
        {CXType_Short, {16, true}}, {CXType_UShort, {16, false}}, {CXType_Int, {32, true}},
        {CXType_UInt, {32, false}}, {CXType_Long, {64, true}},    {CXType_ULong, {64, false}},
    };
    for (size_t i = 0; i < GS_COUNT_OF(integers); i++)
        if (integers[i].kind == type.kind)
            return integers[i].type;
    return (gs_clc_integer){0};
}

bool gs_is_floating(const gs_clc_node *node)
{
    CXType type = node->type;
    if (type.kind == CXType_ExtVector)
        type = gs_clang.getCanonicalType(gs_clang.getElementType(type));
    return type.kind == CXType_Float || type.kind == CXType_Double || type.kind == CXType_Half;
}

bool gs_evaluate(CXCursor expression, long long *value)
{
    CXEvalResult result = gs_clang.Cursor_Evaluate(expression);
    bool is_integer = result && gs_clang.EvalResult_getKind(result) == CXEval_Int;
    if (is_integer)
        *value = gs_clang.EvalResult_getAsLongLong(result);
    if (result)
        gs_clang.EvalResult_dispose(result);
    return is_integer;
}
