// Each command has a cgroup, named by its serial number, under one for the whole workload. The agent is outside it.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define CGROUPS "/sys/fs/cgroup"
#define WORKLOAD CGROUPS "/workload"

void cgroup_prepare(void);

// Returns a descriptor of the new cgroup's folder, or -1.
int cgroup_create(uint64_t serial);

// A cgroup that is gone has nobody to signal, which counts as success.
int cgroup_signal(uint64_t serial, int signal);

// False while it has processes.
bool cgroup_remove(uint64_t serial);

// A descriptor that polls as urgent when the cgroup changes, until cgroup_is_populated reads it.
int cgroup_open_events(uint64_t serial);
bool cgroup_is_populated(int events);
