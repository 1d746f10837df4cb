/* Puts the stack, the heap and large blocks at fixed addresses. personality(ADDR_NO_RANDOMIZE)
 * would do it, but Docker's default seccomp profile forbids that call. */
#include "runtime.h"

#include <elf.h>
#include <signal.h>
#include <sys/mman.h>

/* Above any static data, and below what the kernel picks even with 39 address bits. */
#define HEAP_START (16L << 30)
#define BLOCKS_END (64L << 30)
#define BLOCKS_START (192L << 30)
#define STACK_TOP (224L << 30)
#define STACK_START_SIZE (256L << 10)
#define START_UP_GAP (64L << 10)

static long page, heap_end = HEAP_START, next_block = BLOCKS_START;

static long whole_pages(long size) { return (size + page - 1) & -page; }

static int map_at(long address, long size, int flags) {
    flags |= MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
    return system_call(SYS_mmap, address, size, PROT_READ | PROT_WRITE, flags, -1) == address;
}

/* Rebuilds what the kernel put on the stack, less the vDSO's address and the random bytes. */
long *__vtc_new_stack(long *old) {
    static const long KEPT[] = {AT_PHDR,  AT_PHENT,  AT_PHNUM,  AT_PAGESZ,
                                AT_HWCAP, AT_HWCAP2, AT_CLKTCK, AT_SECURE};
    static char name[] = "main", not_random[] = "stack guard, fixed";
    /* MAP_GROWSDOWN grows up to RLIMIT_STACK, and only the part in use counts as memory. */
    if (!map_at(STACK_TOP - STACK_START_SIZE, STACK_START_SIZE, MAP_GROWSDOWN)) __builtin_trap();
    long *stack = (long *)(STACK_TOP - 4096), *next = stack, *auxiliary = old + old[0] + 2;
    while (*auxiliary++) continue; /* the environment */
    *next++ = 1, *next++ = (long)name, *next++ = 0, *next++ = 0;
    *next++ = AT_RANDOM, *next++ = (long)not_random;
    for (; auxiliary[0] != AT_NULL; auxiliary += 2) {
        if (auxiliary[0] == AT_PAGESZ) page = auxiliary[1];
        for (size_t i = 0; i < sizeof KEPT / sizeof *KEPT; i++)
            if (auxiliary[0] == KEPT[i]) *next++ = auxiliary[0], *next++ = auxiliary[1];
    }
    return stack;
}

/* The entry point. It clears the scratch registers, which hold addresses of the old stack. */
__asm__(".pushsection .text\n.globl __vtc_start\n__vtc_start:\n"
#if defined(__x86_64__)
        "mov %rsp, %rdi\n call __vtc_new_stack\n mov %rax, %rsp\n"
        ".irp r, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11\n xor %\\r, %\\r\n .endr\n"
        "jmp _start\n"
#elif defined(__aarch64__)
        "mov x0, sp\n bl __vtc_new_stack\n mov sp, x0\n"
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n mov x\\n, 0\n .endr\n"
        "b _start\n"
#endif
        ".popsection\n");

void *__wrap___sbrk(long change) {
    long old = heap_end, from = whole_pages(old), to = whole_pages(old + change);
    if (change < HEAP_START - old || change > BLOCKS_END - old) return (void *)-1;
    if (to > from && !map_at(from, to - from, 0)) return (void *)-1;
    if (to < from) system_call(SYS_munmap, to, from - to, 0, 0, 0);
    heap_end += change;
    return (void *)old;
}

/* Thread-local storage, since glibc 2.36. */
void *__wrap__dl_early_allocate(size_t size) { return __wrap___sbrk(whole_pages(size)); }

/* Downwards and back to back, as the kernel does. Once the range is used up the kernel chooses. */
static void *place_block(size_t size) {
    if (size > (size_t)(next_block - BLOCKS_END)) return NULL;
    return (void *)(next_block -= whole_pages(size));
}

void *__real___mmap(void *, size_t, int, int, int, long);
void *__wrap___mmap(void *address, size_t size, int protection, int flags, int file, long offset) {
    if (!address && (address = place_block(size))) flags |= MAP_FIXED_NOREPLACE;
    return __real___mmap(address, size, protection, flags, file, offset);
}

/* Only realloc calls it, and always with MREMAP_MAYMOVE. */
void *__wrap___mremap(void *old, size_t old_size, size_t size, int flags) {
    void *address = size > old_size ? place_block(size) : NULL;
    if (address) flags |= MREMAP_FIXED;
    long result = system_call(SYS_mremap, (long)old, old_size, size, flags, (long)address);
    return result < 0 ? MAP_FAILED : (void *)result;
}

#if defined(__x86_64__)
/* g++ puts ud2 where behaviour is undefined. That is a crash, and is turned into SIGSEGV so that
 * SIGILL is left to mean an instruction which this CPU lacks. */
static void on_illegal_instruction(int number, siginfo_t *info, void *context) {
    (void)number, (void)context;
    const unsigned char *code = info->si_addr;
    if (code[0] == 0x0f && code[1] == 0x0b) __asm__ volatile("hlt");
}

int __sigaction(int, const struct sigaction *, struct sigaction *);
__attribute__((constructor(101))) static void tell_traps_apart(void) {
    static const struct sigaction action = {.sa_sigaction = on_illegal_instruction,
                                            .sa_flags = SA_SIGINFO | SA_RESETHAND};
    __sigaction(SIGILL, &action, NULL);
}
#endif

/* What libc's start-up leaves on the stack depends on the CPU, so main starts below it. */
int __real_main(int, char **, char **);
int __wrap_main(int count, char **arguments, char **environment) {
    char gap[START_UP_GAP];
    int status = __real_main(count, arguments, environment);
    __asm__ volatile("" : : "r"(gap) : "memory");
    return status;
}
