package dev.firepit.lab;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Pattern;

/**
 * SeaweedFS as an S3 server with one bucket, which checks signatures. It keeps its port and objects across restarts.
 */
public final class LabS3 implements AutoCloseable {
    public static final String ACCESS_KEY_ID = "lab";
    public static final String SECRET_ACCESS_KEY = "lab-only-secret";

    private static final Pattern KEY = Pattern.compile("<Key>([^<]+)</Key>");
    private static final String PROBE = "/lab-probe";

    /**
     * Gives SeaweedFS a private /tmp. Its parts talk through sockets there that are named by port alone, which another
     * lab's would replace. The script first unmounts the new namespace's copies of the servers' stores, which would
     * keep their loop devices attached.
     */
    private static final String PRIVATE_TMP_SCRIPT = """
            findmnt --list --noheadings --types btrfs --output TARGET | grep /firepit-lab | xargs -r -d '\\n' umount --lazy
            mount --bind . /tmp && exec "$@"
            """;

    private final Daemon daemon = new Daemon("s3");
    private final int port = Daemon.freePort();
    private final int filerPort = Daemon.freePort();
    private final int filerGrpcPort = Daemon.freePort();
    private final List<String> command = new ArrayList<>();
    private final String address;

    private LabS3(String address) throws IOException {
        this.address = address;
        var identity = Map.of(
                "name", "lab",
                "credentials", List.of(Map.of("accessKey", ACCESS_KEY_ID, "secretKey", SECRET_ACCESS_KEY)),
                "actions", List.of("Admin", "Read", "Write", "List"));
        Files.writeString(
                daemon.folder().resolve("s3.json"), LabClient.toJson(Map.of("identities", List.of(identity))));
        command.addAll(List.of("unshare", "--mount", "sh", "-c", PRIVATE_TMP_SCRIPT, "sh"));
        command.add(Objects.requireNonNull(
                System.getenv("FIREPIT_TEST_SEAWEEDFS"), "FIREPIT_TEST_SEAWEEDFS is unset; run scripts/test"));
        command.addAll(List.of(
                "-logtostderr=true",
                "server",
                "-dir=/tmp",
                "-ip=127.0.0.1",
                "-master.telemetry=false",
                "-master.peers=none",
                "-master.volumeSizeLimitMB=1024",
                "-volume.max=64",
                "-s3",
                "-s3.config=/tmp/s3.json",
                "-s3.ip.bind=" + address,
                "-s3.port=" + port,
                "-s3.port.iceberg=0",
                "-s3.port.grpc=" + Daemon.freePort()));
        command.addAll(List.of("-filer.port=" + filerPort, "-filer.port.grpc=" + filerGrpcPort));
        for (String part : List.of("master", "volume")) {
            command.add("-%s.port=%d".formatted(part, Daemon.freePort()));
            command.add("-%s.port.grpc=%d".formatted(part, Daemon.freePort()));
        }
    }

    public static LabS3 start() {
        return start("127.0.0.1");
    }

    /** Listens on one of the lab's own addresses. */
    public static LabS3 start(String address) {
        try {
            var s3 = new LabS3(address);
            s3.restart();
            return s3;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** For {@code FIREPIT_S3_URL}. */
    public String url() {
        return "http://%s:%d/firepit".formatted(address, port);
    }

    String filerAddress() {
        return "127.0.0.1:%d.%d".formatted(filerPort, filerGrpcPort);
    }

    int port() {
        return port;
    }

    /** The variables with which a server finds it. */
    public Map<String, String> env() {
        return Map.of(
                "FIREPIT_S3_URL", url(),
                "FIREPIT_S3_ACCESS_KEY_ID", ACCESS_KEY_ID,
                "FIREPIT_S3_SECRET_ACCESS_KEY", SECRET_ACCESS_KEY);
    }

    /** Kills it, so that requests under way break. */
    public void stop() {
        daemon.stop("KILL");
    }

    void startIfDown() {
        if (!daemon.isUp()) {
            restart();
        }
    }

    /** Stops it if it runs, starts it, and waits until it stores objects. */
    public void restart() {
        stop();
        daemon.start(command, this::storesObjects);
    }

    private boolean storesObjects() {
        return (call("GET", "?list-type=2&max-keys=1").exitCode() == 0
                        || call("PUT", "").exitCode() == 0)
                && call("PUT", PROBE, new byte[1 << 16]).exitCode() == 0
                && call("DELETE", PROBE).exitCode() == 0;
    }

    public List<String> keys() {
        var keys = new ArrayList<String>();
        String page;
        do {
            String after = keys.isEmpty() ? "" : "&start-after=" + LabClient.escape(keys.getLast());
            page = call("GET", "?list-type=2" + after).succeeded().stdout();
            KEY.matcher(page).results().forEach(key -> keys.add(key.group(1)));
        } while (page.contains("<IsTruncated>true"));
        return keys;
    }

    public byte[] get(String key) {
        return call("GET", "/" + key).succeeded().stdoutBytes();
    }

    public void put(String key, byte[] content) {
        call("PUT", "/" + key, content).succeeded();
    }

    public void delete(String key) {
        call("DELETE", "/" + key).succeeded();
    }

    private CommandResult call(String method, String suffix) {
        return call(method, suffix, new byte[0]);
    }

    private CommandResult call(String method, String suffix, byte[] body) {
        var curl = new ArrayList<>(List.of("curl", "--disable", "--fail-with-body", "--silent", "--show-error"));
        curl.addAll(List.of("--noproxy", "*", "--request", method, url() + suffix));
        curl.addAll(List.of("--aws-sigv4", "aws:amz:us-east-1:s3", "--user", ACCESS_KEY_ID + ":" + SECRET_ACCESS_KEY));
        curl.addAll(List.of("--header", "x-amz-content-sha256: UNSIGNED-PAYLOAD"));
        if (body.length > 0) {
            curl.addAll(List.of("--header", "Content-Type: application/octet-stream", "--data-binary", "@-"));
        }
        return CommandResult.of(new ProcessBuilder(curl), body, Deadlines.STEP);
    }

    @Override
    public void close() {
        daemon.close();
    }
}
