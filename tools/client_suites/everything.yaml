# A device for which the clients skip as few tests as can be.
based_on: bmg
tiles: 2
hierarchy: composite
system_memory: true
