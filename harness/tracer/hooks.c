// The part of the tracer that the workload can see. The rest lives in a link namespace of its
// own, and replaces this function when the library is loaded. It is weak, so that the compiler
// cannot assume that the body here is the one that runs.
__attribute__((visibility("default"), weak)) void callproof_mark_region(const char *name,
                                                                        int begins) {
    (void)name, (void)begins;
}
