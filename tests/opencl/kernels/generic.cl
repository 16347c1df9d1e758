// With n = 15 all is well. With n = 16, each line that says BAD, and no other, has an error with those fields.
int from_global(const int *p, int at) { return p[at]; }  // BAD read space=global
int from_local(const int *p, int at) { return p[at]; }   // BAD read space=shared
void into_own(int *p, int at) { p[at] = 1; }           // BAD write space=local

kernel void generic_space(global int *a, global int *b, local int *tile, int n) {
    int own[16] = {0};
    if (get_global_id(0))
        return;
    tile[15] = 3;
    into_own(own, n);
    b[0] = from_global(a, n) + from_local(tile, n) + own[15];
    int *p = n > 100 ? (int *)own : (int *)a;
    b[1] = vload2(7, p + n - 15).x;                      // BAD read argument_name=a
}
