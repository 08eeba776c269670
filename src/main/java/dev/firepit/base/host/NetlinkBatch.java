package dev.firepit.base.host;

import static dev.firepit.base.host.NetlinkAttributes.struct;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;

/** Netlink requests that are sent to the kernel together, to change a network namespace without running a program. */
@SuppressWarnings("ByteBufferBackingArray") // Every buffer here is allocated on the heap, by struct().
public final class NetlinkBatch {
    public static final int NETLINK_ROUTE = 0;
    public static final int NETLINK_NETFILTER = 12;

    /** The flags for a request that makes something: {@code NLM_F_CREATE} and {@code NLM_F_EXCL}. */
    public static final int CREATE = 0x400 | 0x200;

    /** The flags for a request that adds to the end of a list: {@code NLM_F_CREATE} and {@code NLM_F_APPEND}. */
    public static final int APPEND = 0x400 | 0x800;

    private static final int NLM_F_REQUEST = 1;
    private static final int NLM_F_ACK = 4;
    private static final int NLMSG_ERROR = 2;

    /** The size of {@code nlmsghdr}, and the offsets of its type and its sequence number. */
    private static final int HEADER_BYTES = 16;

    private static final int TYPE_OFFSET = 4;
    private static final int SEQUENCE_OFFSET = 8;

    /** An acknowledgement has a header, an error number, and the header of its request. */
    private static final int ACK_BYTES = HEADER_BYTES + Integer.BYTES + HEADER_BYTES;

    private final int protocol;
    private final ByteArrayOutputStream messages = new ByteArrayOutputStream();

    /** What each message is for, by its sequence number. */
    private final List<String> subjects = new ArrayList<>();

    private final BitSet needingAck = new BitSet();

    public NetlinkBatch(int protocol) {
        this.protocol = protocol;
    }

    /**
     * Adds a request that the kernel must acknowledge.
     *
     * @param subject what an error message calls it
     * @param header the struct that messages of this type begin with
     */
    public void add(String subject, int type, int flags, ByteBuffer header, NetlinkAttributes attributes) {
        needingAck.set(subjects.size());
        append(subject, type, flags | NLM_F_ACK, header.array(), attributes.toBytes());
    }

    /** Adds the beginning or the end of a transaction, which the kernel answers only if it fails. */
    public void addMarker(String subject, int type, ByteBuffer header) {
        append(subject, type, 0, header.array(), new byte[0]);
    }

    private void append(String subject, int type, int flags, byte[] header, byte[] attributes) {
        messages.writeBytes(struct(HEADER_BYTES)
                .putInt(HEADER_BYTES + header.length + attributes.length)
                .putShort((short) type)
                .putShort((short) (flags | NLM_F_REQUEST))
                .putInt(subjects.size())
                .array());
        messages.writeBytes(header);
        messages.writeBytes(attributes);
        subjects.add(subject);
    }

    /** Sends the requests, and throws unless the kernel has carried out every one. */
    public void sendTo(NetNamespace namespace) throws IOException {
        ByteBuffer replies = struct(subjects.size() * ACK_BYTES);
        int length = namespace
                .handle()
                .use(fd -> Syscalls.check(
                        Syscalls.netlink(fd, protocol, messages.toByteArray(), replies.array()), subjects.getFirst()));
        var unanswered = (BitSet) needingAck.clone();
        for (int at = 0; at + ACK_BYTES <= length; at += replies.getInt(at)) {
            if (replies.getShort(at + TYPE_OFFSET) == NLMSG_ERROR) {
                int sequence = replies.getInt(at + SEQUENCE_OFFSET);
                Syscalls.check(replies.getInt(at + HEADER_BYTES), subjects.get(sequence));
                unanswered.clear(sequence);
            }
        }
        // The kernel drops a malformed message without a word, which must not pass for a firewall that is in place.
        if (!unanswered.isEmpty()) {
            throw new IOException(subjects.get(unanswered.nextSetBit(0)) + ": the kernel didn't acknowledge it");
        }
    }
}
