package dev.firepit.fleet.storage;

import static dev.firepit.lab.Deadlines.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firepit.base.settings.Settings;
import dev.firepit.base.telemetry.Meters;
import dev.firepit.lab.CredentialEndpoint;
import dev.firepit.lab.CredentialEndpoint.Caller;
import java.io.IOException;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs the bucket's client against each source of expiring credentials, all of them on loopback. */
@Tag("fleet")
class CredentialRenewalIT {
    @ParameterizedTest
    @ValueSource(strings = {"instance-role", "container", "process"})
    void aSourceIsAskedAgainAfterAFailureAndBeforeItsCredentialsExpire(String source) throws IOException {
        try (var endpoint = CredentialEndpoint.numbering()) {
            // The SDK reads this JVM's variables, which these properties override.
            var properties = Map.of(
                    "aws.ec2MetadataServiceEndpoint",
                    endpoint.url(),
                    "aws.containerCredentialsFullUri",
                    endpoint.url() + "/credentials",
                    "aws.disableEc2Metadata",
                    "false");
            properties.forEach(System::setProperty);
            try {
                var environment = new HashMap<>(endpoint.env(source));
                environment.put("FIREPIT_CONFIG", "/dev/null");
                followRenewal(endpoint, new BucketClient(Settings.from(environment), new Meters()));
            } finally {
                properties.keySet().forEach(System::clearProperty);
            }
        }
    }

    private static void followRenewal(CredentialEndpoint endpoint, BucketClient client) {
        endpoint.setHasRole(false);
        assertThatThrownBy(() -> client.put("object", new byte[1]))
                .hasMessageMatching(".*got no credentials from .*(404|not found|exit value).*");
        assertThat(endpoint.callers()).isEmpty();
        endpoint.setHasRole(true);

        eventually().until(() -> {
            assertThatThrownBy(() -> client.put("object", new byte[1])).hasMessageContaining("AccessDenied");
            return endpoint.callers().stream().distinct().count() > 1;
        });

        assertThat(Instant.now()).isBefore(endpoint.expiries().getFirst());
        assertThat(endpoint.callers().stream().distinct())
                .containsExactly(new Caller("id-0", "token-0"), new Caller("id-1", "token-1"));
    }
}
