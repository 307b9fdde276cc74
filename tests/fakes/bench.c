/* Preloaded, it turns `simbench bench` into the shell script in FAKE_BENCH, which gets the
 * workload's name and options. That stands in for a GPU's rows where there is no GPU. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* glibc hands a constructor the arguments of main. */
__attribute__((constructor)) static void replace_bench(int argc, char **argv)
{
    static char option[] = "-c";
    char *script = getenv("FAKE_BENCH"), *arguments[64] = {argv[0], option, script};
    if (argc < 3 || argc > 60 || !script || strcmp(argv[1], "bench") != 0)
        return;
    for (int i = 1; i < argc; i++)
        arguments[i + 2] = argv[i];
    execv("/bin/sh", arguments);
    abort();
}
