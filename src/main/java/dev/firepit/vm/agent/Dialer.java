package dev.firepit.vm.agent;

import java.io.IOException;
import java.nio.channels.SocketChannel;

/** Opens sockets inside one VM's network namespace. */
@FunctionalInterface
public interface Dialer {
    /** A fresh, unconnected, blocking channel inside the namespace. */
    SocketChannel open() throws IOException;
}
