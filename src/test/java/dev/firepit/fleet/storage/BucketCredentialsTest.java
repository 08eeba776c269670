package dev.firepit.fleet.storage;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firepit.base.settings.Settings;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import software.amazon.awssdk.auth.credentials.AwsSessionCredentials;

/** Tests which source of credentials the settings choose. No source that needs a network is asked. */
class BucketCredentialsTest {
    private static BucketCredentials choose(String host, String variables) {
        var environment =
                new HashMap<>(Map.of("FIREPIT_CONFIG", "/dev/null", "FIREPIT_S3_URL", "https://" + host + "/firepit"));
        variables.lines().flatMap(line -> Stream.of(line.split(" & ", -1))).forEach(variable -> {
            String[] parts = variable.split("=", 2);
            environment.put(parts[0], parts[1]);
        });
        return BucketUrl.of(Settings.from(environment), environment).credentials();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            s3.eu-west-1.amazonaws.com | "" | the instance's role
            s3.amazonaws.com | "" | the instance's role
            s3.cn-north-1.amazonaws.com.cn | "" | the instance's role
            s3.amazonaws.com | AWS_ACCESS_KEY_ID=a & AWS_SECRET_ACCESS_KEY=b | fixed keys
            s3.amazonaws.com | AWS_CONTAINER_CREDENTIALS_RELATIVE_URI=/a | the container's endpoint
            example.com | FIREPIT_S3_CREDENTIALS=instance-role | the instance's role
            example.com | FIREPIT_S3_CREDENTIAL_PROCESS=a & AWS_ACCESS_KEY_ID=a | the credential process
            """)
    void theSourceThatIsSetUpIsChosen(String host, String variables, String source) {
        assertThat(choose(host, variables)).hasToString(source);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            s3.amazonaws.com.example.com | "" | needs credentials
            ec2-1.compute.amazonaws.com | "" | needs credentials
            s3.amazonaws.com | FIREPIT_S3_ACCESS_KEY_ID=a | FIREPIT_S3_SECRET_ACCESS_KEY
            s3.amazonaws.com | FIREPIT_S3_CREDENTIALS=role | keys, instance-role
            s3.amazonaws.com | FIREPIT_S3_CREDENTIALS=process | FIREPIT_S3_CREDENTIAL_PROCESS
            example.com | FIREPIT_S3_CREDENTIAL_PROCESS=a & FIREPIT_S3_ACCESS_KEY_ID=a | unset FIREPIT_S3_ACCESS_KEY_ID
            example.com | FIREPIT_S3_CREDENTIAL_PROCESS=a & FIREPIT_S3_CREDENTIALS=container | unset FIREPIT_S3_CREDENTIAL_PROCESS
            """)
    void aMissingOrAmbiguousSourceIsRefused(String host, String variables, String reason) {
        assertThatThrownBy(() -> choose(host, variables)).hasMessageContaining(reason);
    }

    @Test
    void aSessionTokenGoesWithTheKeysOfTheSameVariables() {
        assertThat(choose("example.com", "AWS_ACCESS_KEY_ID=a & AWS_SECRET_ACCESS_KEY=b & AWS_SESSION_TOKEN=c")
                        .newProvider()
                        .resolveCredentials())
                .isInstanceOfSatisfying(
                        AwsSessionCredentials.class,
                        session -> assertThat(session.sessionToken()).isEqualTo("c"));
        assertThat(choose("example.com", "FIREPIT_S3_ACCESS_KEY_ID=a & AWS_SECRET_ACCESS_KEY=b & AWS_SESSION_TOKEN=c")
                        .newProvider()
                        .resolveCredentials())
                .isNotInstanceOf(AwsSessionCredentials.class);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            echo hush | its answer isn't JSON
            echo hush; echo hush >&2; exit 3 | exit value (3)
            echo hush ( | exit value (2)
            echo {} | credential version
            """)
    void aFailingProcessIsExplainedWithoutWhatItPrinted(String command, String reason) {
        var provider = choose("example.com", "FIREPIT_S3_CREDENTIAL_PROCESS=" + command)
                .newProvider();

        assertThatThrownBy(provider::resolveCredentials)
                .hasMessageContainingAll(reason, "FIREPIT_S3_CREDENTIAL_PROCESS")
                .hasMessageNotContaining("hush")
                .hasNoCause();
    }
}
