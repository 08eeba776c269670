package dev.firepit.sandbox.trust;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import org.junit.jupiter.api.Test;

/** How Firepit's variables join those that an image has in /etc/environment. */
class TrustVariablesTest {
    @Test
    void theImagesLinesStayAndFirepitsFollowTheTemplate() {
        Map<String, String> usual = TrustVariables.defaultsFor(Map.of());

        String first = TrustVariables.merged("PATH=\"/bin\"\nexport DENO_CERT=/mine", usual);

        assertThat(first)
                .startsWith("PATH=\"/bin\"\nexport DENO_CERT=/mine\n")
                .containsOnlyOnce("DENO_CERT")
                .contains("\nSSL_CERT_FILE=", "\nJAVA_TOOL_OPTIONS=");
        assertThat(TrustVariables.merged(first, usual)).isEqualTo(first);
        assertThat(TrustVariables.merged(first, TrustVariables.defaultsFor(Map.of("JAVA_HOME", "/jdk"))))
                .doesNotContain("JAVA_TOOL_OPTIONS");
    }
}
