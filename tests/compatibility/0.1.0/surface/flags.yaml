callproof: [--help, --version, -h]
callproof check: [--help, --html=, --json, --rules=, -h]
callproof diff: [--api=, --exact, --help, --html=, --ignore=, --json, -h]
callproof doctor: [--help, -h]
callproof export: [--format=, --format=jsonl, --format=perfetto, --help, --output=, -h, -o=]
callproof record: [--adapter=, --adapter=level_zero_v1, --adapter=level_zero_v2, --adapter=opencl,
  --anonymous, --device=, --help, --max-size=, --only=, --opencl-device=, --output=, --runtime=,
  --skip=, --timeout=, --ur-header=, -h, -o=]
callproof run: [--adapter=, --adapter=level_zero_v1, --adapter=level_zero_v2, --adapter=opencl,
  --against=, --device=, --fail-on-skip, --help, --html=, --json, --keep=, --mutate, --opencl-device=,
  --runtime=, --save=, --update-baselines, --ur-header=, -h]
callproof runtimes: [--help, -h]
callproof runtimes add: [--help, -h]
callproof runtimes path: [--help, -h]
callproof runtimes remove: [--help, -h]
callproof show: [--api=, --calls=, --failed, --help, --json, --no-fold, --object=, --raw, --region=,
  --since=, --summary, --thread=, --until=, --verbose, --where=, -h, -v]
callproof why: [--help, -h]
