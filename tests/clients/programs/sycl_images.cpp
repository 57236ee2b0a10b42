// One kernel writes an image, and another reads it between its texels through a sampler.
#include <sycl/sycl.hpp>

int main() {
    constexpr int side = 4;
    sycl::queue queue;
    sycl::float4 found{};
    {
        sycl::image<2> image{sycl::image_channel_order::rgba, sycl::image_channel_type::fp32,
                             sycl::range<2>{side, side}};
        sycl::buffer<sycl::float4> out{&found, 1};
        queue.submit([&](sycl::handler &handler) {
            auto texels = image.get_access<sycl::float4, sycl::access::mode::write>(handler);
            handler.parallel_for(sycl::range<2>{side, side}, [=](sycl::item<2> at) {
                texels.write(sycl::int2(at[0], at[1]), sycl::float4(at[0], at[1], 7, 1));
            });
        });
        sycl::sampler linear{sycl::coordinate_normalization_mode::unnormalized,
                             sycl::addressing_mode::clamp_to_edge, sycl::filtering_mode::linear};
        queue.submit([&](sycl::handler &handler) {
            auto texels = image.get_access<sycl::float4, sycl::access::mode::read>(handler);
            sycl::accessor result{out, handler, sycl::write_only};
            handler.single_task([=] { result[0] = texels.read(sycl::float2(1, 3), linear); });
        });
    }
    return !(found.x() == 0.5f && found.y() == 2.5f && found.z() == 7);
}
