kernel void brighten(read_only image2d_t from, write_only image2d_t to, int by) {
    const int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagei(to, at, read_imagei(from, at) + by);
}

kernel void sample(read_only image1d_t line, sampler_t sampler, float x, global float *out) {
    *out = read_imagef(line, sampler, x).x;
}

kernel void first_texel(read_only image2d_t image, global float4 *out) {
    *out = read_imagef(image, (int2)(0, 0));
}

#define LAST_OF(name, type, ...)                                                                   \
    kernel void name(read_only type image, global int *out) {                                      \
        *out = read_imagei(image, __VA_ARGS__).x;                                                  \
    }

LAST_OF(last_1d, image1d_t, 2)
LAST_OF(last_buffer, image1d_buffer_t, 2)
LAST_OF(last_1darray, image1d_array_t, (int2)(2, 4))
LAST_OF(last_2darray, image2d_array_t, (int4)(2, 1, 4, 0))
LAST_OF(last_3d, image3d_t, (int4)(2, 1, 3, 0))
