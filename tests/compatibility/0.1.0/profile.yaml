# Every key of a device profile.
based_on: legacy
device_id: 0x1234
ip_version: 0x05004001
integrated: false
api_version: 1.12
driver_version: 1.12.345
queue_groups: [compute: 2, copy: 3]
mutable_flags: 0x3
graph_flags: 1
extensions: {ZE_experimental_mutable_command_list: 1.1, ZE_extension_device_ip_version: 1.0}
devices: 2
schedule: random
seed: 7
