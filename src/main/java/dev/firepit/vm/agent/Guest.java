package dev.firepit.vm.agent;

import static dev.firepit.base.error.ErrorCode.WRONG_STATE;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.ByteRange;
import java.net.InetSocketAddress;
import java.security.SecureRandom;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/**
 * The client for one VM's agent. It is thread-safe and blocking. Every wait has a deadline, except those for a
 * command's output, for its input and for a file watch.
 */
public final class Guest implements AutoCloseable {
    // 32 bytes of seed for the kernel, then 16 for a machine-id.
    private static final int RANDOM_BYTES = 48;

    /**
     * Calls wait for as long as the server is away. What the guest has cached of a file is checked at each open, and
     * otherwise after a second. That a name is missing is never cached, so a new file is found at once.
     */
    private static final String NFS_OPTIONS = "vers=4.1,proto=tcp,addr=198.18.0.5,port=2049,clientaddr=198.18.0.6,"
            + "noresvport,sec=sys,hard,actimeo=1,lookupcache=positive";

    private final SecureRandom random = new SecureRandom();
    private final AgentConnectionPool connections;
    private final GuestProcesses processes;
    private final GuestFiles files;
    private volatile boolean hadVolumes;

    public Guest(Dialer dialer, InetSocketAddress agent) {
        this.connections = new AgentConnectionPool(dialer, agent);
        this.processes = new GuestProcesses(connections);
        this.files = new GuestFiles(connections);
    }

    /** Dials until the agent answers, keeps the connection for the next call, and returns its protocol version. */
    public int awaitReady(Duration deadline, BooleanSupplier stillAlive) {
        try (AgentCall call =
                connections.begin(() -> new RequestFrame(AgentOperation.PING), Deadline.in(deadline), stillAlive)) {
            return call.parse(reply -> reply.expect(ReplyFrame.Kind.DONE).number(1, Integer.MAX_VALUE));
        }
    }

    /**
     * In one round trip: sets the wall clock, reseeds the kernel's generator, thaws the disk and drops all other
     * connections. An identity also sets the hostname and a new machine-id.
     */
    public void reset(Optional<GuestIdentity> identity) {
        byte[] fresh = new byte[RANDOM_BYTES];
        random.nextBytes(fresh);
        // The request is built lazily, so that the clock is read after the connection is made.
        Supplier<RequestFrame> request = () -> new RequestFrame(AgentOperation.RESET)
                .instant(Instant.now())
                .text("hostname", identity.map(GuestIdentity::hostname).orElse(""))
                .data(fresh);
        connections.abortAllButOne();
        processes.recordReset();
        try (AgentCall call = connections.begin(request, Deadline.standard(), () -> true)) {
            if (call.parse(reply -> reply.expect(ReplyFrame.Kind.DONE).optionalFlag())) {
                hadVolumes = true;
            }
        }
    }

    /** Sets the wall clock after a pause, and leaves the connections alone. */
    public void setClock() {
        Supplier<RequestFrame> request = () -> new RequestFrame(AgentOperation.SET_CLOCK).instant(Instant.now());
        try (AgentCall call = connections.begin(request, Deadline.standard(), () -> true)) {
            call.parse(reply -> reply.expect(ReplyFrame.Kind.DONE));
        }
    }

    /** Writes the guest's dirty pages to its drives. */
    public void sync(Duration deadline) {
        connections.request(new RequestFrame(AgentOperation.SYNC), Deadline.in(deadline));
    }

    /** Freezes the root filesystem until the result is closed, or until a disconnect or reset. */
    public FrozenDisk freeze(Duration deadline) {
        return new FrozenDisk(connections.begin(new RequestFrame(AgentOperation.FREEZE), Deadline.in(deadline)));
    }

    public GuestStats stats() {
        ReplyFrame reply = connections.request(new RequestFrame(AgentOperation.STATS), Deadline.standard());
        return new GuestStats(reply.size(), reply.size(), reply.size(), reply.size(), reply.size(), reply.size());
    }

    /** Whether the agent is new enough for {@link #growDisk}. */
    public boolean canGrowDisk() {
        try {
            growDisk(0, Duration.ofMinutes(1));
            return true;
        } catch (FirepitException e) {
            if (e.code() != WRONG_STATE) {
                throw e;
            }
            return false;
        }
    }

    /** Grows the root filesystem, and syncs it, once the guest has seen its drive grow to this length. */
    public void growDisk(long bytes, Duration deadline) {
        connections.request(new RequestFrame(AgentOperation.GROW_DISK).size(bytes), Deadline.in(deadline));
    }

    /** Starts systemd with these arguments. Later commands see it as process 1. */
    public void startSystemd(List<String> argv) {
        connections.request(new RequestFrame(AgentOperation.START_SYSTEMD).texts("argv", argv), Deadline.standard());
    }

    /**
     * Mounts these volumes where the guest lacks them, and unmounts any others. It first loads the kernel's modules.
     *
     * @param returnEarly returns once the mount points are made. Commands and file calls then wait for the mounts
     */
    public void setVolumes(List<GuestVolume> volumes, boolean returnEarly) {
        var request = new RequestFrame(AgentOperation.SET_VOLUMES)
                .text("options", NFS_OPTIONS)
                .flag(returnEarly)
                .number(volumes.size());
        for (GuestVolume volume : volumes) {
            request.text("name", volume.export()).path("path", volume.path()).flag(volume.readOnly());
            hadVolumes = true;
        }
        try {
            connections.request(request, Deadline.standard());
        } catch (FirepitException e) {
            if (e.code() != WRONG_STATE) {
                throw e;
            }
            hadVolumes = false;
            throw FirepitException.inField(
                    WRONG_STATE,
                    "volumes",
                    "the guest's agent is from a release without volumes; boot the disk with fromDisk (--from-disk), which gives it the current agent and ends its processes");
        }
    }

    /** Whether the guest has mounted a volume since it booted, as far as a reset or this client has seen. */
    public boolean hasHadVolumes() {
        return hadVolumes;
    }

    /** The calls that compare two disks, all of which must end within the time that is allowed from now. */
    public DiskPair diskPair(Duration allowed) {
        return new DiskPair(connections, Deadline.in(allowed));
    }

    /**
     * Mounts an ext4 image on the spare drive read-only, as the root that {@link #files} sees from then on. The VM is
     * good for nothing else afterwards.
     */
    public void enterDisk(ByteRange image, Duration deadline) {
        connections.request(
                new RequestFrame(AgentOperation.ENTER_DISK).size(image.offset()).size(image.length()),
                Deadline.in(deadline));
    }

    /** Connects to a TCP port on the guest's loopback. */
    public GuestPort connect(int port) {
        if (port < 1 || port > 65_535) {
            throw FirepitException.invalid("port", "must be from 1 to 65535");
        }
        return new GuestPort(
                connections.begin(new RequestFrame(AgentOperation.CONNECT).number(port), Deadline.standard()));
    }

    public GuestProcesses processes() {
        return processes;
    }

    public GuestFiles files() {
        return files;
    }

    public GuestMounts mounts() {
        return new GuestMounts(connections);
    }

    /** Sets the listener that is called as each call begins. It must not block. */
    public void onCall(Runnable listener) {
        connections.onCall(listener);
    }

    /** Whether any call or stream is under way. */
    public boolean hasOpenCalls() {
        return connections.hasOpenCalls();
    }

    /** Aborts all connections, so that blocked calls fail at once. Later calls dial again. */
    public void disconnect() {
        connections.abortAll();
    }

    /** Disconnects permanently, so that later calls fail. */
    @Override
    public void close() {
        connections.close();
    }
}
