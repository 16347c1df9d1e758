// Correct code that the rewriter must leave with the same results, and report nothing in.
#define ONCE if (get_global_id(0) == 0)
#define ROUNDS 4
#define HAS_DOUBLE defined(cl_khr_fp64)

typedef union { float real; int whole; uchar bytes[4]; } pun;
typedef struct __attribute__((packed)) { char tag; int value; short pair[2]; } packed;
typedef struct { union { int first; float second; }; struct { int rest[3]; }; } nameless;
typedef struct { int length; int items[1]; } flexible;
typedef global int *pointer;
enum { SEVEN = 7 };

int next(int *counter) { return (*counter)++; }
int corner(int grid[2][2]) { return grid[1][1]; }
int (parenthesised)(pointer p) { return *p; }

kernel void evaluated_once(global int *a, global int *b, int n) {
    ONCE {
        int i = 0;
        a[next(&i)] += 10;
        a[i++]++;
        b[0] = ((global int2 *)a)[next(&i)].x;
        b[1] = atomic_inc(&a[next(&i)]);
        b[2] = sizeof(a[next(&i) + 100]) + vec_step(((global int4 *)a)[100]);
        __typeof__(a[next(&i) + 100] + 0) same = n;
        b[3] = i + same;
        b[4] = n > 100 && a[100] || n < 100 || a[100];
    }
}

kernel void never_read(global int *a, global int *nothing, int n) {
    ONCE {
        pointer end = &a[16], before = a - 100;
        a[0] = end[-1] + before[101] + parenthesised(a + 2);
        a[1] = nothing ? nothing[0] : end - a;
        a[2] = (size_t)&((global nameless *)0)->rest[1];
        a[3] = ((global int4 *)(a + 12))[0].w + ((global flexible *)a)->items[n - 2];
    }
}

kernel void layouts(global pun *a, global packed *b, global nameless *c, int n) {
    ONCE {
        pun own[2];
        own[n & 1].real = 1.0f;
        a[0].whole = own[n & 1].whole;
        a[n].real = 2.0f;
        a[1].whole = a[n].whole + a[n].bytes[n & 3];
        b[n / 8].value = 0x01020304;
        b[n / 8 + 1].pair[n & 1] += b[n / 8].value >> 16;
        c[n / 5].rest[n % 3] = c[1].first;
        int grid[2][2] = {{1, 2}, {3, 4}};
        int4 lanes = (int4)(1, 2, 3, 4);
        lanes.xy = lanes.wz;
        c[0].first = corner(grid) + lanes.x + SEVEN;
    }
}

typedef struct { int4 lanes; } aligned;
typedef aligned __attribute__((aligned(4))) loose;
typedef struct __attribute__((packed)) { int tag; int4 pair[2]; } packed_vectors;

kernel void alignments(global int *a, global packed_vectors *b, int n) {
    ONCE {
        ((global loose *)(a + n % 2))->lanes += (int4)(n);
        *b[n / 16].pair += (int4)(n);
        struct { int length; int state[8]; } hash = {0};
        for (int i = 0; i < 2; i++)
            ((int4 *)hash.state)[i] = (int4)(a[i]);
        a[8] = hash.state[1] + hash.state[6];
    }
}

kernel void control(global int *a, local int *tile, int n) {
    #pragma OPENCL FP_CONTRACT OFF
    int own = get_local_id(0);
    tile[own] = own;
    barrier(CLK_LOCAL_MEM_FENCE);
    int sum = 0;
    #pragma unroll ROUNDS
    for (int i = 0; i < ROUNDS; i++)
        sum += tile[i];
    switch (n) {
    case 15: {
        global int *p = a + get_global_id(0);
        *p = sum;
        goto done;
    }
    default:
        a[100] = 0;
    }
done:;
}

kernel void macros(global int *a, int n) {
    ONCE {
#if __OPENCL_VERSION__ >= 120 && defined(__ENDIAN_LITTLE__)
        a[0] = 100;
#endif
#if HAS_DOUBLE
        a[1] = 101;
#endif
#ifndef FLT_MAX
#define FLT_MAX 0.0f
#endif
        a[2] = FLT_MAX > 1e30f;
#if defined(__has_builtin)
#if __has_builtin(__builtin_expect) && !__has_builtin(__builtin_no_such_thing)
        a[3] = 103;
#endif
#endif
#if true
        a[4] = 104;
#endif
#if defined(__GNUC__) || defined(__x86_64__) || defined(__NV_CL_C_VERSION)
        a[5] = 105;
#endif
#ifdef __clang_major__
        a[6] = __clang_major__;
#endif
#ifdef __FAST_RELAXED_MATH__
        a[7] = 107;
#endif
#ifdef GIVEN
        a[10] = ((float4)(n) * 0.5).x;
        a[8] = GIVEN + TWICE(2);
#endif
        a[9] = INT_MIN + CHAR_BIT + __LINE__ % 1;
    }
}
