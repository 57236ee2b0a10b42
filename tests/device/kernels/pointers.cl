#pragma OPENCL EXTENSION __cl_clang_function_pointers : enable

int plus_place(int value) { return value + get_global_id(0); }

// Named so that the alphabet's order is not the module's.
kernel void through(ulong address, global int *data) {
    const size_t i = get_global_id(0);
    data[i] = ((int (*)(int))address)(data[i]);
}

kernel void produce(ulong address, global int *data) { *data = ((int (*)(void))address)(); }
