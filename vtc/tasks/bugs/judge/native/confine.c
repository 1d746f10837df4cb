/* Thin wrappers over rlimits, Landlock and seccomp. */
#include "launcher.h"

#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>

static pid_t launcher;
static volatile bool failed;

void check(bool succeeded, const char *what) {
    if (succeeded) return;
    dprintf(STDERR_FILENO, "launcher: %s: %s\n", what, strerror(errno));
    failed = true;
    _exit(LAUNCHER_FAILED);
}

int64_t read_clock(clockid_t clock) {
    struct timespec now;
    check(!clock_gettime(clock, &now), "clock_gettime");
    return now.tv_sec * SECOND + now.tv_nsec;
}

/* A descriptor that is readable when a child ends or the launcher is told to stop. */
int watch_signals(void) {
    /* Ignored signals are inherited, and would change how a program ends. */
    for (int number = 1; number < NSIG; number++) signal(number, SIG_DFL);
    sigset_t watched;
    sigemptyset(&watched);
    sigaddset(&watched, SIGCHLD);
    sigaddset(&watched, SIGHUP);
    sigaddset(&watched, SIGINT);
    sigaddset(&watched, SIGTERM);
    sigprocmask(SIG_SETMASK, &watched, NULL);
    int watcher = signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK);
    check(watcher >= 0, "signalfd");
    return watcher;
}

int next_signal(int watcher) {
    struct signalfd_siginfo info;
    return read(watcher, &info, sizeof info) == sizeof info ? (int)info.ssi_signo : 0;
}

/* Returns once the child has called exec. Until then it shares our memory, which is how a failure
 * to confine it can never be taken for the program's own exit status. */
pid_t spawn(int (*child)(void *), void *argument, int clone_flags) {
    static char stack[1 << 16] __attribute__((aligned(16)));
    launcher = getpid();
    clone_flags |= CLONE_VM | CLONE_VFORK | SIGCHLD;
    pid_t pid = clone(child, stack + sizeof stack, clone_flags, argument);
    check(pid > 0, "clone");
    if (failed) _exit(LAUNCHER_FAILED);
    return pid;
}

static void limit(int resource, rlim_t soft, rlim_t hard, const char *what) {
    check(!setrlimit(resource, &(struct rlimit){soft, hard}), what);
}

void enter_limits(rlim_t cpu_seconds, rlim_t memory, rlim_t stack, rlim_t file_size) {
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    check(!prctl(PR_SET_PDEATHSIG, SIGKILL) && getppid() == launcher, "PR_SET_PDEATHSIG");
    check(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "PR_SET_NO_NEW_PRIVS");
    /* The soft limit sends SIGXCPU, which unlike SIGKILL says what happened. */
    limit(RLIMIT_CPU, cpu_seconds, cpu_seconds + 1, "limiting CPU time (ulimit -Ht)");
    limit(RLIMIT_AS, memory, memory, "limiting memory (ulimit -Hv)");
    limit(RLIMIT_STACK, stack, stack, "limiting the stack (ulimit -Hs)");
    limit(RLIMIT_FSIZE, file_size, file_size, "limiting file size (ulimit -Hf)");
    /* A limit of 0 does not stop a core dump to a pipe (apport, systemd); 1 stops both kinds. */
    if (setrlimit(RLIMIT_CORE, &(struct rlimit){1, 1})) limit(RLIMIT_CORE, 0, 0, "ulimit -c");
}

int landlock_version(void) {
    long version = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    return version < 0 ? 0 : version;
}

static uint64_t all_rights(void) {
    /* Version 1 has 13 rights over files. Version 2 adds REFER and version 3 TRUNCATE. */
    int version = landlock_version();
    return (1ULL << (12 + (version < 3 ? version : 3))) - 1;
}

int landlock_new(void) {
    struct landlock_ruleset_attr rights = {.handled_access_fs = all_rights()};
    int ruleset = syscall(SYS_landlock_create_ruleset, &rights, sizeof rights, 0);
    check(ruleset >= 0, "landlock_create_ruleset");
    return ruleset;
}

void landlock_allow(int ruleset, int file, enum access access) {
    uint64_t rights = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_EXECUTE;
    if (access == READ_FOLDER) rights |= LANDLOCK_ACCESS_FS_READ_DIR;
    if (access == WRITE_FOLDER) rights = all_rights() & ~LANDLOCK_ACCESS_FS_EXECUTE;
    struct landlock_path_beneath_attr rule = {.allowed_access = rights, .parent_fd = file};
    check(!syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0),
          "landlock_add_rule");
}

void landlock_enter(int ruleset) {
    check(!syscall(SYS_landlock_restrict_self, ruleset, 0), "landlock_restrict_self");
}

/* ENOSYS, because glibc then falls back from a new call (clone3, statx) to an older one. */
scmp_filter_ctx filter_new(const char *const *allowed, size_t count) {
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
    check(filter, "seccomp_init");
    for (size_t i = 0; i < count; i++) {
        /* Negative for a call that this architecture lacks. */
        int call = seccomp_syscall_resolve_name(allowed[i]);
        if (call >= 0)
            check(!(errno = -seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 0)), allowed[i]);
    }
    return filter;
}

/* Compiling a filter takes longer than most runs, so it is done once. */
struct sock_fprog filter_export(scmp_filter_ctx filter) {
    int file = memfd_create("filter", MFD_CLOEXEC);
    struct stat about;
    check(file >= 0 && !seccomp_export_bpf(filter, file) && !fstat(file, &about), "export filter");
    struct sock_filter *code = malloc(about.st_size);
    check(code && pread(file, code, about.st_size, 0) == about.st_size, "read filter");
    close(file);
    seccomp_release(filter);
    return (struct sock_fprog){about.st_size / sizeof *code, code};
}

int filter_enter(const struct sock_fprog *program, unsigned flags) {
    int result = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, program);
    check(result >= 0, "seccomp");
    return result;
}
