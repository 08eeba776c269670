/**
 * A sandbox's only way out: DNS, and relays for TCP, TLS, HTTP and UDP that listen inside its slot and dial from the
 * host. All of one sandbox's traffic and state belong to one event loop, so nothing here takes a lock.
 */
@NullMarked
package dev.firepit.egress.gateway;

import org.jspecify.annotations.NullMarked;
