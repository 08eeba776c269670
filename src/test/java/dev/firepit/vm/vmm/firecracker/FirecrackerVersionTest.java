package dev.firepit.vm.vmm.firecracker;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import java.io.IOException;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Which versions of Firecracker are sent the fields that 1.17 added. */
class FirecrackerVersionTest {
    @ParameterizedTest
    @CsvSource({
        "1.9.1, false",
        "1.16.1, false",
        "1.17.0-dev, false",
        "1.17.0, true",
        "1.17.0+local, true",
        "1.17.10-dev, true",
        "1.18.0-dev, true",
        "2.0.0, true"
    })
    void onlyThoseThatAreSureToKnowThem(String text, boolean expected) throws IOException {
        var version = FirecrackerVersion.parse(text);

        assertThat(version.canSkipSnapshotSync()).isEqualTo(expected);
        assertThat(version.hasDiscard()).isEqualTo(expected);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "1.17", "v1.17.0", "99999999999.0.0"})
    void aMalformedVersionIsAFaultOfTheVmm(String text) {
        assertThatIOException().isThrownBy(() -> FirecrackerVersion.parse(text));
    }
}
