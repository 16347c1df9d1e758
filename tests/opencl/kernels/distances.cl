// With n = 15 all is well. With n = 16, each line that says BAD, and no other, has an error with those fields.
// Pointers here are moved to other objects by distances that the kernel itself takes.
#define ONCE if (get_global_id(0) == 0)

long gap(global const int *from, global const int *to) { return to - from; }
global int *step_by(global int *p, long by) { return p + by; }
int fetch_at(global const int *p, long at) { return p[at]; }  // BAD read argument_name=b offset=64

kernel void round_trips(global int *a, global int *b, global int *c, int n) {
    ONCE {
        b[15] = 77;
        c[0] = *(a + (b - a) + n);                            // BAD read argument_name=b offset=64
        c[1] = a[b - a + n];                                  // BAD read argument_name=b
        c[2] = *(a - (a - b) + n);                            // BAD read argument_name=b
        ptrdiff_t apart = b - a;
        a[apart + n] += 1;                                    // BAD write argument_name=b
        size_t bytes = (size_t)b - (size_t)a;
        c[3] = ((global int *)((size_t)a + bytes))[n];        // BAD read argument_name=b
        c[4] = ((global int *)((global char *)a + bytes))[n]; // BAD read argument_name=b
        c[5] = a[(long)bytes / 4 + n];                        // BAD read argument_name=b
        c[6] = step_by(a, gap(a, b))[n];                      // BAD read argument_name=b
        c[7] = fetch_at(a, apart + n);
        c[8] = vload2(0, a + apart + n - 1).y;                // BAD read argument_name=b offset=60
        c[9] = vload2(apart / 2 + n / 2, a).y;                // BAD read argument_name=b offset=64
        c[10] = atomic_inc(&a[apart + n]);                    // BAD atomic argument_name=b
#ifndef __NV_CL_C_VERSION
        c[11] = a[(as_long(b) - as_long(a)) / 4 + 15];
#endif
    }
}

kernel void in_turns(global int *a, global int *b, global int *c, int n) {
    ONCE {
        global int *p = a;
        long apart = b - a;
        for (int i = 0; i < 4; i++) {
            p[n] += i;                                        // BAD write
            p += apart;
            apart = -apart;
        }
        c[0] = a[(n & 1 ? b - a : 0) + 3] + a[(b - a) * (n & 1) + 4];
    }
}

typedef struct { long to_b, to_c; } distances;

void measure(long *into, global int *from, global int *to) { *into = to - from; }

kernel void kept_in_memory(global int *a, global int *b, global int *c, int n) {
    local long shared[2];
    ONCE shared[n & 1] = b - a;
    barrier(CLK_LOCAL_MEM_FENCE);
    ONCE {
        long list[2] = {b - a, c - a}, found;
        distances all;
        all.to_c = c - a;
        measure(&found, a, b);
        a[shared[n & 1] + n] += 100;                          // BAD write argument_name=b
        a[list[n & 1] + 1] = 5;
        a[all.to_c + n] = 6;                                  // BAD write argument_name=c
        a[found + 2] = 7;
    }
}

kernel void local_arrays(global int *a, local int *tile, int n) {
    local int one[16], other[16] __attribute__((aligned(16)));
    volatile long to_other = other - one, to_tile = tile - one;
    ONCE {
        one[to_other + n] = 5;                                // BAD write space=shared name=other offset=64
        one[to_tile + n] = 6;                                 // BAD write space=shared argument_name=tile
        one[(n & 1 ? to_tile : to_other) + 1] = 7;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    ONCE a[0] = *(volatile local int *)&other[15] + *(volatile local int *)&tile[15] + *(volatile local int *)&tile[1];
}

constant int low[4] = {1, 2, 3, 4}, high[4] = {5, 6, 7, 8};

int read_own(const volatile int *p, long at) { return p[at]; }

kernel void other_spaces(global int *a, constant int *b, constant int *c, int n) {
    ONCE {
        volatile int mine[16] = {1}, yours[16] = {[15] = 2};
        volatile long to_yours = yours - mine, to_high = high - low;
        a[0] = mine[to_yours + n];                            // BAD read space=local name=yours offset=64
        a[1] = read_own(mine, to_yours + 15);
        a[2] = low[to_high + (n & 3)];
        a[3] = b[c - b + n];                                  // BAD read space=constant argument_name=c
    }
}

// A distance within one object, or an address's alignment, leads to no other.
kernel void lengths(global int *a, global int *part, int n) {
    ONCE {
        global int *end = a;
        while (end < a + n)
            end++;
        part[end - a] = 1;                                    // BAD write argument_name=part hit.size=4096
        part[((size_t)a & 3) + n] = 2;                        // BAD write argument_name=part hit.size=4096
    }
}

kernel void biased(global int *a, global int *b, local int *tile, int n) {
    ONCE {
        int own[16];
        long lo = 100003L * n;
        global int *all = a - lo;
        local int *tiles = tile - n * 5;
        int *owns = own - n * 5;
        all[lo + n] = 1;                                      // BAD write argument_name=a offset=64
        tiles[n * 6] = 2;                                     // BAD write space=shared
        owns[n * 6] = 3;                                      // BAD write space=local
        b[0] = tile[15] + own[15];
    }
}

// Listing a variable adds to its declaration, which may have any of these forms.
typedef local int shared_row[4];
typedef struct { int items[2]; } couple;
long apart_in(couple given, const int *other) { return other - given.items; }

kernel void declarations(global int *a, int n) {
    shared_row first, second;
    local struct { int items[2]; } nameless, *unused;
    __attribute__((aligned(16))) volatile local int before[4], flag;
    event_t copies[1] = {async_work_group_copy(first, a, 4, 0)};
    wait_group_events(1, copies);
    ONCE {
        const volatile int mine[2] = {1, 2}, yours[2] = {3, 4}, found = mine[yours - mine + (n & 1)];
        couple both = {{5, 6}};
        for (int inner[2] = {7, 8}, i = 0; i < 1; i++)
            a[4] = inner[n & 1] + (apart_in(both, inner) != 0);
        switch (n) {
            int skipped[2];
        default:
            skipped[n & 1] = 9;
            a[5] = *(skipped + (n & 1));
        }
        flag = before[n & 3] = nameless.items[n & 1] = second[n & 3] = first[n & 3];
        a[6] = found + flag;
    }
}
