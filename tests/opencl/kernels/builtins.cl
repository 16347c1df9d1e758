// With n = 15 all is well. With n = 16, each line that says BAD, and no other, has an error with those fields.
#define ONCE if (get_global_id(0) == 0)

kernel void vectors(global int *a, global int *b, global float *c, int n) {
    ONCE {
        int own[16] = {0};
        b[0] = vload4(n / 4, a).x;                  // BAD read offset=64 size=16
        b[1] = vload3(4, a + n - 14).z;             // BAD read offset=56 size=12
        vstore2((int2)(1, 2), 7, a + n - 15);       // BAD write offset=60 size=8
        vstore8((int8)(3), n / 8, own);             // BAD write space=local
        b[2] = vload_half(2 * n + 1, (global half *)c) == 0;      // BAD read offset=66 size=2
        vstorea_half3_rtz((float3)(1), n / 2, (global half *)c);  // BAD write offset=64 size=6
        b[3] = own[15] + vload2(a[n] & 0, b).x;     // BAD read argument_name=a
    }
}

kernel void atomics(global int *a, local int *tile, int n) {
    tile[15] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(a + n, 1);                           // BAD atomic count=8
    atomic_inc(&tile[n]);                           // BAD atomic space=shared
    ONCE atomic_cmpxchg((volatile global uint *)a + n, 1u, 1u); // BAD atomic
}

kernel void second_results(global float *a, global int *b, int n) {
    ONCE {
        float own[16];
        a[0] = fract(1.5f, a + n);                  // BAD write
        a[1] = frexp(8.0f, &b[n]);                  // BAD write argument_name=b
        a[2] = modf(2.5f, own + n);                 // BAD write space=local
    }
}

kernel void group_copies(global int *a, global int *wide, global int *b, local int *tile, int n) {
    event_t copied = async_work_group_copy(tile, a + n - 7, 8, 0);          // BAD read offset=36 size=32
    wait_group_events(1, &copied);
    copied = async_work_group_copy(tile, wide, n + 1, 0);                   // BAD write space=shared size=68
    wait_group_events(1, &copied);
    copied = async_work_group_strided_copy(b, tile, 2, n, 0);               // BAD write argument_name=b size=68
    wait_group_events(1, &copied);
    prefetch(a + 1000, 4);
}

kernel void one_work_item(global int *a, int n) {
    a[get_global_id(0) == 6 ? n : get_global_id(0)] = 1;  // BAD write count=1 thread=[2,0,0] block=[1,0,0]
}
