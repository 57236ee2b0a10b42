# Released events are reused: v1 resets them, and v2 makes 64 at a time and signals them again.
workload:
  run: [python, reuse.py]
  env: {UR_L0_DISABLE_EVENTS_CACHING: $uncached}
matrix:
  cache:
    - {name: level_zero_v1, adapter: level_zero_v1, uncached: null, least: 1, most: 9}
    - {name: level_zero_v1 uncached, adapter: level_zero_v1, uncached: 1, least: 256, most: 256}
    - {name: level_zero_v2, adapter: level_zero_v2, uncached: null, least: 64, most: 64}
rules: all

expect:
  - name: 256 UR events take few driver events, unless the cache is off
    count:
      of: {call: [zeEventCreate, zeEventCounterBasedCreate, zexCounterBasedEventCreate*]}
      is: {min: $least, max: $most}
