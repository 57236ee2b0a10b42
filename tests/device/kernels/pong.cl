global int pongs = 0;
int ping(void);

int pong(void) { return ++pongs; }

kernel void call_ping(global int *out) { *out = ping(); }
