typedef struct { int count; ulong data; } View; // this compiler allows no pointer in it

kernel void produce(global int *out) { out[get_global_id(0)] = 7; }
kernel void consume(global int *out, global const int *in) { out[get_global_id(0)] = in[get_global_id(0)]; }
kernel void produce_in(View view) {
  if (get_global_id(0) < view.count) ((global int *)view.data)[get_global_id(0)] = 7;
}
kernel void every_other(global int *out, int first) { out[2 * get_global_id(0) + first] = 7; }
kernel void backwards(global int *end) { end[-1 - (long)get_global_id(0)] = 7; }
kernel void scatter(global int *out, global const int *where) { out[where[get_global_id(0)] & 7] = 7; }
kernel void count(global int *total) { atomic_inc(total); }
kernel void follow(global ulong *table) { *(global int *)table[0] = 7; }
