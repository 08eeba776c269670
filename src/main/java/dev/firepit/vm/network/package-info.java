/**
 * Gives each VM a slot, which is a network namespace that holds the VM's two taps and nothing else. A slot has no link
 * to the host's network, so a guest can reach only the sockets that the server opens inside it.
 */
@NullMarked
package dev.firepit.vm.network;

import org.jspecify.annotations.NullMarked;
