/* Usage: compare_lines PTX CUBIN [PTX CUBIN]...
 * Compares the source location of every memory access in each PTX file with the one recovered from its cubin. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "accesses.h"
#include "files.h"

/* The rest is left for accesses that ptxas merges or drops, which its tables do not mention. */
enum { LEAST_PERCENT_WITH_RIGHT_LINE = 99, LEAST_PERCENT_WITH_RIGHT_CHAIN = 97 };

typedef struct {
    size_t accesses, right_lines, right_chains;
} score;

static bool same_innermost_line(const char *a, const char *b)
{
    size_t length = strcspn(a, " ");
    return length == strcspn(b, " ") && strncmp(a, b, length) == 0;
}

static bool compare_texts(const char *name, const char *real_ptx, const char *recovered_ptx, score *total)
{
    access_list real = list_accesses(real_ptx);
    access_list recovered = list_accesses(recovered_ptx);
    bool is_complete = real.accesses.count == recovered.accesses.count;
    for (size_t i = 0; is_complete && i < real.accesses.count; i++) {
        const char *wanted = real.accesses.items[i].location;
        const char *got = recovered.accesses.items[i].location;
        if (!real.accesses.items[i].has_line)
            continue;
        total->accesses++;
        total->right_chains += strcmp(wanted, got) == 0;
        if (same_innermost_line(wanted, got))
            total->right_lines++;
        else
            printf("%s: %s\n  is at %s\n  not at %s\n", name, real.accesses.items[i].instruction, wanted, got);
    }
    if (!is_complete)
        printf("%s: %zu accesses, but %zu were recovered\n", name, real.accesses.count, recovered.accesses.count);
    gs_arena_release(&real.arena);
    gs_arena_release(&recovered.arena);
    return is_complete;
}

static bool compare_files(const char *ptx_path, const char *cubin_path, score *total)
{
    gs_text ptx = read_file(ptx_path);
    gs_text cubin = read_file(cubin_path);
    gs_ptx_source source;
    gs_problem problem = {"it holds no PTX"};
    bool is_compared = !strstr(ptx.bytes, ".entry");
    if (gs_image_ptx_for_device(image_of(&cubin), 90, &source, &problem) == GS_PTX_FOUND)
        is_compared = compare_texts(ptx_path, ptx.bytes, source.text, total);
    else if (!is_compared)
        printf("%s: %s\n", cubin_path, problem.message);
    gs_ptx_source_release(&source);
    gs_text_release(&ptx);
    gs_text_release(&cubin);
    return is_compared;
}

int main(int count, char **arguments)
{
    score total = {0};
    bool is_sound = true;
    for (int i = 1; i + 1 < count; i += 2)
        is_sound &= compare_files(arguments[i], arguments[i + 1], &total);
    printf("%zu accesses: %zu with the right file and line, %zu with the right chain of inlined calls too\n",
           total.accesses, total.right_lines, total.right_chains);
    is_sound &= total.accesses > 0 && total.right_lines * 100 >= total.accesses * LEAST_PERCENT_WITH_RIGHT_LINE &&
                total.right_chains * 100 >= total.accesses * LEAST_PERCENT_WITH_RIGHT_CHAIN;
    return is_sound ? EXIT_SUCCESS : EXIT_FAILURE;
}
