// Runs the tracer's rare and heavy work where the workload cannot notice it: on a stack of its
// own, since the caller's may be a coroutine's few KiB, and without cancellation points.
#pragma once

void aside(void (*work)(void *subject), void *subject);
