// Records two dependent kernels into a command_graph and replays it three times.
#include <algorithm>
#include <sycl/sycl.hpp>
#include <vector>

int main() {
    constexpr size_t count = 256;
    sycl::queue queue{sycl::property::queue::in_order{}};
    int *data = sycl::malloc_device<int>(count, queue);
    queue.fill(data, 0, count).wait();

    std::vector<int> result(count);
    {
        sycl::ext::oneapi::experimental::command_graph graph{queue};
        graph.begin_recording(queue);
        queue.parallel_for(count, [=](size_t i) { data[i] += 1; });
        queue.parallel_for(count, [=](size_t i) { data[i] *= 3; });
        graph.end_recording();

        auto executable = graph.finalize();
        for (int replay = 0; replay < 3; replay++)
            queue.ext_oneapi_graph(executable);
        queue.copy(data, result.data(), count).wait();
    }
    sycl::free(data, queue);
    return std::count(result.begin(), result.end(), 39) != count;
}
