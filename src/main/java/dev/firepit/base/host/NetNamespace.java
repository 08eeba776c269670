package dev.firepit.base.host;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardProtocolFamily;
import java.nio.ByteBuffer;
import java.nio.channels.DatagramChannel;
import java.nio.channels.SelectableChannel;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.util.Optional;
import java.util.stream.Stream;

/** A network namespace that has no name and no mount: it lasts while this handle, a socket or a process is in it. */
public final class NetNamespace implements AutoCloseable {
    private static final int STREAM = 1;
    private static final int DATAGRAM = 2;
    private static final int RAW = 3;

    private final FileHandle handle;

    private NetNamespace(FileHandle handle) {
        this.handle = handle;
    }

    public static NetNamespace create() throws IOException {
        NativeLibrary.load();
        return new NetNamespace(new FileHandle(Syscalls.check(Syscalls.newNamespace(), "a new network namespace")));
    }

    public static NetNamespace of(ConfinedProcess process) throws IOException {
        return new NetNamespace(FileHandle.open(Path.of("/proc/" + process.pid() + "/ns/net"), FileHandle.READ));
    }

    /** Runs a host program inside, with a text as its input. */
    public String runWithInput(String input, String program, String... arguments) throws IOException {
        var enter = Stream.of("nsenter", "--net=" + handle.path(), Subprocess.require(program));
        return Subprocess.runWithInput(
                input, Stream.concat(enter, Stream.of(arguments)).toArray());
    }

    /** Returns a path by which a host program can refer to the namespace, for as long as this handle is open. */
    public String path() throws IOException {
        return String.valueOf(handle.path());
    }

    /** Makes a tap that lasts as long as the namespace, with this interface index. */
    public void makeTap(String name, int index) throws IOException {
        handle.use(fd -> Syscalls.check(Syscalls.makeTap(fd, name, index), "tap " + name));
    }

    public FileHandle openTap(String name) throws IOException {
        return new FileHandle(handle.use(fd -> Syscalls.check(Syscalls.openTap(fd, name), "tap " + name)));
    }

    /** Lets an unprivileged user open the tap. */
    public void setTapOwner(String name, int uid) throws IOException {
        try (var tap = openTap(name)) {
            Syscalls.check(Syscalls.setTapOwner(tap.number(), uid), "tap " + name);
        }
    }

    /** An unconnected socket that lives inside, whichever thread uses it. */
    public SocketChannel openSocket() throws IOException {
        return moveInside(SocketChannel.open(StandardProtocolFamily.INET), STREAM, _ -> {});
    }

    /** A listener inside that can take connections to any address, which become their local address. */
    public ServerSocketChannel listenTransparently(InetSocketAddress address, int backlog) throws IOException {
        return moveInside(ServerSocketChannel.open(StandardProtocolFamily.INET), STREAM, channel -> {
            Syscalls.check(Syscalls.makeTransparent(channel), "a transparent socket");
            channel.bind(address, backlog);
        });
    }

    /** A UDP socket inside that can take datagrams to any address, and be bound to any. */
    public DatagramChannel bindTransparently(InetSocketAddress address) throws IOException {
        return moveInside(DatagramChannel.open(StandardProtocolFamily.INET), DATAGRAM, channel -> {
            Syscalls.check(Syscalls.makeTransparent(channel), "a transparent socket");
            channel.bind(address);
        });
    }

    /** A socket inside that sends whole IPv4 packets and receives nothing. The kernel fills in the IP checksum. */
    public DatagramChannel openRawSocket() throws IOException {
        return moveInside(DatagramChannel.open(StandardProtocolFamily.INET), RAW, _ -> {});
    }

    /** Where the next datagram on a transparent socket was sent, if one is waiting. */
    public static Optional<InetSocketAddress> nextDestination(DatagramChannel channel) throws IOException {
        long packed = Syscalls.check(Syscalls.peekDestination(channel), "a datagram's destination");
        byte[] address = ByteBuffer.allocate(4).putInt((int) (packed >> 16)).array();
        return packed == 0
                ? Optional.empty()
                : Optional.of(new InetSocketAddress(InetAddress.getByAddress(address), (int) (packed & 0xffff)));
    }

    private interface Preparation<T> {
        void apply(T channel) throws IOException;
    }

    private <T extends SelectableChannel> T moveInside(T channel, int type, Preparation<T> prepare) throws IOException {
        try {
            handle.use(fd -> Syscalls.check(Syscalls.moveSocket(fd, channel, type), "a socket in a VM's namespace"));
            prepare.apply(channel);
            return channel;
        } catch (IOException e) {
            channel.close();
            throw e;
        }
    }

    FileHandle handle() {
        return handle;
    }

    @Override
    public void close() {
        handle.close();
    }
}
