capture: [capture.empty, capture.escaped-command, capture.flush, capture.host-wait, capture.interrupted,
  capture.never-ended, capture.poll, capture.unjoined-fork]
command-lists: [command-lists.append-to-closed, command-lists.destroyed-while-running, command-lists.double-close,
  command-lists.kernel-on-copy-list, command-lists.reset-while-running, command-lists.resubmitted-while-running,
  command-lists.submit-open, command-lists.updated-while-running, command-lists.wrong-target]
events: [events.command-buffer-race, events.counter-misuse, events.destroyed-while-pending,
  events.never-signalled, events.reset-while-pending, events.reused-while-pending, events.shared-slot,
  events.stale-signal, events.wait-cycle]
lifetimes: [lifetimes.alive-at-exit, lifetimes.destroyed-in-use, lifetimes.double-release, lifetimes.leak,
  lifetimes.outlived-context, lifetimes.use-after-release]
memory: [memory.bad-free, memory.freed-in-use, memory.out-of-bounds, memory.overlapping-copy,
  memory.race, memory.use-after-free]
results: [results.swallowed]
waits: [waits.never-submitted, waits.not-enforced, waits.returned-early]
