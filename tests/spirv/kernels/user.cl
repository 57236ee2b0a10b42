void put(global int *data, size_t at);

kernel void fill(global int *data) { put(data, get_global_id(0)); }
