// What must differ between guests restored from one snapshot: the name, the machine-id and the kernel's randomness.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { SEED_BYTES = 32, MACHINE_ID_BYTES = 16, MAX_HOSTNAME = 63 };

// Puts /etc/hosts, /etc/hostname, /etc/machine-id and /etc/resolv.conf in place.
void identity_prepare(void);

bool identity_reseed(const uint8_t seed[SEED_BYTES]);
bool identity_set(const char *hostname, const uint8_t machine_id[MACHINE_ID_BYTES]);
