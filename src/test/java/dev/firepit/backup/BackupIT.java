package dev.firepit.backup;

import static dev.firepit.backup.Folders.assertRefused;
import static dev.firepit.backup.Folders.chunks;
import static dev.firepit.backup.Folders.fingerprint;
import static dev.firepit.lab.Deadlines.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.backup.chunk.ChunkFolder;
import dev.firepit.backup.chunk.ChunkedFile;
import dev.firepit.backup.chunk.Packer;
import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.Internet;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.StoredSamples;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** Backs up and restores real data folders, with the server running, stopped and interrupted. */
@ExtendWith(Lab.class)
@Tag("heavy")
class BackupIT {
    private static final long MIB = 1 << 20;

    /** A store's size: {@code apart} counts shared blocks once for each file, and {@code distinct} only once. */
    private record Usage(long apart, long distinct) {
        static Usage of(LabServer server) {
            // The measurement fails if the server deletes a snapshot meanwhile, so it is retried.
            return eventually().ignoreException(AssertionError.class).until(() -> read(server), _ -> true);
        }

        private static Usage read(LabServer server) {
            String store = server.dataDir().resolve("store").toString();
            CommandResult.of("sync", "--file-system", store).succeeded();
            String[] sizes = CommandResult.of("btrfs", "filesystem", "du", "--summarize", "--raw", store + "/snapshots")
                    .succeeded()
                    .stdout()
                    .lines()
                    .toList()
                    .getLast()
                    .strip()
                    .split("\\s+", -1);
            return new Usage(Long.parseLong(sizes[0]), Long.parseLong(sizes[1]) + Long.parseLong(sizes[2]));
        }
    }

    private Path backups;
    private String folder;

    @BeforeEach
    void nameTheFolder(@TempDir Path scratch) {
        backups = scratch.resolve("backups");
        folder = backups.toString();
    }

    private long stored() throws IOException {
        return chunks(backups).stream()
                .mapToLong(chunk -> chunk.toFile().length())
                .sum();
    }

    private static void killOnce(ProcessBuilder command, Callable<Boolean> underWay) throws IOException {
        Process process = command.start();
        try {
            eventually().until(underWay);
        } finally {
            process.destroyForcibly().onExit().join();
        }
        assertThat(process.exitValue()).as("it was killed before it ended").isEqualTo(137);
    }

    @Test
    void aLiveServerComesBackOnAnEmptyHost(Internet internet) throws IOException {
        LabServer source = internet.server();
        StoredSamples samples = StoredSamples.create(source.api());
        String running;
        Usage original;
        try (var sandbox = source.api().create()) {
            running = sandbox.id();
            sandbox.sh("echo synced >~/word; sync");
            original = Usage.of(source);
            aKilledBackupLeavesNothingInTheStore(source);
            aBusyServerIsBackedUp(source, sandbox, original);
            aSecondBackupAddsOnlyWhatIsNew(source, sandbox);
        } finally {
            samples.delete(source.api());
        }

        try (var target = LabServer.unstarted(Map.of(
                "FIREPIT_POOL_MAX",
                "0",
                "FIREPIT_EGRESS_CA_FILE",
                internet.authority().toString()))) {
            aRestoreThatDoesNotFinishIsNeverServed(target);
            assertThat(target.cli("restore", folder).succeeded().stderr()).contains("are stopped");
            target.restart();

            assertThat(target.key()).isEqualTo(source.key());
            Usage restored = Usage.of(target);
            System.out.printf("snapshots before: %s; restored: %s; backup: %d bytes%n", original, restored, stored());
            assertThat(restored.distinct()).as("%s", restored).isLessThan(original.distinct() * 5 / 4);
            samples.assertIntact(target.api(), internet);
            LabSandbox stopped = target.api().sandbox(running);
            assertThat(stopped.state()).isEqualTo("stopped");
            stopped.resume();
            assertThat(stopped.sh("cat ~/word")).isEqualTo("synced\nagain\n");
            target.api().items("/sandboxes").stream()
                    .filter(sandbox -> !sandbox.path("state").asText().equals("suspended"))
                    .forEach(sandbox ->
                            target.api().sandbox(sandbox.path("id").asText()).delete());
        }
    }

    private void aKilledBackupLeavesNothingInTheStore(LabServer source) throws IOException {
        Path staging = source.dataDir().resolve("store/backup");
        killOnce(
                source.command("backup", folder),
                () -> Files.exists(staging) && chunks(backups).size() > 100);

        eventually().until(() -> !Files.exists(staging));
        assertThat(Files.readString(Path.of("/proc/mounts"))).doesNotContain("backup.mount");
        // Empty the chunks, as a power cut could. The next backup must notice and rewrite them.
        for (Path chunk : chunks(backups)) {
            Files.write(chunk, new byte[0]);
        }
    }

    private void aBusyServerIsBackedUp(LabServer source, LabSandbox sandbox, Usage original) throws IOException {
        var backup = CompletableFuture.supplyAsync(() -> source.cli("backup", folder));
        while (!backup.isDone()) {
            String checkpoint = sandbox.checkpoint(Map.of());
            source.api().delete("/checkpoints/" + checkpoint).expect(204);
            if (Files.exists(backups.resolve("drafts/manifest"))) {
                break;
            }
        }

        CommandResult run = backup.join().succeeded();
        System.out.print(run.stdout());
        assertThat(run.stderr()).hasLineCount(1).contains("would come back stopped");
        assertThat(Files.getPosixFilePermissions(backups)).isEqualTo(PosixFilePermissions.fromString("rwx------"));
        assertThat(original.apart()).as("the snapshots share data").isGreaterThan(2 * original.distinct());
        assertThat(stored()).isLessThan(original.distinct() * 2 / 3);
        assertThat(source.dataDir().resolve("store/backup")).doesNotExist();
    }

    private void aSecondBackupAddsOnlyWhatIsNew(LabServer source, LabSandbox sandbox) throws IOException {
        long before = stored();
        sandbox.sh("echo again >>~/word; head -c 4M /dev/urandom >~/noise; sync");

        System.out.print(source.cli("backup", folder).succeeded().stdout());
        assertThat(stored() - before).isBetween(4 * MIB, 8 * MIB);
        assertThat(source.cli("backup", "rm", folder, "--keep", "1").succeeded().stdout())
                .contains("Dropped backup 1.");
    }

    private void aRestoreThatDoesNotFinishIsNeverServed(LabServer target) throws IOException {
        ProcessBuilder cramped = target.command("restore", folder);
        cramped.environment().putAll(Map.of("FIREPIT_STORE_STEP_MIB", "256", "FIREPIT_STORE_MAX_MIB", "256"));
        assertRefused(CommandResult.of(cramped, new byte[0], Deadlines.BOOT), "has no room", "FIREPIT_STORE_MAX_MIB");
        assertThat(target.dataDir().resolve("store.img")).doesNotExist();

        killOnce(
                target.command("restore", folder),
                () -> !target.stored("artifacts").isEmpty());
        assertRefused(target.cli("serve"), "hasn't finished");
    }

    @Test
    void backupsOfAStoppedServerAreChosenDroppedAndChecked() throws IOException {
        try (var source = Folders.unbooted();
                var target = LabServer.unstarted(Folders.SMALL)) {
            source.cli("backup", folder).succeeded();
            List<Path> first = chunks(backups);
            Files.writeString(source.dataDir().resolve("api-key"), "second\n");
            Path masterKey = Files.move(source.dataDir().resolve("master-key"), backups.resolveSibling("key"));
            source.set("FIREPIT_MASTER_KEY_FILE", masterKey.toString());
            assertThat(source.cli("backup", folder).succeeded().stderr())
                    .contains(masterKey + " and is NOT in the backup");
            assertThat(source.cli("backup", "ls", folder).succeeded().stdout()).containsPattern("\n1 .*\n2 ");

            var added = new ArrayList<>(chunks(backups));
            added.removeAll(first);
            Path damaged = added.getFirst();
            byte[] sound = Files.readAllBytes(damaged);
            Files.copy(first.getFirst(), damaged, StandardCopyOption.REPLACE_EXISTING);
            assertRefused(target.cli("restore", folder), "backup 2 is damaged", damaged.toString());
            assertThat(target.cli("restore", folder, "--backup", "1")
                            .succeeded()
                            .stderr())
                    .isEmpty();
            assertThat(target.key()).isEqualTo("first");

            List<String> before = fingerprint(target.dataDir());
            assertRefused(target.cli("restore", folder), "isn't empty");
            assertThat(fingerprint(target.dataDir())).isEqualTo(before);

            Files.write(damaged, sound);
            source.cli("backup", "rm", folder, "1").succeeded();
            // The first API key and the master key, each with its list.
            assertThat(chunks(backups)).hasSize(first.size() + added.size() - 4);
            CommandResult.of("rm", "-r", target.dataDir().toString()).succeeded();
            assertThat(target.cli("restore", folder).succeeded().stderr()).contains("until the master key is in");
            assertThat(target.key()).isEqualTo("second");

            assertRefused(
                    source.cli("backup", backups.getParent().toString()), "neither empty nor a folder of backups");
            assertRefused(source.cli("backup", source.dataDir() + "/copy"), "inside the data folder");
        }
    }

    @Test
    void sharedBlocksAreReadOnceAndAMoveOfThemIsNoticed(Internet internet) throws IOException {
        Path onBtrfs = Files.createDirectory(internet.server().dataDir().resolve("store/packing"));
        Files.createDirectory(backups);
        var content = new byte[(int) (4 * MIB)];
        new Random(1).nextBytes(content);
        try (var packer = new Packer(new ChunkFolder(backups.resolve("chunks"), backups), backups)) {
            Path first = Files.write(onBtrfs.resolve("first"), content);
            Path second = onBtrfs.resolve("second");
            CommandResult.of("cp", "--reflink=always", first.toString(), second.toString())
                    .succeeded();
            try (var file = FileChannel.open(second, StandardOpenOption.WRITE)) {
                file.write(ByteBuffer.wrap(new byte[] {1, 2, 3}), MIB + 5000);
            }

            packer.packShared(first);
            ChunkedFile skipping = packer.packShared(second);
            assertThat(packer.readBytes()).isEqualTo(4 * MIB + (64 << 10));
            assertThat(skipping).isEqualTo(packer.pack(second));
            assertThat(packer.nothingMoved()).isTrue();

            Files.write(first, content, StandardOpenOption.WRITE);
            assertThat(packer.nothingMoved()).isFalse();
        } finally {
            CommandResult.of("rm", "-r", onBtrfs.toString()).succeeded();
        }
    }
}
