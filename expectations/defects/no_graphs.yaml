# A driver that predates graphs.
based_on: bmg
extensions:
  ZE_experimental_global_offset: 1.0
  ZE_experimental_immediate_command_list_append: 1.0
  ZE_extension_device_ip_version: 1.0
  ZE_intel_get_driver_version_string: 1.0
  ZEX_counter_based_event: 1.0
