# Core Ultra graphics (Meteor Lake), as Intel's driver 26.27 reports it in simulation.
based_on: bmg
device_id: 0x7d40
ip_version: 0x03118004
integrated: true
queue_groups: [compute: 1, compute: 1, copy: 1]
mutable_flags: 0x3e
graph_flags: 0
