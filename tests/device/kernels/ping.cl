global int pings = 0;
int pong(void);

int ping(void) { return ++pings; }

kernel void call_pong(global int *out) { *out = pong(); }
