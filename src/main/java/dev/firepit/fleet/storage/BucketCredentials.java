package dev.firepit.fleet.storage;

import static dev.firepit.base.error.ErrorCode.BAD_SETTING;
import static java.util.Objects.requireNonNullElse;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.settings.S3Settings;
import dev.firepit.base.settings.Settings;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.auth.credentials.AwsCredentials;
import software.amazon.awssdk.auth.credentials.AwsCredentialsProvider;
import software.amazon.awssdk.auth.credentials.AwsSessionCredentials;
import software.amazon.awssdk.auth.credentials.ContainerCredentialsProvider;
import software.amazon.awssdk.auth.credentials.InstanceProfileCredentialsProvider;
import software.amazon.awssdk.auth.credentials.ProcessCredentialsProvider;
import software.amazon.awssdk.auth.credentials.StaticCredentialsProvider;
import software.amazon.awssdk.core.exception.SdkClientException;
import software.amazon.awssdk.core.exception.SdkServiceException;
import software.amazon.awssdk.profiles.ProfileFile;

/**
 * Chooses where the bucket's credentials come from. The AWS SDK's providers fetch the ones that expire, and renew them
 * in time. Its default chain isn't used, because that moves on to another identity when one source fails, and would
 * present an instance's role to any S3 server.
 */
final class BucketCredentials {
    private static final String KEYS = "keys";
    private static final String INSTANCE_ROLE = "instance-role";
    private static final String CONTAINER = "container";
    private static final String PROCESS = "process";

    private static final String AWS_S3_HOST = "(?i)(.+\\.)?s3([.-].+)?\\.amazonaws\\.com(\\.cn)?";

    /** Credentials are replaced at least this long before they expire, which is longer than any call takes. */
    private static final Duration RENEWAL_MARGIN = Duration.ofMinutes(1);

    /** The SDK would wait for the command for ever. */
    private static final String PROCESS_TIMEOUT_SECONDS = "30";

    /** Thrown in place of a request when the source gives no credentials. The message says why, and holds no secret. */
    static final class Unavailable extends SdkClientException {
        private static final long serialVersionUID = 1;

        private Unavailable(String reason) {
            super(SdkClientException.builder().message(reason));
        }
    }

    private final String source;
    private final String remedy;
    private final Supplier<AwsCredentialsProvider> factory;

    private BucketCredentials(String source, String remedy, Supplier<AwsCredentialsProvider> factory) {
        this.source = source;
        this.remedy = remedy;
        this.factory = factory;
    }

    /** Checks the settings, and contacts nothing. */
    static BucketCredentials of(Settings settings, URI endpoint, Map<String, String> environment) {
        S3Settings s3 = settings.s3();
        String kind = s3.credentials().orElseGet(() -> defaultKind(s3, endpoint, environment));
        BucketCredentials chosen = switch (kind) {
            case KEYS -> ofKeys(s3, environment);
            case INSTANCE_ROLE -> ofInstanceRole();
            case CONTAINER -> ofContainer();
            case PROCESS ->
                ofProcess(s3.credentialProcess()
                        .orElseThrow(
                                () -> settings.refuse("s3.credential-process", "a command that prints credentials")));
            default -> throw settings.refuse("s3.credentials", "keys, instance-role, container or process");
        };
        if (hasKeys(s3) && !kind.equals(KEYS)) {
            throw unused("FIREPIT_S3_ACCESS_KEY_ID and FIREPIT_S3_SECRET_ACCESS_KEY", chosen);
        }
        if (s3.credentialProcess().isPresent() && !kind.equals(PROCESS)) {
            throw unused("FIREPIT_S3_CREDENTIAL_PROCESS", chosen);
        }
        return chosen;
    }

    private static String defaultKind(S3Settings s3, URI endpoint, Map<String, String> environment) {
        if (s3.credentialProcess().isPresent()) {
            return PROCESS;
        }
        if (hasKeys(s3) || hasAny(environment, "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")) {
            return KEYS;
        }
        if (hasAny(environment, "AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI")) {
            return CONTAINER;
        }
        return endpoint.getHost().matches(AWS_S3_HOST) ? INSTANCE_ROLE : KEYS;
    }

    private static boolean hasKeys(S3Settings s3) {
        return s3.accessKeyId().isPresent() || s3.secretAccessKey().isPresent();
    }

    private static boolean hasAny(Map<String, String> environment, String... names) {
        return Stream.of(names).anyMatch(name -> variable(environment, name).isPresent());
    }

    private static FirepitException unused(String settings, BucketCredentials chosen) {
        return new FirepitException(
                BAD_SETTING,
                "the bucket's credentials come from %s, so unset %s, or change FIREPIT_S3_CREDENTIALS"
                        .formatted(chosen, settings));
    }

    private static BucketCredentials ofKeys(S3Settings s3, Map<String, String> environment) {
        String id = required(
                s3.accessKeyId(),
                "FIREPIT_S3_ACCESS_KEY_ID (firepit.s3.access-key-id)",
                environment,
                "AWS_ACCESS_KEY_ID");
        String secret = required(
                s3.secretAccessKey(),
                "FIREPIT_S3_SECRET_ACCESS_KEY (firepit.s3.secret-access-key)",
                environment,
                "AWS_SECRET_ACCESS_KEY");
        AwsCredentials keys = variable(environment, "AWS_SESSION_TOKEN")
                .filter(_ -> s3.accessKeyId().isEmpty())
                .<AwsCredentials>map(token -> AwsSessionCredentials.create(id, secret, token))
                .orElseGet(() -> AwsBasicCredentials.create(id, secret));
        return new BucketCredentials("fixed keys", "check them", () -> StaticCredentialsProvider.create(keys));
    }

    private static BucketCredentials ofInstanceRole() {
        return new BucketCredentials(
                "the instance's role",
                "attach a role to this instance, or set FIREPIT_S3_ACCESS_KEY_ID and FIREPIT_S3_SECRET_ACCESS_KEY",
                () -> InstanceProfileCredentialsProvider.builder()
                        .profileFile(ProfileFile.aggregator().build())
                        .staleTime(RENEWAL_MARGIN)
                        .build());
    }

    /** This provider has a fixed margin of its own, which is no shorter. */
    private static BucketCredentials ofContainer() {
        return new BucketCredentials(
                "the container's endpoint",
                "check the variables that start with AWS_CONTAINER_",
                () -> ContainerCredentialsProvider.builder().build());
    }

    private static BucketCredentials ofProcess(String command) {
        return new BucketCredentials(
                "the credential process",
                "check that FIREPIT_S3_CREDENTIAL_PROCESS prints them as JSON within %s seconds"
                        .formatted(PROCESS_TIMEOUT_SECONDS),
                () -> ProcessCredentialsProvider.builder()
                        .command(List.of("timeout", "--signal=KILL", PROCESS_TIMEOUT_SECONDS, "sh", "-c", command))
                        .credentialRefreshThreshold(RENEWAL_MARGIN.multipliedBy(2))
                        .build());
    }

    private static String required(
            Optional<String> setting, String names, Map<String, String> environment, String awsVariable) {
        return setting.or(() -> variable(environment, awsVariable))
                .orElseThrow(() -> new FirepitException(
                        BAD_SETTING,
                        "the fleet's bucket needs credentials; set %s or %s, or name another source in FIREPIT_S3_CREDENTIALS"
                                .formatted(names, awsVariable)));
    }

    /** Returns a variable's value, unless it is blank. */
    static Optional<String> variable(Map<String, String> environment, String name) {
        return Optional.ofNullable(environment.get(name)).map(String::strip).filter(value -> !value.isEmpty());
    }

    /** Returns a provider with a cache of its own, which throws {@link Unavailable} when the source fails. */
    AwsCredentialsProvider newProvider() {
        AwsCredentialsProvider provider = factory.get();
        return () -> {
            try {
                return provider.resolveCredentials();
            } catch (RuntimeException e) {
                // The cause is left out, since it would be logged and may quote the source's answer.
                throw new Unavailable("got no credentials from %s (%s); %s".formatted(source, reasonOf(e), remedy));
            }
        };
    }

    private static String reasonOf(Throwable failure) {
        Throwable cause = failure;
        while (cause.getCause() != null) {
            cause = cause.getCause();
        }
        if (cause instanceof SdkServiceException refusal) {
            return "HTTP " + refusal.statusCode();
        }
        // The message of the SDK's private copy of Jackson quotes what it couldn't parse, which may be a secret.
        if (cause.getClass().getName().contains(".jackson.")) {
            return "its answer isn't JSON";
        }
        // The SDK appends a failed command's standard error, where a trace or a syntax error would show its secrets.
        return requireNonNullElse(cause.getMessage(), "no reason given")
                .replaceFirst("(?s) with error message:.*", "")
                .strip()
                .replaceAll("\\s+", " ");
    }

    @Override
    public String toString() {
        return source;
    }
}
