# A link serves each of its devices, and finds unresolved symbols before a kernel is made.
workload:
  run: [python, every_device.py]
  env: {CALLPROOF_DEVICE_COUNT: 2}  # for the software device; other drivers offer what they have
  stdout: linked UR_RESULT_ERROR_PROGRAM_LINK_FAILURE
matrix:
  adapter: [level_zero_v1, level_zero_v2]
rules:
  - all
  - rule: lifetimes
    known_failure:
      when: {runtime: [2025.3, 2026.0, 2026.1, 2026.2]}
      reason: the log of a failed link replaces the build log, which leaks
      finding: lifetimes.leak
      message: ^log#

expect:
  - name: a link builds one module for each device
    inside: {call: urProgramLinkExp, args: {numDevices: $devices}}
    count: {of: zeModuleCreate, is: $devices}

  - name: a dynamic link of the module alone finds what is unresolved
    inside: {call: urProgramLinkExp, result: error}
    sequence:
      - {call: zeModuleCreate, args: {phModule: $module}}
      - call: zeModuleDynamicLink
        args: {phModules: [$module]}
        result: ZE_RESULT_ERROR_MODULE_LINK_FAILURE
