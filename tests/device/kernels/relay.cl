int next(void);

int twice_next(void) { return 2 * next(); }
