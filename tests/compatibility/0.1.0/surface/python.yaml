CallproofError:
- cause
- remedy
Trace:
- __getitem__
- __iter__
- __len__
- calls(pattern=None)
- open(path)
- path
- stack
- status
- stderr
- stdout
- timed_out
- warnings
a binary in args:
- digest
- size
a call:
- api
- args
- end
- failed
- function
- id
- inputs
- known
- name
- parent
- pid
- process
- result
- start
- thread
- tid
a call's args:
- __getitem__
- __iter__
- __len__
- get(key, default=None)
- items()
- keys()
- values()
a call's result:
- value
a handle in args:
- type
callproof:
- CallproofError(cause, remedy='')
- Trace(path, stdout='', stderr='')
- check(trace, *expectations, rules=())
- diff(a, b, *, exact=False, ignore=(), api=())
- record(cmd, output=None, *, runtime=None, device='auto', adapter=None, opencl_device=None, env=None, cwd=None, timeout=None, only=(), skip=(), ur_header=None)
- region(name)
callproof.api.kit:
- Array(address, count)
- CallFailed(function, result, outputs)
- Local(size)
- UrDevice()
- ZeDevice()
- cl
- int32(value)
- ur
- verify(actual, expected)
- ze
check():
- __bool__
- checks
- findings
- passed
check().checks[0]:
- findings
- name
- reason
- source
- status
- stretches
- variant
check().findings[0]:
- calls
- check
- details
- evidence
- message
- severity
- source
check().findings[0].evidence[0]:
- call
- note
check().findings[0].source:
- column
- line
- path
- text
diff():
- __bool__
- changes
- context
diff().changes[0]:
- after
- before
- count
- edits
- function
- heading
- total
diff().changes[0].edits[0]:
- after
- before
- function
- kind
- times
- values
diff().context[0]:
- after
- before
- name
flags in args:
- value
kit.Array:
- __index__
- address
- count
- part(start, count)
- read()
- size
- write(values)
kit.CallFailed:
- outputs
- result
kit.Local:
- size
kit.UrDevice:
- __enter__
- adapter
- arguments(*arguments)
- build(spirv, options='')
- close()
- compile(spirv, options='')
- context
- copy(queue, target, source, *, waits=(), event=False, blocking=False)
- device_array(count)
- devices
- fill(queue, array, value, *, waits=(), event=False)
- handle
- host_array(count)
- info(name)
- kernel(program, name)
- launch(queue, kernel, size, *arguments, group=None, waits=(), event=False)
- link(*programs, options='')
- platform
- program(spirv)
- queue(*flags)
- read(queue, array)
- release(*objects)
- set_arguments(kernel, *arguments)
- shared_array(count)
kit.ZeDevice:
- FOREVER
- __enter__
- build(spirv, options='')
- close()
- context
- copy(commands, target, source, *, waits=(), signal=None)
- counter_event(*flags)
- device_array(count)
- devices
- driver
- events(count)
- fill(commands, array, value, *, waits=(), signal=None)
- handle
- host_array(count)
- immediate_list(*flags, ordinal=0)
- kernel(module, name)
- launch(commands, kernel, size, *arguments, group=1, waits=(), signal=None)
- queue(*flags, ordinal=0)
- regular_list(*flags, ordinal=0)
- release(*objects)
- shared_array(count)
kit.ZeDevice.context:
- type
kit.cl:
- api
- by_name(name)
- name
- platform
- release(*handles)
- soname
kit.ur:
- api
- by_name(name)
- name
- release(*handles)
- soname
kit.ze:
- api
- by_name(name)
- driver
- name
- release(*handles)
- soname
the fixture:
- assert_same(a, b, **options)
- check(trace, *expectations, rules=())
- close()
- record(workload, *args, exit=0, timeout=300.0, runtime=None, device=None, adapter=None, env=None, cwd=None, only=(), skip=())
