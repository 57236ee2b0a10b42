"""Takes the backtraces of a workload's threads from outside: at a hang, and after a crash.

`watch` decides when. `live` reads running processes, `core_file` and `kernel_log` dead ones.
`unwinding` walks a stack in a `process_memory`, and `python` adds the interpreter's frames.
"""
