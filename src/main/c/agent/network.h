// The guest's two NICs. Every VM has the same addresses, since each has a namespace of its own on the host.
#pragma once

#define GATEWAY "198.18.0.1"

// Sets up both, and returns a socket that is bound on the control NIC but doesn't listen yet.
int network_prepare(void);
