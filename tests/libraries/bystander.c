/* A program, and its library, that use the loader but no GPU. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <iconv.h>
#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#ifdef LIBRARY
static void say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vfprintf(stdout, format, arguments);
    va_end(arguments);
}

/* It runs before gpusan's own. */
__attribute__((constructor)) static void probe(void)
{
    Dl_info info;
    if (!dlopen("libabsent.so", RTLD_NOW) && dladdr((void *)probe, &info))
        say("%s\n", dlerror());
}
#else
/* Once a library has been unloaded, gpusan looks at all of them again when the converter is loaded. */
int main(void)
{
    alarm(20);
    (void)setlocale(LC_ALL, "C.UTF-8");
    void *library = dlopen("libresolv.so.2", RTLD_NOW);
    if (!library || dlclose(library))
        return 1;
    iconv_t converter = iconv_open("ISO-8859-2", "UTF-8");
    puts("converter opened");
    return converter == (iconv_t)-1 ? 0 : iconv_close(converter);
}
#endif
