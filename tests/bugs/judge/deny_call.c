/* deny_call NAME COMMAND...: runs COMMAND as if the kernel lacked the system call NAME. */
#include <errno.h>
#include <seccomp.h>
#include <unistd.h>

int main(int argc, char **argv) {
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    int call = seccomp_syscall_resolve_name(argv[1]);
    if (seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), call, 0) || seccomp_load(filter)) return 9;
    return execv(argv[2], argv + 2);
}
