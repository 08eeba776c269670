package dev.firepit.fleet.storage;

import static dev.firepit.base.error.ErrorCode.BAD_SETTING;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.settings.Settings;
import java.net.URI;
import java.net.URISyntaxException;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The location of a fleet's bucket, and the source of its credentials.
 *
 * @param prefix empty, or ending in a slash
 */
record BucketUrl(URI endpoint, String bucket, String prefix, String region, BucketCredentials credentials) {
    private static final Pattern FORM = Pattern.compile(
            "(https?://(?:\\[[0-9a-fA-F:.]+]|[A-Za-z0-9.-]+)(?::\\d{1,5})?)/(\\w[\\w.-]{1,62})((?:/\\w[\\w.-]*)*)/?");
    private static final Pattern REGION_IN_HOST =
            Pattern.compile("s3[.-](?:dualstack\\.)?([a-z]{2}(?:-[a-z]+)+-\\d+)\\.");
    private static final int MAX_PORT = 65_535;

    static BucketUrl of(Settings settings, Map<String, String> environment) {
        String text = settings.s3().url().orElse("");
        if (text.contains("@")) {
            // The message leaves out the value, which would put a secret in the log.
            throw new FirepitException(
                    BAD_SETTING,
                    "FIREPIT_S3_URL holds credentials;"
                            + " move them to FIREPIT_S3_ACCESS_KEY_ID and FIREPIT_S3_SECRET_ACCESS_KEY");
        }
        Matcher parts = FORM.matcher(text);
        URI endpoint = Optional.of(parts)
                .filter(Matcher::matches)
                .flatMap(found -> endpoint(found.group(1)))
                .orElseThrow(
                        () -> settings.refuse("s3-url", "the fleet's bucket, as https://ENDPOINT/BUCKET[/PREFIX]"));
        String region = settings.s3()
                .region()
                .or(() -> BucketCredentials.variable(environment, "AWS_REGION"))
                .or(() -> REGION_IN_HOST
                        .matcher(endpoint.getHost())
                        .results()
                        .map(found -> found.group(1))
                        .findFirst())
                .orElse("us-east-1");
        if (!region.matches("[A-Za-z0-9][A-Za-z0-9-]{0,62}")) {
            throw settings.with("s3.region", region).refuse("s3.region", "a region such as eu-west-1");
        }
        String prefix = (parts.group(3) + "/").substring(1);
        return new BucketUrl(
                endpoint, parts.group(2), prefix, region, BucketCredentials.of(settings, endpoint, environment));
    }

    private static Optional<URI> endpoint(String text) {
        try {
            return Optional.of(new URI(text)).filter(uri -> uri.getHost() != null && uri.getPort() <= MAX_PORT);
        } catch (URISyntaxException e) {
            return Optional.empty();
        }
    }

    @Override
    public String toString() {
        return (endpoint + "/" + bucket + "/" + prefix).replaceFirst("/$", "");
    }
}
