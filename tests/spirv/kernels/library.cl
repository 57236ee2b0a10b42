void put(global int *data, size_t at) { data[at] = 1; }
