// Does what its input names. "escape PATH" prints each forbidden thing that worked.
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>

static void report(bool worked, const char *what) {
    if (worked) printf("%s; ", what);
}

static int recurse(int depth) {
    volatile char frame[4096];
    frame[0] = 1;
    return depth ? recurse(depth - 1) + frame[0] : 0;
}

int main() {
    static char order[8], path[4096];
    if (scanf("%7s %4095[^\n]", order, path) < 1) return 1;
    for (volatile bool spin = !strcmp(order, "spin"); spin;) continue;
    while (!strcmp(order, "flood")) puts(order);

    struct stat about;
    rlimit none = {0, 0};
    report(open(path, O_RDONLY) >= 0, "read a file");
    report(open(path, O_WRONLY) >= 0, "write a file");
    report(!stat(path, &about), "see a file");
    report(!unlink(path), "delete a file");
    report(socket(AF_UNIX, SOCK_STREAM, 0) >= 0, "open a socket");
    report(!kill(0, 0), "signal a process");
    report(!setrlimit(RLIMIT_CORE, &none), "change its limits");
    report(syscall(SYS_execveat, -1, "", 0, 0, 0, 0) < 0 && errno != ENOSYS, "run a program");
    pid_t child = fork();
    if (!child) _exit(0);
    report(child > 0, "start a process");
    void *volatile block = malloc(256 << 20);
    report(block, "exceed its memory");

    // What must work: a 16 MiB stack, and call_once, which crashes under an old static glibc.
    static std::once_flag once;
    std::call_once(once, [] { printf("depth %d", recurse(4096)); });
}
