# A map on an integrated device leaves no driver event behind.
workload:
  run: [python, integrated_map.py]
  env: {CALLPROOF_DEVICE_INTEGRATED: "1"}
matrix:
  adapter: [level_zero_v1]
requires:
  device: [soft, intel-sim]  # these are integrated here
rules:
  - rule: lifetimes
    known_failure:
      when: {runtime: [2025.3, 2026.0, 2026.1, 2026.2]}
      reason: the map and the unmap each make an event that no list holds
      finding: lifetimes.leak
x-fuzz:
  symptoms: [lifetimes.leak]
  features: [map]
