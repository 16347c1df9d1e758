// Switches, jump tables, a loop with two entries, and every kind of call.

__constant__ int weights[8] = {1, 2, 3, 5, 8, 13, 21, 34};
__device__ int counters[4];
__device__ int *counter_of[2] = {&counters[0], &counters[3]};

__global__ void interpret(const unsigned char *code, int *memory)
{
    __shared__ int common[32];
    int stack[16], top = 0;
    for (;; code++)
        switch (*code) {
        case 0: return;
        case 1: stack[top++] = *++code; break;
        case 2: stack[top - 1] = memory[stack[top - 1]]; break;
        case 3: top -= 2, memory[stack[top]] = stack[top + 1]; break;
        case 4: stack[top++] = weights[*++code]; break;
        case 5: common[threadIdx.x] = stack[--top]; break;
        case 6: stack[top++] = common[*++code]; break;
        case 7: atomicAdd(counter_of[stack[--top]], 1); break;
        case 8: code += stack[--top]; break;
        case 9: __syncthreads(); break;
        default: __trap();
        }
}

__global__ void jump_table(int *a, int *b, unsigned choice)
{
    int *chosen;
    asm volatile("{\ntargets: .branchtargets first, second, done;\n"
                 "mov.b64 %0, %1;\nbrx.idx %3, targets;\n"
                 "first: add.s64 %0, %1, 4;\nbra done;\n"
                 "second: mov.b64 %0, %2;\ndone:\n}"
                 : "=l"(chosen)
                 : "l"(a), "l"(b), "r"(choice));
    *chosen = 1;
}

__global__ void two_entries(int *at, int count)
{
    if (count & 1)
        goto odd;
    while (count > 0) {
        *at++ = count--;
    odd:
        *at++ += count--;
    }
}

struct slice {
    float *items;
    int count;
};

__device__ __noinline__ slice second_half(slice whole)
{
    return {whole.items + whole.count / 2, whole.count - whole.count / 2};
}

__device__ __noinline__ void fill(slice part, float value)
{
    for (int i = 0; i < part.count; i++)
        part.items[i] = value;
}

__global__ void direct_calls(slice data)
{
    __shared__ float common[8];
    float own[8] = {};
    fill(second_half({own, 8}), 1);
    fill({common, 8}, 2);
    fill(second_half(data), own[data.count & 7] + common[threadIdx.x & 7]);
}

__device__ __noinline__ int height(const int2 *tree, int node)
{
    return node < 0 ? 0 : 1 + max(height(tree, tree[node].x), height(tree, tree[node].y));
}

__global__ void recursive_call(const int2 *tree, int *out)
{
    *out = height(tree, 0);
}

__device__ int twice(int value)
{
    return 2 * value;
}

__device__ int (*operation)(int) = twice;

__global__ void indirect_call(int *data)
{
    data[threadIdx.x] = operation(data[threadIdx.x]);
}
