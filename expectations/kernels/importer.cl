// Cannot run until it is linked with exporter.cl.

int square(int value);

kernel void square_each(global int *data) {
  size_t i = get_global_id(0);
  data[i] = square(data[i]);
}
