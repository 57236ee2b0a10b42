# A device is not given memory that it cannot access.
workload:
  run: [python, unmap_without_peer_access.py]
  env: {CALLPROOF_DEVICE_PEER_ACCESS: "0", CALLPROOF_DEVICE_COUNT: "2"}
matrix:
  adapter: [level_zero_v2]
requires:
  device: soft  # it has a second device on request
rules:
  - rule: ownership
    known_failure:
      when: {runtime: [2025.3, 2026.0, 2026.1, 2026.2]}
      reason: the unmap puts the buffer on the context's first device, and copies to it from its own
      finding: ownership.peer-denied
x-fuzz:
  symptoms: [ownership.peer-denied]
  features: [map, no-peer-access]
