/* Linked on both sides of the program. Static linking puts libc's variables next to the program's,
 * where a small overrun of a global array, harmless in a contest, would crash it. */
__attribute__((used)) static char zeroed[4096];
__attribute__((used)) static char initialised[1024] = {[512] = 1};
