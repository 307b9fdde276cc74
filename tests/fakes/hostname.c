/* Preloaded into Slurm, which can listen only on all addresses or on that of the host's name. */
#include <stdio.h>
#include <unistd.h>

int gethostname(char *name, size_t len)
{
    snprintf(name, len, "localhost");
    return 0;
}
