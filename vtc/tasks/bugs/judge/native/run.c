/* Runs one static program per request. Standard input is a socket to launcher.py. */
#include "launcher.h"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/socket.h>

#define TICK (10 * MILLISECOND)
/* Stands in the filter for the program's own id. No real id is this large. */
#define OWN_PID 0x7ffffff0
/* The kernel copies "/dev/fd/N" to the program's stack, so N is fixed. */
#define BINARY_FD 99

enum { BINARY, INPUT, OUTPUT, FILES };
enum ending { ENDED, OUT_OF_TIME, STARVED };
struct request { int64_t nanoseconds, memory, output; };
struct reply { int64_t ending, wait_status, cpu_nanoseconds; };
struct job { struct request limits; int files[FILES]; };

/* No call here takes a path, makes a descriptor or reaches another process. */
static const char *const ALLOWED[] = {
    "read", "write", "mmap", "munmap", "mremap", "mprotect", "brk", "readv", "writev", "pread64",
    "lseek", "fstat", "close", "dup2", "dup3", "exit", "exit_group", "futex", "sched_yield",
    "rt_sigaction", "rt_sigprocmask", "rt_sigreturn", "sigaltstack", "restart_syscall", "alarm",
    "setitimer", "pause", "nanosleep", "clock_nanosleep", "clock_gettime", "clock_getres", "times",
    "getrusage", "getrlimit", "getpid", "gettid", "uname", "arch_prctl", "set_tid_address",
    "set_robust_list",
    "sysinfo", /* qsort picks its algorithm, and so the order of equal items, by the memory size */
};
static const int FAULTS[] = {SIGABRT, SIGSEGV, SIGFPE, SIGBUS};

static struct sock_fprog filter;
static uint64_t exec_password;
static bool has_landlock;
static int null_device;

static void prepare_filter(void) {
    scmp_filter_ctx rules = filter_new(ALLOWED, COUNT(ALLOWED));
    /* The filter is in force before the program starts, so it has to let one exec through: the one
     * whose unused sixth argument is a secret that the program has no way to read. */
    check(getrandom(&exec_password, 8, 0) == 8, "getrandom");
    exec_password |= 1ULL << 63 | 1ULL << 31; /* neither half is OWN_PID */
    RULE(rules, SCMP_ACT_ALLOW, execveat, SCMP_A5(SCMP_CMP_EQ, exec_password));
    for (size_t i = 0; i < COUNT(FAULTS); i++)
        RULE(rules, SCMP_ACT_ALLOW, tgkill, SCMP_A0(SCMP_CMP_EQ, OWN_PID),
             SCMP_A2(SCMP_CMP_EQ, FAULTS[i]));
    RULE(rules, SCMP_ACT_ALLOW, prlimit64, SCMP_A0(SCMP_CMP_EQ, 0), SCMP_A2(SCMP_CMP_EQ, 0));
    /* Some programs insist on enlarging their stack. It is at the limit already: say yes. */
    RULE(rules, SCMP_ACT_ERRNO(0), prlimit64, SCMP_A1(SCMP_CMP_EQ, RLIMIT_STACK),
         SCMP_A2(SCMP_CMP_NE, 0));
    RULE(rules, SCMP_ACT_ALLOW, madvise, SCMP_A2(SCMP_CMP_LE, MADV_DONTNEED));
    RULE(rules, SCMP_ACT_ALLOW, ioctl, SCMP_A1(SCMP_CMP_EQ, FIONREAD));
    RULE(rules, SCMP_ACT_ALLOW, fcntl, SCMP_A1(SCMP_CMP_EQ, F_GETFL));
    filter = filter_export(rules);
}

static int become_program(void *argument) {
    const struct job *job = argument;
    const struct request *limits = &job->limits;
    /* The launcher watches the time. RLIMIT_CPU is for a launcher that has been stopped. */
    enter_limits(limits->nanoseconds / SECOND + 2, limits->memory, limits->memory, limits->output);
    if (has_landlock) {
        int ruleset = landlock_new();
        landlock_allow(ruleset, job->files[BINARY], READ_FILE);
        landlock_enter(ruleset);
    }
    struct sock_filter code[filter.len];
    pid_t self = getpid();
    for (int i = 0; i < filter.len; i++) {
        code[i] = filter.filter[i];
        if (code[i].k == OWN_PID) code[i].k = self;
    }
    check(dup3(job->files[BINARY], BINARY_FD, O_CLOEXEC) >= 0 && dup2(job->files[INPUT], 0) >= 0 &&
              dup2(job->files[OUTPUT], 1) >= 0,
          "dup2");
    int messages = fcntl(2, F_DUPFD_CLOEXEC, 3);
    filter_enter(&(struct sock_fprog){filter.len, code}, 0);
    check(dup2(null_device, 2) >= 0, "dup2");
    syscall(SYS_execveat, BINARY_FD, "", (char *[]){"main", NULL}, (char *[]){NULL}, AT_EMPTY_PATH,
            exec_password);
    dup2(messages, 2);
    check(false, "starting the program");
    return LAUNCHER_FAILED;
}

/* State S is a sleep that the program asked for. Waiting for a core is R, and for a disk D. */
static bool is_asleep(pid_t pid) {
    char path[32], text[128] = "";
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    check(file >= 0 && read(file, text, sizeof text - 1) > 0, path);
    close(file);
    const char *name_end = strrchr(text, ')');
    return name_end && name_end[2] == 'S';
}

/* Counts the time that the program would take on an idle machine: computing plus sleeping. */
static struct reply supervise(pid_t pid, int watcher, int64_t allowed) {
    int64_t last_look = read_clock(CLOCK_MONOTONIC), cpu = 0, slept = 0, ticks = 0;
    enum ending ending = ENDED;
    struct rusage usage;
    int status;
    for (;;) {
        struct pollfd events[] = {{watcher, POLLIN, 0}, {STDIN_FILENO, POLLIN, 0}};
        poll(events, COUNT(events), TICK / MILLISECOND);
        int received = next_signal(watcher);
        if (events[1].revents || (received && received != SIGCHLD)) {
            kill(pid, SIGKILL);
            waitpid(pid, NULL, 0);
            exit(LAUNCHER_FAILED);
        }
        pid_t ended = wait4(pid, &status, WNOHANG, &usage);
        check(ended >= 0, "wait4");
        if (ended) break;
        if (received || ending != ENDED) continue;

        clockid_t cpu_clock;
        check(!(errno = clock_getcpuclockid(pid, &cpu_clock)), "clock_getcpuclockid");
        int64_t now = read_clock(CLOCK_MONOTONIC), cpu_now = read_clock(cpu_clock);
        /* With no CPU used it slept all along, unless the whole machine was paused. */
        if (is_asleep(pid))
            slept += cpu_now == cpu && now - last_look < 50 * TICK ? now - last_look : TICK;
        last_look = now;
        cpu = cpu_now;
        if (cpu + slept > allowed) ending = OUT_OF_TIME;
        else if (++ticks * TICK > 50 * allowed + 30 * SECOND) ending = STARVED;
        if (ending != ENDED) kill(pid, SIGKILL);
    }
    cpu = (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * SECOND +
          (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000;
    if (ending == ENDED && cpu + slept > allowed) ending = OUT_OF_TIME;
    return (struct reply){ending, status, cpu};
}

static bool receive(struct job *job, int watcher) {
    for (;;) {
        struct pollfd events[] = {{watcher, POLLIN, 0}, {STDIN_FILENO, POLLIN, 0}};
        poll(events, COUNT(events), -1);
        int received = next_signal(watcher);
        if (received && received != SIGCHLD) return false;
        if (events[1].revents) break;
    }
    union { struct cmsghdr header; char space[CMSG_SPACE(sizeof job->files)]; } control = {0};
    struct iovec body = {&job->limits, sizeof job->limits};
    struct msghdr message = {.msg_iov = &body, .msg_iovlen = 1,
                             .msg_control = &control, .msg_controllen = sizeof control};
    ssize_t size = recvmsg(STDIN_FILENO, &message, MSG_CMSG_CLOEXEC);
    if (size == 0) return false;
    check(size == sizeof job->limits && control.header.cmsg_len == CMSG_LEN(sizeof job->files),
          "reading a request");
    memcpy(job->files, CMSG_DATA(&control.header), sizeof job->files);
    return true;
}

int serve_runs(void) {
    int watcher = watch_signals();
    has_landlock = landlock_version() > 0;
    null_device = open("/dev/null", O_WRONLY | O_CLOEXEC);
    check(null_device >= 0, "/dev/null");
    prepare_filter();
    for (struct job job; receive(&job, watcher);) {
        pid_t pid = spawn(become_program, &job, 0);
        struct reply reply = supervise(pid, watcher, job.limits.nanoseconds);
        check(send(STDIN_FILENO, &reply, sizeof reply, MSG_NOSIGNAL) == sizeof reply, "reply");
        for (int i = 0; i < FILES; i++) close(job.files[i]);
    }
    return 0;
}
