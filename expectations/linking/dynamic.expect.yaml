# A dynamic link joins modules that were built apart, and builds nothing itself.
workload:
  run: [python, dynamic.py]
matrix:
  adapter: [level_zero_v1, level_zero_v2]
requires:
  runtime: ">=2026.0"
rules: all

expect:
  - name: one driver call links the modules built earlier
    sequence:
      - {call: zeModuleCreate, args: {phModule: $importer}, inside: +ur-build}
      - {call: zeModuleCreate, args: {phModule: $exporter}, inside: +ur-build}
      - call: zeModuleDynamicLink
        args: {phModules: [$importer, $exporter]}
        inside: urProgramDynamicLinkExp
    exact: true
