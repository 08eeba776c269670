package dev.firepit.fleet.storage;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firepit.base.settings.Settings;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests the parsing of the bucket's settings. */
class BucketUrlTest {
    private static final Map<String, String> AWS_VARIABLES =
            Map.of("AWS_ACCESS_KEY_ID", "id", "AWS_SECRET_ACCESS_KEY", "hush");

    private static Settings settings(String url) {
        return Settings.from(Map.of("FIREPIT_CONFIG", "/dev/null", "FIREPIT_S3_URL", url));
    }

    @Test
    void aUrlGivesTheBucketThePrefixAndTheRegion() {
        var url = BucketUrl.of(settings("https://s3.eu-west-1.example.com/fire.pit/a/b/"), AWS_VARIABLES);
        assertThat(List.of(url.bucket(), url.prefix(), url.region())).containsExactly("fire.pit", "a/b/", "eu-west-1");
        assertThat(url).hasToString("https://s3.eu-west-1.example.com/fire.pit/a/b");

        var plain = BucketUrl.of(settings("http://[2001:db8::1]:8333/firepit"), AWS_VARIABLES);
        assertThat(List.of(plain.prefix(), plain.region())).containsExactly("", "us-east-1");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "",
                "s3://firepit",
                "https://example.com",
                "https://example.com/",
                "http://example.com:99999/firepit",
                "http://-/firepit",
                "https://example.com/firepit/../other",
                "https://example.com/firepit?x=1",
                "https://id:hush@example.com/firepit"
            })
    void aMalformedUrlIsRefusedWithoutItsSecret(String url) {
        assertThatThrownBy(() -> BucketUrl.of(settings(url), AWS_VARIABLES))
                .hasMessageContaining("FIREPIT_S3_URL")
                .hasMessageNotContaining("hush");
    }

    @Test
    void credentialsAreNeverLookedForElsewhere() {
        assertThatThrownBy(() -> BucketUrl.of(settings("https://example.com/firepit"), Map.of()))
                .hasMessageContainingAll("FIREPIT_S3_ACCESS_KEY_ID", "AWS_ACCESS_KEY_ID");
    }

    @Test
    void aBucketWithoutADatabaseIsRefused() {
        assertThatThrownBy(() -> BucketStorage.check(settings("https://example.com/firepit")))
                .hasMessageContaining("FIREPIT_DATABASE_URL");
    }
}
