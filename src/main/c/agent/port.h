// Connections from the host to a server that listens in the guest.
#pragma once

#include "connection.h"

// After its reply the connection carries bare bytes, and takes no further request.
void op_connect(struct connection *c);
