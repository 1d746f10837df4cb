/* Runs one compiler command, which may write only to the current folder.
 * Arguments: CPU_SECONDS MEMORY FILE_SIZE READABLE... -- COMMAND... */
#include "launcher.h"

#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#define STACK (64 << 20) /* what g++ asks for itself */
#define WALL_PER_CPU_SECOND 20

/* Apart from open, nothing here reads or changes a file by name: there is no chdir, link, rename,
 * unlink or chmod. Nor can a process leave the group, which is killed as one. */
static const char *const ALLOWED[] = {
    "read", "write", "readv", "writev", "pread64", "pwrite64", "lseek", "close", "dup", "dup2",
    "dup3", "pipe", "pipe2", "ftruncate", "fallocate", "fstat", "stat", "lstat", "newfstatat",
    "access", "faccessat", "faccessat2", "readlink", "readlinkat", "getcwd", "umask", "mmap",
    "munmap", "mremap", "mprotect", "brk", "futex", "vfork", "fork", "execve", "wait4", "exit",
    "exit_group", "rt_sigaction", "rt_sigprocmask", "rt_sigreturn", "sigaltstack", "getpid",
    "gettid", "getuid", "geteuid", "getgid", "getegid", "getrusage", "getrlimit", "times",
    "sysinfo", "uname", "clock_gettime", "gettimeofday", "time", "getrandom", "arch_prctl",
    "set_tid_address", "set_robust_list", "getdents64",
};
static const int FCNTLS[] = {F_GETFD, F_SETFD, F_GETFL, F_DUPFD, F_DUPFD_CLOEXEC};

struct job {
    rlim_t cpu_seconds, memory, file_size;
    char **readable, **command;
    struct sock_fprog filter;
    int ruleset, listener;
};

static struct sock_fprog prepare_filter(uint32_t on_open) {
    scmp_filter_ctx rules = filter_new(ALLOWED, COUNT(ALLOWED));
    check(!seccomp_rule_add(rules, on_open, SCMP_SYS(openat), 0), "seccomp rule for openat");
    /* Only the flags of fork and posix_spawn: no namespaces, no threads. */
    uint64_t usual = CSIGNAL | CLONE_VM | CLONE_VFORK | CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID;
    RULE(rules, SCMP_ACT_ALLOW, clone, SCMP_A0(SCMP_CMP_MASKED_EQ, ~usual, 0));
    RULE(rules, SCMP_ACT_ALLOW, prlimit64, SCMP_A0(SCMP_CMP_EQ, 0), SCMP_A2(SCMP_CMP_EQ, 0));
    for (size_t i = 0; i < COUNT(FCNTLS); i++)
        RULE(rules, SCMP_ACT_ALLOW, fcntl, SCMP_A1(SCMP_CMP_EQ, FCNTLS[i]));
    return filter_export(rules);
}

static void allow_path(int ruleset, const char *path, enum access access) {
    int file = open(path, O_PATH | O_CLOEXEC);
    if (file < 0 && errno == ENOENT) return;
    struct stat about;
    check(file >= 0 && !fstat(file, &about), path);
    landlock_allow(ruleset, file, S_ISDIR(about.st_mode) ? access : READ_FILE);
    close(file);
}

static int become_compiler(void *argument) {
    struct job *job = argument;
    check(!setpgid(0, 0), "setpgid");
    enter_limits(job->cpu_seconds, job->memory, STACK, job->file_size);
    if (job->ruleset >= 0) {
        landlock_enter(job->ruleset);
        filter_enter(&job->filter, 0);
    } else {
        job->listener = filter_enter(&job->filter, SECCOMP_FILTER_FLAG_NEW_LISTENER);
    }
    execv(job->command[0], job->command);
    check(false, job->command[0]);
    return LAUNCHER_FAILED;
}

static int supervise(pid_t pid, int watcher, const struct job *job) {
    int64_t deadline = read_clock(CLOCK_MONOTONIC) + job->cpu_seconds * WALL_PER_CPU_SECOND * SECOND;
    while (read_clock(CLOCK_MONOTONIC) < deadline) {
        struct pollfd events[] = {{watcher, POLLIN, 0}, {job->listener, POLLIN, 0}};
        poll(events, COUNT(events), 1000);
        if (events[1].revents & POLLIN) answer_open(job->listener, job->readable);
        int received = next_signal(watcher);
        if (received && received != SIGCHLD) break;
        /* WNOWAIT keeps the group's id from being reused before the group is killed. */
        siginfo_t ended = {0};
        check(!waitid(P_PID, pid, &ended, WEXITED | WNOHANG | WNOWAIT), "waitid");
        if (ended.si_pid) return ended.si_status + (ended.si_code == CLD_EXITED ? 0 : 128);
    }
    dprintf(STDERR_FILENO, "launcher: the compiler was stopped before it finished\n");
    return LAUNCHER_FAILED;
}

int run_compiler(char **arguments) {
    struct job job = {atoll(arguments[0]), atoll(arguments[1]), atoll(arguments[2]),
                      .readable = arguments + 3, .ruleset = -1, .listener = -1};
    for (job.command = job.readable; *job.command && strcmp(*job.command, "--");) job.command++;
    check(*job.command && job.command[1], "no command");
    *job.command++ = NULL;

    int watcher = watch_signals();
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (landlock_version() > 0) {
        job.ruleset = landlock_new();
        allow_path(job.ruleset, ".", WRITE_FOLDER);
        for (char **path = job.readable; *path; path++)
            allow_path(job.ruleset, *path, READ_FOLDER);
    }
    job.filter = prepare_filter(job.ruleset >= 0 ? SCMP_ACT_ALLOW : SCMP_ACT_NOTIFY);
    /* CLONE_FILES leaves the listener with us. exec unshares the table and closes its copy. */
    pid_t pid = spawn(become_compiler, &job, CLONE_FILES);
    int status = supervise(pid, watcher, &job);
    kill(-pid, SIGKILL);
    waitpid(pid, NULL, 0);
    return status;
}
