// Hangs or crashes outside the traced calls. Usage: stuck CASE. Tests look for the comments.
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <mutex>
#include <string>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <thread>
#include <unistd.h>
#include <ze_api.h>

static std::mutex held;
static volatile int sink;

[[gnu::noinline]] static void take() {
    held.lock(); // takes
    sink = 1;
}

[[gnu::noinline]] static void handle(int) {
    pause(); // handles
    sink = 1;
}

// Its frame is found only through rbp, which the kernel does not tell of a sleeping thread.
[[gnu::noinline]] static int await_input(int size) {
    auto *events = static_cast<epoll_event *>(__builtin_alloca(size * sizeof(epoll_event)));
    int poller = epoll_create1(0);
    events[0] = {EPOLLIN, {}};
    epoll_ctl(poller, EPOLL_CTL_ADD, 0, events);
    puts("ready"), fflush(stdout);
    return epoll_wait(poller, events, size, -1) == 1 ? 0 : 3; // awaits
}

[[gnu::noinline]] static void fault() {
    *reinterpret_cast<volatile int *>(sink + 8L) = 1; // faults
}

int main(int count, char **arguments) {
    std::string how = arguments[1];
    uint32_t drivers = 0;
    zeInit(0); // calls
    if (how == "private")
        prctl(PR_SET_DUMPABLE, 0), pause();
    if (how == "hang") {
        held.lock();
        std::thread first(take), second(take);
        std::thread([] {
            for (timespec now;;)
                clock_gettime(CLOCK_MONOTONIC, &now); // spins
        }).detach();
        std::thread([] {
            signal(SIGUSR1, handle);
            raise(SIGUSR1); // raises
            sink = 1;
        }).detach();
        first.join(); // joins
    }
    if (how == "await")
        return await_input(count); // outer
    if (how == "fault")
        std::thread(fault).join(); // starts
    if (how == "reraise")          // as LLVM's handler does, which Intel's OpenCL installs
        sysv_signal(SIGSEGV, [](int number) { raise(number), sink = 1; }), fault();
    if (how == "null")
        reinterpret_cast<void (*)()>(long{sink})(); // jumps
    if (how == "abort")
        zeDriverGet(&drivers, nullptr), abort(); // aborts
    return 0;
}
