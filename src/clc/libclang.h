/* libclang.h: libclang, opened only when a source is not in the cache. */
#ifndef GS_CLC_LIBCLANG_H
#define GS_CLC_LIBCLANG_H
#include <clang-c/Index.h>

#include "clc/lines.h"

/* Names the library, in place of the newest that is installed. */
#define GS_CLC_LIBCLANG_VARIABLE "GPUSAN_LIBCLANG"

#define GS_CLANG_CALLS(X)                                                                                              \
    X(createIndex)                                                                                                     \
    X(parseTranslationUnit2)                                                                                           \
    X(getNumDiagnostics)                                                                                               \
    X(getDiagnostic)                                                                                                   \
    X(getDiagnosticSeverity)                                                                                           \
    X(getDiagnosticSpelling)                                                                                           \
    X(getDiagnosticLocation)                                                                                           \
    X(getCString)                                                                                                      \
    X(disposeString)                                                                                                   \
    X(getTranslationUnitCursor)                                                                                        \
    X(visitChildren)                                                                                                   \
    X(getCursorKind) X(getCursorType) X(getCursorExtent) X(getCursorLocation) X(getCursorSpelling) X(getCursorUSR)     \
        X(getCursorReferenced) X(getCursorSemanticParent) X(getRangeStart) X(getRangeEnd) X(getExpansionLocation)      \
            X(Location_isFromMainFile) X(isExpression) X(isStatement) X(isAttribute) X(getCanonicalType)               \
                X(getPointeeType) X(getArrayElementType) X(getArraySize) X(getElementType) X(getNumElements)           \
                    X(getAddressSpace) X(getCursorResultType) X(Type_getAlignOf) X(Type_getSizeOf)                     \
                        X(getTypeDeclaration) X(getTypedefDeclUnderlyingType) X(isConstQualifiedType)                  \
                            X(Type_getOffsetOf) X(Cursor_getOffsetOfField) X(Cursor_getVarDeclInitializer)             \
                                X(Cursor_hasVarDeclGlobalStorage) X(Cursor_isNull) X(Cursor_Evaluate)                  \
                                    X(EvalResult_getKind) X(EvalResult_getAsLongLong) X(EvalResult_dispose)

#define GS_CLANG_MEMBER(name) __typeof__(clang_##name) *(name);
extern struct gs_clang_calls {
    GS_CLANG_CALLS(GS_CLANG_MEMBER)
} gs_clang;

/* `unit` is a reply of prepare.h, and `name` tells it from the others of its program. Refuses a source with errors. */
CXCursor gs_clang_parse(gs_bytes unit, const gs_clc_lines *lines, const char *name);

/* Copies and disposes of the string. */
const char *gs_clang_string(CXString string);
uint32_t gs_clang_offset(CXSourceLocation location);
#endif
