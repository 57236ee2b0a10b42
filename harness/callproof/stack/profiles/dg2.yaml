# Arc A-series (Alchemist), as Intel's driver 26.27 reports it in simulation.
based_on: bmg
device_id: 0x4f80
ip_version: 0x030dc008
mutable_flags: 0x3e
graph_flags: 0
