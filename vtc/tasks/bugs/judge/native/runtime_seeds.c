/* Fixes what programs seed their generators with: clocks, ids and random devices. */
#include "runtime.h"

#include <errno.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <time.h>

#define SECOND 1000000000L
#define EPOCH (1600000000L * SECOND)
#define STILL_PERIOD (SECOND / 10)

static long readings, slept;
static uint64_t random_state;

/* Clocks follow CPU time, which a busy machine does not advance. For the first 0.1 s they only
 * count readings: a seed taken then repeats, while "search until 1.9 s" still ends on time. */
static long nanoseconds(clockid_t clock) {
    struct timespec used = {0};
    system_call(SYS_clock_gettime, CLOCK_PROCESS_CPUTIME_ID, (long)&used, 0, 0, 0);
    long cpu = used.tv_sec * SECOND + used.tv_nsec;
    if (cpu < STILL_PERIOD) cpu = ++readings < STILL_PERIOD / 1000 ? readings * 1000 : STILL_PERIOD;
    int is_cpu_clock = clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID;
    return is_cpu_clock ? cpu : EPOCH + cpu + slept;
}

int __wrap_clock_gettime(clockid_t clock, struct timespec *result) {
    long now = nanoseconds(clock);
    *result = (struct timespec){now / SECOND, now % SECOND};
    return 0;
}

/* clock() calls this, as does malloc for the key that it writes into freed blocks. */
int __wrap___clock_gettime(clockid_t clock, struct timespec *result) {
    return __wrap_clock_gettime(clock, result);
}

int __wrap_gettimeofday(struct timeval *result, void *zone) {
    (void)zone;
    long now = nanoseconds(CLOCK_REALTIME);
    if (result) *result = (struct timeval){now / SECOND, now % SECOND / 1000};
    return 0;
}

time_t __wrap_time(time_t *result) {
    time_t now = nanoseconds(CLOCK_REALTIME) / SECOND;
    return result ? *result = now : now;
}

/* sleep, usleep, nanosleep and sleep_for all end up here. */
int __wrap___clock_nanosleep(clockid_t clock, int flags, const struct timespec *asked,
                             struct timespec *left) {
    long span = asked->tv_sec < EPOCH / SECOND * 2 ? asked->tv_sec * SECOND + asked->tv_nsec
                                                   : 2 * EPOCH;
    if (flags & TIMER_ABSTIME) span -= nanoseconds(clock);
    if (span <= 0) return 0;
    struct timespec duration = {span / SECOND, span % SECOND};
    long result = system_call(SYS_nanosleep, (long)&duration, (long)left, 0, 0, 0);
    if (!result) slept += span;
    return -result;
}

int __wrap_clock_nanosleep(clockid_t clock, int flags, const struct timespec *asked,
                           struct timespec *left) {
    return __wrap___clock_nanosleep(clock, flags, asked, left);
}

int __wrap_getpid(void) { return 1000; }

/* std::random_device's _M_getval, _M_init and _M_fini. The numbers are Knuth's MMIX generator. */
unsigned __wrap__ZNSt13random_device9_M_getvalEv(void) {
    random_state = random_state * 6364136223846793005UL + 1442695040888963407UL;
    return random_state >> 32;
}
void __wrap__ZNSt13random_device7_M_initERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE(
    void) {}
void __wrap__ZNSt13random_device7_M_finiEv(void) {}

long __wrap_getrandom(char *buffer, size_t size) {
    for (size_t i = 0; i < size; i++) buffer[i] = __wrap__ZNSt13random_device9_M_getvalEv();
    return size;
}

int __wrap_getentropy(char *buffer, size_t size) { return __wrap_getrandom(buffer, size) < 0; }

/* glibc's fstat uses a call that also takes paths and is denied. Times and inode numbers are left
 * out because stdio leaves this structure behind on the stack. */
int __wrap_fstat(int file, struct stat *about) {
    long result = system_call(SYS_fstat, file, (long)about, 0, 0, 0);
    if (result) return errno = -result, -1;
    *about = (struct stat){
        .st_mode = (about->st_mode & S_IFMT) | 0600, .st_size = about->st_size, .st_blksize = 4096};
    return 0;
}
int __wrap_fstat64(int file, struct stat *about) { return __wrap_fstat(file, about); }
int __wrap___fstat64(int file, struct stat *about) { return __wrap_fstat(file, about); }
