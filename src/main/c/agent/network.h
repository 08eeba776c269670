// The guest's two NICs. Every VM has the same addresses, since each has a namespace of its own on the host.
#pragma once

#include <stdbool.h>

#define GATEWAY "198.18.0.1"
#define CONTROL_HOST "198.18.0.5"

// Sets up both, and returns a socket that is bound on the control NIC but doesn't listen yet.
int network_prepare(void);

// Moves the calling thread into the control NIC's namespace, and back. Leaving keeps errno.
bool network_enter_control(void);
void network_leave_control(void);
