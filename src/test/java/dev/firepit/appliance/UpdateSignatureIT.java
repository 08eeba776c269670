package dev.firepit.appliance;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.CommandResult;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Runs the host image's check of an update on this machine. */
@Tag("appliance")
class UpdateSignatureIT {
    private static final String VERIFY = "image/host/mkosi.extra/usr/lib/firepit/verify-update";

    @TempDir
    Path folder;

    private Path keys;
    private SmallUpdate update;

    @BeforeEach
    void sign() throws IOException {
        keys = folder.resolve("key.pub");
        update = SmallUpdate.in(folder.resolve("an update")).signedBy(SmallUpdate.newKey(folder.resolve("key")));
    }

    private CommandResult verify() {
        return CommandResult.of(VERIFY, update.folder().toString(), keys.toString());
    }

    private void assertRefused(String reason) {
        CommandResult run = verify();
        assertThat(run.exitCode()).isEqualTo(1);
        assertThat(run.stderr()).contains(reason);
    }

    @Test
    void anyListedKeyMaySignHoweverTheListWasSaved() throws IOException {
        verify().succeeded();
        String own = Files.readString(keys).strip();
        String other = Files.readString(Path.of(SmallUpdate.newKey(folder.resolve("other")) + ".pub"));

        Files.writeString(keys, "\uFEFF" + own + " \r\n");
        verify().succeeded();
        Files.writeString(keys, "# ours\n\n" + other + "  " + own);
        verify().succeeded();
        Files.writeString(keys, other + "# " + own);
        assertRefused("isn't signed by a key in");
        Files.writeString(keys, "");
        assertRefused("holds no public SSH key");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            rm SHA256SUMS.sig                                               | isn't signed; copy
            : >SHA256SUMS.sig                                               | isn't signed by a key in
            rm SHA256SUMS.sig; ssh-keygen -Y sign -n git -f ../key SHA256SUMS | isn't signed by a key in
            echo more >>firepit_9.efi; sha256sum firepit_* >SHA256SUMS      | isn't signed by a key in
            echo more >>firepit_9.efi                                       | aren't the ones that were signed
            rm firepit_9.root.*                                             | aren't the ones that were signed
            echo more >firepit_9.root.0.raw.xz                              | aren't the ones that were signed
            mv firepit_9.efi firepit_10.efi                                 | aren't the ones that were signed
            """)
    void anUpdateThatWasChangedAfterItsSigningIsRefused(String change, String reason) {
        update.sh(change);

        assertRefused(reason);
    }
}
