extern global int counter;
int twice_next(void);

kernel void take(global int *out) {
    out[0] = twice_next();
    out[1] = counter;
}
