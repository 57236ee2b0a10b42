global int counter = 100;

int next(void) { return ++counter; }

kernel void take_here(global int *out) { *out = next(); }
