// With n = 15 all is well. With n = 16, each line that says BAD, and no other, has an error with those fields.
#define ONCE if (get_global_id(0) == 0)
#define AT(p, i) (*((p) + (i)))

typedef struct { int head; int tail[3]; } record;
typedef struct { global int *data; int length; } view;

kernel void forms(global int *a, global int *b, int n) {
    ONCE {
        a[n] = 1;                          // BAD write offset=64 size=4 argument_name=a
        *(a + n) += 2;                     // BAD write
        b[0] = n[a];                       // BAD read
        b[1] = AT(a, n);                   // BAD read
        (a[n])++;                          // BAD write
        b[2] = *(a + 15 - n);              // BAD read offset=-4
        b[3] = *&a[n];                     // BAD read
        b[4] = ((global char *)a)[4 * n];  // BAD read size=1
        b[5] = a[b[n] & 0];                // BAD read argument_name=b
        b[6] = as_int(as_float(a[n]));     // BAD read
        b[7] = a[n] ?: 3;                  // BAD read
        b[8] = *(global int *)((size_t)a + 4 * n); // BAD read
        b[9] = ({ int x = a[n]; x + 1; }); // BAD read
        b[10] = (int4)(0, a[n], 0, 0).y;   // BAD read
        int list[2] = {[1] = a[n]};        // BAD read
        b[11] = list[1];
    }
}

kernel void members(global record *a, global int4 *b, global int *c, int n) {
    ONCE {
        c[0] = a[n / 4].head;              // BAD read offset=64 size=4
        c[1] = (a + n / 4)->tail[1];       // BAD read offset=72
        c[2] = a[3].tail[n - 13];          // BAD read offset=64
        record copy = a[n / 4];            // BAD read size=16
        a[n / 4] = copy;                   // BAD write size=16
        b[n / 4].zw = (int2)(1, 2);        // BAD write offset=72 size=8
        c[3] = b[n / 4].s1;                // BAD read offset=68 size=4
        c[4] = b[n / 4].hi.x;              // BAD read size=16
        b[0][n - 12] = 9;                  // BAD write size=4 offset=16
        c[6] = ((int4)(n))[n - 12];        // BAD read
        c[5] = (b + n / 4)->y;             // BAD read offset=68 size=4
    }
}

kernel void moving(global int *a, global int *wide, global int *b, int n) {
    ONCE {
        global int *p = wide, *q;
        p[n] = 1;
        p = a;
        p[n] = 2;                          // BAD write argument_name=a
        q = p = wide;
        q[n] = p[n];
        for (p = a, q = a + n; p <= q; p++)
            b[0] += *p;                    // BAD read
        p = n > 100 ? wide : a;
        b[1] = p[n];                       // BAD read argument_name=a
        b[2] = (n < 100 ? wide : a)[n];
        b[3] = (n > 100 ? 0 : (b[4] = 1, a))[n]; // BAD read argument_name=a
        b[5] = (p = wide)[n];
        b[6] = (p = a)[n];                 // BAD read
        p = wide + p[1];
        b[7] = p[n];
        p = a, q = wide;
        for (int i = 0; i < 3; i++) {
            global int *other = p;
            p = q;
            q = other;
        }
        b[8] = p[n];
        b[9] = q[n];                       // BAD read argument_name=a
        a += n;
        b[10] = *a++;                      // BAD read offset=64
        b[11] = a[-2];
    }
}

int fetch(global const int *p, int at);
int nothing_taken(void) { return 7; }

int fetch(global const int *p, int at) {
    return p[at];                          // BAD read argument_name=a
}

static inline global int *pick(global int *one, global int *other, int first) {
    if (first)
        return one;
    return first > 1 ? NULL : other;
}

int sum_of(const int values[], int last) {
    int sum = 0;
    for (int i = 0; i <= last; i++)
        sum += values[i];                  // BAD read space=local name=own
    return sum;
}

__attribute__((overloadable)) void store(global int *p, int at) {
    p[at] = 5;                             // BAD write space=global
}

__attribute__((overloadable, noinline)) void store(local int *p, int at) {
    p[at] = 5;                             // BAD write space=shared argument_name=tile
}

kernel void calls(global int *a, global int *wide, global int *b, local int *tile, int n) {
    ONCE {
        int own[16] = {1, 2, 3};
        b[0] = fetch(wide, n) + fetch(pick(wide, a, 0), n) + nothing_taken();
        b[1] = pick(wide, a, 1)[n];
        b[2] = pick(pick(a, wide, 1), wide, 1)[n]; // BAD read argument_name=a
        b[3] = sum_of(own, n);
        b[4] = a[fetch(wide, n)];          // BAD read argument_name=a
        store(a, n);
        store(tile, n);
    }
}

int third(const int *p) { return p[2]; }          // BAD read name=pair
int second(const int *p) { return third(p - 1 + 0) + p[1]; }
int fourth(const int *p) {
    const int *q = p + 1;
    return q[2];                           // BAD read name=three
}

kernel void constant_indices(global int *a, int n) {
    ONCE {
        int pair[2] = {0}, three[3] = {0}, four[4] = {1, 2, 3, 4};
        a[0] = third(four + 1) + fourth(four) + second(&four[1]);
        if (n > 15) {
            a[1] = third(pair) + fourth(three);
            a[2] = four[2 + 2];            // BAD read name=four
            a[3] = ((record *)three)->tail[2]; // BAD read name=three
        }
        ((global int4 *)a)[n / 4] = (int4)(1); // BAD write
    }
}

constant int table[16] = {1, 1, 2, 3, 5, 8};

kernel void spaces(global int *a, constant int *c, local int *tile, int n) {
    local int grid[4][4];
    local int flag;
    ONCE {
        int own[16] = {0};
        record one = {1, {2, 3, 4}};
        int single = 3;
        tile[n] = 1;                       // BAD write space=shared
        grid[3][n - 12] = 2;               // BAD write space=shared name=grid offset=64
        (&flag)[n - 15] = 4;               // BAD write space=shared name=flag
        own[n] = 3;                        // BAD write space=local name=own
        a[0] = c[n];                       // BAD read space=constant argument_name=c
        a[1] = table[n];                   // BAD read space=constant name=table
        a[2] = one.tail[n - 13];           // BAD read space=local name=one
        a[3] = (&single)[n - 15];          // BAD read space=local name=single
        a[5] = own[n];                     // BAD read space=local name=own offset=64
        a[4] = tile[15] + grid[3][3] + own[15] + flag;
    }
}

kernel void far_and_null(global int *a, global int *nothing, global int *part, int n) {
    ONCE {
        a[(n - 15) * (1L << 40)] = 1;      // BAD write offset=4398046511104
        part[n] = 2;                       // BAD write argument_name=part
        global int *unset = 0;
        if (n > 15) {
            nothing[3] = 1;                // BAD write kind=wild-access
            a[1] = *unset;                 // BAD read kind=wild-access
        }
    }
}

kernel void lane_alone(global int *a, int n) {
    int4 lanes = 1;
    lanes[n - 12] = 7;                     // BAD write name=lanes
    a[0] = lanes.w;
}

// PARTIAL through_memory
void advance(global int **p, int by) { *p += by; }

kernel void through_memory(global int *a, global int *b, int n) {
    ONCE {
        view whole = {a, 16};
        global int *list[2] = {a, b};
        global int *p = a;
        whole.data[n] = 1;                 // BAD write argument_name=a offset=64
        a[0] = list[n & 1 | 1][n];         // BAD read argument_name=b
        size_t distance = (size_t)b - (size_t)a;
        *(global int *)((size_t)a + distance) = 99;
        advance(&p, n);
        a[1] = *p;                         // BAD read argument_name=a
    }
}
