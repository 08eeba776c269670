/**
 * The host's side of the guest agent's protocol: processes, files, and the reset after a restore. It touches only the
 * sockets that its {@code Dialer} opens, and treats every byte from them as hostile.
 */
@NullMarked
package dev.firepit.vm.agent;

import org.jspecify.annotations.NullMarked;
