// Waits for a kernel that needs a buffer which the host still holds.
#include <sycl/sycl.hpp>

template <typename T> struct Scale {
    T *data;
    void operator()(sycl::id<1> i) const { data[i] *= 2; }
};

int main() {
    sycl::queue queue;
    float *data = sycl::malloc_shared<float>(4099, queue);
    queue.parallel_for<class Named>(64, [=](sycl::id<1> i) { data[i] = 1; }).wait();
    queue.parallel_for(4099, [=](sycl::id<1> i) { data[i] = 2; }).wait();
    queue.parallel_for(64, Scale<float>{data}).wait();

    sycl::buffer<int> buffer{sycl::range<1>(1)};
    sycl::host_accessor held(buffer);
    queue.submit([&](sycl::handler &handler) {
        sycl::accessor number(buffer, handler);
        handler.single_task([=] { number[0] = 1; });
    });
    queue.wait(); // hangs
}
