# Two cards that cannot access each other's memory.
based_on: bmg
devices: 2
peer_access: false
