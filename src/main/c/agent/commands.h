// Operations on commands.
#pragma once

#include "connection.h"

void op_input(struct connection *c);
void op_start(struct connection *c);
void op_attach(struct connection *c);
void op_processes(struct connection *c);
void op_signal(struct connection *c);
void op_stdin(struct connection *c);
void op_resize(struct connection *c);
