// A kernel, and then a kernel or a copy that reads its result without depending on it.
#include <string_view>
#include <sycl/sycl.hpp>

int main(int, char **argv) {
    constexpr size_t count = 1 << 16;
    sycl::queue queue;
    int *source = sycl::malloc_shared<int>(count, queue);
    int *target = sycl::malloc_shared<int>(count, queue);
    queue.fill(source, 0, count).wait();
    queue.parallel_for(count, [=](sycl::id<1> i) { source[i] = 7; });
    if (std::string_view(argv[1]) == "copy")
        queue.copy(source, target, count);
    else
        queue.parallel_for(count, [=](sycl::id<1> i) { target[i] = source[i]; });
    queue.wait();
    const bool right = target[count - 1] == 7;
    sycl::free(source, queue);
    sycl::free(target, queue);
    return !right;
}
