# The rules that the clients' tests are held to, and the findings that are their own defects.
rules: all
suppress:
  - rule: memory.freed-in-use
    where: {call: urUSMFree, caller: "oneapi::mkl::vm::detail::UsmWrapperToGpu::*"}
    reason: oneMKL's vector math frees its copy of an input in host USM under the kernel
  - rule: memory.race
    where: {call: zeCommandListAppendMemoryCopy, caller: "oneapi::mkl::vm::detail::UsmWrapperToGpu::*"}
    reason: and it makes that copy without waiting for the input's producer
