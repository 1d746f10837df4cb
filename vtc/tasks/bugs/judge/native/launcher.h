/* What the launcher's two modes share. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <poll.h>
#include <seccomp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define MILLISECOND 1000000LL
#define SECOND 1000000000LL
/* The exit status of a launcher that could not do its job. g++ never uses it. */
#define LAUNCHER_FAILED 125

enum access { READ_FILE, READ_FOLDER, WRITE_FOLDER };

/* confine.c. Each ends the process with a message if it fails. */
void check(bool succeeded, const char *what);
int64_t read_clock(clockid_t clock);
int watch_signals(void);
int next_signal(int watcher);
pid_t spawn(int (*child)(void *), void *argument, int clone_flags);
void enter_limits(rlim_t cpu_seconds, rlim_t memory, rlim_t stack, rlim_t file_size);
int landlock_version(void);
int landlock_new(void);
void landlock_allow(int ruleset, int file, enum access access);
void landlock_enter(int ruleset);
scmp_filter_ctx filter_new(const char *const *allowed, size_t count);
struct sock_fprog filter_export(scmp_filter_ctx filter);
int filter_enter(const struct sock_fprog *program, unsigned flags);

#define RULE(filter, action, call, ...)                                                   \
    check(!(errno = -seccomp_rule_add(filter, action, SCMP_SYS(call),                     \
                                      COUNT(((struct scmp_arg_cmp[]){__VA_ARGS__})),      \
                                      __VA_ARGS__)),                                      \
          "seccomp rule for " #call)

int serve_runs(void);                                  /* run.c */
int run_compiler(char **arguments);                    /* compile.c */
void answer_open(int listener, char *const *readable); /* broker.c */
