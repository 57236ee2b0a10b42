// Notes the variables that steer the stack, which the workload may have changed since its start.
#pragma once

void environment_attach(void);
// `variables` is an `environ` of the workload, or null. The first one counts.
void environment_watch(char **const *variables);
void environment_note(void);
