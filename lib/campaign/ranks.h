/* What a group's launcher has started on this host. It is no child of ours, and once its launcher
 * is out of reach it may spin through the host's later cases. */
#ifndef SB_CAMPAIGN_RANKS_H
#define SB_CAMPAIGN_RANKS_H

/* Its value marks them. srun and MPICH hand every variable on to their ranks, but Open MPI only
 * those with this prefix, which also go onto the command line of its daemon. */
#define SB_RANKS_VARIABLE "OMPI_MCA_simbench_group"

/* Kills those that have the mark. */
void sb_ranks_end(const char *mark);

#endif
