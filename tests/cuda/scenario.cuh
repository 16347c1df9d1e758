// Each test program is a set of scenarios, one of which is named on its command line.
#pragma once
#include <cuda.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>

inline void require(bool holds, const char *what, int line)
{
    if (!holds) {
        fprintf(stderr, "line %d failed: %s\n", line, what);
        _Exit(1);
    }
}

#define REQUIRE(condition) require(condition, #condition, __LINE__)
#define OK(call) require((call) == 0, #call, __LINE__)
// What is shown must be the same with and without gpusan.
#define SHOW(value) printf("%s: %lld\n", #value, (long long)(value))

struct Scenario {
    const char *name;
    void (*run)();
};

inline int run_scenario(int argc, char **argv, std::initializer_list<Scenario> scenarios)
{
    for (const Scenario &scenario : scenarios) {
        if (argc == 2 && strcmp(argv[1], scenario.name) == 0) {
            scenario.run();
            return 0;
        }
    }
    fprintf(stderr, "usage: %s SCENARIO\n", argv[0]);
    return 2;
}
