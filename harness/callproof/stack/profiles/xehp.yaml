# Xe-HP, which was never sold. oneDNN writes machine code for every other GPU that it knows; for
# this one it keeps to OpenCL C, which the software device can run.
based_on: dg2
device_id: 0x0201
ip_version: 0x030c8004
linear_sub_groups: true
