package dev.firepit.egress.secret;

import static dev.firepit.base.error.FirepitException.invalid;

import io.quarkus.runtime.annotations.RegisterForReflection;
import java.util.List;
import java.util.Map;

/**
 * The public settings of one installation of a GitHub App.
 *
 * @param appId the app's id or its client id
 * @param repositories the names, without their owner, of the repositories that each token is narrowed to
 * @param permissions what each token may do; if empty, all that the installation may
 */
@RegisterForReflection
public record GitHubApp(
        String apiUrl,
        String appId,
        String installationId,
        List<String> repositories,
        Map<String, String> permissions) {
    public static final String DEFAULT_API_URL = "https://api.github.com";

    /** GitHub's own limit. */
    private static final int MAX_REPOSITORIES = 500;

    private static final int MAX_PERMISSIONS = 100;

    public GitHubApp {
        apiUrl = apiUrl.strip().replaceFirst("/$", "");
        appId = appId.strip();
        installationId = installationId.strip();
        if (apiUrl.contains("?")) {
            throw invalid("githubApp.apiUrl", "can't have a query; write it as https://github.example.com/api/v3");
        }
        if (!appId.matches("[A-Za-z0-9._-]{1,64}")) {
            throw invalid("githubApp.appId", "must be the app's id or its client id, from its settings page");
        }
        if (!installationId.matches("[0-9]{1,19}")) {
            throw invalid("githubApp.installationId", "must be the number in the URL of the installation's page");
        }
        if (repositories.isEmpty()
                || repositories.size() > MAX_REPOSITORIES
                || !repositories.stream().allMatch(name -> name.matches("[A-Za-z0-9._-]{1,100}"))) {
            throw invalid(
                    "githubApp.repositories",
                    "must name 1 to %d repositories without their owner, such as 'app' for team/app"
                            .formatted(MAX_REPOSITORIES));
        }
        if (permissions.size() > MAX_PERMISSIONS
                || !permissions.keySet().stream().allMatch(name -> name.matches("[a-z_]{1,64}"))
                || !permissions.values().stream().allMatch(level -> level.matches("read|write|admin"))) {
            throw invalid("githubApp.permissions", "must give names such as contents the level read, write or admin");
        }
    }

    String tokenUrl() {
        return apiUrl + "/app/installations/" + installationId + "/access_tokens";
    }
}
