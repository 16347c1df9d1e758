// Hand-written PTX: nested scopes that reuse register names and labels, and spellings that no compiler emits.

__device__ __forceinline__ int sum_until_zero(const int *values)
{
    int sum;
    asm volatile("{\n"
                 ".reg .b64 at; .reg .b32 value; .reg .pred p;\n"
                 "mov.b64 at, %1; mov.b32 %0, 0;\n"
                 "next: ld.s32 value, [at]; /* a comment; with } in it */\n"
                 "{\n"
                 "  .reg .b32 at; .reg .pred p; // both hide the outer ones\n"
                 "  abs.s32 at, value; setp.gt.s32 p, at, 100;\n"
                 "  @p bra next;\n"
                 "  add.s32 %0, %0, at;\n"
                 "  next:\n"
                 "}\n"
                 "add.s64 at, at, 4; setp.ne.s32 p, value, 0;\n"
                 "@p bra next;\n"
                 "}"
                 : "=r"(sum)
                 : "l"(values)
                 : "memory");
    return sum;
}

__global__ void repeated_scopes(const int *a, const int *b, int *out)
{
    out[threadIdx.x] = sum_until_zero(a) + sum_until_zero(b + threadIdx.x);
}

__global__ void predicated_accesses(float *data, int count)
{
    float x = 0, y = 0;
    asm volatile("{ .reg .pred %%inside, %%outside; setp.lt.s32 %%inside|%%outside, %3, %4;\n"
                 "@%%inside ld.global.L1::evict_last.L2::128B.v2.f32 {%0, %1}, [ %2 + 0x10 ];\n"
                 "@!%%inside ld.global.v2.f32 {%0, _}, [%2+-8];\n"
                 "@%%outside red.relaxed.gpu.global.add.f32 [%2], 0f3F800000; }"
                 : "+f"(x), "+f"(y)
                 : "l"(data + 2 * threadIdx.x), "r"(threadIdx.x), "r"(count)
                 : "memory");
    data[threadIdx.x] = x + y;
}

__global__ void scoped_variables(unsigned *out)
{
    unsigned first, second;
    asm volatile("{ .shared .align 4 .b32 slots[8]; st.shared.b32 [slots+4], %1; ld.shared.b32 %0, [slots+4]; }"
                 : "=r"(first)
                 : "r"(threadIdx.x));
    asm volatile("{ .local .align 8 .b8 slots[16]; .reg .v2 .b32 pair; .reg .b32 t<2>;\n"
                 "mov.b32 pair.x, %1; mov.b32 pair.y, 7; st.local.v2.b32 [slots+8], pair;\n"
                 "ld.local.v2.b32 {t0, t1}, [slots+8]; add.u32 %0, t0, t1; }"
                 : "=r"(second)
                 : "r"(first));
    out[threadIdx.x] = second;
}

__global__ void cache_policies(const int *in, int *out)
{
    unsigned long long policy;
    int value;
    asm("createpolicy.fractional.L2::evict_first.b64 %0, 0.5;" : "=l"(policy));
    asm volatile("prefetch.global.L2 [%0+4096];" ::"l"(in));
    asm("ld.global.nc.L2::cache_hint.b32 %0, [%1], %2;" : "=r"(value) : "l"(in + threadIdx.x), "l"(policy));
    asm volatile("st.release.sys.b32 [%0], %1;" ::"l"(out + threadIdx.x), "r"(value) : "memory");
}
