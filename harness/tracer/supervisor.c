// The workload's parent, and that of every orphan among its descendants, so that none gets out of
// sight. It is a process of its own because the recorder may share one with other recordings, and
// may be killed. recorder/supervisor.py starts it and has the other end of the socket.
//
// Usage: supervisor SOCKET TIED IGNORED PROGRAM [ARGUMENT...]
// TIED is 1 if the workload is to end with the recorder. IGNORED is a mask of signals.
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum report { STARTED, FAILED, ENDED, INTERRUPTED };
// Any other request is a signal for the workload.
enum request { RELEASE = 0, KILL_ALL = SIGKILL };

static int recorder;
static pid_t parent;
static pid_t workload; // 0 once it has ended
static bool killing;
// What the whole process group got, as from the keyboard. The workload has it already.
static bool broadcast[NSIG];

static void report(enum report kind, int value) {
    send(recorder, (int32_t[]){kind, value}, 2 * sizeof(int32_t), MSG_NOSIGNAL);
}

// Not execvp, which would hand a damaged or foreign binary to the shell.
static int exec_on_path(char **command) {
    if (!**command || strchr(*command, '/')) {
        execv(*command, command);
        return errno;
    }
    int error = ENOENT;
    char *folders = strdupa(getenv("PATH") ?: "/bin:/usr/bin"), path[PATH_MAX];
    for (char *folder; (folder = strsep(&folders, ":"));) {
        snprintf(path, sizeof path, "%s/%s", *folder ? folder : ".", *command);
        execv(path, command);
        if (error == ENOENT && errno != ENOTDIR)
            error = errno;
    }
    return error;
}

static void become(char **command, uint64_t ignored, const sigset_t *blocked) {
    for (int number = 1; number < NSIG; number++)
        if (ignored >> (number - 1) & 1)
            signal(number, SIG_IGN);
    sigprocmask(SIG_SETMASK, blocked, NULL);
    // Each variable came behind one more character, so that such as LD_PRELOAD did nothing here.
    for (char **entry = environ; *entry; entry++)
        ++*entry;
    // Under Yama, the recorder may read its descendants, but py-spy, which it starts, needs leave.
    prctl(PR_SET_PTRACER, parent);
    report(STARTED, getpid());
    report(FAILED, exec_on_path(command));
    _exit(127);
}

// Their children then become ours, and are next.
static void kill_children(void) {
    if (workload)
        kill(workload, SIGKILL);
    DIR *processes = opendir("/proc");
    if (!processes)
        return;
    for (struct dirent *entry; (entry = readdir(processes));) {
        pid_t pid = atoi(entry->d_name);
        if (pid > 0 && waitid(P_PID, pid, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT) == 0)
            kill(pid, SIGKILL);
    }
    closedir(processes);
}

static void take_signals(int signals) {
    for (struct signalfd_siginfo it; read(signals, &it, sizeof it) == sizeof it;) {
        int number = it.ssi_signo;
        // What the workload sends to its parent is not meant for a go-between.
        bool passed_on = it.ssi_code == SI_USER && workload && (pid_t)it.ssi_pid == workload &&
                         getppid() == parent && kill(parent, number) == 0;
        broadcast[number] = !passed_on && (number == SIGINT || number == SIGQUIT);
        if (number == SIGINT)
            report(INTERRUPTED, 0);
    }
}

// Whether any descendant is left.
static bool reap(void) {
    int status;
    pid_t pid;
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
        if (pid == workload) {
            workload = 0;
            report(ENDED, status);
        }
    }
    return pid == 0;
}

static void relay(int number) {
    if (workload && !broadcast[number])
        kill(workload, number);
    broadcast[number] = false;
}

static void supervise(int signals, bool tied) {
    struct pollfd sources[] = {{.fd = signals, .events = POLLIN},
                               {.fd = recorder, .events = POLLIN}};
    while (reap()) {
        if (killing)
            kill_children();
        poll(sources, killing ? 1 : 2, -1);
        take_signals(signals);
        if (killing || !sources[1].revents)
            continue;
        uint8_t request;
        if (recv(recorder, &request, 1, 0) != 1)
            request = tied ? KILL_ALL : RELEASE;
        if (request == RELEASE)
            return;
        if (request == KILL_ALL)
            killing = true;
        else
            relay(request);
    }
    take_signals(signals);
}

int main(int count, char **arguments) {
    if (count < 5)
        return 2;
    parent = getppid();
    recorder = atoi(arguments[1]);
    fcntl(recorder, F_SETFD, FD_CLOEXEC);
    uint64_t ignored = strtoull(arguments[3], NULL, 10);
    // Ignoring it would have the kernel discard the workload's status.
    if (signal(SIGCHLD, SIG_DFL) == SIG_IGN)
        ignored |= 1ull << (SIGCHLD - 1);

    sigset_t all, blocked;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &blocked);
    int signals = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);
    if (signals < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) != 0 || (workload = fork()) < 0) {
        report(FAILED, errno);
        return 2;
    }
    if (!workload)
        become(arguments + 4, ignored, &blocked);
    supervise(signals, atoi(arguments[2]));
    return 0;
}
