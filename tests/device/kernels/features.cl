typedef struct { char tag; long big; short small[3]; } Mixed;

int __attribute__((overloadable)) __spirv_SpecConstant(int id, int fallback);
long __attribute__((overloadable)) __spirv_SpecConstant(int id, long fallback);
bool __attribute__((overloadable)) __spirv_SpecConstant(int id, bool fallback);

global int total = 5;

kernel void add(global int *data, int amount) { data[get_global_id(0)] += amount; }

kernel void multiply(global int *data, int factor) { data[get_global_id(0)] *= factor; }

kernel void unpack(global int *out, char c, Mixed mixed, int3 vector, double real) {
    int values[] = {c, mixed.tag, mixed.big >> 32, mixed.small[2], vector.z, real};
    for (int i = 0; i < 6; ++i)
        out[i] = values[i];
}

kernel void reverse_groups(global int *data, local int *scratch) {
    scratch[get_local_id(0)] = data[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    data[get_global_id(0)] = scratch[get_local_size(0) - 1 - get_local_id(0)];
}

kernel void constants(global int *out) {
    out[0] = __spirv_SpecConstant(1, 10);
    out[1] = __spirv_SpecConstant(2, 20L << 32) >> 32;
    out[2] = __spirv_SpecConstant(3, false);
}

kernel void accumulate(int amount) { total += amount; }

kernel void follow(global int *global *where, int value) { **where = value; }
