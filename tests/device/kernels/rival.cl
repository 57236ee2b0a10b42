global int counter = 0;

int next(void) { return -1; }
