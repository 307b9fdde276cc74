/* Preloaded into Slurm, which can listen only on all addresses or on that of the host's name. */
#include <stdio.h>
#include <unistd.h>

int gethostname(char *name, size_t length)
{
    snprintf(name, length, "localhost");
    return 0;
}
