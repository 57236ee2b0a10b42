# sycl::link of two kernel bundles is a static link.
workload:
  source: sycl_link.cpp
matrix:
  adapter: [level_zero_v1, level_zero_v2]
requires:
  runtime: ">=2026.0"  # the wheel of 2025.3 lacks the libraries of its run-time compiler
rules: all

expect:
  - name: the only module is built by the link, from both bundles
    sequence:
      - {call: +ur-compile, args: {hProgram: $importer}}
      - {call: +ur-compile, args: {hProgram: $exporter}}
      - {call: +ur-link, args: {phPrograms: {unordered: [$importer, $exporter]}}}
      - call: zeModuleCreate
        args: {desc: {pNext: [{stype: ZE_STRUCTURE_TYPE_MODULE_PROGRAM_EXP_DESC, count: 2}]}}
        inside: +ur-link
    exact: true
    never: {call: zeModuleDynamicLink, args: {numModules: {min: 2}}}
