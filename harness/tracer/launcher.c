// The `callproof` command. Python ignores SIGPIPE and SIGXFSZ as it starts, and forgets whether
// they were ignored before, which the workload must inherit. So this looks first, and then becomes
// the script beside it. recorder/inherited.py reads the variable.
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define SCRIPT "-python"

static unsigned bit_if_ignored(int number) {
    struct sigaction action;
    sigaction(number, NULL, &action);
    return action.sa_handler == SIG_IGN ? 1u << (number - 1) : 0;
}

int main(int count, char **arguments) {
    (void)count;
    char mask[16], self[PATH_MAX], script[PATH_MAX + sizeof SCRIPT] = "callproof" SCRIPT;
    snprintf(mask, sizeof mask, "%u", bit_if_ignored(SIGPIPE) | bit_if_ignored(SIGXFSZ));
    setenv("CALLPROOF_IGNORED_SIGNALS", mask, 1);
    if (realpath("/proc/self/exe", self))
        snprintf(script, sizeof script, "%s" SCRIPT, self);
    execvp(script, arguments);
    fputs("callproof: cannot start ", stderr);
    perror(script);
    fputs("  Reinstall callproof, or use `python -m callproof`.\n", stderr);
    return 2;
}
