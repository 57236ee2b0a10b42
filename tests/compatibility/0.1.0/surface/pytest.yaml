ini:
- callproof_adapter (string)
- callproof_device (string)
- callproof_keep (string)
- callproof_opencl_device (string)
- callproof_runtime (args)
- callproof_ur_header (string)
options:
- --callproof-adapter=
- --callproof-device=
- --callproof-fail-on-skip
- --callproof-keep=
- --callproof-mutate
- --callproof-opencl-device=
- --callproof-runtime=
- --callproof-update-baselines
- --callproof-ur-header=
