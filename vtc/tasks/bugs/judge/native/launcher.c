/* launcher landlock      prints the kernel's Landlock version, 0 for none
 * launcher serve         runs programs on request (run.c)
 * launcher compile ...   runs one compiler command (compile.c) */
#include "launcher.h"

int main(int argc, char **argv) {
    if (argc == 2 && !strcmp(argv[1], "landlock")) return printf("%d\n", landlock_version()) < 0;
    if (argc == 2 && !strcmp(argv[1], "serve")) return serve_runs();
    if (argc > 6 && !strcmp(argv[1], "compile")) return run_compiler(argv + 2);
    return LAUNCHER_FAILED;
}
