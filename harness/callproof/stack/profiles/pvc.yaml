# Data Center GPU Max (Ponte Vecchio), as Intel's driver 26.27 reports it in simulation.
based_on: bmg
device_id: 0x0bd5
ip_version: 0x030f0007
queue_groups: [compute: 1, copy: 1, copy: 8]
graph_flags: 0
images: false
# The simulation has one tile. The card's two show once ZE_FLAT_DEVICE_HIERARCHY is set.
tiles: 2
hierarchy: none
