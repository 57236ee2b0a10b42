# Tiger Lake graphics, as Intel's driver 22.43 reports it in simulation.
# It has no graphs, counter-based events, mutable lists or copy engines.
device_id: 0xff20
ip_version: 0
integrated: true
system_memory: false
api_version: 1.3
driver_version: 1.3.24595
queue_groups: [compute: 1]
mutable_flags: 0
graph_flags: 0
extensions:
  ZE_experimental_global_offset: 1.0
  ZE_experimental_module_program: 1.0
  ZE_experimental_power_saving_hint: 1.0
  ZE_experimental_relaxed_allocation_limits: 1.0
  ZE_experimental_scheduling_hints: 1.0
  ZE_extension_cache_reservation: 1.0
  ZE_extension_device_memory_properties: 1.0
  ZE_extension_float_atomics: 1.0
  ZE_extension_memory_compression_hints: 1.0
  ZE_extension_memory_free_policies: 1.0
  ZE_extension_pci_properties: 1.0
  ZE_extension_raytracing: 1.0
