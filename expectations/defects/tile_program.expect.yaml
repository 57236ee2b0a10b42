# A program that is built for a tile runs on that tile.
workload:
  run: [python, tile_program.py]
  env: {CALLPROOF_DEVICE_TILES: 2}
matrix:
  adapter: [level_zero_v2]
known_failure:
  when: {runtime: [2025.3, 2026.0, 2026.1, 2026.2]}
  reason: the adapter looks for the kernel under the tile's card
  finding: exit
  message: INVALID_DEVICE
rules: [ownership]
