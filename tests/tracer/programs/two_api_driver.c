// A driver that exports the entry points of both Level Zero and OpenCL, as Intel's does from 26.31.
int zeGetGlobalProcAddrTable(int version, void *table) { return (void)version, (void)table, 0; }
void *clGetExtensionFunctionAddress(const char *name) { return (void)name, (void *)0; }
