// Starts a program with no environment but the variables that it is given, in one of libc's ways.
// Usage: starts WAY [NAME=VALUE...] PROGRAM [ARGUMENT...]
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int count, char **arguments) {
    const char *way = arguments[1];
    char **command = arguments + 2, line[4096] = "";
    clearenv();
    for (; strchr(*command, '='); command++)
        putenv(*command);
    for (char **word = command; *word; word++)
        strcat(strcat(line, *word), " ");

    if (execv("/no/such/program", command) != -1 || errno != ENOENT)
        return 99;
    if (!strcmp(way, "system"))
        return system(line) != 0;
    if (!strcmp(way, "popen"))
        return pclose(popen(line, "w")) != 0;
    pid_t child;
    if (!strcmp(way, "posix_spawn")) {
        posix_spawn(&child, *command, NULL, NULL, command, environ);
    } else if (!(child = vfork())) {
        if (!strcmp(way, "fexecve"))
            fexecve(open(*command, O_RDONLY), command, environ);
        else
            execvp(*command, command);
        _exit(98);
    }
    int status;
    waitpid(child, &status, 0);
    return status != 0;
}
