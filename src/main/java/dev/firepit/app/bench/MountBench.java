package dev.firepit.app.bench;

import dev.firepit.app.client.ApiReply;
import dev.firepit.app.client.SimpleRequests;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.http.api.process.ExecResult;
import dev.firepit.http.api.sandbox.MountDocument;
import dev.firepit.http.api.sandbox.NewSandbox;
import dev.firepit.http.api.volume.VolumeResource;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;

/** A volume in a sandbox: a create with one, large files, and many small files, each beside the same without one. */
final class MountBench implements Bench.Suite, AutoCloseable {
    private static final String VOLUME = "bench-mounted";
    private static final int SMALL_FILES = 10_000;
    private static final Duration UNPACK_TIME = Duration.ofSeconds(30);

    /** The guest times each copy, so that the start of a command isn't counted. It prints the seconds. */
    private static final String COPY = """
            import os, sys, time
            source, target = os.open(sys.argv[1], os.O_RDONLY), os.open(sys.argv[2], os.O_WRONLY | os.O_CREAT)
            os.posix_fadvise(source, 0, 0, os.POSIX_FADV_DONTNEED)
            block, began = memoryview(bytearray(1 << 17)), time.monotonic()
            while count := os.readv(source, [block]):
                os.write(target, block[:count])
            os.close(target)
            print(time.monotonic() - began)
            """;

    private static final String MAKE_ARCHIVE = """
            import io, tarfile
            with tarfile.open('/dev/shm/small.tar', 'w', format=tarfile.GNU_FORMAT) as archive:
                for n in range(%d):
                    entry = tarfile.TarInfo(f'small/{n // 100}/{n}')
                    entry.size = 1024
                    archive.addfile(entry, io.BytesIO(bytes(1024)))
            """.formatted(SMALL_FILES);

    private final BenchServer server;
    private final NewSandbox withVolume = SimpleRequests.withVolume(new MountDocument(VOLUME, "/data", null, null));
    private final Samples plainCreate;
    private final Samples mountedCreate;
    private final Samples plainFirstCommand;
    private final Samples mountedFirstCommand;
    private final Samples plainOut;
    private final Samples write;
    private final Samples plainIn;
    private final Samples read;
    private final Samples unpackOnDisk;
    private final Samples unpackOnVolume;
    private final BenchSandbox sandbox;
    private final PlainCopy plain;

    MountBench(BenchServer server, BenchReport report) throws IOException {
        this.server = server;
        plainCreate = report.add("createWithoutVolumeMs", "Create from the pool, ms");
        plainFirstCommand = report.add("createAndRunWithoutVolumeMs", "  and run /bin/true, ms");
        mountedCreate = report.add(
                "createWithVolumeMs",
                "The same with a volume, ms",
                BenchTarget.atMost(plainCreate, "one without", 1.5));
        mountedFirstCommand = report.add("createAndRunWithVolumeMs", "  and run /bin/true, ms");
        plainOut = report.add("volumePlainOutMibPerSecond", "TCP copy from a guest, MiB/s");
        write = report.add(
                "volumeWriteMibPerSecond", "  a write to a volume, MiB/s", BenchTarget.atLeast(plainOut, "plain", 0.7));
        plainIn = report.add("volumePlainInMibPerSecond", "TCP copy to a guest, MiB/s");
        read = report.add(
                "volumeReadMibPerSecond", "  a read from a volume, MiB/s", BenchTarget.atLeast(plainIn, "plain", 0.7));
        unpackOnDisk = report.add("unpackOnDiskMs", "Unpack 10,000 files on the guest's disk, ms");
        unpackOnVolume =
                report.add("unpackOnVolumeMs", "  on a volume, ms", BenchTarget.atMost(unpackOnDisk, "the disk", 5));

        server.setPoolSize(0);
        server.api().post("/volumes", new VolumeResource.NewVolume(VOLUME, null));
        sandbox = BenchSandbox.create(server.api(), withVolume);
        plain = new PlainCopy(server, sandbox);
    }

    @Override
    public void round() {
        measureCreate(plainCreate, plainFirstCommand, SimpleRequests.defaultSandbox());
        measureCreate(mountedCreate, mountedFirstCommand, withVolume);
        plain.measureOut(plainOut);
        measureCopy(write, PlainCopy.SOURCE, "/data/large");
        plain.measureIn(plainIn);
        measureCopy(read, "/data/large", PlainCopy.COPY);
        sandbox.run(List.of("rm", "/data/large", PlainCopy.COPY));
    }

    /** The first command waits for the mount, so its time shows all that a volume costs. */
    private void measureCreate(Samples creates, Samples withCommand, NewSandbox request) {
        server.setPoolSize(1);
        BenchServer.sleep(PoolBench.REST);
        try (var _ = withCommand.time(() -> {
            BenchSandbox created = creates.time(() -> BenchSandbox.create(server.api(), request));
            created.run(BenchServer.TRUE);
            return created;
        })) {
            server.setPoolSize(0);
        }
    }

    private void measureCopy(Samples rates, String from, String to) {
        ApiReply<ExecResult> result = sandbox.exec(SimpleRequests.command(List.of("python3", "-c", COPY, from, to)));
        if (result.document().exitCode() != 0) {
            throw new FirepitException(
                    ErrorCode.GUEST_FAULT, "the guest couldn't copy a file: " + result.compactJson());
        }
        rates.add(PlainCopy.MIB / Double.parseDouble(result.document().stdout()));
    }

    /** Unpacking takes long, so no round warms it up, and none begins once its time is up. */
    void measureUnpacking(int rounds) {
        sandbox.run(List.of("python3", "-c", MAKE_ARCHIVE));
        Instant end = Instant.now().plus(UNPACK_TIME);
        for (int round = 0; round < rounds && Instant.now().isBefore(end); round++) {
            unpack(unpackOnDisk, "/tmp/" + round);
            unpack(unpackOnVolume, "/data/" + round);
        }
    }

    /** Each file is on the disk once a volume has closed it, so the guest's own disk is synced too. */
    private void unpack(Samples times, String folder) {
        String script = "mkdir \"$1\" && tar -xf /dev/shm/small.tar -C \"$1\" && sync -f \"$1\"";
        times.timeRun(() -> sandbox.run(List.of("sh", "-c", script, "sh", folder)));
    }

    @Override
    public void close() throws IOException {
        try (plain) {
            sandbox.close();
            server.api().delete("/volumes/" + VOLUME);
        }
    }
}
