package dev.firepit.vm.machine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.vm.snapshot.Platform;
import dev.firepit.vm.snapshot.Snapshot;
import dev.firepit.vm.snapshot.SnapshotManifest;
import dev.firepit.vm.vmm.VmSize;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Which snapshots and running VMs a host accepts after an upgrade, or from another host. */
class PlatformCompatibilityTest {
    private static final Platform CURRENT = platform("firecracker", "Firecracker on A", "new");
    private static final Platform OLDER = platform("firecracker", "Firecracker on A", "old");

    @TempDir
    Path artifacts;

    private PlatformCompatibility compatibility;

    @BeforeEach
    void storeTheOlderArtifacts() throws IOException {
        for (String digest : OLDER.artifacts()) {
            Files.createFile(artifacts.resolve(digest));
        }
        compatibility = new PlatformCompatibility(CURRENT, artifacts::resolve);
    }

    @Test
    void aSnapshotFromBeforeAnUpgradeIsRestoredOnItsOwnKernelAndVmm() {
        assertThat(compatibility.requireRestorable(snapshot(OLDER))).isEqualTo(OLDER);
    }

    @Test
    void memoryFromAnotherCpuIsIncompatibleEvenIfItsArtifactsAreMissingToo() {
        Snapshot foreign = snapshot(platform("firecracker", "Firecracker on B", "absent"));

        assertRefused(
                () -> compatibility.requireRestorable(foreign),
                ErrorCode.SNAPSHOT_INCOMPATIBLE,
                "needs Firecracker on B, and this host has Firecracker on A");
    }

    @Test
    void memoryThatNeedsMoreOfTheCpuIsIncompatibleAndSaysWhat() {
        Snapshot foreign = snapshot(OLDER.withCpuFeatures("stepping-7 avx2 avx512_vnni"));

        assertRefused(
                () -> compatibility.requireRestorable(foreign),
                ErrorCode.SNAPSHOT_INCOMPATIBLE,
                "needs a CPU with stepping-7, avx512_vnni,");
    }

    @Test
    void aSnapshotFromBeforeCpuFeaturesWereRecordedIsStillRestored() {
        Platform released = OLDER.withCpuFeatures(null);

        assertThat(compatibility.requireRestorable(snapshot(released))).isEqualTo(released);
    }

    @ParameterizedTest
    @ValueSource(strings = {"old-kernel", "old-initramfs", "old-tools", "old-program"})
    void aSnapshotThatLacksAnArtifactIsDamaged(String digest) throws IOException {
        Files.delete(artifacts.resolve(digest));

        assertRefused(
                () -> compatibility.requireRestorable(snapshot(OLDER)),
                ErrorCode.SNAPSHOT_DAMAGED,
                digest + " is missing");
    }

    @Test
    void aRunningVmIsAdoptedUnderAnyVersionOfTheSameVmm() {
        assertThatCode(() -> compatibility.requireAdoptable(platform("firecracker", "another version", "absent")))
                .doesNotThrowAnyException();
    }

    @Test
    void aVmRunningUnderTheOtherVmmIsRefusedWithTheSettingToChange() {
        assertRefused(
                () -> compatibility.requireAdoptable(platform("qemu", "QEMU 7.2 on A", "old")),
                ErrorCode.BAD_SETTING,
                "set FIREPIT_VMM=qemu");
    }

    private static Platform platform(String vmm, String compatibility, String release) {
        return new Platform(
                vmm,
                compatibility,
                "stepping-4 avx2",
                release + "-kernel",
                release + "-initramfs",
                release + "-tools",
                Map.of(vmm, release + "-program"));
    }

    private Snapshot snapshot(Platform platform) {
        var memory = new SnapshotManifest.Memory("", 0);
        var manifest =
                new SnapshotManifest(SnapshotManifest.FORMAT, List.of(), VmSize.DEFAULT, platform, false, memory);
        return new Snapshot("s1", artifacts.resolve("s1"), manifest);
    }

    private static void assertRefused(ThrowingCallable call, ErrorCode code, String message) {
        assertThatThrownBy(call)
                .isInstanceOfSatisfying(
                        FirepitException.class, e -> assertThat(e.code()).isEqualTo(code))
                .hasMessageContaining(message);
    }
}
