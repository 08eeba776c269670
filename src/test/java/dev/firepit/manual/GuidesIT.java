package dev.firepit.manual;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.Installed;
import dev.firepit.lab.Internet;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabImage;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.Providers;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** Runs the commands in {@code docs/guides}, and compares what they print with what each guide shows. */
@ExtendWith(Lab.class)
@Tag("heavy")
class GuidesIT {
    private static final String FIRST_SANDBOX = "first-sandbox.md";
    private static final String E2B = "moving-from-e2b.md";
    private static final String GIT = "git-with-a-hidden-token.md";
    private static final String CODING_AGENT = "coding-agent.md";
    private static final String DOCKER = "docker-in-a-sandbox.md";
    private static final String FORKS = "fixes-in-forks.md";
    private static final String ERASING = "erasing-customer-data.md";
    private static final String DOCKERFILE = "your-dockerfile.md";
    private static final String ASKING = "asking-before-writes.md";
    private static final String APPROVAL = "waiting-for-approval.md";

    private static final String PREVIEWS = "previews.md";
    private static final String SHARING = "sharing-data.md";
    private static final String BILLING = "billing-customers.md";
    private static final String SERVICES = "services.md";
    private static final Path GUIDES = Internet.resource("guides");

    @TempDir
    Path folder;

    private static List<Path> filesEndingIn(String suffix) throws IOException {
        try (Stream<Path> files = Files.walk(GUIDES)) {
            return files.filter(file -> file.toString().endsWith(suffix)).toList();
        }
    }

    private static String markdown(String name) throws IOException {
        return Files.readString(GUIDES.resolve(name));
    }

    /** Runs a guide in a copy of its folder, with these variables set, and returns what it printed. */
    private String follow(String markdown, LabServer server, Map<String, String> variables) {
        Guide guide = Guide.parse(markdown);
        assertThat(guide.steps()).isNotEmpty();
        CommandResult.of("cp", "-r", GUIDES + "/.", folder.toString()).succeeded();
        ProcessBuilder shell =
                server.command().command("bash", "-c", guide.script()).directory(folder.toFile());
        Map<String, String> environment = shell.environment();
        environment.keySet().removeIf(name -> name.startsWith("E2B_"));
        environment.putAll(variables);
        environment.put("PATH", Path.of(LabServer.binary()).getParent() + ":" + environment.get("PATH"));
        return guide.verify(CommandResult.of(shell, new byte[0], Deadlines.BOOT).stdout());
    }

    @Test
    void everyGuideHasATestHere() throws IOException {
        assertThat(filesEndingIn(".md"))
                .map(file -> GUIDES.relativize(file).toString())
                .containsExactlyInAnyOrder(
                        FIRST_SANDBOX,
                        E2B,
                        GIT,
                        CODING_AGENT,
                        DOCKER,
                        FORKS,
                        ERASING,
                        BILLING,
                        DOCKERFILE,
                        APPROVAL,
                        ASKING,
                        PREVIEWS,
                        SHARING,
                        SERVICES);
    }

    @Test
    void pythonInAGuideIsAFileThatTheLintersCheck() throws IOException {
        var files = new ArrayList<String>();
        for (Path file : filesEndingIn(".py")) {
            files.add(Files.readString(file));
        }
        var listings = new ArrayList<String>();
        for (Path guide : filesEndingIn(".md")) {
            listings.addAll(Guide.parse(Files.readString(guide)).pythonListings());
        }
        assertThat(listings).isNotEmpty().isSubsetOf(files);
    }

    @Test
    void aFirstSandboxPrints42(LabServer server) throws IOException {
        assertThat(follow(markdown(FIRST_SANDBOX), server, Map.of())).startsWith("42\n");
    }

    @Test
    @Tag("long")
    void aHomeOnAVolumeOutlivesItsSandbox(LabServer server) throws IOException {
        assertThat(follow(markdown(SHARING), server, Map.of())).contains("second draft\n");
    }

    @Test
    void aProgramForE2bRunsUnchanged(LabServer server) throws IOException {
        String clients = Installed.path("FIREPIT_TEST_E2B");
        var variables =
                Map.of("PATH", clients + "/current/bin:" + System.getenv("PATH"), "XDG_CONFIG_HOME", folder.toString());
        assertThat(follow(markdown(E2B), server, variables)).endsWith("\n42\n");
    }

    @Test
    void gitAndAnApiGetATokenThatTheSandboxNeverSees(Internet internet) throws IOException {
        String token = "the-real-token";
        var variables = Map.of("GIT_HOST", "a.test", "GIT_REPO", "team/app.git", "API_HOST", "b.test", "TOKEN", token);
        // The commands take the host from the variable. Only the output that the guide shows has its example host.
        String markdown = markdown(GIT).replace("git.example.com", "a.test");

        assertThat(follow(markdown, internet.server(), variables))
                .contains("the sandbox sees ")
                .doesNotContain(token);

        List<JsonNode> requests = internet.takeEvents("http");
        assertThat(authorizations(requests, "/user")).containsExactly("Bearer " + token);
        String basic = "Basic " + Base64.getEncoder().encodeToString(("x-access-token:" + token).getBytes(UTF_8));
        assertThat(authorizations(requests, "/team/app.git/git-upload-pack")).containsExactly(basic);
        assertThat(authorizations(requests, "/team/app.git/git-receive-pack")).containsExactly(basic);
        assertThat(authorizations(requests, "/team/other.git/HEAD")).isEmpty();
        String repository = internet.privateRepository().toString();
        assertThat(CommandResult.of("git", "-C", repository, "log", "--format=%s", "agent-notes")
                        .succeeded()
                        .stdout())
                .isEqualTo("Add notes\nfrom the lab\n");
    }

    @Test
    @Tag("long")
    void aCodingAgentUsesItsModelAndPushesWithNoKeyInside(Internet internet) throws IOException {
        Path key = Files.writeString(
                folder.resolve("app.pem"), internet.providers().reset().newAppKey());
        var variables = new HashMap<>(Map.of("TEMPLATE", "base", "MODEL_HOST", "b.test", "MODEL_KEY", "the-model-key"));
        variables.putAll(Map.of("GIT_HOST", "a.test", "OWNER", "team", "REPO", "app", "GITHUB_API", Providers.URL));
        variables.putAll(Map.of("APP_ID", Providers.APP_ID, "INSTALLATION_ID", Providers.INSTALLATION_ID));
        variables.put("APP_KEY_FILE", key.toString());
        // The lab has no model. This asks its host as a tool would, with the key from the variable, and writes the
        // file.
        variables.put(
                "AGENT",
                "bash -c curl${IFS}-so${IFS}NOTES.md${IFS}-HX-Api-Key:$ANTHROPIC_API_KEY${IFS}https://b.test/v1/messages");

        assertThat(follow(
                        markdown(CODING_AGENT).replace("To https://github.com", "To https://a.test"),
                        internet.server(),
                        variables))
                .doesNotContain("the-model-key");

        assertThat(internet.takeEvents("http"))
                .filteredOn(request -> request.path("target").asText().equals("/v1/messages"))
                .map(request -> request.at("/headers/x-api-key").asText())
                .containsExactly("the-model-key");
        String repository = internet.privateRepository().toString();
        assertThat(CommandResult.of("git", "-C", repository, "show", "from-the-agent:NOTES.md")
                        .succeeded()
                        .stdout())
                .isEqualTo("hello from b.test\n");
    }

    private static Stream<String> authorizations(List<JsonNode> requests, String target) {
        return requests.stream()
                .filter(request -> request.path("target").asText().equals(target))
                .map(request -> request.at("/headers/authorization").asText());
    }

    @Test
    @Tag("long")
    void containersAreBuiltAndRunAndSurviveAForkAndASuspend(Internet internet) throws IOException {
        String registry = internet.registries().startPublic();
        String image = registry + internet.registries().push("guide", LabImage.busybox());

        assertThat(follow(markdown(DOCKER), internet.server(), Map.of("IMAGE", image, "REGISTRY_HOSTS", registry)))
                .isEqualTo("it runs\n" + "hello from a container\n".repeat(3));
    }

    @Test
    @Tag("long")
    void aDockerfileIsCheckedBuiltAndBuiltAgainFromItsCache(LabServer server) throws IOException {
        assertThat(follow(markdown(DOCKERFILE), server, Map.of())).endsWith("hello again\nhello\n");
    }

    @Test
    void theFixWhoseTestsPassIsKept(LabServer server) throws IOException {
        assertThat(follow(markdown(FORKS), server, Map.of()).lines())
                .containsSubsequence("s|//|%| fails", "s|//|/| passes", "    return sum(xs) / len(xs)");
    }

    @Test
    void aCustomersSandboxesCheckpointsAndTemplatesAreErased(LabServer server) throws IOException {
        String printed = follow(markdown(ERASING), server, Map.of());
        assertThat(printed).endsWith("sandboxes: 0\ncheckpoints: 0\n");
        String sandbox = printed.replaceFirst("(?s).*? of sandbox (\\w{20}) stays.*", "$1");
        server.api().get("/sandboxes/" + sandbox + "/history").problem(404, "sandbox_not_found");
        server.api().get("/templates/c1042-workspace").expect(404);
    }

    @Test
    @Tag("long")
    void aServiceAnswersAtOnceAndAgainAfterAReboot(LabServer server) throws IOException {
        assertThat(follow(markdown(SERVICES), server, Map.of()).lines().filter("ok"::equals))
                .hasSize(2);
    }

    @Test
    @Tag("long")
    void readsAreFreeAndEachWriteIsAskedAbout(Internet internet) throws IOException {
        // The commands take the host from the variable. Only the output that the guide shows has GitHub's.
        String markdown = markdown(ASKING).replace("api.github.com", "a.test");
        internet.takeEvents();
        follow(
                markdown,
                internet.server(),
                Map.of("API_HOST", "a.test", "REPO", "team/app", "TOKEN", "the-real-token"));

        assertThat(internet.takeRequests())
                .containsExactly(
                        "GET a.test/repos/team/app",
                        "POST a.test/repos/team/app/issues",
                        "PUT a.test/repos/team/app/topics",
                        "PUT a.test/repos/team/app/topics");
    }

    @Test
    @Tag("long")
    void aPrivatePortIsOpenedByALinkUntilThatIsRevoked(LabServer server) throws IOException {
        String markdown = markdown(PREVIEWS).replace(":7480", ":" + server.url().getPort());
        assertThat(follow(markdown, server, Map.of())).contains("has been revoked");
    }

    @Test
    void customersAreBilledByLabel(LabServer server) throws IOException {
        assertThat(follow(markdown(BILLING), server, Map.of())).endsWith("acme 0.0000325\nglobex 0.0000045\n");
    }

    @Test
    void aJobWaitsForApprovalWhileSuspended(LabServer server) throws IOException {
        assertThat(follow(markdown(APPROVAL), server, Map.of()))
                .matches("(?s)may I carry out (plan \\w+)\\?\n.* suspended .*\ncarried out \\1\n.*");
    }
}
