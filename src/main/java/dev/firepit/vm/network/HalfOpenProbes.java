package dev.firepit.vm.network;

import dev.firepit.base.error.FirepitException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.DatagramChannel;
import java.time.Duration;
import java.util.List;

/**
 * Resets the guest's connections that have no matching socket in its network namespace on the host.
 *
 * <p>A guest accepts a reset only with the exact sequence number, which the host doesn't know. But it answers a stray
 * SYN with an ACK (RFC 5961, section 4), and the slot's kernel answers an ACK that belongs to no socket with that very
 * reset. A live connection takes the ACK as a duplicate, and goes on.
 */
public final class HalfOpenProbes {
    /** A tap queues 1,000 packets and drops the rest, and each probe is followed by a reset. */
    private static final int BATCH = 256;

    private static final Duration BATCH_PAUSE = Duration.ofMillis(100);

    private static final int HEADER_BYTES = 20;
    private static final int ADDRESSES_OFFSET = 12;
    private static final int CHECKSUM_OFFSET = HEADER_BYTES + 16;
    private static final byte IPV4_WITHOUT_OPTIONS = 0x45;
    private static final byte TIME_TO_LIVE = 64;
    private static final byte TCP = 6;

    /** Five words of header, SYN and ACK. NAT in the guest passes this on to a container, but not a SYN alone. */
    private static final short SYN_ACK = 0x5012;

    private HalfOpenProbes() {}

    /** Every packet goes to the guest's own address, whatever the guest has listed. */
    public static void send(Slot slot, List<GuestConnection> connections) {
        if (connections.isEmpty()) {
            return;
        }
        InetAddress guest = InetAddress.ofLiteral(Nic.USER.guestAddress());
        // The JDK insists on a port, which a raw socket ignores.
        var route = new InetSocketAddress(guest, GatewaySockets.PORT);
        try (DatagramChannel socket = slot.namespace().openRawSocket()) {
            socket.configureBlocking(false);
            for (int i = 0; i < connections.size(); i++) {
                if (i > 0 && i % BATCH == 0) {
                    Thread.sleep(BATCH_PAUSE);
                }
                socket.send(probe(guest, connections.get(i)), route);
            }
        } catch (IOException e) {
            throw FirepitException.couldNot("send to a guest from a raw socket, which needs CAP_NET_RAW", e);
        } catch (InterruptedException e) {
            throw FirepitException.interrupted(e);
        }
    }

    private static ByteBuffer probe(InetAddress guest, GuestConnection connection) {
        ByteBuffer packet = ByteBuffer.allocate(2 * HEADER_BYTES);
        // The kernel fills in the length, the id and the checksum of the IP header.
        packet.put(IPV4_WITHOUT_OPTIONS).position(8).put(TIME_TO_LIVE).put(TCP);
        packet.position(ADDRESSES_OFFSET);
        packet.put(connection.peer().getAddress().getAddress()).put(guest.getAddress());
        packet.putShort((short) connection.peer().getPort()).putShort((short) connection.port());
        // Any sequence and acknowledgment numbers will do.
        packet.putInt(0).putInt(0).putShort(SYN_ACK);
        return packet.putShort(CHECKSUM_OFFSET, tcpChecksum(packet)).rewind();
    }

    /** Covers the protocol, the segment's length, both addresses and the segment. */
    private static short tcpChecksum(ByteBuffer packet) {
        int sum = TCP + HEADER_BYTES;
        for (int at = ADDRESSES_OFFSET; at < packet.capacity(); at += Short.BYTES) {
            sum += Short.toUnsignedInt(packet.getShort(at));
            sum = (sum & 0xffff) + (sum >> 16);
        }
        return (short) ~sum;
    }
}
