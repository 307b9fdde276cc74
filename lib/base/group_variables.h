/* What a campaign puts into the environment of each host of a group. */
#ifndef SB_BASE_GROUP_VARIABLES_H
#define SB_BASE_GROUP_VARIABLES_H

#define SB_GROUP_HOSTS_VARIABLE "SIMBENCH_GROUP_HOSTS" /* their addresses, with commas */
#define SB_GROUP_RANK_VARIABLE "SIMBENCH_GROUP_RANK"   /* this host's place among them, from 0 */
#define SB_GROUP_PORT_VARIABLE "SIMBENCH_GROUP_PORT"   /* {port} */
#define SB_GROUP_KEY_VARIABLE "SIMBENCH_GROUP_KEY"     /* random, and known only to them */

#endif
