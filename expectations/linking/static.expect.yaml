# Compiling only keeps the SPIR-V. Linking hands all of it to the driver, as one module.
workload:
  run: [python, static.py]
matrix:
  adapter: [level_zero_v1, level_zero_v2]
rules: all

expect:
  - name: no module is built before the link
    inside: {call: [urProgramCreateWithIL, +ur-compile]}
    never: zeModuleCreate

  - name: a link builds one module for its one device
    inside: +ur-link
    count: {of: zeModuleCreate, is: 1}

  - name: one input is an ordinary module
    region: one input
    sequence:
      - {call: urProgramCreateWithIL, args: {pIL: $spirv}}
      - {call: zeModuleCreate, args: {desc: {pInputModule: $spirv, pNext: []}}}

  - name: two inputs go in one program descriptor
    region: two inputs
    sequence:
      - {call: urProgramCreateWithIL, args: {pIL: $importer}}
      - {call: urProgramCreateWithIL, args: {pIL: $exporter}}
      - call: zeModuleCreate
        args:
          desc:
            pNext:
              - stype: ZE_STRUCTURE_TYPE_MODULE_PROGRAM_EXP_DESC
                count: 2
                pInputModules: [$importer, $exporter]

  - name: modules are not linked with each other
    never: {call: zeModuleDynamicLink, args: {numModules: {min: 2}}}
