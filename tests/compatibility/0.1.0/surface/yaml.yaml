choices: ['False', 'True', 'false', level_zero_v1, level_zero_v2, opencl, 'true']
keys: [adapter, after, all, any_of, any_order, args, at, baseline, before, between, call, count,
  device, driver, env, every, exact, executes, exit, expect, extension, flags, given, has, inside,
  is, known_failure, len, matches, matrix, max, min, name, never, not, of, one_of, optional,
  per, reason, region, repeat, requires, result, rule, rules, run, runtime, sequence, source,
  stderr, stdout, steps, suppress, thread, timeout, unordered, when, where, workload]
