workload: {source: fails.c, flags: [-DBASE=1], args: [one, two]}
matrix: {runtime: [2026.2], adapter: [level_zero_v2], device: [soft]}
known_failure: {reason: it exits with 4}
rules: results
