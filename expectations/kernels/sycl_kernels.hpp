// Kernels for SYCL programs that an ordinary C++ compiler builds: they are made at run time,
// through the sycl_ext_oneapi_kernel_compiler extension.
#pragma once

#include <sycl/sycl.hpp>

#include <cstdlib>
#include <fstream>
#include <iostream>
#include <iterator>

namespace syclex = sycl::ext::oneapi::experimental;

// `path` is relative to the folder that the program runs in: that of its expectation file.
inline auto build_spirv(const sycl::context &context, const char *path) {
    std::ifstream file(path, std::ios::binary);
    std::vector<std::byte> spirv;
    for (std::istreambuf_iterator<char> byte(file), end; byte != end; ++byte)
        spirv.push_back(static_cast<std::byte>(*byte));
    auto source =
        syclex::create_kernel_bundle_from_source(context, syclex::source_language::spirv, spirv);
    return syclex::build(source);
}

// KERNEL stands for the single_task_kernel property, whose header takes seconds to compile.
inline auto sycl_source(const sycl::context &context, const std::string &code) {
    const std::string kernel_macro = R"(
        #define KERNEL extern "C" SYCL_EXTERNAL \
            [[__sycl_detail__::add_ir_attributes_function("sycl-single-task-kernel", 0)]]
    )";
    return syclex::create_kernel_bundle_from_source(context, syclex::source_language::sycl,
                                                    kernel_macro + code);
}

template <typename... Arguments>
sycl::event launch(sycl::queue &queue, const sycl::kernel &kernel, Arguments... arguments) {
    return queue.submit([&](sycl::handler &handler) {
        handler.set_args(arguments...);
        handler.single_task(kernel);
    });
}

// Fails the workload on a wrong result. A driver that executes nothing has no results.
inline void verify(int actual, int expected) {
    const char *executes = std::getenv("CALLPROOF_EXECUTES");
    if (actual == expected || (executes && *executes == '0'))
        return;
    std::cerr << "the device computed " << actual << ", not " << expected << '\n';
    std::exit(EXIT_FAILURE);
}
