// Compiles and links a kernel bundle by hand, with a specialisation constant.
#include <sycl/sycl.hpp>

constexpr sycl::specialization_id<int> answer{0};
class Answer;

int main() {
    sycl::queue queue;
    auto input = sycl::get_kernel_bundle<Answer, sycl::bundle_state::input>(queue.get_context());
    input.set_specialization_constant<answer>(42);
    auto executable = sycl::link(sycl::compile(input));

    int *result = sycl::malloc_shared<int>(1, queue);
    *result = 0;
    auto done = queue.submit([&](sycl::handler &handler) {
        handler.use_kernel_bundle(executable);
        handler.single_task<Answer>([=](sycl::kernel_handler kernel) {
            *result = kernel.get_specialization_constant<answer>();
        });
    });
    done.wait();
    bool right = *result == 42;
    sycl::free(result, queue);
    return !right;
}
