// Runs the image's systemd as process 1 of a PID namespace, as a container manager would. Later commands run in that
// namespace too. The agent stays outside it and above its cgroups, so systemd can neither see nor signal the agent.
#pragma once

#include "connection.h"

void op_start_systemd(struct connection *c);

// Puts this thread's next children in systemd's PID namespace, and gives the pidfd by which they join its others. That
// is -1 if systemd doesn't run.
bool systemd_enter(int *namespaces);
void systemd_leave(int namespaces);

// For each child that has been reaped. If it was systemd, and it asked for a reboot or a shutdown, this ends the VM.
void systemd_note_exit(pid_t pid, int status);
