// Ways to reach memory. Each takes an array to write, one to read, and a number.
// No kernel stores 0xEE in any byte, which is what the test fills its memory with.

#pragma OPENCL EXTENSION cl_intel_subgroups : enable
#pragma OPENCL EXTENSION cl_khr_subgroups : enable

#define KERNEL(name) kernel void name(global int *out, global const int *in, int n)
#define I ((int)get_global_id(0))

typedef struct { char tag; global int *data; short step; int shape[3]; } View;

uint __attribute__((overloadable)) intel_sub_group_block_read(const global uint *);
void __attribute__((overloadable)) intel_sub_group_block_write2(global uint *, uint2);

__attribute__((noinline)) static void put(int *where, int at) { where[at] = 1; }
__attribute__((noinline)) static void put_in(View view, int at) { view.data[at * view.step] = 1; }

KERNEL(plain) { out[I] = in[I] & 1; }
KERNEL(guarded) { if (I < n) out[I] = 1; }
KERNEL(interior) { if (I > 0 && I < n - 1) out[I] = (in[I - 1] + in[I + 1]) & 1; }
KERNEL(strided) { out[3 * I + 1] = 1; }
KERNEL(reversed) { if (I < n) out[n - 1 - I] = 1; }
KERNEL(transposed) { out[I % n * 40 + I / n] = 1; }
KERNEL(rows) { out[get_global_id(1) * (n + get_global_size(0)) + I] = 1; }
KERNEL(triangle) { if (get_global_id(1) < I) out[get_global_id(1) * 300 + I] = 1; }
KERNEL(clamped) { out[clamp(I - 5, 0, n)] = 1; }
KERNEL(narrow) { out[(uchar)(I * 5)] = 1; }
KERNEL(butterfly) { if ((I ^ 4) > I) out[I ^ 4] = 1; }
KERNEL(leaders) { if (get_local_id(0) == 0) out[get_group_id(0)] = 1; }
KERNEL(grid_stride) { for (size_t i = I; i < 9 * n; i += get_global_size(0)) out[i] = 1; }
KERNEL(sequential) { if (I == 0) for (int i = n; i < 100 * n; i += 2) out[i] = 1; }
KERNEL(nested) {
  if (I == 1) for (int y = 0; y < n; y++) for (int x = 0; x < 50; x++) out[y * 64 + x] = 1;
}
KERNEL(halving) { for (int s = n; s > 0; s /= 2) if (I < s) out[s * 2 + I] = 1; }
KERNEL(walking) { for (global int *p = out + I * 8; p != out + I * 8 + n % 7; p++) *p = 1; }
KERNEL(chosen) {
  switch (I % 5) { case 0: out[I] = 1; break; case 3: out[I + 1000] = 1; break; }
}
KERNEL(through_a_call) { put(out, I + n); }
KERNEL(through_a_struct) { View view = {1, out + n, 2, {0}}; put_in(view, I); }
KERNEL(through_an_integer) { *(global short *)(((ulong)out + 6 * I + 1) & ~1ul) = 1; }
KERNEL(through_a_table) {
  global int *parts[3] = {out, out + 1000, out + 2000};
  for (int part = 0; part < n % 4; part++) parts[part][I] = 1;
}
KERNEL(vectors) { vstore4(vload4(I, in) & 1, I, out + 1); }
KERNEL(triples) { vstore3((int3)1, 2 * I, out); }
KERNEL(halves) { vstore_half(1.0f, I, (global half *)out); }
KERNEL(whole_structs) { typedef struct { int a[5]; } Five; ((global Five *)out)[I] = (Five){0}; }
KERNEL(second_result) { frexp((float)I, out + I); }
KERNEL(counted) { atomic_xchg(out + I / 3, 1); }
KERNEL(sub_groups) {
  size_t lanes = get_max_sub_group_size();
  size_t first = 2 * (get_group_id(0) * get_local_size(0) + get_sub_group_id() * lanes);
  out[first + get_sub_group_local_id()] = out[first + lanes + get_sub_group_local_id()] = 1;
}
KERNEL(blocks) {
  size_t first = get_group_id(0) * get_local_size(0) + get_sub_group_id() * get_max_sub_group_size();
  uint read = intel_sub_group_block_read((const global uint *)in + first);
  intel_sub_group_block_write2((global uint *)out + 2 * first, (uint2)(read & 1));
}
KERNEL(staged) {
  local int stage[32];
  stage[get_local_id(0) % 32] = 1;
  barrier(CLK_LOCAL_MEM_FENCE);
  event_t copied = async_work_group_copy(out + 40 * get_group_id(0), stage, 32, 0);
  wait_group_events(1, &copied);
}

// What these write depends on data.
KERNEL(masked) { if (in[I] & 1) out[I] = 1; }
KERNEL(scattered) { out[in[I] & 255] = 1; }
KERNEL(until_odd) { for (int i = I; i < n; i++) { out[i] = 1; if (in[i] & 1) break; } }
KERNEL(sub_group_leaders) { if (get_sub_group_local_id() == 0) out[I] = 1; }
