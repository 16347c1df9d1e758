#undef _FORTIFY_SOURCE /* it would replace vfprintf */
#include "device/services.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "device/access.h"
#include "device/memory.h"
#include "device/numbers.h"
#include "device/stop.h"

enum { HEAP_ALIGNMENT = 16, MAX_CONVERSION_BYTES = 32 };

/* As with the driver, no block starts where another ends. */
static vm_value allocate(const vm_launch *launch, uint64_t size_bytes)
{
    uint64_t limit = launch->heap_limit_bytes;
    if (size_bytes > limit || vm_memory_allocated_bytes(VM_HEAP) + size_bytes > limit)
        return (vm_value){0};
    uint64_t base = vm_memory_allocate(VM_HEAP, size_bytes + HEAP_ALIGNMENT, HEAP_ALIGNMENT);
    vm_object *object = launch->oracle ? GS_NEW(&launch->oracle->arena, vm_object, 1) : NULL;
    if (object)
        *object = (vm_object){.name = "heap", .base = base, .size_bytes = size_bytes};
    return (vm_value){base, object};
}

/* CUDA leaves a bad free undefined. Here it does nothing. */
static void release(vm_value block)
{
    if (vm_memory_free(VM_HEAP, block.bits) && block.object)
        ((vm_object *)block.object)->is_dead = true;
}

static const char *string_at(vm_thread *thread, uint64_t address)
{
    for (uint32_t length = 0;; length++) {
        const char *text = (const char *)vm_bytes_at(thread, address, length + 1);
        if (!text || !text[length])
            return text ? text : "";
    }
}

/* Prints the argument at `*next`, and steps past it. */
static void print_conversion(vm_thread *thread, const char *conversion, uint64_t *next)
{
    char letter = conversion[strlen(conversion) - 1];
    bool is_float = strchr("aefgAEFG", letter);
    uint32_t size_bytes = is_float || strpbrk(conversion, "lzsp") ? 8 : 4;
    *next = vm_round_up(*next, size_bytes) + size_bytes;
    const unsigned char *bytes = vm_bytes_at(thread, *next - size_bytes, size_bytes);
    uint64_t bits = bytes ? vm_load(thread, bytes, size_bytes).bits : 0;
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    if (is_float)
        printf(conversion, vm_to_float(64, bits));
    else if (letter == 's')
        printf(conversion, bits ? string_at(thread, bits) : "(null)");
    else
        printf(conversion, bits);
#pragma GCC diagnostic pop
}

/* Returns the number of arguments, as CUDA's printf does. */
static uint64_t print(vm_thread *thread, const char *format, uint64_t next)
{
    uint64_t count = 0;
    while (*format) {
        if (format[0] != '%' || format[1] == '%') {
            putchar(*format);
            format += format[0] == '%' ? 2 : 1;
            continue;
        }
        char conversion[MAX_CONVERSION_BYTES] = "";
        size_t length = 2 + strspn(format + 1, "#+- .0123456789hlz");
        if (length >= sizeof conversion || !format[length - 1] || !strchr("cdiouxXpsaefgAEFG", format[length - 1]))
            vm_stop("unknown conversion in printf: %s", format);
        print_conversion(thread, memcpy(conversion, format, length), &next);
        format += length;
        count++;
    }
    return count;
}

static __attribute__((format(printf, 1, 2))) void say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vfprintf(stderr, format, arguments);
    va_end(arguments);
}

/* In the real driver's words and pieces, since gpusan reads them. */
static void print_assertion(vm_thread *thread, const vm_value *arguments)
{
    const uint32_t *sizes = thread->grid->launch->block;
    const uint32_t axes[] = {thread->rank % sizes[0], thread->rank / sizes[0] % sizes[1],
                             thread->rank / sizes[0] / sizes[1]};
    say("%s", string_at(thread, arguments[1].bits));
    say(":%u", (uint32_t)arguments[2].bits);
    if (arguments[3].bits)
        say(": %s", string_at(thread, arguments[3].bits));
    for (size_t i = 0; i < 3; i++)
        say(i ? ",%u" : ": block: [%u", thread->block->index[i]);
    for (size_t i = 0; i < 3; i++)
        say(i ? ",%u" : "], thread: [%u", axes[i]);
    say("] Assertion `%s", string_at(thread, arguments[0].bits));
    say("` failed.\n");
}

vm_value vm_serve(vm_thread *thread, const char *name, const vm_value arguments[VM_SERVICE_ARGUMENTS])
{
    if (strcmp(name, "malloc") == 0)
        return allocate(thread->grid->launch, arguments[0].bits);
    if (strcmp(name, "vprintf") == 0)
        return (vm_value){print(thread, string_at(thread, arguments[0].bits), arguments[1].bits), NULL};
    if (strcmp(name, "free") == 0) {
        release(arguments[0]);
    } else if (strcmp(name, "__assertfail") == 0) {
        print_assertion(thread, arguments);
        vm_fault(thread, VM_ASSERTED);
    } else {
        vm_stop("unknown device function %s, called by %s", name, thread->grid->launch->kernel->name);
    }
    return (vm_value){0};
}
