// With n = 15 all is well. With n = 16, each line that says BAD, and no other, has an error with those fields.
// Those errors land in live memory, wholly or in part. What they leave in the first buffer then follows LEAVES.
#define ONCE if (get_global_id(0) == 0)
#define BAD_RUN (n - 15)

// LEAVES far_global 42 1 7
kernel void far_global(global int *c, global int *a, global int *b, volatile global long *wide, int n) {
    ONCE {
        wide[0] = BAD_RUN * (b - a);
        a[wide[0] + 2] = 42;                         // BAD write argument_name=a hit.size=64 hit.offset=8
        c[1] = a[wide[0] + 1];                       // BAD read hit.size=64
        atomic_add(a + wide[0] + 3, 4);              // BAD atomic hit.size=64
        c[0] = ((volatile global int *)b)[2];
        c[2] = ((volatile global int *)b)[3];
    }
}

// LEAVES far_local 42 43
kernel void far_local(global int *c, volatile global long *wide, local int *tile, int n) {
    local int one[16], other[16];
    ONCE {
        wide[0] = BAD_RUN * (other - one);
        wide[1] = BAD_RUN * (tile - one);
        other[2] = tile[2] = 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    ONCE {
        one[wide[0] + 2] = 42;                       // BAD write name=one hit.name=other hit.offset=8
        one[wide[1] + 2] = 43;                       // BAD write name=one hit.argument_name=tile
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    ONCE c[0] = other[2], c[1] = tile[2];
}

constant int low[4] = {1, 2, 3, 4}, high[4] = {5, 6, 7, 8};

// LEAVES far_private_and_constant 42 9 6
kernel void far_private_and_constant(global int *c, volatile global long *wide, int n) {
    ONCE {
        volatile int mine[4] = {0}, yours[4] = {0, 9};
        wide[0] = BAD_RUN * (yours - mine);
        wide[1] = BAD_RUN * (high - low);
        mine[wide[0] + 2] = 42;                      // BAD write name=mine hit.name=yours
        c[0] = yours[2];
        c[1] = mine[wide[0] + 1];                    // BAD read name=mine hit.name=yours
        c[2] = low[wide[1] + 1];                     // BAD read name=low hit.name=high
    }
}

// LEAVES into_parent 42 5 6
kernel void into_parent(global int *c, volatile global int *part, int n) {
    ONCE {
        part[n + 4 * BAD_RUN] = 42;                  // BAD write argument_name=part hit.size=4096
        vstore2((int2)(5, 6), 0, (global int *)part + n - 1);  // BAD write offset=60 size=8
        c[0] = part[n + 4 * BAD_RUN];                // BAD read
        c[1] = part[n - 1];
        c[2] = part[n];                              // BAD read
    }
}

typedef struct { int first, second; } pair;

// LEAVES straddles 1 2 3 5 7 9 4
kernel void straddles(global int *c, local int *tile, int n) {
    ONCE {
        int own[16] = {0}, more[18] = {0}, last[16] = {0};
        vstore4((int4)(1, 2, 0, 0), 0, tile + 12 + 2 * BAD_RUN);   // BAD write space=shared offset=56
        c[0] = tile[14], c[1] = tile[15];
        vstore3((int3)(0, 0, 3), 0, own - 2 * BAD_RUN);            // BAD write space=local offset=-8
        c[2] = own[0];
        ((int4 *)more)[3 + BAD_RUN] = (int4)(4, 5, 0, 0);          // BAD write space=local offset=64
        c[3] = more[17];
        pair both = {7, 8};
        *(pair *)(last + 14 + BAD_RUN) = both;                     // BAD write space=local offset=60
        c[4] = last[15];
        c[5] = (*(local pair *)(tile + 14 + BAD_RUN) = (pair){4, 9}).second;  // BAD write space=shared
        c[6] = tile[15];
    }
}

// LEAVES copies 0 15 0 1 2 3 4 5 6 7 8 9 10 11 12 13
kernel void copies(global int *c, global int *a, global int *wide, local int *tile, int n) {
    event_t copied = async_work_group_copy(tile, wide, n + 1, 0);                      // BAD write space=shared
    wait_group_events(1, &copied);
    if (get_group_id(0))
        return;
    copied = async_work_group_copy(c + 2, tile, n - 1, 0);                             // BAD write argument_name=c
    wait_group_events(1, &copied);
    barrier(CLK_LOCAL_MEM_FENCE);
    copied = async_work_group_strided_copy(tile, a - 15 * BAD_RUN, 2 + BAD_RUN, 15, 0); // BAD read offset=-60
    wait_group_events(1, &copied);
    ONCE c[0] = tile[1], c[1] = tile[2];
}

// The stores that can be split keep their meaning when they are not.
int next(int *counter) { return (*counter)++; }
typedef struct { int2 both; char tag; } small;
small make_small(int *counter) { small made = {(int2)(next(counter)), 1}; return made; }

kernel void stores_of_values(global int *a, int n) {
    local int4 vectors[4];
    local int *tile = (local int *)vectors;
    ONCE {
        int i = 0, at = n & 1;
        const int4 given = (int4)(1, 2, 3, 4);
        int4 own[2];
        float3 thirds[2];
        small structs[3];
        own[at] = own[1 - at] = n;
        vectors[at] = own[at] = own[at] + given;
        own[at].zw = (int2)(7, 8);
        (own[1 - at]) = vectors[at].wzyx;
        thirds[at] = 0.5f;
        structs[at + 1] = structs[at] = make_small(&i);
        for (own[at] = given; own[at].x < 3; own[at] = own[at] + 1)
            vstore4(vectors[at], next(&i), tile);
        vstore4(given, 0, (int *)own + at);
        vstore4(own[0] + own[1], 0, a);
        a[4] = structs[2].both.y + thirds[at].z * 2 + tile[9] + i;
    }
}
