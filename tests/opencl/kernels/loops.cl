// With n = 15 all is well. With n = 16, each line that says BAD, and no other, has an error with those fields.
// These loops get a test ahead of them, and a copy without checks. Only the last round of one work-item is faulty.
#define LAST (get_global_id(0) == 7 ? n : 15)
#define KEEP(value) c[get_global_id(0)] = value

typedef struct { global const int *data; int length; } span;
int element(global const int *from, int index) { return from[index]; }

kernel void forms(global int *c, global const int *a, int n) {
    int last = LAST, sum = 0, i, j = 0;
    for(int k=0;k<=last;k++)sum+=a[k];for(i=last;i>=0;--i)sum+=i;  // BAD read offset=64 count=1
    #pragma unroll 2
    for (i = 0; i <= last; i++)
        if (i & 1) sum++;
        else sum += a[i];                            // BAD read count=1
    if (n)
        __attribute__((opencl_unroll_hint(2))) while (j <= last) sum += a[j++]; // BAD read count=1
    else
        sum = 0;
    #pragma nounroll
    for (int k = ';' - 59, step = 4; k <= last; k += step) { sum += vload4(0, a + k).y; } // BAD read size=16 count=1
    for (i = 0; i <= last; sum += element(a, i & 15), i++);
    for (int k = 0; k <= last; k++) do sum += a[k]; while (0); // BAD read count=1
    KEEP(sum + j);
}

kernel void advancing(global int *c, global const int *a, int n) {
    int sum = 0, count = LAST + 1;
    global const int *p = a, *end = a + count;
    while (p < end) sum += *p++;                     // BAD read offset=64 count=1
    p = a + 15;
    while (count--) sum += *p--;                     // BAD read offset=-4 count=1
    for (size_t k = 0, at = 1; k < (LAST + 3) / 2 - 1 + (LAST & 1 ? 0 : 1); k++, at += 2)
        sum += a[at];                                // BAD read offset=68 count=1
    KEEP(sum);
}

// `wide` holds 0 to 31.
kernel void loaded(global int *c, global const int *a, global const int *wide, global const int *nothing, int n) {
    int sum = 0, last = LAST;
    for (int k = wide[2]; k <= wide[last]; k++)
        sum += a[k] + a[wide[k] & 15];               // BAD read offset=64 count=1
    for (int k = 0; k < 8; k++)
        if (nothing) sum += a[k + nothing[0]];
    int2 size = (int2)(4, last - 11);
    for (int y = 0; y < size.x; y++)
        for (int x = 0; x < size.y; x++)
            sum += a[y * 4 + x];                     // BAD read offset=64 count=1
    KEEP(sum);
}

// The limit rises while the loop runs.
kernel void rising(global int *c, global const int *a, global int *b, int n) {
    global int *limit = b + get_global_id(0), *alias = limit;
    int sum = 0, last = LAST;
    int2 size = 1;
    private int2 *hidden = &size;
    for (int k = 0; k <= *limit; k++) {
        sum += a[k];                                 // BAD read offset=64 count=1
        *alias = last;
    }
    for (int k = 0; k <= size.x; k++) {
        sum += a[k];                                 // BAD read offset=64 count=1
        (*hidden).x = last;
    }
    *limit = 1;
    for (int k = 0; k <= *limit; k++) {
        sum += a[k];                                 // BAD read offset=64 count=1
        limit[k & 0] = last;
    }
    KEEP(sum);
}

// PARTIAL lost
kernel void lost(global int *c, global const int *a, global const int *wide, int n) {
    span both[2] = {{a, LAST + 1}, {wide, 32}}, one = both[0];
    int sum = 0;
    for (int k = 0; k < one.length; k++)
        sum += one.data[k];                          // BAD read argument_name=a offset=64 count=1
    for (int which = 1; which >= 0; which--) {
        global const int *row = both[which].data;
        for (int k = 0; k < both[which].length; k++)
            sum += row[k];                           // BAD read argument_name=a offset=64 count=1
    }
    KEEP(sum);
}

kernel void in_group(global int *c, local int *tile, int n) {
    int own[16], sum = 0, last = LAST;
    for (int round = 0; round < 2; round++) {
        for (int k = get_local_id(0); k < 16; k += 4) tile[k] = k + round;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k <= last; k++)
            own[k] = round;                          // BAD write name=own count=2
        for (int k = 0; k <= last; k++)
            sum += tile[k] + own[k & 15];            // BAD read argument_name=tile count=2
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    KEEP(sum);
}
