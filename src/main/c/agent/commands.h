// Operations on commands.
#pragma once

#include "connection.h"

void op_input(struct connection *c);
void op_start(struct connection *c);
void op_attach(struct connection *c);
void op_processes(struct connection *c);
void op_detach(struct connection *c);
void op_rewind(struct connection *c);
void op_signal(struct connection *c);
void op_stdin(struct connection *c);
void op_resize(struct connection *c);

// In a new copy of a sandbox, no command waits for the clients of the original.
void commands_forget_readers(void);
