// What the SYCL runtime itself decides: dependencies, caching, and releases.
#include "../kernels/sycl_kernels.hpp"

#include <callproof.h>

void share_a_buffer(const sycl::context &context, const sycl::device &device) {
    sycl::queue first{context, device, sycl::property::queue::in_order{}};
    sycl::queue second{context, device, sycl::property::queue::in_order{}};
    auto add = build_spirv(context, "../kernels/arithmetic.spv").ext_oneapi_get_kernel("add");
    int value = 0;
    sycl::buffer buffer{&value, sycl::range{1}};
    {
        callproof::region region("one buffer, two queues");
        for (auto queue : {first, first, second})
            queue.submit([&](sycl::handler &handler) {
                handler.set_args(sycl::accessor{buffer, handler}, 1);
                handler.single_task(add);
            });
    }
    verify(sycl::host_accessor{buffer}[0], 3);
}

void fetch_a_kernel_twice(sycl::queue &queue) {
    auto source = sycl_source(queue.get_context(), "KERNEL void count(int *calls) { ++*calls; }");
    auto bundle = syclex::build(source);
    int *calls = sycl::malloc_shared<int>(1, queue);
    *calls = 0;
    {
        callproof::region region("one kernel, fetched twice");
        for (int round = 0; round < 2; ++round)
            launch(queue, bundle.ext_oneapi_get_kernel("count"), calls).wait();
    }
    verify(*calls, 2);
    sycl::free(calls, queue);
}

void leave_without_waiting(const sycl::context &context, const sycl::device &device) {
    callproof::region region("no wait");
    sycl::queue queue{context, device};
    auto source = sycl_source(context, "KERNEL void nothing() {}");
    launch(queue, syclex::build(source).ext_oneapi_get_kernel("nothing"));
}

int main() {
    sycl::device device;
    sycl::context context{device};
    sycl::queue queue{context, device};
    share_a_buffer(context, device);
    fetch_a_kernel_twice(queue);
    leave_without_waiting(context, device);
}
