// Accepts the host's connections, and gives each a thread that runs its requests in order.
#pragma once

#include "connection.h"

void server_start(int listener);

// Ends every connection but this one, along with whatever it waits for.
void server_drop_others(struct connection *c);
