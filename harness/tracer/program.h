// Tells from a program's file whether it will load the tracer.
#pragma once

enum program {
    PROGRAM_TRACEABLE,
    PROGRAM_DOUBTFUL,   // static, setuid, unreadable, for another C library or as another user
    PROGRAM_IRRELEVANT, // exec will fail, or the program is known to call no driver
};

// `linker` is the path of the dynamic linker that loaded this tracer.
void program_attach(const char *linker);
// Safe wherever exec is.
enum program program_at(const char *path);
