// Operations on the guest as a whole.
#pragma once

#include "connection.h"

void op_ping(struct connection *c);
void op_reset(struct connection *c);
void op_set_clock(struct connection *c);
void op_sync(struct connection *c);
void op_freeze(struct connection *c);
void op_thaw(struct connection *c);
void op_stats(struct connection *c);

// Returns whether this connection's freeze still held.
bool thaw_if_frozen_by(struct connection *c);
