// `add` and `multiply` do not commute, so a result tells in which order they ran.

kernel void add(global int *data, int amount) { data[get_global_id(0)] += amount; }

kernel void multiply(global int *data, int factor) { data[get_global_id(0)] *= factor; }
