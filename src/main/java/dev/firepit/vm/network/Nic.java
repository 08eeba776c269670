package dev.firepit.vm.network;

/**
 * The two NICs of every VM. Snapshots contain these values, so they can never change. The addresses are from a range
 * that is routed nowhere, so they hide no network that a guest may be allowed to reach.
 */
public enum Nic {
    /** The guest's {@code eth0}. */
    USER("user0", 1),
    /** Carries the agent's protocol and the volumes. */
    CONTROL("control0", 5);

    private final String tap;
    private final int hostOctet;

    Nic(String tap, int hostOctet) {
        this.tap = tap;
        this.hostOctet = hostOctet;
    }

    public String tap() {
        return tap;
    }

    public String hostAddress() {
        return "198.18.0." + hostOctet;
    }

    public String guestAddress() {
        return "198.18.0." + (hostOctet + 1);
    }

    String hostMac() {
        return "06:00:c6:12:00:%02x".formatted(hostOctet);
    }

    public String guestMac() {
        return "06:00:c6:12:00:%02x".formatted(hostOctet + 1);
    }
}
