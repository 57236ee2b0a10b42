// Buffers, accessors, local memory and a reduction. The runtime infers every dependency.
#include <numeric>
#include <sycl/sycl.hpp>
#include <vector>

int main() {
    constexpr size_t count = 1024, group = 64;
    std::vector<int> values(count), mirrored(count);
    std::iota(values.begin(), values.end(), 0);
    int total = 0;
    {
        sycl::queue queue;
        sycl::buffer input{values}, output{mirrored};
        sycl::buffer<int> sum{&total, 1};
        queue.submit([&](sycl::handler &handler) {
            sycl::accessor from{input, handler, sycl::read_only};
            sycl::accessor to{output, handler, sycl::write_only, sycl::no_init};
            sycl::local_accessor<int> tile{group, handler};
            handler.parallel_for(sycl::nd_range<1>{count, group}, [=](sycl::nd_item<1> item) {
                tile[item.get_local_id(0)] = from[item.get_global_id()];
                sycl::group_barrier(item.get_group());
                to[item.get_global_id()] = tile[group - 1 - item.get_local_id(0)];
            });
        });
        queue.submit([&](sycl::handler &handler) {
            sycl::accessor from{output, handler, sycl::read_only};
            handler.parallel_for(count, sycl::reduction(sum, handler, sycl::plus<>()),
                                 [=](sycl::id<1> i, auto &partial) { partial += from[i]; });
        });
    }
    for (size_t i = 0; i < count; i++)
        if (mirrored[i] != values[i ^ (group - 1)])
            return 1;
    return total != count * (count - 1) / 2;
}
