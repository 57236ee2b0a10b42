// The folder that this process records into: the recorder's own or, on another host that shares the
// disk, one for that host.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum { DEPARTURES = 512 };

// An exec whose program may not load the tracer. A tracer that does start takes it back.
struct departure {
    _Atomic uint32_t pid; // 0 if vacant
    uint32_t nested;      // the program records into another spool
    char program[56];
};

// What the processes of one host share, beside the plan. trace/roster.py writes and reads it.
struct roster {
    char host[72];
    char boot[40];
    uint32_t spares_disk;       // the spool takes no more than it leaves free
    _Atomic uint32_t first_pid; // of the first process that loaded the tracer
    _Atomic uint32_t unwatched; // a process could not tell of its execs
    uint32_t padding;
    struct departure departures[DEPARTURES];
};

extern struct roster *roster;

// `named` is the recorder's folder. It has another name in each run.
bool folder_attach(const char *named);
// Maps a whole file of the folder, or returns null. The file is locked for as long as it is mapped,
// which tells the recorder that some process may still write.
void *folder_map(const char *name);
// The path of a file in the folder, or false if it does not fit into PATH_MAX.
bool spool_path(char *path, const char *name);
