package dev.firepit.app.cli.network;

import dev.firepit.app.cli.options.KeyValueOptions;
import dev.firepit.base.error.FirepitException;
import dev.firepit.http.api.network.NewSecret.NewAwsKey;
import dev.firepit.http.api.network.NewSecret.NewGitHubApp;
import dev.firepit.http.api.network.NewSecret.NewOAuthClient;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags of {@code secret set} that make an OAuth, GitHub App or AWS secret. */
final class MintingOptions {
    @Option(
            names = "--oauth",
            paramLabel = "TOKEN_URL",
            description = "Get OAuth access tokens from this URL. Standard input is the refresh token.")
    @Nullable
    String tokenUrl;

    @Option(names = "--client-id", paramLabel = "ID", description = "With --oauth: the client's id.")
    @Nullable
    String clientId;

    @Option(
            names = "--client-secret-file",
            paramLabel = "FILE",
            description = "With --oauth: the file that holds the client's secret, if it has one.")
    @Nullable
    Path clientSecretFile;

    @Option(
            names = "--client-credentials",
            description = "With --oauth: use the client credentials grant. Standard input is then the client's secret.")
    boolean clientCredentials;

    @Option(
            names = "--client-auth",
            paramLabel = "WAY",
            description = "With --oauth: send the client's secret by basic (the default) or by post, in the form.")
    @Nullable
    String clientAuth;

    @Option(names = "--scope", paramLabel = "SCOPE", description = "With --oauth: a scope to ask for. Repeatable.")
    List<String> scopes = new ArrayList<>();

    @Option(
            names = "--parameter",
            paramLabel = "KEY=VALUE",
            description = "With --oauth: another field of the token request, such as audience. Repeatable.")
    List<String> parameters = new ArrayList<>();

    @Option(
            names = "--github-app",
            paramLabel = "APP_ID",
            description = "Get installation tokens for this GitHub App. Standard input is its private key.")
    @Nullable
    String appId;

    @Option(names = "--installation", paramLabel = "ID", description = "With --github-app: the installation's id.")
    @Nullable
    String installationId;

    @Option(
            names = "--repository",
            paramLabel = "NAME",
            description = "With --github-app: a repository that tokens are narrowed to, without its owner. Repeatable.")
    List<String> repositories = new ArrayList<>();

    @Option(
            names = "--permission",
            paramLabel = "NAME=LEVEL",
            description = "With --github-app: a permission, such as contents=write (default: all). Repeatable.")
    List<String> permissions = new ArrayList<>();

    @Option(names = "--github-api", paramLabel = "URL", description = "With --github-app: a GitHub Enterprise API.")
    @Nullable
    String apiUrl;

    @Option(
            names = "--aws",
            paramLabel = "ACCESS_KEY_ID",
            description = "Sign requests with this AWS key. Standard input is the secret access key.")
    @Nullable
    String accessKeyId;

    @Option(names = "--service", paramLabel = "NAME", description = "With --aws: a service, such as s3. Repeatable.")
    List<String> services = new ArrayList<>();

    @Option(
            names = "--session-token-file",
            paramLabel = "FILE",
            description = "With --aws: the file that holds a temporary key's session token.")
    @Nullable
    Path sessionTokenFile;

    @Option(
            names = "--allow-credential-services",
            description = "With --aws: let --service name sts and iam, which hand out real credentials.")
    boolean allowCredentialServices;

    boolean isUsed() {
        return isAnyGiven(tokenUrl, appId, accessKeyId);
    }

    /** Refuses flags that don't go together, before the user is asked for a secret. */
    void check() {
        if (Stream.of(tokenUrl, appId, accessKeyId).filter(Objects::nonNull).count() > 1) {
            throw FirepitException.invalid("--oauth", "give only one of --oauth, --github-app and --aws");
        }
        checkKind(
                "--oauth",
                tokenUrl,
                isAnyGiven(clientId, clientSecretFile, clientCredentials, clientAuth, scopes, parameters),
                clientId != null,
                "--client-id");
        checkKind(
                "--github-app",
                appId,
                isAnyGiven(installationId, repositories, permissions, apiUrl),
                installationId != null && !repositories.isEmpty(),
                "--installation and --repository");
        checkKind(
                "--aws",
                accessKeyId,
                isAnyGiven(services, sessionTokenFile, allowCredentialServices),
                !services.isEmpty(),
                "--service");
        if (clientCredentials && clientSecretFile != null) {
            throw FirepitException.invalid(
                    "--client-secret-file", "with --client-credentials, pipe the client's secret in instead");
        }
    }

    private static void checkKind(
            String flag, @Nullable String given, boolean hasOwnFlags, boolean isComplete, String needed) {
        if (given == null && hasOwnFlags) {
            throw FirepitException.invalid(flag, "is missing, and some of the other flags go only with it");
        }
        if (given != null && !isComplete) {
            throw FirepitException.invalid(flag, "needs %s too".formatted(needed));
        }
    }

    private static boolean isAnyGiven(@Nullable Object... values) {
        return Stream.of(values).anyMatch(value -> value != null && !value.equals(false) && !value.equals(List.of()));
    }

    @Nullable
    NewOAuthClient oauth(String input) {
        if (tokenUrl == null) {
            return null;
        }
        return new NewOAuthClient(
                tokenUrl,
                clientId,
                clientCredentials ? input : readIfGiven(clientSecretFile),
                clientCredentials ? null : input,
                scopes,
                clientAuth,
                KeyValueOptions.pairs("--parameter", parameters));
    }

    @Nullable
    NewGitHubApp githubApp(String input) {
        if (appId == null) {
            return null;
        }
        return new NewGitHubApp(
                appId, installationId, input, repositories, KeyValueOptions.pairs("--permission", permissions), apiUrl);
    }

    @Nullable
    NewAwsKey aws(String input) {
        return accessKeyId == null
                ? null
                : new NewAwsKey(accessKeyId, input, readIfGiven(sessionTokenFile), services, allowCredentialServices);
    }

    private static @Nullable String readIfGiven(@Nullable Path file) {
        return file == null ? null : SecretInput.readFile(file);
    }
}
