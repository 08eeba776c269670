package dev.firepit.vm.network;

import java.net.InetSocketAddress;

/** A TCP connection as it leaves a guest's {@code eth0}: its port there, and the IPv4 address that it was aimed at. */
public record GuestConnection(int port, InetSocketAddress peer) {}
