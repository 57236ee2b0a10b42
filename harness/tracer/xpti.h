// UR calls cross no library boundary, so they are taken from what its tracing layer tells XPTI.
#pragma once

// What to put in the place of the export `name` of XPTI's dispatcher; `real` if nothing.
void *xpti_intercept(const char *name, void *real);
