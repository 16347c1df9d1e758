/* Integer constant expressions, which inline assembly uses for offsets and masks. They follow C, in 64 bits. */
#include "ptx/parser.h"

typedef struct {
    uint64_t bits;
    bool is_unsigned;
} constant;

static const struct {
    const char *text;
    int precedence;
} operators[] = {{"||", 1}, {"&&", 2}, {"|", 3},  {"^", 4},  {"&", 5}, {"==", 6}, {"!=", 6}, {"<", 7},  {">", 7},
                 {"<=", 7}, {">=", 7}, {"<<", 8}, {">>", 8}, {"+", 9}, {"-", 9},  {"*", 10}, {"/", 10}, {"%", 10}};

static constant conditional(gs_parser *parser);
static constant unary(gs_parser *parser);

static constant truth(bool value)
{
    return (constant){value, false};
}

static constant parenthesised(gs_parser *parser)
{
    gs_lexer *lexer = &parser->lexer;
    bool to_unsigned = gs_lexer_accept(lexer, ".u64");
    bool is_cast = to_unsigned || gs_lexer_accept(lexer, ".s64");
    constant value = is_cast ? (constant){0} : conditional(parser);
    gs_lexer_expect(lexer, ")");
    return is_cast ? (constant){unary(parser).bits, to_unsigned} : value;
}

static constant unary(gs_parser *parser)
{
    gs_lexer *lexer = &parser->lexer;
    constant value;
    gs_parser_nest(parser);
    if (gs_lexer_accept(lexer, "-")) {
        value = unary(parser);
        value.bits = -value.bits;
    } else if (gs_lexer_accept(lexer, "+")) {
        value = unary(parser);
    } else if (gs_lexer_accept(lexer, "~")) {
        value = (constant){~unary(parser).bits, true};
    } else if (gs_lexer_accept(lexer, "!")) {
        value = truth(!unary(parser).bits);
    } else if (gs_lexer_accept(lexer, "(")) {
        value = parenthesised(parser);
    } else if (gs_lexer_accept(lexer, "WARP_SZ")) {
        value = (constant){32, false};
    } else {
        gs_token number = gs_lexer_expect_kind(lexer, GS_TOKEN_INTEGER, "an operand");
        value = (constant){number.value, number.value > INT64_MAX || number.text[number.length - 1] == 'U'};
    }
    parser->nesting--;
    return value;
}

static constant divide(gs_parser *parser, const gs_token *sign, constant a, constant b)
{
    if (!b.bits)
        gs_lexer_fail(&parser->lexer, sign, "this divides by zero");
    if (*sign->text == '%')
        return (constant){a.bits % b.bits, false};
    if (a.is_unsigned || b.is_unsigned)
        return (constant){a.bits / b.bits, true};
    return (constant){b.bits == UINT64_MAX ? -a.bits : (uint64_t)((int64_t)a.bits / (int64_t)b.bits), false};
}

static constant compare_or_shift(const gs_token *sign, constant a, constant b)
{
    unsigned count = b.bits & 63;
    if (gs_token_is(sign, "<<"))
        return (constant){a.bits << count, a.is_unsigned};
    if (gs_token_is(sign, ">>"))
        return (constant){a.is_unsigned ? a.bits >> count : (uint64_t)((int64_t)a.bits >> count), a.is_unsigned};
    if (a.bits == b.bits)
        return truth(sign->length == 2);
    bool is_less = a.is_unsigned || b.is_unsigned ? a.bits < b.bits : (int64_t)a.bits < (int64_t)b.bits;
    return truth(is_less == (*sign->text == '<'));
}

static constant apply(gs_parser *parser, const gs_token *sign, constant a, constant b)
{
    bool is_unsigned = a.is_unsigned || b.is_unsigned;
    switch (*sign->text) {
    case '+':
        return (constant){a.bits + b.bits, is_unsigned};
    case '-':
        return (constant){a.bits - b.bits, is_unsigned};
    case '*':
        return (constant){a.bits * b.bits, is_unsigned};
    case '^':
        return (constant){a.bits ^ b.bits, is_unsigned};
    case '&':
        return sign->length == 2 ? truth(a.bits && b.bits) : (constant){a.bits & b.bits, is_unsigned};
    case '|':
        return sign->length == 2 ? truth(a.bits || b.bits) : (constant){a.bits | b.bits, is_unsigned};
    case '=':
        return truth(a.bits == b.bits);
    case '!':
        return truth(a.bits != b.bits);
    case '<':
    case '>':
        return compare_or_shift(sign, a, b);
    default:
        return divide(parser, sign, a, b);
    }
}

static int precedence_of(const gs_token *token)
{
    for (size_t i = 0; i < GS_COUNT_OF(operators); i++)
        if (gs_token_is(token, operators[i].text))
            return operators[i].precedence;
    return 0;
}

static constant binary(gs_parser *parser, int above)
{
    constant left = unary(parser);
    for (int precedence; (precedence = precedence_of(&parser->lexer.token)) > above;) {
        gs_token sign = gs_lexer_take(&parser->lexer);
        left = apply(parser, &sign, left, binary(parser, precedence));
    }
    return left;
}

static constant conditional(gs_parser *parser)
{
    constant condition = binary(parser, 0);
    if (!gs_lexer_accept(&parser->lexer, "?"))
        return condition;
    gs_parser_nest(parser);
    constant chosen = conditional(parser);
    gs_lexer_expect(&parser->lexer, ":");
    constant other = conditional(parser);
    parser->nesting--;
    return condition.bits ? chosen : other;
}

int64_t gs_parse_expression(gs_parser *parser)
{
    return (int64_t)conditional(parser).bits;
}
