// Compiles two kernel bundles, links them with sycl::link, and runs the result.
#include "../kernels/sycl_kernels.hpp"

constexpr auto importer = R"(
    SYCL_EXTERNAL int square(int value);
    KERNEL void square_in_place(int *value) { *value = square(*value); }
)";
constexpr auto exporter = "SYCL_EXTERNAL int square(int value) { return value * value; }";

auto compile(const sycl::context &context, const char *code) {
    auto source = sycl_source(context, code);
    syclex::build_options options{"-fsycl-allow-device-image-dependencies"};
    return syclex::compile(source, syclex::properties{options});
}

int main() {
    sycl::queue queue;
    auto context = queue.get_context();
    // The linked bundle loses its kernels' names if the objects are destroyed first.
    std::vector objects{compile(context, importer), compile(context, exporter)};
    auto linked = sycl::link(objects);

    int *value = sycl::malloc_shared<int>(1, queue);
    *value = 7;
    launch(queue, linked.ext_oneapi_get_kernel("square_in_place"), value).wait();
    verify(*value, 49);
    sycl::free(value, queue);
}
