// Ends a workload that thrashes. At its limit the kernel evicts the programs' own code and reads it back again and
// again, which counts as progress, so it may not kill the allocator for minutes.
#pragma once

// Limits the workload's memory. Returns a descriptor that polls as urgent while it stalls, or -1 without PSI.
int memory_prepare(void);

// Has the kernel kill the largest process, if next to nothing is left to reclaim.
void memory_relieve(void);
