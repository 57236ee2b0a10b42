# The rules that the clients' tests are held to, and the findings that are their own defects.
rules: all
suppress:
  - rule: memory.freed-in-use
    where: {call: urUSMFree, caller: "oneapi::mkl::vm::detail::UsmWrapperToGpu::*"}
    reason: oneMKL's vector math frees its copy of an input in host USM under the kernel
  - rule: memory.race
    where: {call: zeCommandListAppendMemoryCopy, caller: "oneapi::mkl::vm::detail::UsmWrapperToGpu::*"}
    reason: and it makes that copy without waiting for the input's producer
  - rule: memory.out-of-bounds
    where: {caller: chi_square_gauss_post_process}
    reason: oneMKL rounds the count of chi-square numbers up to a multiple of four
