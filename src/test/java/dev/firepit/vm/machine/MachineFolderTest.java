package dev.firepit.vm.machine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firepit.base.error.FirepitException;
import dev.firepit.vm.machine.MachineFolder.Metadata;
import dev.firepit.vm.snapshot.Platform;
import dev.firepit.vm.snapshot.Snapshot;
import dev.firepit.vm.snapshot.SnapshotManifest;
import dev.firepit.vm.vmm.VmSize;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What a server finds in a machine's folder, also after a crash or with damaged files. */
class MachineFolderTest {
    private static final Platform PLATFORM = new Platform("qemu", "QEMU", null, "k", "i", "t", Map.of());
    private static final Metadata DESCRIPTION = new Metadata(new VmSize(1, 512, 2048), PLATFORM, 1000);
    private static final String JSON = """
            {"size":{"cpus":1,"memoryMib":512,"diskMib":2048},\
            "platform":{"vmm":"qemu","compatibility":"QEMU","kernel":"k","initramfs":"i","tools":"t","programs":{}},\
            "uid":1000}""";

    @TempDir
    Path root;

    private MachineFolder folder;
    private Path descriptionFile;

    @BeforeEach
    void makeTheFolder() throws IOException {
        folder = new MachineFolder(Files.createDirectory(root.resolve("machine")));
        descriptionFile = folder.path().resolve("machine.json");
    }

    @Test
    void theDescriptionKeepsItsStoredFormat() throws IOException {
        folder.writeDescription(DESCRIPTION);

        assertThat(descriptionFile).hasContent(JSON);
        assertThat(folder.description()).isEqualTo(DESCRIPTION);
    }

    @Test
    void fieldsThatANewerVersionAddedAreIgnored() throws IOException {
        Files.writeString(descriptionFile, JSON.replace("{\"size\"", "{\"added\":true,\"size\""));

        assertThat(folder.description()).isEqualTo(DESCRIPTION);
    }

    @Test
    void aDescriptionThatIsCutOffAnywhereIsDamaged() throws IOException {
        for (int length = 0; length < JSON.length(); length++) {
            assertDamaged(JSON.substring(0, length));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"null", "{}", "[]", "text"})
    void otherContentIsDamaged(String content) throws IOException {
        assertDamaged(content);
    }

    @ParameterizedTest
    @ValueSource(strings = {"size", "platform", "programs", "vmm", "qemu"})
    void aDescriptionWithAnEssentialWordDamagedIsRefused(String word) throws IOException {
        assertDamaged(JSON.replace(word, "xxxx"));
    }

    @Test
    void aRebaseLinksTheMemorySoThatItOutlivesItsSnapshot() throws IOException {
        assertThat(folder.lineage()).isEmpty();
        folder.rebase(snapshot("first"));
        Snapshot second = snapshot("second", "first");

        folder.rebase(second);

        assertThat(Files.isSameFile(folder.baseMemory(), second.memory())).isTrue();
        Files.delete(second.memory());
        assertThat(folder.baseMemory()).hasContent("second");
        assertThat(folder.lineage()).containsExactly("second", "first");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aRebaseThatACrashInterruptedIsFinished(boolean oldMemoryRemains) throws IOException {
        if (oldMemoryRemains) {
            Files.writeString(folder.baseMemory(), "old");
        }
        Path next = Files.writeString(folder.path().resolve("next-memory.img"), "new");

        folder.finishRebase();

        assertThat(folder.baseMemory()).hasContent("new");
        assertThat(next).doesNotExist();
    }

    @Test
    void aCaptureThatNeverReachedItsRebaseLeavesTheDirtyLogUntrusted() throws IOException {
        folder.rebase(snapshot("first"));
        assertThat(folder.invalidateDirtyLog()).isTrue();

        var afterRestart = new MachineFolder(folder.path());
        assertThat(afterRestart.invalidateDirtyLog()).isFalse();

        afterRestart.rebase(snapshot("second", "first"));
        assertThat(afterRestart.invalidateDirtyLog()).isTrue();
    }

    @Test
    void aBackgroundSyncThatFailsIsReportedToTheCallerWhoWaitsForIt() {
        folder.startPersist(1);

        assertThatThrownBy(folder::persist)
                .isInstanceOf(FirepitException.class)
                .hasMessageContaining("couldn't sync a VM's disk");
    }

    private void assertDamaged(String content) throws IOException {
        Files.writeString(descriptionFile, content);
        assertThatThrownBy(folder::description)
                .isInstanceOf(IOException.class)
                .hasMessage(descriptionFile + " is damaged");
    }

    /** Makes a snapshot whose memory image contains its id. */
    private Snapshot snapshot(String id, String... ancestors) throws IOException {
        var manifest = new SnapshotManifest(
                SnapshotManifest.FORMAT, List.of(ancestors), DESCRIPTION.size(), PLATFORM, false, null);
        var snapshot = new Snapshot(id, Files.createDirectory(root.resolve(id)), manifest);
        Files.writeString(snapshot.memory(), id);
        return snapshot;
    }
}
