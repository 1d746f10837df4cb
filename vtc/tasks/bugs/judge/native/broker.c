/* Stands in for Landlock: seccomp hands each of the compiler's opens to the launcher, which checks
 * the path, opens the file itself and passes the descriptor in (seccomp_unotify(2), Linux 5.9).
 * The compiler's own call never runs, so it gains nothing by changing the path after the check. */
#include "launcher.h"

#include <libgen.h>
#include <limits.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>

static bool is_within(const char *path, const char *root) {
    size_t length = strlen(root);
    return !strncmp(path, root, length) && (path[length] == '/' || !path[length]);
}

/* Resolves all links, in a path whose last part may not exist yet. */
static bool resolve(char *path, int flags, char *real) {
    if (realpath(path, real)) return true;
    if (errno != ENOENT || !(flags & O_CREAT)) return false;
    char copy[PATH_MAX], folder[PATH_MAX];
    if (!realpath(dirname(strcpy(copy, path)), folder)) return false;
    errno = ENAMETOOLONG;
    return snprintf(real, PATH_MAX, "%s/%s", folder, basename(path)) < PATH_MAX;
}

/* The compiler cannot make a link or change folder, so a path means the same to both of us. */
static int open_if_allowed(char *path, int flags, char *const *readable) {
    char real[PATH_MAX], work[PATH_MAX];
    if (!getcwd(work, sizeof work) || !resolve(path, flags, real)) return -1;
    flags &= O_ACCMODE | O_CREAT | O_EXCL | O_TRUNC | O_APPEND | O_DIRECTORY;
    bool allowed = is_within(real, work);
    for (; *readable && (flags & ~O_DIRECTORY) == O_RDONLY; readable++)
        allowed |= is_within(real, *readable);
    errno = EACCES;
    return allowed ? open(real, flags | O_NOFOLLOW | O_CLOEXEC, 0600) : -1;
}

static void read_path(const struct seccomp_notif *call, char *path) {
    char name[32];
    snprintf(name, sizeof name, "/proc/%u/mem", call->pid);
    int memory = open(name, O_RDONLY | O_CLOEXEC);
    check(memory >= 0 && pread(memory, path, PATH_MAX - 1, call->data.args[1]) > 0, name);
    close(memory);
}

void answer_open(int listener, char *const *readable) {
    struct seccomp_notif call = {0};
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call)) return; /* the caller has gone */
    char path[PATH_MAX] = "";
    read_path(&call, path);
    int flags = call.data.args[2], file = -1;
    errno = EACCES;
    if ((int)call.data.args[0] == AT_FDCWD) file = open_if_allowed(path, flags, readable);

    struct seccomp_notif_resp answer = {.id = call.id, .error = file < 0 ? -errno : 0};
    if (file >= 0) {
        struct seccomp_notif_addfd gift = {
            .id = call.id, .srcfd = file, .newfd_flags = flags & O_CLOEXEC};
        answer.val = ioctl(listener, SECCOMP_IOCTL_NOTIF_ADDFD, &gift);
        check(answer.val >= 0 || errno == ENOENT, "SECCOMP_IOCTL_NOTIF_ADDFD");
        close(file);
    }
    ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
}
