// Records a command_graph through the driver's own capture, and replays it twice.
#include "../kernels/sycl_kernels.hpp"

auto native_graph(const sycl::queue &queue) try {
    return syclex::command_graph{queue, {syclex::property::graph::enable_native_recording{}}};
} catch (const sycl::exception &error) {
    if (error.code() != sycl::errc::invalid)
        throw;
    std::cerr << error.what() << '\n';
    std::exit(77); // skipped: a driver may offer graphs, and its device not
}

int main() {
    sycl::queue queue{sycl::property::queue::in_order{}};
    auto graph = native_graph(queue);
    auto kernels = build_spirv(queue.get_context(), "../kernels/arithmetic.spv");
    int *value = sycl::malloc_shared<int>(1, queue);
    const int one = 1;
    queue.memcpy(value, &one, sizeof one);

    graph.begin_recording(queue);
    launch(queue, kernels.ext_oneapi_get_kernel("add"), value, 2);
    launch(queue, kernels.ext_oneapi_get_kernel("multiply"), value, 10);
    graph.end_recording();
    queue.wait();
    verify(*value, 1);

    auto executable = graph.finalize();
    queue.ext_oneapi_graph(executable);
    queue.ext_oneapi_graph(executable);
    queue.wait();
    verify(*value, ((1 + 2) * 10 + 2) * 10);
    sycl::free(value, queue);
}
