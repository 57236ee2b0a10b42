// Device, shared and host memory across two out-of-order queues, joined by events and a host task.
#include <sycl/sycl.hpp>

int main() {
    constexpr size_t count = 4096;
    sycl::queue first, second{first.get_context(), first.get_device()};
    int *device = sycl::malloc_device<int>(count, first);
    int *shared = sycl::malloc_shared<int>(count, first);
    int *host = sycl::malloc_host<int>(count, first);

    auto filled = first.fill(device, 5, count);
    auto added = second.parallel_for(count, filled, [=](size_t i) { shared[i] = device[i] + i; });
    auto copied = first.copy(shared, host, count, added);
    size_t right = 0;
    auto checked = second.submit([&](sycl::handler &handler) {
        handler.depends_on(copied);
        handler.host_task([&] {
            for (size_t i = 0; i < count; i++)
                right += host[i] == int(5 + i);
        });
    });
    checked.wait();

    for (int *memory : {device, shared, host})
        sycl::free(memory, first);
    return right != count;
}
