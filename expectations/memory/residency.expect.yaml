# Device memory is made resident when it is allocated. On v1, UR_L0_USM_RESIDENT picks the kinds.
workload:
  run: [python, residency.py]
  env: {UR_L0_USM_RESIDENT: $setting}
matrix:
  resident:
    - {name: level_zero_v2, adapter: level_zero_v2, setting: null, on_device: 1, shared: 0, host: 0}
    - {name: level_zero_v1, adapter: level_zero_v1, setting: null, on_device: 1, shared: 0, host: 0}
    - {name: v1 shared, adapter: level_zero_v1, setting: "0x010", on_device: 0, shared: 1, host: 0}
    - {name: v1 host, adapter: level_zero_v1, setting: "0x100", on_device: 0, shared: 0, host: 1}
rules: all

expect:
  - name: only the chosen kind of memory is made resident
    expect:
      - inside: urUSMDeviceAlloc
        count: {of: &request {call: zeContextMakeMemoryResident, result: any}, is: $on_device}
      - inside: urUSMSharedAlloc
        count: {of: *request, is: $shared}
      - inside: urUSMHostAlloc
        count: {of: *request, is: $host}
